package broker

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/broker/placement"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/rpc"
)

const (
	// absenceGrace lets a server restart without losing its shards.
	absenceGrace    = 10 * time.Second
	balanceInterval = 500 * time.Millisecond
	sweepInterval   = time.Minute
	sweepGrace      = time.Minute / 2
)

// lead does the leader's work for one term.
func (b *Broker) lead(term context.Context, leader *catalog.Leader) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	every := func(interval time.Duration, what string, job func() error) {
		jobs.Go(func() {
			for failing := false; catalog.Pause(term, interval); {
				err := job()
				if err != nil && !failing && term.Err() == nil {
					slog.Warn("cannot "+what+"; will keep trying", "error", err)
				}
				failing = err != nil
			}
		})
	}
	collector := commit.Collector{Storage: b.Storage, Grace: sweepGrace, Retention: b.BackupRetention}
	every(sweepInterval, "back up the catalog and collect unused files", func() error { return collector.Sweep(term, time.Now()) })
	absences := absences{}
	every(balanceInterval, "place replicas", func() error { return b.balance(term, leader, &absences) })
}

// absences has since when each server that keeps shards has been away.
type absences map[string]time.Time

func (a *absences) update(state *catalog.State, now time.Time) {
	next := absences{}
	for _, t := range state.Tables {
		for _, replica := range slices.Concat(t.Placement...) {
			if _, live := state.Servers[replica.Server]; !live {
				next[replica.Server] = cmp.Or((*a)[replica.Server], now)
			}
		}
	}
	*a = next
}

// isDisplaced reports whether a live server has an absent one's address, as after the loss of a disk.
func (r *routes) isDisplaced(absent string) bool {
	p := r.peers[absent]
	return p != nil && slices.ContainsFunc(slices.Collect(maps.Values(r.state.Servers)), func(s catalog.Server) bool { return s.Address == p.Address })
}

// balance takes each table a step toward the placement that it should have.
func (b *Broker) balance(ctx context.Context, leader *catalog.Leader, away *absences) error {
	r, now := b.currentRoutes(), time.Now()
	away.update(r.state, now)
	planner := placement.NewPlanner(r.state)
	planner.Observe(func(server string) bool {
		since, absent := (*away)[server]
		return absent && (now.Sub(since) >= absenceGrace || r.isDisplaced(server))
	}, func(tableID string, shard int, server string) bool {
		p := r.peers[server]
		return p != nil && !p.isSilent(now) && (*p.shards.Load())[rpc.ShardID{TableID: tableID, Number: shard}].Ready
	})
	for _, t := range r.state.Sorted() {
		if next, changed := planner.Step(t); changed {
			slog.Info("moving replicas", "table", t.Spec.Name, "from", t.Placement, "to", next)
			if err := leader.Place(ctx, t, next); err != nil {
				return err
			}
		}
	}
	return nil
}
