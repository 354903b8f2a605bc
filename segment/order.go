package segment

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// layout is the orders of a Draft's gathered rows. Ties keep their order of arrival.
type layout struct {
	starts []uint32 // each tenant's first row, then the end
	// byTime is in order of tenant and time, and stored in order of tenant, sort key and time.
	byTime, stored vector.Rows

	times      vector.Span
	middleTime int64
}

func (g *gatherer) layOut() layout {
	t, l := g.table, layout{starts: []uint32{0, uint32(g.rows)}, times: vector.Everything}
	var order []uint32
	if t.Tenant == schema.NoColumn {
		order = vector.Ascending(make([]uint32, g.rows), 0)
	} else {
		tenants := g.column(t.Tenant)
		order, l.starts = vector.Bucketed(tenants.Codes, tenants.Dict.Len())
		l.starts = l.starts[1:] // no tenant is NULL
	}
	var sorter vector.RadixSorter
	if t.Time != schema.NoColumn {
		times := g.column(t.Time).Ints
		l.times, l.middleTime = vector.Span{Min: slices.Min(times), Max: slices.Max(times)}, middle(times)
		for tenant, end := range l.starts[1:] {
			sorter.Sort(order[l.starts[tenant]:end], times)
			g.pace(int(end - l.starts[tenant]))
		}
	}
	if l.byTime, l.stored = vector.Picked(order), vector.Picked(order); len(t.SortKey) > 0 {
		l.stored = vector.Picked(g.bySortKey(order, l.starts))
	}
	return l
}

// middle estimates the median, which a few stray times do not move.
func middle(times []int64) int64 {
	const samples = 1001
	sample := make([]int64, samples)
	for i := range sample {
		sample[i] = times[i*len(times)/samples]
	}
	slices.Sort(sample)
	return sample[samples/2]
}

func (g *gatherer) bySortKey(byTime, starts []uint32) []uint32 {
	keys := make(vector.Batch, len(g.table.SortKey))
	for i, position := range g.table.SortKey {
		keep(&keys[i], g.column(position), vector.Picked(byTime))
	}
	ranks := vector.Ascending(make([]uint32, len(byTime)), 0)
	for tenant, end := range starts[1:] {
		slices.SortFunc(ranks[starts[tenant]:end], func(a, b uint32) int {
			for i := range keys {
				if order := keys[i].CompareRows(int(a), int(b)); order != 0 {
					return order
				}
			}
			return cmp.Compare(a, b)
		})
		g.pace(int(end - starts[tenant]))
	}
	vector.Gather(ranks, byTime, ranks)
	return ranks
}
