// Package server keeps the shards that the catalog assigns to it, runs queries on them, and merges their segments.
//
// Invariants:
//   - A query reads one view of a shard, in which each row is either sealed or consuming, never
//     both and never neither.
//   - The catalog decides what is sealed. Consuming rows leave a view in the same step in which
//     the segments that the catalog has for them enter it.
//   - The local folder is only a cache of the deep store.
//   - A shard that may have answered before does not answer again until it has caught up.
package server

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/compaction"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
)

// Config describes a server.
type Config struct {
	Identity catalog.Server
	Storage  commit.Storage
	// Folder holds the local copies of segments, and files being built.
	Folder string
	// MutableBytes bounds the memory of rows that are not yet sealed.
	MutableBytes int64
}

// Server implements rpc.Server and rpc.Scanner.
type Server struct {
	Config
	budget    *realtime.Budget
	plans     *plan.Cache
	startedAt int64 // the catalog's revision
	// The families of the tables of rejects and gaps, which all shards share.
	systemFamilies [catalog.Streams]*segment.Family

	roster    atomic.Pointer[roster]
	pins      pins
	queries   atomic.Int64
	compactor *compaction.Compactor
}

type shardKey struct {
	tableID string
	number  int
}

// roster is the shards that the server has. It is immutable.
type roster struct {
	shards   map[shardKey]*shard
	outdated chan struct{}
}

// New returns a server that has no shards until Run.
func New(config Config) (*Server, error) {
	s := &Server{Config: config, budget: realtime.NewBudget(config.MutableBytes), plans: plan.NewCache(),
		pins: pins{kept: map[pinKey]pin{}}, startedAt: config.Storage.Catalog.State().Revision}
	for _, stream := range []catalog.Stream{catalog.Rejects, catalog.Gaps} {
		s.systemFamilies[stream] = segment.NewFamily(realtime.StreamTable(nil, stream))
	}
	s.compactor = compaction.New(config.Storage, config.Folder, &s.queries)
	s.roster.Store(&roster{outdated: make(chan struct{})})
	return s, s.cleanFolder()
}

// cleanFolder removes what a crash or a long absence has left behind.
func (s *Server) cleanFolder() error {
	if err := os.MkdirAll(s.Folder, 0o750); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, t := range s.Storage.Catalog.State().Tables {
		for _, file := range t.Files() {
			wanted[file.Name] = t.Owners[file.Shard].Server == s.Identity.ID
		}
	}
	entries, err := os.ReadDir(s.Folder)
	for _, entry := range entries {
		if !wanted[entry.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(s.Folder, entry.Name())))
		}
	}
	return err
}

// Run announces the server and follows the catalog's assignments until ctx ends.
func (s *Server) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.Storage.Catalog.Announce(ctx, s.Identity) })
	running.Go(func() { s.compactAll(ctx) })
	for {
		state, old := s.Storage.Catalog.State(), s.roster.Load()
		next := &roster{shards: map[shardKey]*shard{}, outdated: make(chan struct{})}
		for id, t := range state.Tables {
			for number, owner := range t.Owners {
				if owner.Server != s.Identity.ID {
					continue
				}
				key := shardKey{id, number}
				sh := old.shards[key]
				if sh == nil || sh.assignment != owner.Revision {
					slog.Debug("taking a shard", "table", t.Spec.Name, "shard", number)
					sh = s.newShard(t, number, next)
					running.Go(func() { sh.run(ctx) })
				}
				next.shards[key] = sh
			}
		}
		s.roster.Store(next)
		close(old.outdated)
		select {
		case <-state.Outdated():
		case <-ctx.Done():
			return
		}
	}
}

// Table implements plan.Tables.
func (s *Server) Table(name string) *schema.Table {
	if t := s.Storage.Catalog.State().Named(name); t != nil {
		return t.Spec
	}
	return schema.Find(name, realtime.RejectsTable, realtime.GapsTable)
}

// All implements plan.Tables. The broker has planned the query before, and suggested any name.
func (s *Server) All() []*schema.Table { return nil }
