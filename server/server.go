// Package server keeps the shards that the catalog assigns to it, runs queries on them, and merges their segments.
//
// Invariants:
//   - A query reads one view of a shard, in which each row is either sealed or consuming, never
//     both and never neither.
//   - The catalog decides what is sealed. Consuming rows leave a view in the same step in which
//     the segments that the catalog has for them enter it.
//   - The local folder is only a cache of the deep store. A file that is found damaged is fetched again.
//   - A shard that may have answered before does not answer again until it has caught up.
//   - When another replica wins a commit, this one answers from its old view until the new has passed it.
package server

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/compaction"
	"github.com/gamaydb/gamay/disk"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
)

// Config describes a server.
type Config struct {
	Identity catalog.Server
	Storage  commit.Storage
	Folders  commit.Folders
	// MutableBytes bounds the memory of rows that are not yet in files, and PendingBytes the files that await their commit.
	MutableBytes, PendingBytes int64
}

// Server implements rpc.Server.
type Server struct {
	Config
	budget    *realtime.Budget
	plans     *plan.Cache
	startedAt int64 // the catalog's revision
	// The families of the tables of rejects and gaps, which all shards share.
	systemFamilies families

	roster    atomic.Pointer[roster]
	wasReady  atomic.Bool
	pins      pins
	queries   atomic.Int64
	compactor *compaction.Compactor
}

type families [catalog.Streams]*segment.Family

// roster is the shards that the server has, as of a revision of the catalog. It is immutable.
type roster struct {
	shards   map[rpc.ShardID]*shard
	revision int64
	outdated chan struct{}
}

// New returns a server that has no shards until Run.
func New(config Config) (*Server, error) {
	s := &Server{Config: config, budget: realtime.NewBudget(config.MutableBytes, config.PendingBytes), plans: plan.NewCache(),
		pins: pins{kept: map[pinKey]pin{}}, startedAt: config.Storage.Catalog.State().Revision}
	for _, stream := range []catalog.Stream{catalog.Rejects, catalog.Gaps} {
		s.systemFamilies[stream] = segment.NewFamily(realtime.StreamTable(nil, stream))
	}
	s.compactor = compaction.New(config.Storage, config.Folders, &s.queries)
	s.roster.Store(&roster{outdated: make(chan struct{})})
	return s, errors.Join(disk.EmptyFolder(s.Folders.Work), os.MkdirAll(s.Folders.Cache, 0o750))
}

// errLost ends a shard that this server is no longer to keep.
var errLost = errors.New("the shard was moved or dropped")

// Run announces the server and follows the catalog's placement until ctx ends.
func (s *Server) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.Storage.Catalog.Announce(ctx, s.Identity) })
	running.Go(func() { s.compactAll(ctx) })
	running.Go(func() { s.tidyCache(ctx) })
	for {
		state, old := s.Storage.Catalog.State(), s.roster.Load()
		next := &roster{shards: map[rpc.ShardID]*shard{}, revision: state.Revision, outdated: make(chan struct{})}
		for id, t := range state.Tables {
			for number := range t.Placement {
				if !t.Placement.Has(number, s.Identity.ID) {
					continue
				}
				key := rpc.ShardID{TableID: id, Number: number}
				if next.shards[key] = old.shards[key]; next.shards[key] == nil {
					life, end := context.WithCancelCause(ctx)
					sh := s.newShard(t, number, s.familiesOf(t.Spec, old, next), end)
					next.shards[key] = sh
					running.Go(func() { sh.run(life) })
				}
			}
		}
		s.roster.Store(next)
		close(old.outdated)
		for key, sh := range old.shards {
			if next.shards[key] == nil {
				sh.end(errLost)
			}
		}
		select {
		case <-state.Outdated():
		case <-ctx.Done():
			return
		}
	}
}

// familiesOf returns those that the table's shards share.
func (s *Server) familiesOf(t *schema.Table, rosters ...*roster) families {
	for _, r := range rosters {
		for number := range t.Shards {
			if sibling := r.shards[rpc.ShardID{TableID: t.ID, Number: number}]; sibling != nil {
				return sibling.files.families
			}
		}
	}
	all := s.systemFamilies
	all[catalog.Rows] = segment.NewFamily(t)
	return all
}

// Table implements plan.Tables.
func (s *Server) Table(name string) *schema.Table {
	return realtime.FindTable(s.Storage.Catalog.State(), name)
}

// All implements plan.Tables. The broker has planned the query before, and suggested any name.
func (s *Server) All() []*schema.Table { return nil }
