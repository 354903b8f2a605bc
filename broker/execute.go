package broker

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// Options are the settings of one statement.
type Options struct {
	Timeout       time.Duration // 0 for the default
	Zone          *time.Location
	PlainScan     bool
	WaitForLatest bool
	MaxStaleness  time.Duration // or rpc.NoStalenessLimit
}

// DefaultOptions returns the options of a statement that sets none.
func DefaultOptions() Options { return Options{Zone: time.UTC, MaxStaleness: rpc.NoStalenessLimit} }

// Query is some SQL, or the Name of a stored query.
type Query struct {
	SQL, Name string
	Params    sql.Params
}

// Request is one statement, or a batch of queries that see the same rows. Execute may change it, and keeps nothing of it.
type Request struct {
	Scope   tenancy.Scope
	Queries []Query
	Options Options
	// Batch rules out statements that are not queries, and has an error say which query it is of.
	Batch bool
}

func (r *Request) blame(i int, err error) error {
	if err != nil && r.Batch {
		return fmt.Errorf("query %d: %w", i+1, err)
	}
	return err
}

// Answer is the outcome of a statement.
type Answer struct {
	*exec.Result
	RowsScanned, TreeNodes int64
	FreshAsOf              int64 // in epoch milliseconds; 0 if never
	HasGaps                bool
}

// call is the state of one Execute, pooled so that a warm query allocates nothing.
type call struct {
	shape   sql.Shape
	request rpc.Request
	reply   rpc.Reply
	answer  Answer
	runs    []*exec.Run
	inputs  []vector.Batch
	// scans has the table of each stage of every query, and scanned counts the stages that have run.
	scans   []*schema.Table
	scanned int
	// pinned has the servers that keep a view for the statement's next scan of a table.
	pinned map[*route][]*leg
}

var calls = sync.Pool{New: func() any { return new(call) }}

// Execute runs a request that arrived at the given time, and hands each answer to use, which must
// not keep any of it. If it has to start over, it begins again with answer 0.
func (b *Broker) Execute(s *Request, arrived time.Time, use func(i int, answer *Answer) error) error {
	for i := range s.Queries {
		if err := s.Queries[i].resolve(b.catalog.State(), s.Scope, s.Options.Zone); err != nil {
			return s.blame(i, err)
		}
	}
	if !s.Batch && !sql.IsQuery(s.Queries[0].SQL) {
		result, err := b.administer(s, arrived)
		if err != nil {
			return err
		}
		return use(0, &Answer{Result: result, FreshAsOf: arrived.UnixMilli()})
	}
	deadline := arrived.Add(s.timeout(AdminTimeout))
	c := calls.Get().(*call)
	defer calls.Put(c)
	c.request = rpc.Request{
		WaitForLatest: s.Options.WaitForLatest, MaxStaleness: s.Options.MaxStaleness,
		Call: exec.Call{Scope: s.Scope, Now: arrived.UnixMilli(), Zone: s.Options.Zone, Deadline: deadline, PlainScan: s.Options.PlainScan},
	}
	for attempt := 1; ; attempt++ {
		r := b.currentRoutes()
		err := b.queryAll(c, r, s, use)
		// Damage that a scan has missed, but the rest of the query has met, is mended by the next scan.
		if code := errcode.Of(err); code == errcode.Corrupt && attempt == 1 {
			continue
		} else if code != rpc.Outdated {
			return err
		}
		const mostAttempts, shortestWait = 8, 5 * time.Millisecond
		if time.Until(deadline) < 0 {
			return exec.ErrTimeout // which also ends the views that were kept
		} else if attempt == mostAttempts {
			return errcode.Unavailable.Errorf("%w", err)
		}
		select {
		case <-r.state.Outdated():
		case <-time.After(shortestWait << attempt):
		}
	}
}

func (s *Request) timeout(adminDefault time.Duration) time.Duration {
	switch asked := s.Options.Timeout; {
	case !s.Scope.IsAdmin() && (asked == 0 || asked > TenantTimeout):
		return TenantTimeout
	case asked == 0:
		return adminDefault
	default:
		return asked
	}
}

