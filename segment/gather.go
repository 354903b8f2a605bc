package segment

import (
	"iter"
	"slices"

	"github.com/gamaydb/gamay/vector"
)

// A dictionary pays if values repeat this often, or if there are only a few strings.
const (
	textRepeats   = 4
	intRepeats    = 16
	fewValues     = 1024
	mostCodedInts = 4096
	// Strings that hardly repeat among this many are not hashed further to learn the same.
	sampledStrings = 1 << 14
)

// gatherer reads a Draft one whole column at a time. It is a vector.Computer that interns values.
type gatherer struct {
	*Draft
	pace Pace

	batch, values vector.Vector
	distinct      vector.Interner
	memo          vector.Memo
}

// column returns a column as it will be stored: flat, or coded with a sorted dictionary.
// The vector is valid until the next call.
func (g *gatherer) column(position int) *vector.Vector {
	t := g.table
	kind := vector.KindOf(t.Columns[position].Type)
	mustCode := position == t.Tenant || slices.Contains(t.TreeDimensions, position) ||
		slices.Contains(t.Inverted, position) && !t.Columns[position].Type.IsArray()
	switch {
	case kind == vector.Float || position == t.Time:
	case mustCode:
		g.encode(position, kind, g.rows+1)
		return sortCodes(&g.values)
	case kind == vector.String:
		if g.encode(position, kind, max(g.rows/textRepeats, fewValues)) {
			return sortCodes(&g.values)
		}
	default:
		if g.encode(position, kind, min(g.rows/intRepeats, mostCodedInts)) && spreadsWide(&g.distinct.Dictionary) {
			return sortCodes(&g.values)
		}
	}
	g.values.Reset(kind, g.rows)
	g.values.Truncate(0)
	for batch := range g.batches(position) {
		batch.Flatten()
		if g.values.AppendVector(batch); kind == vector.String && g.values.TextBytes() > MaxBytes {
			g.encode(position, kind, g.rows+1) // long strings that repeat are too much without a dictionary
			return sortCodes(&g.values)
		}
	}
	return &g.values
}

// batches yields a column's values in the order of the pieces.
func (g *gatherer) batches(position int) iter.Seq[*vector.Vector] {
	return func(yield func(*vector.Vector) bool) {
		for _, p := range g.pieces {
			for at := 0; at < p.rows.Len(); at += vector.BatchRows {
				if p.source.read(position, p.rows.Batch(at), &g.batch); !yield(&g.batch) {
					return
				}
				g.pace(g.batch.Len())
			}
		}
	}
}

// encode fills g.values with codes into g.distinct. It gives up if that would take more than mostCodes.
func (g *gatherer) encode(position int, kind vector.Kind, mostCodes int) bool {
	g.distinct.Reset(kind)
	g.memo.Reset()
	g.values.ResetCoded(&g.distinct.Dictionary, g.rows)
	at := 0
	for batch := range g.batches(position) {
		_ = g.memo.Map(batch, g.values.Codes[at:][:batch.Len()], g) // interning cannot fail
		at += batch.Len()
		nearlyUnique := mostCodes <= g.rows && at >= sampledStrings && g.distinct.Len() > at-at/128
		if g.distinct.Len() > mostCodes || nearlyUnique {
			return false
		}
	}
	return true
}

// Compute implements vector.Computer.
func (g *gatherer) Compute(values *vector.Vector, codes []uint32) error {
	g.distinct.AddAll(values, codes)
	return nil
}

// spreadsWide reports whether integers lie so far apart that their codes are much shorter.
func spreadsWide(d *vector.Dictionary) bool {
	return d.Len() > 1 && uint64(slices.Max(d.Words[1:])-slices.Min(d.Words[1:])) > 2*uint64(d.Len())
}

func sortCodes(v *vector.Vector) *vector.Vector {
	sorted, recode := v.Dict.Sorted()
	vector.Gather(v.Codes, recode, v.Codes)
	v.Dict = sorted
	return v
}

// coded returns the flat v with a sorted dictionary.
func coded(v *vector.Vector) *vector.Vector {
	var values vector.Interner
	values.Reset(v.Kind)
	codes := make([]uint32, v.Len())
	values.AddAll(v, codes)
	return sortCodes(&vector.Vector{Kind: v.Kind, Codes: codes, Dict: &values.Dictionary})
}

// keep makes dst hold some rows of a column, in memory that the next column does not reuse.
func keep(dst, column *vector.Vector, rows vector.Rows) {
	if dst.Take(column, rows); dst.Dict == nil {
		for i, s := range dst.Strs {
			dst.Strs[i] = dst.Own(s)
		}
	}
}
