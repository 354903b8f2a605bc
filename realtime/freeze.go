package realtime

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/segment"
)

const (
	// mostFrozen generations may wait to be written before consumption does.
	mostFrozen = 4
	// Once manyWritten generations await their commit, a small seal_rows gives way, so that files stay few.
	manyWritten = 256
)

// The methods here need c.mu, but for room.

// rowsLeft returns how many more records the current generation takes.
func (c *Consumer) rowsLeft() int {
	most := c.config.Table.SealRows
	if len(c.written) >= manyWritten {
		most = max(most, segment.FullRows)
	}
	return most - c.current.segments[catalog.Rows].Rows() - c.current.segments[catalog.Rejects].Rows()
}

// freezeIfDue freezes the current generation if it is full or old.
func (c *Consumer) freezeIfDue() {
	g := c.current
	if g.movedAt.IsZero() {
		return
	}
	full := c.rowsLeft() <= 0 || g.bytes >= segment.MaxBytes || c.config.Budget.wantsFrozen(g.bytes)
	if full || time.Since(g.movedAt) >= c.config.Table.SealAge && len(c.frozen)+len(c.written) == 0 {
		c.freeze()
	}
}

func (c *Consumer) freezeIfMoved() {
	if !c.current.movedAt.IsZero() {
		c.freeze()
	}
}

// freeze hands the current generation to the writer and starts the next.
func (c *Consumer) freeze() {
	c.publish()
	g := c.current
	g.next.Offsets, g.next.FreshAsOf, g.frozenAt = c.place(), max(c.reachedEnd.UnixMilli(), c.config.Checkpoint.FreshAsOf), time.Now()
	c.config.Budget.filling.Add(-int64(g.bytes))
	c.config.Budget.frozen.Add(int64(g.bytes))
	c.frozen = append(c.frozen, g)
	c.begin(g.next.Sequence + 1)
	signal(c.writeNow)
}

func (c *Consumer) mustWait() bool {
	return len(c.frozen) >= mostFrozen || c.config.Budget.memoryIsFull()
}

// room waits until more may be consumed, and returns how many records fit the current generation.
func (c *Consumer) room(ctx context.Context) int {
	for {
		c.mu.Lock()
		wait, left := c.mustWait(), c.rowsLeft()
		c.mu.Unlock()
		if !wait || !catalog.Pause(ctx, 5*time.Millisecond) {
			return max(left, 1)
		}
	}
}
