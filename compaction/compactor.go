package compaction

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

const (
	// settleTime is how long a new run is left alone, so that a burst of them is merged once.
	settleTime = time.Minute
	retryPause = time.Minute
)

// Shard is the segments that a server has of one shard.
type Shard struct {
	Table  *schema.Table
	Number int
	// Open returns one of them, for the caller to release.
	Open func(context.Context, catalog.Segment) (*segment.Sealed, error)
}

// Compactor does one server's merges, one at a time.
type Compactor struct {
	storage commit.Storage
	folders commit.Folders
	// queries counts those that the server has run. While it rises, background work holds back.
	queries *atomic.Int64

	turn    chan struct{}
	waiting atomic.Int64 // callers of Thoroughly
	// due has the time from which Background may merge each run.
	due map[string]time.Time
}

// New returns a Compactor that builds its files in local folders.
func New(storage commit.Storage, folders commit.Folders, queries *atomic.Int64) *Compactor {
	return &Compactor{storage: storage, folders: folders, queries: queries, turn: make(chan struct{}, 1)}
}

// Background does at most one merge for each stream of each shard, among the runs that have settled by now.
func (c *Compactor) Background(ctx context.Context, shards []Shard, now time.Time) (failures error) {
	due := map[string]time.Time{}
	for _, shard := range shards {
		for stream := range catalog.Stream(catalog.Streams) {
			runs := c.runs(shard, stream)
			for _, run := range runs {
				due[run.Key] = cmp.Or(c.due[run.Key], now.Add(settleTime*time.Duration(vector.Bit(!run.Merged))))
			}
			settled := func(run catalog.Run) bool { return !due[run.Key].IsZero() && !now.Before(due[run.Key]) }
			if _, err := c.step(ctx, shard, stream, false, settled); err != nil && !errors.Is(err, catalog.ErrTableGone) {
				failures = errors.Join(failures, err)
				for _, run := range runs { // what failed now would fail again at once
					due[run.Key] = time.Now().Add(retryPause)
				}
			}
		}
	}
	c.due = due
	return failures
}

// Thoroughly merges each window's runs into one at full speed, leaving out those that arrive meanwhile.
// It returns the revision at which the table last changed.
func (c *Compactor) Thoroughly(ctx context.Context, shard Shard) (revision int64, err error) {
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	for stream := range catalog.Stream(catalog.Streams) {
		known := map[string]bool{}
		for _, run := range c.runs(shard, stream) {
			known[run.Key] = true
		}
		for merged := true; merged; {
			if merged, err = c.step(ctx, shard, stream, true, func(run catalog.Run) bool { return run.Merged || known[run.Key] }); err != nil {
				return 0, err
			}
		}
	}
	t := c.storage.Catalog.State().Tables[shard.Table.ID]
	if t == nil {
		return 0, catalog.ErrTableGone
	}
	return t.Revision, nil
}

func (c *Compactor) runs(shard Shard, stream catalog.Stream) []catalog.Run {
	t := c.storage.Catalog.State().Tables[shard.Table.ID]
	if t == nil {
		return nil
	}
	return t.Runs(shard.Number, stream)
}

// step does one merge among the eligible runs, if any is due.
func (c *Compactor) step(ctx context.Context, shard Shard, stream catalog.Stream, thorough bool, eligible func(catalog.Run) bool) (merged bool, _ error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	j, found := choose(slices.DeleteFunc(c.runs(shard, stream), func(run catalog.Run) bool { return !eligible(run) }), thorough, shard.Table.HasTree())
	if !found {
		return false, nil
	}
	return true, c.merge(ctx, shard, stream, j)
}

func (c *Compactor) merge(ctx context.Context, shard Shard, stream catalog.Stream, j job) error {
	var inputs []*segment.Sealed
	for _, run := range j.runs {
		for _, record := range run.Segments {
			sealed, err := shard.Open(ctx, record)
			if err != nil {
				return err
			}
			defer sealed.Release()
			inputs = append(inputs, sealed)
		}
	}
	// Damage to the inputs must not be written into a file with good checksums.
	read := segment.NewSet(inputs)
	defer read.Release()
	drafts, err := segment.Merge(inputs, segment.FullRows)
	if err != nil {
		return err
	}
	attempt, err := c.storage.Begin(ctx, shard.Table.ID, c.folders)
	if err != nil {
		return err
	}
	defer attempt.End()
	pace := (&throttle{queries: c.queries, hurry: func() bool { return c.waiting.Load() > 0 || ctx.Err() != nil }}).pace
	for _, draft := range drafts {
		if ctx.Err() != nil {
			return ctx.Err()
		} else if c.storage.Catalog.State().Tables[shard.Table.ID] == nil {
			return catalog.ErrTableGone
		}
		draft.Recent = j.recent
		if err := attempt.Add(ctx, draft, pace, catalog.Segment{Shard: shard.Number, Stream: stream, Recent: j.recent}); err != nil {
			return err
		}
	}
	if err := read.CheckUnaltered(); err != nil {
		return err
	}
	return attempt.CommitMerge(ctx, j.runs, attempt.Segments)
}
