package segment

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"github.com/gamaydb/gamay/column"
	"github.com/gamaydb/gamay/index/bloom"
	"github.com/gamaydb/gamay/index/inverted"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

const (
	treeBudgetPercent = 8
	leastTreeBudget   = 32 << 10
)

// Summary describes a segment that has been written.
type Summary struct {
	Rows  int
	Times vector.Span
}

// Write writes the rows as a sealed segment. There must be at least one, and no more may be appended.
func (m *Mutable) Write(out io.Writer) (Summary, error) {
	t := m.table
	tree, err := startree.Compile(t)
	if err != nil {
		return Summary{}, err
	}
	rows := newGatherer(m)
	byTime, stored := rows.orders()
	summary := Summary{m.rows, m.times}
	if t.Time == schema.NoColumn {
		summary.Times = vector.Everything
	}
	w := pagefile.NewWriter(out)
	r := root{TableID: t.ID, Rows: m.rows, MinTime: summary.Times.Min, MaxTime: summary.Times.Max,
		TimeOrdered: t.TimeOrdered(), TenantStarts: pagefile.AddArray(w, rows.starts)}
	treeColumns := make(vector.Batch, len(t.Columns))
	var sorted vector.Vector
	for position := range t.Columns {
		values := rows.column(position)
		if tree != nil && tree.Reads(position) {
			treeColumns[position].Take(values, byTime)
		}
		sorted.Take(values, stored)
		c, err := writeColumn(w, t, position, &sorted)
		if err != nil {
			return Summary{}, err
		}
		r.Columns = append(r.Columns, c)
	}
	if tree != nil {
		budget := max(w.Len()*treeBudgetPercent/100, leastTreeBudget)
		r.Tree = tree.Write(w, startree.Input{Columns: treeColumns, TenantStarts: rows.starts, Budget: budget})
	}
	document, err := json.Marshal(r)
	if err != nil {
		return Summary{}, err
	}
	return summary, w.Finish(FormatVersion, document)
}

func writeColumn(w *pagefile.Writer, t *schema.Table, position int, v *vector.Vector) (storedColumn, error) {
	c := storedColumn{ID: t.Columns[position].ID, Values: column.Write(w, v, column.Options{Compress: true})}
	if slices.Contains(t.Bloom, position) {
		c.Bloom = new(bloom.Write(w, v))
	}
	if !slices.Contains(t.Inverted, position) {
		return c, nil
	}
	var owners []uint32
	if typ := t.Columns[position].Type; typ.IsArray() {
		var elements vector.Vector
		v.Flatten()
		owners = elements.Unnest(v, vector.KindOf(typ.Element()), false, []uint32{})
		v = coded(&elements, len(owners)+1)
		c.Elements = new(column.Write(w, &vector.Vector{Kind: v.Kind, Dict: v.Dict}, column.Options{}))
	}
	index, err := inverted.Write(w, v, owners)
	c.Inverted = &index
	return c, err
}

// orders returns the gathered rows in order of tenant and time, and in the order of storage.
// Ties keep their order of arrival.
func (g *gatherer) orders() (byTime, stored vector.Rows) {
	t := g.segment.table
	order := make([]uint32, g.segment.rows)
	for i := range order {
		order[i] = uint32(i)
	}
	if t.Time != schema.NoColumn {
		times := g.column(t.Time).Ints
		g.sortTenants(order, func(a, b uint32) int { return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(a, b)) })
	}
	if len(t.SortKey) == 0 {
		return vector.Picked(order), vector.Picked(order)
	}
	keys := make(vector.Batch, len(t.SortKey))
	for i, position := range t.SortKey {
		keys[i].Take(g.column(position), vector.Picked(order))
	}
	ranks := make([]uint32, len(order))
	for i := range ranks {
		ranks[i] = uint32(i)
	}
	g.sortTenants(ranks, func(a, b uint32) int {
		for i := range keys {
			if order := keys[i].CompareRows(int(a), int(b)); order != 0 {
				return order
			}
		}
		return cmp.Compare(a, b)
	})
	vector.Gather(ranks, order, ranks)
	return vector.Picked(order), vector.Picked(ranks)
}

func (g *gatherer) sortTenants(rows []uint32, compare func(a, b uint32) int) {
	for tenant, end := range g.starts[1:] {
		slices.SortFunc(rows[g.starts[tenant]:end], compare)
	}
}
