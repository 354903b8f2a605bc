package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/disk"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
)

const inspectionInterval = time.Second

// shard is one replica. It keeps its files and its consumer in step with the catalog.
type shard struct {
	server *Server
	table  *schema.Table // as when the shard came; only what cannot be altered is read from it
	number int
	end    context.CancelCauseFunc

	views
	files    files
	consumer atomic.Pointer[realtime.Consumer]
	// mendings counts the times that a query has met damage.
	mendings atomic.Int64
	mendNow  chan struct{}

	// consuming is the table as it was when the consumer started. Only run's goroutine uses it.
	consuming *catalog.Table
}

func (s *Server) newShard(t *catalog.Table, number int, shared families, end context.CancelCauseFunc) *shard {
	sh := &shard{server: s, table: t.Spec, number: number, end: end, mendNow: make(chan struct{}, 1),
		files: files{archive: s.Storage.Own(), tableID: t.Spec.ID, folder: s.Folders.Cache, families: shared, copies: map[string]*localCopy{}}}
	sh.next = unloaded(t)
	// Each consumer commits as soon as it has reached Kafka, so without a checkpoint no row has been in an answer for long.
	if t.Placed == t.Created && t.Created > s.startedAt && t.Checkpoint(number).Sequence == 0 {
		sh.next.behind = false
	}
	first := sh.next
	first.outdated = make(chan struct{})
	sh.view.Store(&first)
	return sh
}

// unloaded returns the view of a shard that has yet to load and catch up.
func unloaded(t *catalog.Table) view {
	consumes := t.Spec.KafkaTopic != ""
	return view{consumes: consumes, behind: consumes}
}

// run keeps the shard current with the catalog and its files whole, until ctx ends.
func (sh *shard) run(ctx context.Context) {
	defer func() {
		sh.empty(view{condition: condition{gone: true}})
		sh.files.dropOthers(nil, errors.Is(context.Cause(ctx), errLost))
	}()
	ticker := time.NewTicker(inspectionInterval)
	defer ticker.Stop()
	var tried *catalog.Table
	var failure error
	for due := false; ctx.Err() == nil; {
		state := sh.server.Storage.Catalog.State()
		if t := state.Tables[sh.table.ID]; t != nil && (t != tried || due) {
			asked, before := sh.mendings.Load(), failure
			if tried, failure = t, sh.load(ctx, t, state.Revision); failure != nil && before == nil && ctx.Err() == nil {
				slog.Error("cannot load a shard; will try again", "table", sh.table.Name, "shard", sh.number, "error", failure)
			}
			sh.update(func() { sh.next.err, sh.next.mended = cmp.Or(failure, sh.files.unmended()), asked })
		}
		select {
		case <-state.Outdated():
			due = false
		case <-sh.mendNow:
			due = true
		case <-ticker.C:
			due = sh.damaged() || sh.files.inspect() || failure != nil || sh.consumerIsBroken()
		case <-ctx.Done():
		}
	}
}

// askToMend has the files looked at. That is over once a view's mended has reached the result.
func (sh *shard) askToMend() int64 {
	asked := sh.mendings.Add(1)
	select {
	case sh.mendNow <- struct{}{}:
	default:
	}
	return asked
}

func (sh *shard) consumerIsBroken() bool {
	consumer := sh.consumer.Load()
	return consumer != nil && (consumer.Broken() || sh.writtenIsDamaged())
}

// load makes t's segments the shard's, and drops the consuming rows that they hold.
func (sh *shard) load(ctx context.Context, t *catalog.Table, revision int64) error {
	consumer := sh.consumer.Load()
	if consumer != nil {
		consumer.SetPaused(t.Paused > 0)
	}
	records := t.ShardSegments(sh.number)
	lists, err := sh.files.open(ctx, records)
	if errors.Is(err, disk.ErrFull) && sh.files.hasOthers(records) {
		// Segments that were merged away hold the space which their successors need.
		sh.empty(unloaded(t))
		sh.files.dropOthers(records, true)
	}
	if err != nil {
		return err
	}
	checkpoint, consumes := t.Checkpoint(sh.number), t.Spec.KafkaTopic != ""
	restart := consumer == nil && consumes || consumer != nil && sh.mustRestart(consumer, t)
	if restart && consumer != nil {
		consumer.Stop()
	}
	sh.update(func() {
		if restart {
			sh.forgetConsumed(checkpoint, t.Spec.Shards)
		}
		sh.setCommitted(lists, checkpoint.Sequence)
		sh.next.epoch, sh.next.shards, sh.next.revision, sh.next.paused = t.Epoch, t.Spec.Shards, revision, t.Paused > 0
		if sh.next.consumes = consumes; !consumes || t.AtRest(sh.number) {
			sh.letGo()
			sh.next.behind = false
		}
		if s := sh.server; !consumes {
			sh.consumer.Store(nil)
		} else if restart { // within this step, so that whoever waits for the view finds the consumer
			sh.consuming = t
			sh.consumer.Store(realtime.Start(realtime.Config{Table: t.Spec, Family: sh.files.families[catalog.Rows], Shard: sh.number,
				Checkpoint: checkpoint, Paused: t.Paused > 0, Storage: s.Storage, Folders: s.Folders, Budget: s.budget, Owner: sh}))
		}
	})
	sh.files.dropOthers(records, true)
	return nil
}

func (sh *shard) mustRestart(consumer *realtime.Consumer, t *catalog.Table) bool {
	// If another has committed, its segments end at offsets that our consumer knows nothing of.
	now, then := t.Checkpoint(sh.number), sh.consuming.Checkpoint(sh.number)
	superseded := now.Sequence != then.Sequence && now.Writer != consumer.ID
	return superseded || t.Defined != sh.consuming.Defined || sh.consumerIsBroken()
}

// Written implements realtime.Owner.
func (sh *shard) Written(sequence int64, written []commit.File) (err error) {
	var opened [catalog.Streams]*segment.Sealed
	for _, file := range written {
		if opened[file.Stream], err = sh.files.families[file.Stream].Open(file.Path); err != nil {
			releaseAll(opened)
			return err
		}
	}
	sh.update(func() { sh.setWritten(sequence, opened) })
	return nil
}

// Role implements realtime.Owner.
func (sh *shard) Role() (leads, alone bool) {
	state := sh.server.Storage.Catalog.State()
	t := state.Tables[sh.table.ID]
	return t != nil && state.Lead(t, sh.number) == sh.server.Identity.ID, t != nil && len(t.Placement[sh.number]) == 1
}

// empty stops the consumer and takes all rows out of the views. Queries that are under way keep their segments mapped.
func (sh *shard) empty(next view) {
	if consumer := sh.consumer.Swap(nil); consumer != nil {
		consumer.Stop()
	}
	sh.update(func() {
		sh.letGo()
		sh.setCommitted([catalog.Streams][]*segment.Sealed{}, math.MaxInt64)
		sh.next = next
	})
}
