// Package placement decides which servers keep each shard.
//
// A shard's replicas are spread over zones first. Next, a table's replicas are spread evenly over the
// servers, which evens out consumption and queries. Last, the bytes of all tables are.
//
// Invariants:
//   - A replica is dropped only once all those that stay are ready, and at least one stays.
//   - Each move that is not forced improves that order of aims, so moves come to an end.
package placement

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/schema"
)

const (
	// leastWeight stands for what a shard costs besides its bytes.
	leastWeight = 64 << 20
	// mostWarming is how many replicas a server may be loading, and still be given one that is not urgent.
	mostWarming = 2
)

// Planner plans for one state of the catalog, and remembers what it has planned.
type Planner struct {
	state    *catalog.State
	eligible []string
	weights  map[string][]int64 // of each table's shards
	// By server: the weight of the replicas that stay, and how many of them are not ready.
	load    map[string]int64
	warming map[string]int

	gone  func(server string) bool
	ready func(tableID string, shard int, server string) bool
}

// NewPlanner returns a Planner that can Extend. To Step, it must Observe first.
func NewPlanner(state *catalog.State) *Planner {
	p := &Planner{state: state, weights: map[string][]int64{}, load: map[string]int64{}, warming: map[string]int{}}
	p.eligible = slices.DeleteFunc(slices.Sorted(maps.Keys(state.Servers)), func(id string) bool { return state.Draining[id] })
	for id, t := range state.Tables {
		p.weights[id] = t.ShardBytes()
		for shard, replicas := range t.Placement {
			for _, server := range staying(replicas) {
				p.load[server] += p.weight(id, shard)
			}
		}
	}
	return p
}

// Observe says which servers have been away for too long, and which replicas can answer.
func (p *Planner) Observe(gone func(server string) bool, ready func(tableID string, shard int, server string) bool) {
	p.gone, p.ready = gone, ready
	for id, t := range p.state.Tables {
		for shard, replicas := range t.Placement {
			for _, server := range staying(replicas) {
				if !ready(id, shard, server) {
					p.warming[server]++
				}
			}
		}
	}
}

func (p *Planner) weight(tableID string, shard int) int64 {
	if known := p.weights[tableID]; shard < len(known) {
		return leastWeight + known[shard]
	}
	return leastWeight
}

func staying(replicas []catalog.Replica) (servers []string) {
	for _, r := range replicas {
		if !r.Leaving {
			servers = append(servers, r.Server)
		}
	}
	return servers
}

// Extend returns a placement in which each of t's shards has replicas, or false if there is no server for them.
func (p *Planner) Extend(t *schema.Table, existing catalog.Placement) (catalog.Placement, bool) {
	all, counts := slices.Clone(existing), countsOf(existing)
	for len(all) < t.Shards {
		s := shard{Planner: p, table: t, number: len(all), counts: counts}
		if s.fill(); len(s.replicas) == 0 {
			return nil, false
		}
		// The first one leads, which should fall to each server alike.
		leads := func(r catalog.Replica) (n int) {
			for _, others := range all {
				if others[0].Server == r.Server {
					n++
				}
			}
			return n
		}
		slices.SortStableFunc(s.replicas, func(a, b catalog.Replica) int { return leads(a) - leads(b) })
		all = append(all, s.replicas)
	}
	return all, true
}

// Step returns a table's next placement.
func (p *Planner) Step(t *catalog.Table) (next catalog.Placement, changed bool) {
	counts := countsOf(t.Placement)
	for number, replicas := range t.Placement {
		s := shard{p, t.Spec, number, counts, slices.Clone(replicas)}
		s.evict()
		s.fill()
		s.trim()
		s.improve()
		if s.isReady() {
			s.replicas = slices.DeleteFunc(s.replicas, func(r catalog.Replica) bool { return r.Leaving })
		}
		next, changed = append(next, s.replicas), changed || !slices.Equal(s.replicas, replicas)
	}
	return next, changed
}

func countsOf(placement catalog.Placement) map[string]int {
	counts := map[string]int{}
	for _, server := range staying(slices.Concat(placement...)) {
		counts[server]++
	}
	return counts
}

