package commit

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
)

// Collector backs up the catalog, and deletes old backups and the files that nothing needs.
type Collector struct {
	Storage
	// Grace is how long a file stays after it is first found unused, for servers that lag behind.
	Grace time.Duration
	// Retention is how long a backup stays after the next one was made.
	Retention time.Duration

	unusedSince map[string]time.Time
	// backedUp is the state in this collector's last backup.
	backedUp *catalog.State
	// lastListed has the revision of the latest backup that lists a file, among those in read.
	lastListed map[string]int64
	read       map[string]bool
}

// Sweep makes one pass over this cluster's part of the deep store.
func (c *Collector) Sweep(ctx context.Context, now time.Time) error {
	// The order matters. A file is uploaded after its attempt is recorded, so if a later reading of
	// the catalog has neither the attempt nor the segment, the file can never be committed.
	names, err := c.Store.List(ctx, c.Catalog.ClusterID)
	if err != nil {
		return err
	}
	state, err := c.Catalog.Load(ctx)
	if err != nil {
		return err
	}
	used, err := c.rotateBackups(ctx, c.Own().backupsAmong(names), state, now)
	if err != nil {
		return err
	}
	for id, t := range state.Tables {
		for _, s := range t.Files() {
			if t.IsCommitted(s) || state.Uploads[s.Attempt] {
				used[c.Own().segmentName(id, s.Name)] = true
			} else if err := c.Catalog.ForgetSegment(ctx, id, s.Name); err != nil {
				return err
			}
		}
	}
	unusedSince := map[string]time.Time{}
	for _, name := range names {
		if used[name] || state.Uploads[AttemptOf(name)] {
			continue
		}
		since, known := c.unusedSince[name]
		if !known {
			since = now
		}
		if now.Sub(since) < c.Grace {
			unusedSince[name] = since
		} else if err := c.Store.Delete(ctx, name); err != nil {
			return err
		}
	}
	c.unusedSince = unusedSince
	return nil
}

// rotateBackups makes sure that the latest backup has state's tables, and deletes the backups that
// have had their time. It returns the names of the others, and of the files that they list.
func (c *Collector) rotateBackups(ctx context.Context, backups []Backup, state *catalog.State, now time.Time) (map[string]bool, error) {
	if len(backups) > 0 && backups[len(backups)-1].Revision > state.Revision {
		return nil, fmt.Errorf("etcd is at revision %d, before backup %s, so nothing is collected; if it was rolled back, RESTORE into a new cluster",
			state.Revision, backups[len(backups)-1].name())
	}
	if len(backups) == 0 || c.backedUp == nil || !sameContent(state, c.backedUp) {
		latest, err := c.Own().backUp(ctx, state, now)
		if err != nil {
			return nil, err
		}
		backups, c.backedUp = append(backups, latest), state
	}
	for ; len(backups) > 1 && now.Sub(backups[1].At) >= c.Retention; backups = backups[1:] {
		if backups[0].name() == backups[1].name() {
			continue // written twice in one instant
		} else if err := c.Store.Delete(ctx, backups[0].name()); err != nil {
			return nil, err
		}
	}
	return c.pinned(ctx, backups)
}

func sameContent(a, b *catalog.State) bool {
	return maps.EqualFunc(a.Tables, b.Tables, func(a, b *catalog.Table) bool { return a.Revision == b.Revision && a.Paused == b.Paused }) &&
		maps.Equal(a.Keys, b.Keys) && reflect.DeepEqual(a.Queries, b.Queries)
}

// pinned reads each backup once. As the oldest go first, the latest that lists a file decides.
func (c *Collector) pinned(ctx context.Context, backups []Backup) (map[string]bool, error) {
	if c.read == nil {
		c.read, c.lastListed = map[string]bool{}, map[string]int64{}
	}
	names := map[string]bool{}
	for _, b := range backups {
		if names[b.name()] = true; c.read[b.name()] {
			continue
		}
		content, err := b.Read(ctx)
		if err != nil && errcode.Of(err) != errcode.Corrupt { // a damaged one is of no use, and pins nothing
			return nil, err
		}
		for _, t := range content.Tables {
			for _, run := range t.Runs {
				for _, s := range run {
					name := b.segmentName(t.Definition.ID, s.Name)
					c.lastListed[name] = max(c.lastListed[name], b.Revision)
				}
			}
		}
	}
	c.read = maps.Clone(names)
	maps.DeleteFunc(c.lastListed, func(_ string, revision int64) bool { return revision < backups[0].Revision })
	for name := range c.lastListed {
		names[name] = true
	}
	return names, nil
}
