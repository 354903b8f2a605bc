package realtime

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/segment"
)

const (
	// mostFrozen generations may wait to be sealed before consumption does.
	mostFrozen        = 4
	longestRetryPause = 10 * time.Second
)

// Budget bounds the memory of mutable segments across all tables. Past half of it the larger ones
// are sealed early, and past all of it consumption waits for seals to finish.
type Budget struct {
	limit                      int64
	filling, frozen, consumers atomic.Int64
}

// NewBudget returns a Budget of so many bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// wantsSealed reports whether a generation of this size is above its share while memory is short.
func (b *Budget) wantsSealed(bytes int) bool {
	return b.filling.Load() > b.limit/2 && int64(bytes) >= b.limit/2/max(b.consumers.Load(), 1)
}

func (b *Budget) exhausted() bool {
	return b.frozen.Load() > 0 && b.filling.Load()+b.frozen.Load() > b.limit
}

func (g *generation) records() int {
	return g.segments[catalog.Rows].Rows() + g.segments[catalog.Rejects].Rows()
}

// freezeIfDue freezes the current generation if it is full or old. It needs c.mu.
func (c *Consumer) freezeIfDue() {
	g, t := c.current, c.config.Table
	if g.movedAt.IsZero() {
		return
	}
	full := g.records() >= t.SealRows || g.bytes >= segment.MaxBytes || c.config.Budget.wantsSealed(g.bytes)
	if full || time.Since(g.movedAt) >= t.SealAge && len(c.frozen) == 0 {
		c.freeze()
	}
}

// freeze hands the current generation to the sealer and starts the next. It needs c.mu.
func (c *Consumer) freeze() {
	c.publish()
	g := c.current
	g.next.Offsets, g.next.FreshAsOf = c.place(), c.freshAsOf.UnixMilli()
	c.config.Budget.filling.Add(-int64(g.bytes))
	c.config.Budget.frozen.Add(int64(g.bytes))
	c.frozen = append(c.frozen, g)
	c.begin(g.next.Sequence + 1)
	signal(c.sealNow)
}

// retire ends the oldest frozen generation. It needs c.mu.
func (c *Consumer) retire(revision int64, err error) {
	g := c.frozen[0]
	c.frozen, c.revision = slices.Delete(c.frozen, 0, 1), max(c.revision, revision)
	c.config.Budget.frozen.Add(-int64(g.bytes))
	g.revision, g.err = revision, err
	close(g.done)
}

// room waits until more may be consumed, and returns how many records fit the current generation.
func (c *Consumer) room(ctx context.Context) int {
	for {
		c.mu.Lock()
		waiting, records := len(c.frozen), c.current.records()
		c.mu.Unlock()
		if waiting < mostFrozen && !c.config.Budget.exhausted() || !catalog.Pause(ctx, 5*time.Millisecond) {
			return max(c.config.Table.SealRows-records, 1)
		}
	}
}

// sealAll commits frozen generations in order, retrying each until it succeeds or never can.
func (c *Consumer) sealAll(ctx context.Context) {
	for failures := 0; ; {
		c.mu.Lock()
		pending := slices.Clone(c.frozen[:min(len(c.frozen), 1)])
		c.mu.Unlock()
		if len(pending) == 0 {
			select {
			case <-c.sealNow:
				continue
			case <-ctx.Done():
				return
			}
		}
		revision, err := c.seal(ctx, pending[0])
		c.mu.Lock()
		if c.sealErr = err; err == nil {
			c.retire(revision, nil)
			failures = 0
		}
		c.mu.Unlock()
		// In these cases the shard's owner learns the same from the catalog, and stops this consumer.
		if ctx.Err() != nil || errors.Is(err, catalog.ErrSuperseded) || errors.Is(err, catalog.ErrTableGone) {
			return
		}
		if err != nil {
			slog.Warn("cannot seal; will try again", "table", c.config.Table.Name, "shard", c.config.Shard, "error", err)
			failures++
			catalog.Pause(ctx, min(time.Duration(failures)*200*time.Millisecond, longestRetryPause))
		}
	}
}

func (c *Consumer) seal(ctx context.Context, g *generation) (revision int64, err error) {
	attempt, err := c.config.Storage.Begin(ctx, c.config.Table.ID, c.config.Folder)
	if err != nil {
		return 0, err
	}
	defer attempt.End()
	for stream, rows := range g.segments {
		if rows.Rows() == 0 {
			continue
		}
		record := catalog.Segment{Shard: c.config.Shard, Stream: catalog.Stream(stream), From: g.from, To: g.next.Offsets}
		if err := attempt.Add(ctx, rows.View().Draft(), segment.FullSpeed, record); err != nil {
			return 0, err
		}
	}
	return attempt.CommitSeal(ctx, c.config.Shard, g.next, attempt.Segments)
}