// shard is the replicas of one shard while they are being planned.
type shard struct {
	*Planner
	table    *schema.Table
	number   int
	counts   map[string]int // of the table's replicas that stay, by server
	replicas []catalog.Replica
}

// set makes a server's replica stay or leave.
func (s *shard) set(server string, stays bool) {
	i, change := slices.IndexFunc(s.replicas, func(r catalog.Replica) bool { return r.Server == server }), -1
	if i < 0 {
		i, s.replicas = len(s.replicas), append(s.replicas, catalog.Replica{Server: server})
		s.warming[server]++
	}
	if s.replicas[i].Leaving = !stays; stays {
		change = 1
	}
	s.counts[server] += change
	s.load[server] += int64(change) * s.weight(s.table.ID, s.number)
}

// cost is what it costs to have this shard on a server, beside some others.
type cost struct {
	sameZone, ofTable int
	load              int64
}

func (c cost) compare(other cost) int {
	return cmp.Or(c.sameZone-other.sameZone, c.ofTable-other.ofTable, cmp.Compare(c.load, other.load))
}

// costOn leaves this shard itself out, so that a server which has it compares with one that has not.
func (s *shard) costOn(server string, beside []string) cost {
	c := cost{ofTable: s.counts[server], load: s.load[server]}
	if slices.Contains(staying(s.replicas), server) {
		c.ofTable, c.load = c.ofTable-1, c.load-s.weight(s.table.ID, s.number)
	}
	for _, other := range beside {
		if zone := s.state.Servers[server].Zone; other != server && zone != "" && zone == s.state.Servers[other].Zone {
			c.sameZone++
		}
	}
	return c
}

// best returns the cheapest server that could take the shard, or "".
func (s *shard) best(beside []string, allowed func(server string) bool) (best string) {
	has := staying(s.replicas)
	for _, server := range s.eligible {
		if !slices.Contains(has, server) && allowed(server) && (best == "" || s.costOn(server, beside).compare(s.costOn(best, beside)) < 0) {
			best = server
		}
	}
	return best
}

func anyServer(string) bool { return true }

func (s *shard) isReady() bool {
	return !slices.ContainsFunc(staying(s.replicas), func(server string) bool { return !s.ready(s.table.ID, s.number, server) })
}

// evict lets go of servers that are gone or draining. One that is gone keeps its place until another can take it.
func (s *shard) evict() {
	for _, server := range staying(s.replicas) {
		draining := s.state.Draining[server]
		if !draining && !s.gone(server) {
			continue
		}
		others := slices.DeleteFunc(staying(s.replicas), func(other string) bool { return other == server })
		if heir := s.best(others, anyServer); heir != "" {
			s.set(heir, true)
			s.set(server, false)
		} else if draining && len(others) > 0 {
			s.set(server, false)
		}
	}
}

func (s *shard) fill() {
	for len(staying(s.replicas)) < s.table.Replicas {
		server := s.best(staying(s.replicas), anyServer)
		if server == "" {
			return
		}
		s.set(server, true)
	}
}

func (s *shard) trim() {
	for has := staying(s.replicas); len(has) > s.table.Replicas; has = staying(s.replicas) {
		i := slices.IndexFunc(has, func(server string) bool { return !s.ready(s.table.ID, s.number, server) })
		if i >= 0 {
			s.set(has[i], false)
		} else {
			s.set(slices.MaxFunc(has, func(a, b string) int { return s.costOn(a, has).compare(s.costOn(b, has)) }), false)
		}
	}
}

// improve starts one move of a shard that is settled, if that makes the placement better.
func (s *shard) improve() {
	has := staying(s.replicas)
	if len(has) < len(s.replicas) || !s.isReady() {
		return
	}
	for i, from := range has {
		others := slices.Delete(slices.Clone(has), i, i+1)
		to := s.best(others, func(server string) bool { return s.warming[server] < mostWarming })
		if to == "" {
			continue
		}
		// Bytes keep changing, so a small gain is no reason to move.
		gained := s.costOn(to, others)
		if gained.load += (gained.load + s.weight(s.table.ID, s.number)) / 8; gained.compare(s.costOn(from, others)) < 0 {
			s.set(to, true)
			s.set(from, false)
			return
		}
	}
}
