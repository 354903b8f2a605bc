package broker

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
)

// routes says, for one state of the catalog, where each table's shards are. It is immutable.
type routes struct {
	state   *catalog.State
	servers map[catalog.Server]rpc.Server
	tables  map[*schema.Table]*route
}

// route is the requests that a query on one table needs: one for each server.
type route struct {
	legs []leg
	// oneEpoch says that the shards belong to one table, and there are several.
	oneEpoch bool
	err      error // if a shard has no live server
}

type leg struct {
	server rpc.Server
	shards []rpc.Shard
}

func (b *Broker) currentRoutes() *routes {
	if r := b.routes.Load(); r.state == b.catalog.State() {
		return r
	}
	b.routesMu.Lock()
	defer b.routesMu.Unlock()
	old, state := b.routes.Load(), b.catalog.State()
	if old.state == state {
		return old
	}
	r := &routes{state: state, servers: map[catalog.Server]rpc.Server{}, tables: map[*schema.Table]*route{}}
	for _, server := range state.Servers {
		if r.servers[server] = old.servers[server]; r.servers[server] == nil {
			r.servers[server] = b.Dial(server)
		}
	}
	consumed := &route{}
	for _, t := range state.Tables {
		r.tables[t.Spec] = &route{oneEpoch: t.Spec.Shards > 1}
		if r.extend(r.tables[t.Spec], t); t.Spec.KafkaTopic != "" {
			r.extend(consumed, t)
		}
	}
	r.tables[realtime.RejectsTable], r.tables[realtime.GapsTable] = consumed, consumed
	b.routes.Store(r)
	return r
}

// extend adds the shards of t to a route.
func (r *routes) extend(to *route, t *catalog.Table) {
	for number := range t.Spec.Shards {
		server := r.servers[r.state.Servers[t.Owners[number].Server]]
		if server == nil {
			to.err = errcode.Unavailable.Errorf("the server of shard %d of table %q is down", number, t.Spec.Name)
			continue
		}
		i := slices.IndexFunc(to.legs, func(l leg) bool { return l.server == server })
		if i < 0 {
			i, to.legs = len(to.legs), append(to.legs, leg{server: server})
		}
		to.legs[i].shards = append(to.legs[i].shards, rpc.Shard{TableID: t.Spec.ID, Number: number, Epoch: t.Epoch})
	}
}

// Table implements plan.Tables.
func (r *routes) Table(name string) *schema.Table {
	if t := r.state.Named(name); t != nil {
		return t.Spec
	}
	return cmp.Or(schema.Find(name, realtime.RejectsTable, realtime.GapsTable), findView(name))
}

// All implements plan.Tables.
func (r *routes) All() []*schema.Table {
	all := slices.AppendSeq(slices.Collect(maps.Keys(r.tables)), maps.Keys(views))
	slices.SortFunc(all, func(a, b *schema.Table) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// largestKeptPartial bounds the buffer that a pooled call holds on to.
const largestKeptPartial = 1 << 20

// scatter adds every shard's rows to run.
func (r *route) scatter(c *call, run *exec.Run) error {
	if r.err != nil {
		return r.err
	}
	c.request.ExactEpoch, c.request.Finish = r.oneEpoch, len(r.legs) == 1
	if len(r.legs) != 1 {
		return r.scatterWide(c, run)
	}
	c.request.Shards = r.legs[0].shards
	if local, ok := r.legs[0].server.(rpc.Scanner); ok {
		return local.Scan(&c.request, run, &c.reply)
	}
	if err := r.legs[0].server.Query(&c.request, &c.reply); err != nil {
		return err
	}
	partial := c.reply.Partial
	if cap(partial) > largestKeptPartial {
		c.reply.Partial = nil
	}
	return run.Merge(partial)
}

func (r *route) scatterWide(c *call, run *exec.Run) error {
	replies := make([]rpc.Reply, len(r.legs))
	err := inParallel(len(r.legs), func(i int) error {
		request := c.request
		request.Shards, replies[i].FreshAsOf = r.legs[i].shards, math.MaxInt64
		return r.legs[i].server.Query(&request, &replies[i])
	})
	for i := 0; i < len(replies) && err == nil; i++ {
		c.reply.Include(replies[i].FreshAsOf, replies[i].HasGaps)
		err = run.Merge(replies[i].Partial)
	}
	return err
}

// inParallel runs n tasks, the first on this goroutine, and returns the first task's error that has one.
func inParallel(n int, task func(i int) error) error {
	errs := make([]error, n)
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { errs[i] = task(i) })
	}
	if n > 0 {
		errs[0] = task(0)
	}
	others.Wait()
	return cmp.Or(errs...)
}
