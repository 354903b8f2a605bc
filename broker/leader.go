package broker

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
)

const (
	// absenceGrace lets a server restart without losing its shards.
	absenceGrace   = 10 * time.Second
	repairInterval = time.Second
	sweepInterval  = 30 * time.Second
	sweepGrace     = time.Minute
)

// Run stands for leader, and does the leader's work whenever elected, until ctx ends.
func (b *Broker) Run(ctx context.Context) {
	b.catalog.Campaign(ctx, func(term context.Context, leader *catalog.Leader) {
		collector := commit.Collector{Storage: b.Storage, Grace: sweepGrace}
		absentSince := map[string]time.Time{}
		for swept := time.Now(); catalog.Pause(term, repairInterval); {
			err := b.repair(term, leader, absentSince)
			if err == nil && time.Since(swept) >= sweepInterval {
				swept, err = time.Now(), collector.Sweep(term)
			}
			if err != nil && term.Err() == nil {
				slog.Warn("upkeep failed; will try again", "error", err)
			}
		}
	})
}

// repair moves the shards of servers that have stayed away to live ones.
func (b *Broker) repair(ctx context.Context, leader *catalog.Leader, absentSince map[string]time.Time) error {
	state := b.catalog.State()
	load := loadOf(state)
	maps.DeleteFunc(absentSince, func(server string, _ time.Time) bool { return state.Servers[server].ID != "" })
	for _, t := range state.Tables {
		var owners []string
		for _, owner := range t.Owners {
			owners = append(owners, owner.Server)
		}
		for shard, owner := range t.Owners {
			if _, live := load[owner.Server]; live {
				continue
			}
			if absentSince[owner.Server].IsZero() {
				absentSince[owner.Server] = time.Now()
			}
			if len(load) == 0 || time.Since(absentSince[owner.Server]) < absenceGrace {
				continue
			}
			heir := load.take(owners)
			slog.Info("moving a shard off an absent server", "table", t.Spec.Name, "shard", shard, "from", owner.Server, "to", heir)
			if err := leader.Move(ctx, t, shard, heir); err != nil {
				return err
			}
			owners = append(owners, heir)
		}
	}
	return nil
}

// load is the number of shards on each live server.
type load map[string]int

func loadOf(state *catalog.State) load {
	l := load{}
	for id := range state.Servers {
		l[id] = 0
	}
	for _, t := range state.Tables {
		for _, owner := range t.Owners {
			if _, live := l[owner.Server]; live {
				l[owner.Server]++
			}
		}
	}
	return l
}

// take picks a server for one more shard of a table whose other shards have the given owners:
// one with the fewest of that table's shards, and among those with the fewest of all.
func (l load) take(owners []string) string {
	own := map[string]int{}
	for _, server := range owners {
		own[server]++
	}
	server := slices.MinFunc(slices.Collect(maps.Keys(l)), func(a, b string) int {
		return cmp.Or(own[a]-own[b], l[a]-l[b], cmp.Compare(a, b))
	})
	l[server]++
	return server
}
