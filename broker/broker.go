// Package broker runs statements: it scatters queries to the servers and merges their answers,
// carries out DDL and imports, and as leader places the replicas and tends the deep store.
//
// Invariants:
//   - An answer includes every shard of the table once, all at one epoch, or it is an error.
//   - Only the admin's scope gets past queries.
//   - A statement that changes the catalog succeeds only once a backup has the change.
//   - A broker keeps nothing that another could not rebuild from the catalog.
package broker

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/importer"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// Time limits. A tenant may ask for less than its own, and the admin for any.
const (
	TenantTimeout = 10 * time.Second
	AdminTimeout  = 5 * time.Minute
	// UpkeepTimeout is for SEAL and COMPACT, which take as long as their rows need.
	UpkeepTimeout = 24 * time.Hour
)

// Config describes a broker.
type Config struct {
	Storage commit.Storage
	// Local is the only server, if that is in this process. Otherwise Dial returns the way to one, without blocking.
	Local rpc.Server
	Dial  func(catalog.Server) *rpc.Client
	// Folder holds the files of imports and restores that are under way.
	Folder string
	// BackupRetention is how long a backup of the catalog stays after the next.
	BackupRetention time.Duration
}

// Broker is safe for concurrent use.
type Broker struct {
	Config
	catalog  *catalog.Catalog
	plans    *plan.Cache
	importer *importer.Importer
	hedging  hedging

	routes   atomic.Pointer[routes]
	routesMu sync.Mutex
}

// New returns a broker. Run it, too, so that it knows how the servers are and can become the leader.
func New(config Config) *Broker {
	b := &Broker{Config: config, catalog: config.Storage.Catalog, plans: plan.NewCache()}
	b.importer = importer.New(config.Storage, config.Folder, b.prefetch)
	b.routes.Store(&routes{})
	return b
}

// Run watches the servers and stands for leader, until ctx ends.
func (b *Broker) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { b.watchPeers(ctx) })
	b.catalog.Campaign(ctx, b.lead)
}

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

// Statement is a request to run some SQL. Nothing of it is kept after Execute.
type Statement struct {
	Scope   tenancy.Scope
	SQL     string
	Params  sql.Params
	Options Options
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
	// pinned has the servers that keep a view for the statement's next scan of a table.
	pinned map[*route][]*leg
}

var calls = sync.Pool{New: func() any { return new(call) }}

// Execute runs a statement that arrived at the given time, and hands its answer to use,
// which must not keep any of it.
func (b *Broker) Execute(s *Statement, arrived time.Time, use func(*Answer)) error {
	if !sql.IsQuery(s.SQL) {
		result, err := b.administer(s, arrived)
		if err == nil {
			use(&Answer{Result: result, FreshAsOf: arrived.UnixMilli()})
		}
		return err
	}
	deadline := arrived.Add(s.timeout(AdminTimeout))
	c := calls.Get().(*call)
	defer calls.Put(c)
	c.request = rpc.Request{
		SQL: s.SQL, Params: s.Params, WaitForLatest: s.Options.WaitForLatest, MaxStaleness: s.Options.MaxStaleness,
		Call: exec.Call{Scope: s.Scope, Now: arrived.UnixMilli(), Zone: s.Options.Zone, Deadline: deadline, PlainScan: s.Options.PlainScan},
	}
	for attempt := 1; ; attempt++ {
		r := b.currentRoutes()
		err := b.query(c, r, use)
		// Damage that a scan has missed, but the rest of the query has met, is mended by the next scan.
		if code := errcode.Of(err); code == errcode.Corrupt && attempt == 1 {
			continue
		} else if code != rpc.Outdated {
			return err
		}
		const mostAttempts, shortestWait = 8, 5 * time.Millisecond
		if attempt == mostAttempts || time.Until(deadline) < 0 {
			return errcode.Unavailable.Errorf("%w", err)
		}
		select {
		case <-r.state.Outdated():
		case <-time.After(shortestWait << attempt):
		}
	}
}

func (s *Statement) timeout(adminDefault time.Duration) time.Duration {
	switch asked := s.Options.Timeout; {
	case !s.Scope.IsAdmin() && (asked == 0 || asked > TenantTimeout):
		return TenantTimeout
	case asked == 0:
		return adminDefault
	default:
		return asked
	}
}

func (b *Broker) query(c *call, r *routes, use func(*Answer)) error {
	request := &c.request
	statement, err := b.plans.Plan(request.SQL, request.Params, &c.shape, r, request.Call.Scope)
	if err != nil {
		return err
	}
	defer c.release()
	request.Call.Literals, request.Call.Held, request.Statement = c.shape.Literals, 0, rand.Uint64()
	c.reply, c.answer = rpc.Reply{FreshAsOf: math.MaxInt64, Partial: c.reply.Partial}, Answer{}
	for _, stage := range statement.Stages {
		if err := b.runStage(c, r, stage); err != nil {
			return err
		}
	}
	if statement.Explain {
		c.answer.Result = exec.Explain(c.runs)
	}
	if c.answer.FreshAsOf, c.answer.HasGaps = c.reply.FreshAsOf, c.reply.HasGaps; c.reply.FreshAsOf == math.MaxInt64 {
		c.answer.FreshAsOf = request.Call.Now // no shard was read
	}
	use(&c.answer)
	return nil
}

// runStage leaves the stage's rows in the answer, and among the inputs of later stages.
func (b *Broker) runStage(c *call, r *routes, stage *plan.Plan) error {
	request := &c.request
	request.Stage, request.Needs, request.Call.Inputs, c.reply.Partial = stage.Number, stage.Needs, c.inputs, c.reply.Partial[:0]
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
	c.runs, c.inputs, c.answer.Result, c.pinned = c.runs[:0], c.inputs[:0], nil, nil
}

func (b *Broker) gather(c *call, r *routes, t *schema.Table, run *exec.Run) error {
	if route, ok := r.tables[t]; ok {
		return b.scatter(c, route, run)
	}
	ctx, cancel := context.WithDeadline(context.Background(), c.request.Call.Deadline)
	defer cancel()
	return b.scanView(ctx, t, r, run)
}
