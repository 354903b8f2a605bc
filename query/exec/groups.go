package exec

import (
	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

// groupTable numbers groups densely and holds their aggregate states. Each key numbers its own
// values, and Pairs fold those numbers, key by key, into the group's. Strings are hashed once
// per distinct value, not per row. It is a vector.Source for the plan's outputs.
type groupTable struct {
	plan    *plan.Plan
	context *expr.Context

	keys         []groupKey
	folds        []vector.Pairs // folds[i] adds keys[i+1]
	accumulators []aggregate.Accumulator
	states       []vector.Batch // scratch, for each accumulator
}

func newGroupTable(p *plan.Plan, context *expr.Context) *groupTable {
	g := &groupTable{plan: p, context: context, keys: make([]groupKey, len(p.Keys)), folds: make([]vector.Pairs, max(len(p.Keys)-1, 0))}
	for _, state := range p.States {
		accumulator := state.NewAccumulator
		if p.Limit != plan.NoLimit && len(p.Keys) > 0 {
			accumulator = state.Deferring
		}
		g.accumulators, g.states = append(g.accumulators, accumulator()), append(g.states, state.NewBatch())
	}
	return g
}

func (g *groupTable) reset() {
	for i := range g.keys {
		g.keys[i].reset(g.plan.Keys[i], g.context, len(g.keys) == 1)
	}
	for i := range g.folds {
		g.folds[i].Reset()
	}
	for _, a := range g.accumulators {
		a.Reset()
		a.Grow(1)
	}
}

func (g *groupTable) bytes() int {
	total := 0
	for i := range g.keys {
		total += g.keys[i].values.Bytes() + g.keys[i].memo.Bytes()
	}
	for i := range g.folds {
		total += g.folds[i].Bytes()
	}
	for _, a := range g.accumulators {
		total += a.Bytes()
	}
	return total
}

// all returns the groups. Number 0 is the only group if there is no key, and NULL's if there is one.
func (g *groupTable) all() vector.Rows {
	switch len(g.keys) {
	case 0:
		return vector.Range(0, 1)
	case 1:
		return g.keys[0].met()
	}
	return vector.Range(1, g.folds[len(g.folds)-1].Len())
}

// assign finds or makes the group of each row.
func (g *groupTable) assign(in input, rows vector.Rows) (aggregate.Groups, error) {
	groups := aggregate.Groups{N: rows.Len()}
	if len(g.keys) == 0 {
		return groups, nil
	}
	groups.IDs = g.context.Positions(groups.N)
	if err := g.keys[0].numberRows(in, 0, rows, groups.IDs); err != nil {
		return groups, err
	}
	size := g.keys[0].values.Len()
	for i := range g.folds {
		mark, next := g.context.Mark(), g.context.Positions(groups.N)
		if err := g.keys[i+1].numberRows(in, i+1, rows, next); err != nil {
			return groups, err
		}
		g.folds[i].Fold(groups.IDs, next, size, g.keys[i+1].values.Len())
		size = g.folds[i].Len()
		g.context.Release(mark)
	}
	for _, a := range g.accumulators {
		a.Grow(size)
	}
	return groups, nil
}

// assignRuns is assign that, if the only key is a bucket of time, finds a group for each run of rows in one bucket.
func (g *groupTable) assignRuns(src vector.Source, rows vector.Rows) (aggregate.Groups, error) {
	const shortestMeanRun = 12
	in, n := input{g.plan.Keys, src}, rows.Len()
	if len(g.keys) != 1 || !g.plan.Keys[0].IsBucketOfColumn() || n < 4*shortestMeanRun {
		return g.assign(in, rows)
	}
	times, starts := g.context.Vector(), g.context.Positions(n/shortestMeanRun + 1)[:0]
	if err := src.Read(g.plan.Keys[0].Reads, rows, times); err != nil || times.Dict != nil || len(times.Nulls) != 0 {
		return g.assign(in, rows)
	}
	in.src = expr.Only(times)
	for i, ints := 0, times.Ints; i < n; {
		if len(starts) == n/shortestMeanRun {
			return g.assign(in, vector.Range(0, n))
		}
		starts = append(starts, uint32(i))
		first := ints[i]
		_, until := g.plan.Keys[0].Bucket.Truncate(first, g.context.Zone)
		for i++; i < n && uint64(ints[i]-first) < uint64(until-first); {
			i++
		}
	}
	groups, err := g.assign(in, vector.Picked(starts))
	groups.N, groups.Ends = n, append(starts[1:], uint32(n))
	return groups, err
}

// each calls fold for each state with the rows that pass its FILTER.
func (g *groupTable) each(src vector.Source, rows vector.Rows, all aggregate.Groups, fold func(state int, rows vector.Rows, groups aggregate.Groups) error) error {
	mark := g.context.Mark()
	for i := range g.plan.States {
		rows, groups := rows, all
		if filter := g.plan.States[i].Filter; filter != nil {
			positions, err := g.context.Select(filter, src, rows)
			if err != nil {
				return err
			}
			groups = groups.Spread(g.context.Positions(groups.N)).Subset(positions, g.context.Positions(len(positions)))
			rows = rows.Subset(positions, positions)
		}
		if groups.N > 0 {
			if err := fold(i, rows, groups); err != nil {
				return err
			}
		}
		g.context.Release(mark)
	}
	return nil
}

func (g *groupTable) addRows(src vector.Source, rows vector.Rows) error {
	all, err := g.assignRuns(src, rows)
	if err != nil {
		return err
	}
	return g.each(src, rows, all, func(state int, rows vector.Rows, groups aggregate.Groups) error {
		return g.plan.States[state].Feed(g.accumulators[state], groups, g.context, src, rows)
	})
}

func (g *groupTable) addRecords(records *segment.Records, search *startree.Search, rows vector.Rows) error {
	all, err := g.assign(input{g.plan.Keys, records}, rows)
	if err != nil {
		return err
	}
	return g.each(records, rows, all, func(state int, rows vector.Rows, groups aggregate.Groups) error {
		records.ReadState(search, state, rows, g.states[state])
		return aggregate.MergeLasting(g.accumulators[state], groups, g.states[state])
	})
}

// Read implements vector.Source. An aggregate's result is worked out only for the groups read.
func (g *groupTable) Read(column int, groups vector.Rows, dst *vector.Vector) error {
	key := column - plan.FirstGroupColumn
	if key >= len(g.keys) {
		call := &g.plan.Calls[key-len(g.keys)]
		dst.Reset(vector.KindOf(call.Type), groups.Len())
		return g.accumulators[call.StateIndex].Result(&call.Call, groups, dst)
	}
	g.readKey(key, groups, dst)
	dst.Flatten()
	return nil
}

// readKey reads a key of some groups, as codes.
func (g *groupTable) readKey(key int, groups vector.Rows, dst *vector.Vector) {
	dst.ResetCoded(&g.keys[key].values.Dictionary, groups.Len())
	for i := range dst.Codes {
		number := uint32(groups.At(i))
		for fold := len(g.folds) - 1; fold >= key; fold-- {
			number, _ = g.folds[fold].Split(number)
		}
		if key > 0 {
			_, number = g.folds[key-1].Split(number)
		}
		dst.Codes[i] = number
	}
}

// export leaves the states of some groups in g.states.
func (g *groupTable) export(groups vector.Rows) {
	for i, a := range g.accumulators {
		g.states[i].Clear()
		a.Export(groups, g.states[i])
	}
}

// merge folds in n groups that another table has exported.
func (g *groupTable) merge(keys vector.Batch, states []vector.Batch, n int) error {
	groups, err := g.assign(input{src: keys}, vector.Range(0, n))
	for i := 0; i < len(states) && err == nil; i++ {
		err = g.accumulators[i].Merge(groups, states[i])
	}
	return err
}
