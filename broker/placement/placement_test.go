package placement_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/broker/placement"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/schema"
)

// world is a cluster in which a replica becomes ready some steps after it was placed.
type world struct {
	*catalog.State
	*rand.Rand
	t      *testing.T
	warm   map[string]bool
	zones  int
	joined int
}

func (w *world) ready(table string, shard int, server string) bool {
	return w.Servers[server].ID != "" && w.warm[fmt.Sprint(table, shard, " ", server)]
}

func (w *world) readyReplicas(t *catalog.Table, shard int) (n int) {
	for _, r := range t.Placement[shard] {
		if w.ready(t.Spec.ID, shard, r.Server) {
			n++
		}
	}
	return n
}

func (w *world) join() {
	w.joined++
	server := catalog.Server{ID: fmt.Sprint("s", w.joined)}
	if w.zones > 0 {
		server.Zone = fmt.Sprint("z", w.joined%w.zones)
	}
	w.Servers[server.ID] = server
}

func (w *world) eligible() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.Servers)), func(id string) bool { return w.Draining[id] })
}

// step reports whether anything is still going on.
func (w *world) step() (busy bool) {
	planner := placement.NewPlanner(w.State)
	planner.Observe(func(server string) bool { return w.Servers[server].ID == "" }, w.ready)
	warm := map[string]bool{}
	for _, t := range w.Sorted() {
		before := *t
		next, changed := planner.Step(t)
		t.Placement, busy = next, busy || changed
		for shard, replicas := range next {
			if had, has := w.readyReplicas(&before, shard), w.readyReplicas(t, shard); has < min(had, t.Spec.Replicas, len(w.eligible())) {
				w.t.Fatalf("a shard went from %v to %v, with %d ready", before.Placement[shard], replicas, has)
			}
			for _, r := range replicas {
				key := fmt.Sprint(t.Spec.ID, shard, " ", r.Server)
				warm[key], busy = w.warm[key] || w.IntN(2) == 0, busy || !w.warm[key]
			}
		}
	}
	w.warm = warm
	return busy
}

func (w *world) settle() {
	for steps := 0; w.step(); steps++ {
		if steps == 1000 {
			w.t.Fatal("the moves do not end")
		}
	}
	servers, zones := w.eligible(), map[string]bool{}
	for _, id := range servers {
		zones[w.Servers[id].Zone] = true
	}
	for _, t := range w.Tables {
		if len(servers) < t.Spec.Replicas {
			continue // the servers that are gone keep their places
		}
		counts := make([]int, len(servers))
		for _, replicas := range t.Placement {
			spread := map[string]bool{}
			for _, r := range replicas {
				if !slices.Contains(servers, r.Server) || r.Leaving || len(replicas) != t.Spec.Replicas {
					w.t.Fatalf("a shard that should have %d of %v has %v", t.Spec.Replicas, servers, replicas)
				}
				counts[slices.Index(servers, r.Server)]++
				spread[w.Servers[r.Server].Zone] = true
			}
			if len(spread) != min(len(zones), len(replicas)) {
				w.t.Fatalf("%v are in the zones %v of %v", replicas, spread, zones)
			}
		}
		if w.zones == 0 && slices.Max(counts)-slices.Min(counts) > 1 {
			w.t.Fatalf("a table's replicas are spread as %v", counts)
		}
	}
}

func TestPlacementSettlesSpreadAndNeverDropsAReplicaThatIsNeeded(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{State: &catalog.State{Tables: map[string]*catalog.Table{}, Servers: map[string]catalog.Server{}, Draining: map[string]bool{}},
				Rand: rand.New(rand.NewPCG(seed, 0)), t: t, zones: int(seed % 4)}
			w.join()
			for range 30 {
				switch servers := w.eligible(); w.IntN(6) {
				case 0:
					name := fmt.Sprint("t", len(w.Tables), "/")
					spec := &schema.Table{Definition: schema.Definition{ID: name, Name: name}, Shards: 1 + w.IntN(8), Replicas: 1 + w.IntN(3)}
					placed, _ := placement.NewPlanner(w.State).Extend(spec, nil)
					w.Tables[name] = &catalog.Table{Spec: spec, Placement: placed}
				case 1, 2:
					w.join()
				case 3:
					if len(servers) > 1 {
						delete(w.Servers, servers[w.IntN(len(servers))])
					}
				case 4:
					w.Draining[servers[w.IntN(len(servers))]] = len(servers) > 1
				case 5:
					for _, table := range w.Sorted() {
						table.Spec.Replicas = 1 + w.IntN(3)
					}
				}
				if w.step(); w.IntN(2) == 0 {
					w.settle()
				}
			}
		})
	}
}

func TestSmallTablesSpreadOverTheServers(t *testing.T) {
	w := &world{State: &catalog.State{Tables: map[string]*catalog.Table{}, Servers: map[string]catalog.Server{}}, Rand: rand.New(rand.NewPCG(1, 0)), t: t}
	w.join()
	for i := range 8 {
		spec := &schema.Table{Definition: schema.Definition{ID: fmt.Sprint(i), Name: fmt.Sprint(i)}, Shards: 1, Replicas: 1}
		w.Tables[spec.ID] = &catalog.Table{Spec: spec, Placement: catalog.Placement{{{Server: "s1"}}}}
	}
	for range 3 {
		w.join()
	}
	w.settle()
	counts := map[string]int{}
	for _, table := range w.Tables {
		counts[table.Placement[0][0].Server]++
	}
	if fmt.Sprint(counts) != "map[s1:2 s2:2 s3:2 s4:2]" {
		t.Errorf("the tables are spread as %v", counts)
	}
}
