package broker

import (
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/sql"
)

// shardTask changes a shard's segments, and returns the catalog's revision after that.
type shardTask func(rpc.Control, context.Context, rpc.Shard) (int64, error)

// onEachShard runs a task on one replica of each of a table's shards, and waits until all replicas show the outcome.
func (b *Broker) onEachShard(ctx context.Context, name string, do shardTask) error {
	r, err := b.routeOf(ctx, name)
	if err != nil {
		return err
	}
	err = inParallel(len(r.targets), func(i int) error {
		revision, err := r.targets[i].onAnyReplica(ctx, do)
		if err != nil {
			return err
		}
		return b.catalog.Await(ctx, revision)
	})
	if err != nil {
		return err
	}
	if r, err = b.routeOf(ctx, name); err == nil && r.replicated {
		r.catchUpOthers(nil)
	}
	return err
}

func (b *Broker) routeOf(ctx context.Context, name string) (*route, error) {
	if _, err := b.existing(ctx, name); err != nil {
		return nil, err
	}
	r := b.currentRoutes()
	if t := r.state.Named(name); t != nil {
		return r.tables[t.Spec], nil
	}
	return nil, errNoTable(name)
}

// onAnyReplica tries the replicas by their standing. Among equals the one that leads comes first.
func (t *target) onAnyReplica(ctx context.Context, do shardTask) (int64, error) {
	standings, order := t.standings(nil, time.Now()), slices.Clone(t.replicas)
	slices.SortStableFunc(order, func(a, b *peer) int {
		return int(standings[slices.Index(t.replicas, a)] - standings[slices.Index(t.replicas, b)])
	})
	var failure error
	for _, p := range order {
		revision, err := do(p, ctx, t.Shard)
		if !anotherMayCure(err) {
			return revision, err
		} else if failure == nil {
			failure = err
		}
	}
	if failure == nil {
		return 0, t.errDown()
	}
	return 0, errcode.Unavailable.Errorf("%w", failure)
}

func (b *Broker) setOptions(ctx context.Context, s *sql.SetOptions) error {
	for sealed := false; ctx.Err() == nil; {
		t, err := b.existing(ctx, s.Name)
		if err != nil {
			return err
		}
		next, err := t.Spec.With(s.Options)
		if err != nil {
			return err
		}
		if next.KafkaTopic != "" && t.TopicID() != "" && !slices.Equal(next.KafkaBrokers, t.Spec.KafkaBrokers) {
			if err := realtime.CheckTopic(ctx, next, t.TopicID()); err != nil {
				return err
			}
		}
		// What is not sealed would be lost with the topic, and would keep queries waiting while new shards read it.
		if !sealed && (next.Shards != t.Spec.Shards || next.KafkaTopic != t.Spec.KafkaTopic) {
			if err := b.onEachShard(ctx, s.Name, rpc.Control.Seal); err != nil {
				return err
			}
			sealed = true
			continue
		}
		replicas, err := place(b.catalog.State(), next, t.Placement)
		if err != nil {
			return err
		}
		if applied, err := b.catalog.Alter(ctx, t, next, replicas); err != nil || applied {
			return err
		}
	}
	return errcode.Timeout.Errorf("table %q kept changing until the time limit", s.Name)
}

func (b *Broker) pause(ctx context.Context, s *sql.PauseTable) error {
	t, err := b.existing(ctx, s.Name)
	if err != nil {
		return err
	} else if t.Spec.KafkaTopic == "" {
		return errcode.InvalidTable.Errorf("table %q has no kafka_topic to pause or resume", t.Spec.Name)
	}
	if err := b.catalog.SetPaused(ctx, t, s.Paused); err != nil || !s.Paused {
		return err
	}
	return b.onEachShard(ctx, s.Name, func(server rpc.Control, ctx context.Context, shard rpc.Shard) (int64, error) {
		revision, err := server.Seal(ctx, shard)
		if err == nil {
			err = b.catalog.Await(ctx, revision)
		}
		if t := b.catalog.State().Tables[shard.TableID]; err == nil && t != nil && t.Paused > 0 && !t.AtRest(shard.Number) {
			err = errcode.Unavailable.Errorf("shard %d of table %q was paused while catching up, so it may answer 503 until RESUME", shard.Number, s.Name)
		}
		return revision, err
	})
}

func shardsOn(state *catalog.State, server string) (shards int) {
	for _, t := range state.Tables {
		for shard := range t.Placement {
			if t.Placement.Has(shard, server) {
				shards++
			}
		}
	}
	return shards
}

// drain returns once the leader has moved every shard off a server.
func (b *Broker) drain(ctx context.Context, s *sql.DrainServer) error {
	state, id, others := b.catalog.State(), s.Server, 0
	for _, server := range state.Servers {
		if server.ID == s.Server || server.Address == s.Server {
			id = server.ID
		} else if !state.Draining[server.ID] {
			others++
		}
	}
	if _, live := state.Servers[id]; !live && !state.Draining[id] && shardsOn(state, id) == 0 {
		return errcode.NotFound.Errorf("no server has the id or the address %s; system.servers lists them", errcode.Quote(s.Server))
	} else if s.Draining && others == 0 {
		return errcode.BadRequest.Errorf("there is no other server to take the shards of %s", errcode.Quote(s.Server))
	}
	if err := b.catalog.SetDraining(ctx, id, s.Draining); err != nil || !s.Draining {
		return err
	}
	for state = b.catalog.State(); shardsOn(state, id) > 0; state = b.catalog.State() {
		if !state.Draining[id] {
			return errcode.BadRequest.Errorf("server %s was resumed before it had drained", id)
		}
		select {
		case <-state.Outdated():
		case <-ctx.Done():
			return errcode.Timeout.Errorf("server %s is still draining, with %d shards left; system.replicas says why", id, shardsOn(state, id))
		}
	}
	return nil
}
