package exec

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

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
func (r *Run) idleCores() int {
	const crowdedMillis = 250
	return runtime.GOMAXPROCS(0) - int(scanning.Load()) - vector.Bit(r.call.Now-lastCrowded.Load() < crowdedMillis)
}

func (r *Run) beginScan() {
	if scanning.Add(1) > 1 && r.call.Now > lastCrowded.Load() {
		lastCrowded.Store(r.call.Now)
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
		if r.isHelper && r.idleCores() < 0 {
			return false, errRelieved
		}
		r.turn = r.team.nextTurn.Add(1) - 1
	}
	return turn == r.turn, nil
}

func (r *Run) recruit(turn int64) {
	// A scan that may stop early, or whose rows come out as they lie, stays in order.
	idle := r.idleCores()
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
		if h.Stats = (Stats{BytesRead: h.Stats.BytesRead}); *err == nil {
			if h.partial, *err = h.AppendPartial(h.partial[:0], false); *err == nil {
				*err = r.Merge(h.partial)
			}
		}
		h.Release()
	}
}
