// Package exec runs a plan over snapshots, and merges the partial results of several servers.
//
// Invariants:
//   - Rows move in batches; nothing is done per row that could be done per batch or per value.
//   - A Run copies what it keeps or holds on to its segments, so a snapshot may be released as soon as Scan returns.
//   - A tenant's answer, errors and statistics do not show other tenants' values.
//   - Runs are pooled with their plan, so a warm query allocates next to nothing.
package exec

import (
	"time"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// Limits on one query, on each node that works on it.
const (
	TenantMemory = 256 << 20
	AdminMemory  = 2 << 30

	largestPooledRun = 16 << 20
	batchesPerClock  = 16
)

// Call is what varies between runs of one plan.
type Call struct {
	Scope    tenancy.Scope
	Literals []sql.Literal
	Now      int64
	Zone     *time.Location
	Deadline time.Time
	// PlainScan reads every row that the scope allows, and uses no index.
	PlainScan bool
	// Inputs has the rows of the earlier stages, of which those in the plan's Needs and Inputs are read.
	Inputs []vector.Batch
	// Held is the memory that the statement holds outside this run.
	Held int
}

// Result is a finished query. It belongs to its Run.
type Result struct {
	Columns []schema.Column
	Rows    vector.Batch
}

// Run is one execution of a plan: Start, any number of Scan and Merge, Finish, Release.
// It is used by one goroutine at a time.
type Run struct {
	Stats Stats
	// For EXPLAIN ANALYZE: how long the servers took, which the caller sets, and how long merging and finishing.
	Scattering, Merging time.Duration

	plan    *plan.Plan
	call    Call
	context expr.Context
	batches int

	scanner
	teamwork
	joiners []joiner
	// kept are the segments whose star-tree states the groups may still point into.
	kept     []*segment.Set
	groups   *groupTable // nil unless the plan is grouped
	rows     collector
	incoming vector.Batch // of a partial result

	partial []byte // of a helper

	finished bool
	result   Result
}

// Start begins a run. It fails if the scope may not use the table, or if a constant is invalid.
func Start(p *plan.Plan, call Call) (*Run, error) {
	r, _ := p.Scratch.Get().(*Run)
	if r == nil {
		r = &Run{plan: p, result: Result{p.Columns, vector.NewBatch(p.Columns)}}
		r.rows.init(p, &r.context)
		if p.Grouped {
			r.groups = newGroupTable(p, &r.context)
		}
		r.initScanner()
	}
	r.call, r.Stats, r.Merging, r.finished, r.teamwork = call, Stats{}, 0, false, teamwork{}
	r.context.Reset(call.Literals, call.Now, call.Zone)
	r.context.Inputs = call.Inputs
	r.resetJoiners()
	r.rows.reset()
	if r.groups != nil {
		r.groups.reset()
	}
	if err := r.prepareScan(); err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// Plan returns the plan being run.
func (r *Run) Plan() *plan.Plan { return r.plan }

// Release ends the run, and with it the life of its Result.
func (r *Run) Release() {
	for _, set := range r.kept {
		set.Release()
	}
	clear(r.kept)
	r.kept = r.kept[:0]
	if r.Bytes()+r.context.Bytes()+cap(r.partial) <= largestPooledRun {
		r.call.Inputs, r.context.Inputs = nil, nil
		r.plan.Scratch.Put(r)
	}
}

// Bytes estimates the memory that the run's rows and groups hold.
func (r *Run) Bytes() int {
	total := r.rows.bytes() + r.result.Rows.Bytes()
	if r.groups != nil {
		total += r.groups.bytes()
	}
	for i := range r.joiners {
		total += r.joiners[i].held
	}
	return total
}

// endBatch frees the batch's scratch and enforces the limits.
func (r *Run) endBatch() error {
	r.context.Release(0)
	return r.checkLimits()
}

func (r *Run) checkLimits() error {
	limit := TenantMemory
	if r.call.Scope.IsAdmin() {
		limit = AdminMemory
	}
	if r.Bytes()+r.call.Held > limit {
		return errcode.LimitExceeded.Errorf("the query's groups or rows pass the limit on memory, %d MiB", limit>>20)
	}
	if r.batches++; r.batches%batchesPerClock == 0 && time.Until(r.call.Deadline) < 0 {
		return ErrTimeout
	}
	return nil
}

// ErrTimeout is the error of a query that has passed its deadline.
var ErrTimeout = errcode.Timeout.Errorf("the query passed its time limit, timeout_ms")

// Scan adds the rows of a snapshot of the plan's table.
func (r *Run) Scan(snapshot segment.Snapshot) (err error) {
	beginScan()
	defer scanning.Add(-1)
	defer checkUnaltered(&err, snapshot.Sealed)
	defer r.disband(&err)
	defer pagefile.Guard(&err, pagefile.Protect())
	defer r.closeCursors()
	if r.sealed = snapshot.Sealed; r.plan.Tree != nil && r.plan.Limit != plan.NoLimit && r.sealed != nil && r.sealed.Acquire() {
		r.kept = append(r.kept, r.sealed)
	}
	return r.scanSnapshot(snapshot)
}

// checkUnaltered disowns the outcome, even an error, of reading files that changed meanwhile.
func checkUnaltered(err *error, sets ...*segment.Set) {
	for _, set := range sets {
		if altered := set.CheckUnaltered(); altered != nil {
			*err = altered
		}
	}
}

// Finish returns the result. For a stage without a table it does all the work.
func (r *Run) Finish() (_ *Result, err error) {
	defer checkUnaltered(&err, r.kept...)
	defer pagefile.Guard(&err, pagefile.Protect())
	if r.plan.Timed {
		defer r.timeMerging(time.Now())
	}
	if !r.finished {
		if err := r.finish(); err != nil {
			return nil, err
		}
	}
	r.finished = true
	return &r.result, nil
}

func (r *Run) timeMerging(since time.Time) { r.Merging += time.Since(since) }

func (r *Run) finish() error {
	if r.plan.Table == nil {
		if err := r.readDerived(); err != nil {
			return err
		}
	}
	if r.groups != nil {
		if err := r.collectGroups(); err != nil {
			return err
		}
	}
	r.rows.emit(r.result.Rows)
	return nil
}

func (r *Run) collectGroups() (err error) {
	all := r.groups.all()
	for at := 0; at < all.Len() && !r.rows.full(); at += vector.BatchRows {
		groups := all.Batch(at)
		if r.plan.Having != nil {
			if groups, err = r.context.Filter(r.plan.Having, r.groups, groups); err != nil {
				return err
			}
		}
		if err := r.rows.add(input{r.plan.Outputs, r.groups}, groups); err != nil {
			return err
		}
		if err := r.endBatch(); err != nil {
			return err
		}
	}
	return nil
}

// consume passes a batch of rows that lie in the time window through the rest of the plan.
func (r *Run) consume(src vector.Source, rows vector.Rows) error {
	rows, err := r.filterAll(r.conditions, src, rows)
	if err == nil {
		err = r.advance(0, src, rows)
	}
	if err != nil {
		return err
	}
	return r.endBatch()
}
