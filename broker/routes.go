package broker

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
)

// routes says, for one state of the catalog, where each table's shards are. It is immutable.
type routes struct {
	state  *catalog.State
	peers  map[string]*peer // by id
	tables map[*schema.Table]*route
}

// route is the shards that a query on one table reads.
type route struct {
	targets []*target
	shards  []rpc.Shard // of the targets
	// oneEpoch says that they belong to one table, and there are several.
	oneEpoch bool
	// replicated says that one of them has several replicas.
	replicated bool
}

// target is a shard and the servers that keep it, in the order of the placement.
type target struct {
	rpc.Shard
	table    string
	replicas []*peer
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
	r := &routes{state: state, peers: map[string]*peer{}, tables: map[*schema.Table]*route{}}
	for id, server := range state.Servers {
		if r.peers[id] = old.peers[id]; r.peers[id] == nil || r.peers[id].Server != server {
			r.peers[id] = b.newPeer(server)
		}
	}
	consumed := &route{}
	for _, t := range state.Tables {
		own := &route{oneEpoch: t.Spec.Shards > 1}
		for number, replicas := range t.Placement {
			to := &target{table: t.Spec.Name, Shard: rpc.Shard{ShardID: rpc.ShardID{TableID: t.Spec.ID, Number: number},
				Of: t.Spec.Shards, Epoch: t.Epoch, Revision: t.Revision}}
			for _, replica := range replicas {
				// A server that has lost its lease may have lost only etcd.
				if p := cmp.Or(r.peers[replica.Server], old.peers[replica.Server]); p != nil {
					r.peers[replica.Server], to.replicas = p, append(to.replicas, p)
				}
			}
			if own.add(to); t.Spec.KafkaTopic != "" || t.Checkpoint(number).Sequence > 0 {
				consumed.add(to)
			}
		}
		r.tables[t.Spec] = own
	}
	r.tables[realtime.RejectsTable], r.tables[realtime.GapsTable] = consumed, consumed
	b.routes.Store(r)
	return r
}

func (r *route) add(to *target) {
	r.targets, r.shards, r.replicated = append(r.targets, to), append(r.shards, to.Shard), r.replicated || len(to.replicas) > 1
}

func (t *target) errDown() error {
	return errcode.Unavailable.Errorf("no server of shard %d of table %q is up", t.Number, t.table)
}

// Table implements plan.Tables.
func (r *routes) Table(name string) *schema.Table { return realtime.FindTable(r.state, name) }

// All implements plan.Tables.
func (r *routes) All() []*schema.Table {
	all := slices.AppendSeq(slices.Collect(maps.Keys(r.tables)), maps.Keys(views))
	slices.SortFunc(all, func(a, b *schema.Table) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
