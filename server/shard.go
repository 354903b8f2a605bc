package server

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
)

const reloadPause = time.Second

// shard joins a shard's sealed segments and its consumer's rows into views.
type shard struct {
	server     *Server
	table      *schema.Table
	number     int
	assignment int64 // the revision that gave it to this server
	families   [catalog.Streams]*segment.Family

	view     atomic.Pointer[view]
	consumer atomic.Pointer[realtime.Consumer]

	opening sync.Mutex // keeps loading and merging from fetching one file at once

	// Only run's goroutine uses these.
	open          map[string]*segment.Sealed
	consumingFrom int64 // the sequence of the checkpoint at which the consumer started

	mu          sync.Mutex
	next        view // what the next view is made from
	sequence    int64
	generations []realtime.Progress // not yet in a sealed segment, oldest first
}

// view is a shard at one moment. It is immutable.
type view struct {
	snapshots [catalog.Streams]segment.Snapshot
	epoch     int64 // 0 until the segments are loaded
	revision  int64 // of the catalog, that the sealed segments are from
	freshAsOf time.Time
	// behind says that earlier answers may have had rows which this view lacks.
	behind  bool
	hasGaps bool
	// err says why the view is not current with the catalog.
	err      error
	gone     bool
	outdated chan struct{}
}

func (s *Server) newShard(t *catalog.Table, number int, siblings *roster) *shard {
	owner := t.Owners[number]
	sh := &shard{server: s, table: t.Spec, number: number, assignment: owner.Revision,
		families: s.systemFamilies, open: map[string]*segment.Sealed{}}
	sh.families[catalog.Rows] = segment.NewFamily(t.Spec)
	for key, sibling := range siblings.shards {
		if key.tableID == t.Spec.ID {
			sh.families = sibling.families
		}
	}
	isNew := owner.First && owner.Revision > s.startedAt
	sh.next.behind = t.Spec.KafkaTopic != "" && !isNew
	sh.view.Store(&view{outdated: make(chan struct{})})
	return sh
}

