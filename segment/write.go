package segment

import (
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

// The star-trees may add this many thousandths to a segment, of which the one over all tenants takes a part.
const (
	treeShare, totalTreeShare = 68, 6
	// Most queries read only the last hour or two, so those get this many times as much.
	recentFactor = 4
	// In a small segment the share would not even buy the nodes of whole hours.
	leastTreeBudget, leastTotalTreeBudget = 256 << 10, 32 << 10
)

// Summary describes a segment that has been written.
type Summary struct {
	Rows  int
	Times vector.Span
	// MiddleTime is about the median time.
	MiddleTime int64
}

// Write writes the rows, of which there is at least one, as a sealed segment.
func (d *Draft) Write(out io.Writer, pace Pace) (_ Summary, err error) {
	defer pagefile.Guard(&err, pagefile.Protect())
	t := d.table
	tree, err := startree.Compile(t)
	if err != nil {
		return Summary{}, err
	}
	rows := &gatherer{Draft: d, pace: pace}
	l := rows.layOut()
	w := pagefile.NewWriter(out)
	r := root{TableID: t.ID, Rows: d.rows, MinTime: l.times.Min, MaxTime: l.times.Max,
		TimeOrdered: t.TimeOrdered(), TenantStarts: pagefile.AddArray(w, l.starts)}
	in := startree.Input{Columns: make(vector.Batch, len(t.Columns)), TenantStarts: l.starts, Pace: pace}
	var sorted vector.Vector
	for position := range t.Columns {
		values := rows.column(position)
		if position == t.Tenant {
			r.FirstTenant, r.LastTenant = storedValueOf(values.Dict.Value(1)), storedValueOf(values.Dict.Value(uint32(len(l.starts)-1)))
		}
		if tree != nil && tree.Reads(position) {
			keep(&in.Columns[position], values, l.byTime)
		}
		sorted.Take(values, l.stored)
		c, err := writeColumn(w, t, position, &sorted, pace)
		if err != nil {
			return Summary{}, err
		}
		r.Columns = append(r.Columns, c)
	}
	if tree != nil {
		r.Tree, r.TotalTree = writeTrees(w, tree, in, 1+(recentFactor-1)*vector.Bit(d.Recent))
	}
	document, err := json.Marshal(r)
	if err != nil {
		return Summary{}, err
	}
	return Summary{d.rows, l.times, l.middleTime}, w.Finish(FormatVersion, document)
}

func writeTrees(w *pagefile.Writer, tree *startree.Spec, in startree.Input, factor int) (byTenant, total *startree.Meta) {
	before := w.Len()
	if len(in.TenantStarts) > 2 {
		in.Budget = max(factor*before*totalTreeShare/1000, leastTotalTreeBudget)
		total = tree.WriteTotal(w, in)
	}
	in.Budget = max(factor*before*treeShare/1000-(w.Len()-before), leastTreeBudget)
	return tree.Write(w, in), total
}

func writeColumn(w *pagefile.Writer, t *schema.Table, position int, v *vector.Vector, pace Pace) (storedColumn, error) {
	c := storedColumn{ID: t.Columns[position].ID, Values: column.Write(w, v, column.Options{Compress: true, Pace: pace})}
	if slices.Contains(t.Bloom, position) {
		c.Bloom = new(bloom.Write(w, v))
		pace(v.Len())
	}
	if !slices.Contains(t.Inverted, position) {
		return c, nil
	}
	var owners []uint32
	if typ := t.Columns[position].Type; typ.IsArray() {
		var elements vector.Vector
		v.Flatten()
		owners = elements.Unnest(v, vector.KindOf(typ.Element()), false, []uint32{})
		v = coded(&elements)
		c.Elements = new(column.Write(w, &vector.Vector{Kind: v.Kind, Dict: v.Dict}, column.Options{}))
	}
	index, err := inverted.Write(w, v, owners)
	c.Inverted = &index
	pace(v.Len())
	return c, err
}
