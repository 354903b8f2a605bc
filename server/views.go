package server

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/segment"
)

// view is a shard at one moment. It is immutable.
type view struct {
	snapshots         [catalog.Streams]segment.Snapshot
	offsets           catalog.Offsets
	epoch             int64 // 0 until the segments are loaded
	shards            int   // of the table
	consumes, hasGaps bool
	// reachedEnd is by this server's clock. freshAsOf may be later, by that of the checkpoint's writer.
	freshAsOf, reachedEnd time.Time
	// behind says that earlier answers may have had rows which this view lacks.
	behind bool
	// held says that the rows are an earlier consumer's.
	held bool

	condition
	outdated chan struct{}
}

// condition is the part of a view that stays current while its rows are held.
type condition struct {
	revision int64 // of the catalog, when the segments were last loaded
	mended   int64
	// err says why the shard is not current with the catalog, or not whole.
	err          error
	paused, gone bool
}

// views joins a shard's committed segments and its consumer's rows into views.
type views struct {
	view atomic.Pointer[view]

	mu          sync.Mutex
	next        view // what the next view is made from
	committed   [catalog.Streams][]*segment.Sealed
	generations []generation // that are not committed, oldest first
	// sets has the committed and the written segments. It is made again if stale.
	sets  [catalog.Streams]*segment.Set
	stale bool
	// held is the last view of an earlier consumer. Queries read it until the new one has passed it.
	held *view
}

// generation is consumed rows: in memory, or once written in files.
type generation struct {
	sequence int64
	rows     [catalog.Streams]segment.View
	files    [catalog.Streams]*segment.Sealed
}

func releaseAll[T interface {
	comparable
	Release()
}](all [catalog.Streams]T) {
	var none T
	for _, each := range all {
		if each != none {
			each.Release()
		}
	}
}

// update applies a change and publishes the resulting view.
func (vs *views) update(change func()) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if change(); vs.stale {
		defer releaseAll(vs.sets)
		vs.makeSets()
	}
	if held := vs.held; held != nil && (!vs.next.reachedEnd.IsZero() || vs.next.offsets.Covers(held.offsets)) {
		vs.next.freshAsOf = later(vs.next.freshAsOf, held.freshAsOf)
		vs.letGo()
	} else if held != nil && held.isDamaged() {
		vs.letGo()
		vs.next.behind = true
	}
	v := vs.next
	if vs.held != nil {
		v = *vs.held
		v.held = true
	} else {
		vs.fill(&v)
	}
	v.condition, v.outdated = vs.next.condition, make(chan struct{})
	close(vs.view.Swap(&v).outdated)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (vs *views) makeSets() {
	for stream, list := range vs.committed {
		for _, g := range vs.generations {
			if g.files[stream] != nil {
				list = append(slices.Clip(list), g.files[stream])
			}
		}
		vs.sets[stream] = segment.NewSet(list)
	}
	vs.stale = false
}

func (vs *views) fill(v *view) {
	for stream := range v.snapshots {
		snapshot := &v.snapshots[stream]
		snapshot.Sealed = vs.sets[stream]
		for i := range vs.generations {
			if rows := vs.generations[i].rows[stream]; rows.Rows > 0 {
				snapshot.Consuming = append(snapshot.Consuming, rows)
			}
		}
	}
	gaps := v.snapshots[catalog.Gaps]
	v.hasGaps = len(gaps.Consuming)+gaps.Sealed.Len() > 0
}

// freshAt returns freshAsOf, which is now for a table that takes only imports.
func (v *view) freshAt(now time.Time) time.Time {
	if !v.consumes {
		return now
	}
	return v.freshAsOf
}

func (v *view) isDamaged() bool {
	return slices.ContainsFunc(v.snapshots[:], func(s segment.Snapshot) bool { return s.Sealed.Damage() != nil })
}

// Publish implements realtime.Owner.
func (vs *views) Publish(p realtime.Progress) {
	vs.update(func() {
		if last := len(vs.generations) - 1; last >= 0 && vs.generations[last].sequence == p.Sequence {
			vs.generations = vs.generations[:last]
		}
		vs.generations = append(vs.generations, generation{sequence: p.Sequence, rows: p.Views})
		if vs.next.offsets = p.Offsets; !p.ReachedEnd.IsZero() {
			vs.next.freshAsOf, vs.next.reachedEnd, vs.next.behind = p.ReachedEnd, p.ReachedEnd, false
		}
	})
}

// damaged reports whether damage has been found in the files that queries read now.
func (vs *views) damaged() bool { return vs.view.Load().isDamaged() }

func (vs *views) writtenIsDamaged() bool {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, g := range vs.generations {
		if slices.ContainsFunc(g.files[:], func(s *segment.Sealed) bool { return s != nil && s.Damage() != nil }) {
			return true
		}
	}
	return false
}

// awaitLoaded waits until the shard has loaded the catalog's given revision.
func (vs *views) awaitLoaded(ctx context.Context, revision int64) error {
	start := time.Now()
	for v := vs.view.Load(); v.revision < revision && !v.gone; v = vs.view.Load() {
		select {
		case <-v.outdated:
			if v.err != nil && time.Since(start) > realtime.Patience {
				return v.err
			}
		case <-ctx.Done():
			return cmp.Or(v.err, ctx.Err())
		}
	}
	return nil
}

// The methods from here on are changes, for update.

func (vs *views) setCommitted(lists [catalog.Streams][]*segment.Sealed, sequence int64) {
	vs.committed, vs.stale = lists, true
	for len(vs.generations) > 0 && vs.generations[0].sequence <= sequence {
		releaseAll(vs.generations[0].files)
		vs.generations = slices.Delete(vs.generations, 0, 1)
	}
}

// setWritten takes over the files, in place of a generation's rows in memory.
func (vs *views) setWritten(sequence int64, files [catalog.Streams]*segment.Sealed) {
	i := slices.IndexFunc(vs.generations, func(g generation) bool { return g.sequence == sequence })
	vs.generations[i], vs.stale = generation{sequence: sequence, files: files}, true
}

// forgetConsumed starts again from a checkpoint. The current view is held if it can go on answering.
func (vs *views) forgetConsumed(checkpoint catalog.Checkpoint, shards int) {
	switch current := vs.view.Load(); {
	case current.epoch == 0 || current.behind:
	case current.shards != shards:
		vs.letGo()
		vs.next.behind = true
	case vs.held == nil:
		for _, snapshot := range current.snapshots {
			snapshot.Sealed.Acquire() // it cannot fail while sets has them
		}
		vs.held = current
	}
	vs.setCommitted(vs.committed, math.MaxInt64)
	vs.next.offsets, vs.next.freshAsOf, vs.next.reachedEnd = checkpoint.Offsets, time.UnixMilli(checkpoint.FreshAsOf), time.Time{}
}

func (vs *views) letGo() {
	if vs.held != nil {
		for _, snapshot := range vs.held.snapshots {
			snapshot.Sealed.Release()
		}
		vs.held = nil
	}
}