// run keeps the shard current with the catalog, until it is dropped or moved or ctx ends.
func (sh *shard) run(ctx context.Context) {
	var loaded *catalog.Table
	for {
		state := sh.server.Storage.Catalog.State()
		t := state.Tables[sh.table.ID]
		if lost := t == nil || t.Owners[sh.number].Revision != sh.assignment; lost || ctx.Err() != nil {
			sh.close(lost)
			return
		}
		var retry <-chan time.Time
		if t != loaded {
			if err := sh.load(ctx, t, state.Revision); err == nil {
				loaded = t
			} else {
				slog.Error("cannot load a shard; will try again", "table", sh.table.Name, "shard", sh.number, "error", err)
				sh.update(func() { sh.next.err = err })
				retry = time.After(reloadPause)
			}
		}
		select {
		case <-state.Outdated():
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// load makes t's segments the shard's, and drops the consuming rows that they hold.
func (sh *shard) load(ctx context.Context, t *catalog.Table, revision int64) error {
	var lists [catalog.Streams][]*segment.Sealed
	listed := map[string]bool{}
	for _, record := range t.Segments() {
		if record.Shard != sh.number {
			continue
		}
		if listed[record.Name] = true; sh.open[record.Name] == nil {
			sealed, err := sh.openSegment(ctx, record)
			if err != nil {
				return err
			}
			sh.open[record.Name] = sealed
		}
		lists[record.Stream] = append(lists[record.Stream], sh.open[record.Name])
	}

	checkpoint, consumer := t.Checkpoint(sh.number), sh.consumer.Load()
	// If another consumer has committed, its segments end at offsets that ours knows nothing of.
	superseded := consumer != nil && checkpoint.Sequence != sh.consumingFrom && checkpoint.Writer != consumer.ID
	if superseded {
		consumer.Stop()
	}
	restart := superseded || consumer == nil && sh.table.KafkaTopic != ""
	var replaced [catalog.Streams]segment.Snapshot
	sh.update(func() {
		replaced = sh.next.snapshots
		for stream, list := range lists {
			sh.next.snapshots[stream].Sealed = segment.NewSet(list)
		}
		sh.next.epoch, sh.next.revision, sh.next.err, sh.sequence = t.Epoch, revision, nil, checkpoint.Sequence
		if restart {
			sh.generations, sh.next.behind = nil, sh.next.behind || superseded
			sh.next.freshAsOf = time.UnixMilli(checkpoint.FreshAsOf)
		}
	})
	release(replaced)
	sh.closeSegments(listed, true)
	if restart {
		s := sh.server
		sh.consumingFrom = checkpoint.Sequence
		sh.consumer.Store(realtime.Start(realtime.Config{Table: sh.table, Family: sh.families[catalog.Rows], Shard: sh.number, Checkpoint: checkpoint,
			Storage: s.Storage, Folder: s.Folder, Budget: s.budget, Publish: sh.publish}))
	}
	return nil
}

func release(snapshots [catalog.Streams]segment.Snapshot) {
	for _, snapshot := range snapshots {
		if snapshot.Sealed != nil {
			snapshot.Sealed.Release()
		}
	}
}

// openSegment opens the local copy, fetching it first if it is missing or does not open.
func (sh *shard) openSegment(ctx context.Context, record catalog.Segment) (*segment.Sealed, error) {
	sh.opening.Lock()
	defer sh.opening.Unlock()
	path, family := filepath.Join(sh.server.Folder, record.Name), sh.families[record.Stream]
	if sealed, err := family.Open(path); err == nil {
		return sealed, nil
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := sh.server.Storage.Fetch(ctx, sh.table.ID, record.Name, path); err != nil {
		return nil, err
	}
	return family.Open(path)
}

// publish takes in the consumer's news.
func (sh *shard) publish(p realtime.Progress) {
	sh.update(func() {
		if last := len(sh.generations) - 1; last >= 0 && sh.generations[last].Sequence == p.Sequence {
			sh.generations = sh.generations[:last]
		}
		sh.generations = append(sh.generations, p)
		sh.next.freshAsOf, sh.next.behind = p.FreshAsOf, sh.next.behind && !p.CaughtUp
	})
}

// update applies a change and publishes the resulting view.
func (sh *shard) update(change func()) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	change()
	sh.generations = slices.DeleteFunc(sh.generations, func(p realtime.Progress) bool { return p.Sequence <= sh.sequence })
	v := sh.next
	for _, generation := range sh.generations {
		for stream, rows := range generation.Views {
			if rows.Rows > 0 {
				v.snapshots[stream].Consuming = append(v.snapshots[stream].Consuming, rows)
			}
		}
	}
	gaps := v.snapshots[catalog.Gaps]
	v.hasGaps, v.outdated = len(gaps.Consuming)+gaps.Sealed.Len() > 0, make(chan struct{})
	close(sh.view.Swap(&v).outdated)
}

// close stops the shard. Queries that are under way keep their segments mapped until they finish.
func (sh *shard) close(deleteFiles bool) {
	if consumer := sh.consumer.Swap(nil); consumer != nil {
		consumer.Stop()
	}
	var replaced [catalog.Streams]segment.Snapshot
	sh.update(func() { replaced, sh.next, sh.generations = sh.next.snapshots, view{gone: true}, nil })
	release(replaced)
	sh.closeSegments(nil, deleteFiles)
}

// closeSegments lets go of the open segments that are not kept.
func (sh *shard) closeSegments(kept map[string]bool, deleteFiles bool) {
	for name, sealed := range sh.open {
		if kept[name] {
			continue
		}
		delete(sh.open, name)
		if sealed.Release(); deleteFiles {
			_ = os.Remove(filepath.Join(sh.server.Folder, name)) // or else the next start does
		}
	}
}

// awaitLoaded waits until queries see the catalog's given revision.
func (sh *shard) awaitLoaded(ctx context.Context, revision int64) error {
	for v := sh.view.Load(); v.revision < revision && !v.gone; v = sh.view.Load() {
		select {
		case <-v.outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
