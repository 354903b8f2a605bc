package exec

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

const (
	batchesPerTurn = 32
	// soloTurns is how much a scan does by itself before it is worth helping.
	soloTurns = 4
)

// scanning counts the goroutines that scan, so that help comes only from idle cores.
var scanning atomic.Int64

// lastCrowded is when, in epoch milliseconds, a scan last began beside another.
var lastCrowded atomic.Int64

// idleCores returns how many more goroutines may scan. While queries keep arriving beside each other,
// one core stays free for them: Go looks at the network only every 10 ms if all cores are busy.
func idleCores() int {
	const crowdedMillis = 50
	return runtime.GOMAXPROCS(0) - int(scanning.Load()) - vector.Bit(time.Now().UnixMilli()-lastCrowded.Load() < crowdedMillis)
}

func beginScan() {
	if scanning.Add(1) > 1 {
		lastCrowded.Store(time.Now().UnixMilli())
	}
}

// team is the runs that share one scan of sealed segments. Each walks the same batches in the same
// order, which costs little, and reads those of the turns that it draws. Only the first keeps Stats.
type team struct {
	nextTurn atomic.Int64
	finished sync.WaitGroup
	helpers  []*Run
	errs     []error
}

// teamwork is the part of a Run that shares out batches.
type teamwork struct {
	sealed          *segment.Set
	team            *team
	isHelper, alone bool
	batch           int64
	turn            int64
}

// errRelieved ends a helper whose core is needed for another query.
var errRelieved = errors.New("relieved")

// takesTurn reports whether this run is to read the next batch.
func (r *Run) takesTurn() (bool, error) {
	if r.alone {
		return true, nil
	}
	turn, starts := r.batch/batchesPerTurn, r.batch%batchesPerTurn == 0
	if r.batch++; r.team == nil && starts && turn >= soloTurns {
		r.recruit(turn)
	}
	if r.team == nil {
		return true, nil
	} else if turn > r.turn {
		if r.isHelper && idleCores() < 0 {
			return false, errRelieved
		}
		r.turn = r.team.nextTurn.Add(1) - 1
	}
	return turn == r.turn, nil
}

func (r *Run) recruit(turn int64) {
	// A scan that may stop early, or whose rows come out as they lie, stays in order.
	idle := idleCores()
	if idle <= 0 || r.groups == nil && (r.byTime || len(r.plan.Order) == 0) {
		return
	}
	t := &team{helpers: make([]*Run, idle), errs: make([]error, idle)}
	t.nextTurn.Store(turn)
	r.team, r.turn = t, turn-1
	for i := range t.helpers {
		h, err := Start(r.plan, r.call)
		if t.helpers[i], t.errs[i] = h, err; err != nil {
			continue
		}
		for step := range h.joiners {
			h.joiners[step].table = r.joiners[step].table
		}
		h.teamwork = teamwork{sealed: r.sealed, team: t, isHelper: true, turn: -1}
		scanning.Add(1)
		t.finished.Go(func() { t.errs[i] = h.help() })
	}
}

func (r *Run) help() (err error) {
	defer scanning.Add(-1)
	defer func() {
		if errors.Is(err, errRelieved) {
			err = nil
		} else if err != nil {
			r.team.stop()
		}
	}()
	defer pagefile.Guard(&err, pagefile.Protect())
	defer r.closeCursors()
	return r.scanSnapshot(segment.Snapshot{Sealed: r.sealed})
}

func (t *team) stop() { t.nextTurn.Store(math.MaxInt64 / 2) }

// disband waits for the helpers, and merges what they have gathered.
func (r *Run) disband(err *error) {
	t := r.team
	if r.teamwork = (teamwork{}); t == nil {
		return
	}
	t.stop()
	t.finished.Wait()
	*err = cmp.Or(*err, cmp.Or(t.errs...))
	for _, h := range t.helpers {
		if h == nil {
			continue
		}
		if *err == nil {
			*err = r.absorb(h)
		}
		h.Release()
	}
}

// absorb merges what a helper has gathered.
func (r *Run) absorb(h *Run) (err error) {
	defer pagefile.Guard(&err, pagefile.Protect())
	if h.Stats = (Stats{BytesRead: h.Stats.BytesRead}); r.groups == nil {
		if h.partial, err = h.AppendPartial(h.partial[:0], false); err != nil {
			return err
		}
		return r.Merge(h.partial)
	}
	// Groups skip the wire, so that a column's values stay codes and are hashed once each.
	r.Stats.BytesRead += h.Stats.BytesRead
	theirs, keys := h.groups, r.received()
	for i := range theirs.keys {
		values := &theirs.keys[i].values
		values.Space, values.SpaceSize = vector.NewSpace(), values.Len()
	}
	all := theirs.all()
	for at := 0; at < all.Len() && err == nil; at += vector.BatchRows {
		for i := range keys {
			if theirs.readKey(i, all.Batch(at), &keys[i]); !r.plan.Keys[i].IsColumn() {
				keys[i].Flatten()
			}
		}
		theirs.export(all.Batch(at))
		if err = r.groups.merge(keys, theirs.states, all.Batch(at).Len()); err == nil {
			err = r.endBatch()
		}
	}
	return err
}
