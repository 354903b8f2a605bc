package commit

import (
	"context"
	"path"
	"strings"
	"time"
)

// Collector deletes the files of dropped tables and failed attempts.
type Collector struct {
	Storage
	// Grace is how long a file stays after it is first found unused, for servers that lag behind.
	Grace time.Duration

	unusedSince map[string]time.Time
}

// Sweep makes one pass over this cluster's part of the deep store.
func (c *Collector) Sweep(ctx context.Context) error {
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
	used := map[string]bool{}
	for id, t := range state.Tables {
		for _, s := range t.Files() {
			if t.IsCommitted(s) || state.Uploads[s.Attempt] {
				used[c.storedName(id, s.Name)] = true
			} else if err := c.Catalog.ForgetSegment(ctx, id, s.Name); err != nil {
				return err
			}
		}
	}
	unusedSince := map[string]time.Time{}
	for _, name := range names {
		if attempt, _, _ := strings.Cut(path.Base(name), "-"); used[name] || state.Uploads[attempt] {
			continue
		}
		since, known := c.unusedSince[name]
		if !known {
			since = time.Now()
		}
		if time.Since(since) < c.Grace {
			unusedSince[name] = since
		} else if err := c.Store.Delete(ctx, name); err != nil {
			return err
		}
	}
	c.unusedSince = unusedSince
	return nil
}
