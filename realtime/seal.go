package realtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/segment"
)

const (
	// standby is how long a replica leaves a generation to the one that leads, whose commit saves it the work.
	standby           = 10 * time.Second
	longestRetryPause = 5 * time.Second
)

// workOff calls step for each generation at the head of a queue, until that moves it on. It keeps
// the last failure in *stuck, and ends with ctx or once no commit can follow.
func (c *Consumer) workOff(ctx context.Context, queue *[]*generation, wake <-chan struct{}, stuck *error, step func(*generation) error) {
	for failures := 0; ctx.Err() == nil; {
		c.mu.Lock()
		head := slices.Clone((*queue)[:min(len(*queue), 1)])
		c.mu.Unlock()
		if len(head) == 0 {
			select {
			case <-wake:
			case <-ctx.Done():
			}
			continue
		}
		err := step(head[0])
		// In these cases the shard's owner learns the same from the catalog, and stops this consumer.
		if ctx.Err() != nil || errors.Is(err, catalog.ErrSuperseded) || errors.Is(err, catalog.ErrTableGone) {
			return
		}
		c.mu.Lock()
		*stuck, c.broken = err, c.broken || errcode.Of(err) == errcode.Corrupt
		c.mu.Unlock()
		if failures++; err == nil {
			failures = 0
			continue
		}
		slog.Warn("cannot seal; will try again", "table", c.config.Table.Name, "shard", c.config.Shard, "error", err)
		catalog.Pause(ctx, min(time.Duration(failures)*200*time.Millisecond, longestRetryPause))
	}
}

// writeAll turns frozen generations into local files, which needs neither etcd nor the deep store.
func (c *Consumer) writeAll(ctx context.Context) {
	c.workOff(ctx, &c.frozen, c.writeNow, &c.writeErr, func(g *generation) error {
		for c.standsBy(g) {
			if !catalog.Pause(ctx, 10*time.Millisecond) {
				return ctx.Err()
			}
		}
		if budget := c.config.Budget; budget.diskIsFull() {
			return fmt.Errorf("files that await their commit fill the %d MiB of --pending-disk", budget.disk>>20)
		}
		return c.write(g)
	})
}

func (c *Consumer) standsBy(g *generation) bool {
	var wait time.Duration
	if leads, alone := c.config.Owner.Role(); !alone && g.segments[catalog.Gaps].Rows() > 0 {
		wait = 2 * standby // another replica may have read in time what this one has missed
	} else if !leads {
		wait = standby
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(g.frozenAt) < wait && g.next.Sequence > c.hurried && !c.mustWait()
}

func (c *Consumer) write(g *generation) (err error) {
	var files []commit.File
	defer func() {
		if err != nil {
			removeAll(files)
		}
	}()
	bytes := int64(0)
	for stream, rows := range g.segments {
		if rows.Rows() == 0 {
			continue
		}
		record := catalog.Segment{Shard: c.config.Shard, Stream: catalog.Stream(stream), From: g.from, To: g.next.Offsets}
		file, err := commit.Write(c.config.Folders.Work, rows.View().Draft(), segment.FullSpeed, record)
		if err != nil {
			return err
		}
		files, bytes = append(files, file), bytes+file.Bytes
	}
	if err := c.config.Owner.Written(g.next.Sequence, files); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.config.Budget.frozen.Add(-int64(g.bytes))
	c.config.Budget.written.Add(bytes)
	g.segments, g.files, g.bytes = [catalog.Streams]*segment.Mutable{}, files, int(bytes)
	c.frozen, c.written = slices.Delete(c.frozen, 0, 1), append(c.written, g)
	signal(c.commitNow)
	return nil
}

func removeAll(files []commit.File) {
	for _, file := range files {
		file.Remove()
	}
}

// commitAll uploads and commits written generations in order.
func (c *Consumer) commitAll(ctx context.Context) {
	c.workOff(ctx, &c.written, c.commitNow, &c.commitErr, func(g *generation) error {
		attempt, err := c.config.Storage.Begin(ctx, c.config.Table.ID, c.config.Folders)
		if err != nil {
			return err
		}
		defer attempt.End()
		for _, file := range g.files {
			if err := attempt.Send(ctx, file); err != nil {
				return err
			}
		}
		revision, err := attempt.CommitSeal(ctx, c.config.Shard, g.next, attempt.Segments)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.retire(revision, nil)
		}
		return err
	})
}

// retire ends the oldest written generation. It needs c.mu.
func (c *Consumer) retire(revision int64, err error) {
	g := c.written[0]
	c.written, c.revision = slices.Delete(c.written, 0, 1), max(c.revision, revision)
	c.config.Budget.written.Add(-int64(g.bytes))
	removeAll(g.files)
	g.end(revision, err)
}

func (g *generation) end(revision int64, err error) {
	g.revision, g.err = revision, err
	close(g.done)
}
