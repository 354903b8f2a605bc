// Package exec runs a plan over snapshots, and merges the partial results of several servers.
//
// Invariants:
//   - Rows move in batches; nothing is done per row that could be done per batch or per value.
//   - A Run copies what it keeps, so a snapshot may be released as soon as Scan returns.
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
	MaxResultRows = 1_000_000
	TenantMemory  = 256 << 20
	AdminMemory   = 2 << 30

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

	plan    *plan.Plan
	call    Call
	context expr.Context
	batches int

	scanner
	groups   *groupTable // nil unless the plan is grouped
	rows     collector
	incoming vector.Batch // of a partial result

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
	r.call, r.Stats, r.finished = call, Stats{}, false
	r.context.Reset(call.Literals, call.Now, call.Zone)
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
	if r.bytes()+r.result.Rows.Bytes()+r.context.Bytes() <= largestPooledRun {
		r.plan.Scratch.Put(r)
	}
}

func (r *Run) bytes() int {
	if r.groups != nil {
		return r.groups.bytes() + r.rows.bytes()
	}
	return r.rows.bytes()
}

// endBatch frees the batch's scratch and enforces the limits on memory and time.
func (r *Run) endBatch() error {
	r.context.Release(0)
	limit := TenantMemory
	if r.call.Scope.IsAdmin() {
		limit = AdminMemory
	}
	if r.bytes() > limit {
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
	defer pagefile.Guard(&err, pagefile.Protect())
	defer r.closeCursors()
	return r.scanSnapshot(snapshot)
}

// Finish returns the result. For a query without FROM it does all the work.
func (r *Run) Finish() (*Result, error) {
	if !r.finished {
		if err := r.finish(); err != nil {
			return nil, err
		}
	}
	if r.finished = true; r.plan.Explain {
		return r.explain(), nil
	}
	return &r.result, nil
}

func (r *Run) finish() error {
	if r.plan.Table == nil {
		if err := r.consume(nil, vector.Range(0, 1)); err != nil {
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

// filter returns those of rows that satisfy the plan's Conditions.
func (r *Run) filter(src vector.Source, rows vector.Rows) (_ vector.Rows, err error) {
	for i := 0; i < len(r.plan.Conditions) && rows.Len() > 0 && err == nil; i++ {
		rows, err = r.context.Filter(r.plan.Conditions[i].Expr, src, rows)
	}
	return rows, err
}

// consume passes a batch of rows that lie in the time window through the rest of the plan.
func (r *Run) consume(src vector.Source, rows vector.Rows) error {
	rows, err := r.filter(src, rows)
	switch {
	case err != nil || rows.Len() == 0:
	case r.groups != nil:
		err = r.groups.addRows(src, rows)
	default:
		err = r.rows.add(input{r.plan.Outputs, src}, rows)
		r.narrowWindow()
	}
	if err != nil {
		return err
	}
	return r.endBatch()
}