// queryAll plans every query before it runs any, to learn which scans must keep their view for a later one.
func (b *Broker) queryAll(c *call, r *routes, s *Request, use func(int, *Answer) error) (err error) {
	c.scans, c.scanned, c.pinned, c.request.Statement = c.scans[:0], 0, nil, rand.Uint64()
	var statement *plan.Statement
	prepare := func(q *Query) (err error) {
		if s.Batch && time.Until(c.request.Call.Deadline) < 0 {
			return exec.ErrTimeout
		}
		c.request.SQL, c.request.Params = q.SQL, q.Params
		statement, err = b.plans.Plan(q.SQL, q.Params, &c.shape, r, s.Scope)
		if q.Name != "" && s.Scope.IsTenant() && errcode.Of(err) == errcode.UnknownColumn { // the tenant has not named it
			return errcode.Forbidden.Errorf("query %q uses a column that this token may not read", q.Name)
		}
		return err
	}
	for i := range slices.Backward(s.Queries) { // so that the first is left prepared
		if err := prepare(&s.Queries[i]); err != nil {
			return s.blame(i, err)
		}
		for _, stage := range slices.Backward(statement.Stages) {
			c.scans = append(c.scans, stage.Table)
		}
	}
	slices.Reverse(c.scans)
	for i := range s.Queries {
		if i > 0 {
			err = prepare(&s.Queries[i])
		}
		if err == nil {
			err = b.query(c, r, statement, func() error { return use(i, &c.answer) })
		}
		if err != nil {
			return s.blame(i, err)
		}
	}
	return nil
}

func (b *Broker) query(c *call, r *routes, statement *plan.Statement, answered func() error) error {
	defer c.release()
	// Other users' rows lie among those that a filter keeps, so the work done would tell of them.
	request, filtered := &c.request, len(c.request.Call.Scope.Filters()) > 0
	if filtered && statement.Explain {
		return errcode.Forbidden.Errorf(`a token with "filters" may not EXPLAIN`)
	}
	request.Call.Literals, request.Call.Held = c.shape.Literals, 0
	c.reply, c.answer = rpc.Reply{FreshAsOf: math.MaxInt64, Partial: c.reply.Partial}, Answer{}
	for _, stage := range statement.Stages {
		if err := b.runStage(c, r, stage); err != nil {
			return err
		}
	}
	if statement.Explain {
		c.answer.Result = exec.Explain(c.runs)
	} else if filtered {
		c.answer.RowsScanned, c.answer.TreeNodes = 0, 0
	}
	if c.answer.FreshAsOf, c.answer.HasGaps = c.reply.FreshAsOf, c.reply.HasGaps; c.reply.FreshAsOf == math.MaxInt64 {
		c.answer.FreshAsOf = request.Call.Now // no shard was read
	}
	return answered()
}

// runStage leaves the stage's rows in the answer, and among the inputs of later stages.
func (b *Broker) runStage(c *call, r *routes, stage *plan.Plan) error {
	request := &c.request
	request.Stage, request.Needs, request.Call.Inputs, c.reply.Partial = stage.Number, stage.Needs, c.inputs, c.reply.Partial[:0]
	request.EarlierScan, request.LaterScan = slices.Contains(c.scans[:c.scanned], stage.Table), slices.Contains(c.scans[c.scanned+1:], stage.Table)
	c.scanned++
	run, err := exec.Start(stage, request.Call)
	if err != nil {
		return err
	}
	c.runs = append(c.runs, run)
	var start time.Time
	if stage.Timed {
		start = time.Now()
	}
	if stage.Table != nil {
		if err := b.gather(c, r, stage.Table, run); err != nil {
			return err
		}
	}
	if stage.Timed {
		run.Scattering = time.Since(start) - run.Merging
	}
	if c.answer.Result, err = run.Finish(); err != nil {
		return err
	}
	c.inputs = append(c.inputs, c.answer.Rows)
	request.Call.Held += run.Bytes()
	c.answer.RowsScanned += run.Stats.RowsScanned
	c.answer.TreeNodes += run.Stats.TreeNodes
	return nil
}

func (c *call) release() {
	for _, run := range c.runs {
		run.Release()
	}
	clear(c.runs)
	clear(c.inputs)
	c.runs, c.inputs, c.answer.Result = c.runs[:0], c.inputs[:0], nil
}

func (b *Broker) gather(c *call, r *routes, t *schema.Table, run *exec.Run) error {
	if route, ok := r.tables[t]; ok {
		return b.scatter(c, route, run)
	}
	ctx, cancel := context.WithDeadline(context.Background(), c.request.Call.Deadline)
	defer cancel()
	return b.scanView(ctx, t, r, run)
}
