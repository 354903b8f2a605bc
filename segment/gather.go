package segment

import (
	"slices"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// A dictionary pays if values repeat this often, or if there are only a few strings.
const (
	textRepeats   = 4
	intRepeats    = 16
	fewValues     = 1024
	mostCodedInts = 4096
)

// gatherer reads a finished Mutable one whole column at a time, with the tenants in ascending order.
type gatherer struct {
	segment *Mutable
	chunks  []*chunk
	starts  []uint32 // each tenant's first row, then the end

	words  []int64
	values vector.Vector
}

func newGatherer(m *Mutable) *gatherer {
	g := &gatherer{segment: m, starts: []uint32{0}, words: make([]int64, m.rows)}
	codes := []uint32{0}
	if m.table.Tenant != schema.NoColumn {
		_, ranks := m.tenantIDs.Sorted()
		codes = make([]uint32, len(ranks)-1)
		for code := 1; code < len(ranks); code++ {
			codes[ranks[code]-1] = uint32(code)
		}
	}
	rows := 0
	for _, code := range codes {
		t := &m.tenants[code]
		for i := range t.full {
			g.chunks = append(g.chunks, &t.full[i])
		}
		g.chunks = append(g.chunks, &t.tail)
		rows += len(t.full)*vector.BatchRows + int(t.tail.rows)
		g.starts = append(g.starts, uint32(rows))
	}
	return g
}

// column returns a column as it will be stored: flat, or coded with a sorted dictionary.
// The vector is valid until the next call.
func (g *gatherer) column(position int) *vector.Vector {
	m, t := g.segment, g.segment.table
	var nulls []bool
	at := 0
	for _, c := range g.chunks {
		if c.nulls != nil && slices.Contains(c.columnNulls(position), true) {
			nulls = vector.Extended(nulls, m.rows)
			copy(nulls[at:], c.columnNulls(position))
		}
		at += copy(g.words[at:], c.column(position))
	}
	mustCode := position == t.Tenant || slices.Contains(t.TreeDimensions, position) ||
		slices.Contains(t.Inverted, position) && !t.Columns[position].Type.IsArray()
	mostCodes := m.rows + 1
	if m.dicts[position].Len() == 0 {
		v := wordVector(t.Columns[position].Type, g.words, nulls)
		if !mustCode {
			mostCodes = min(m.rows/intRepeats, mostCodedInts)
		}
		if v.Kind == vector.Float || position == t.Time {
			return v
		}
		if codes := coded(v, mostCodes); mustCode || codes.Dict == nil || spreadsWide(codes.Dict) {
			return codes
		}
		return v
	}

	dict, v := &m.dicts[position], &g.values
	v.ResetCoded(&dict.Dictionary, m.rows)
	for i, code := range g.words {
		v.Codes[i] = uint32(code)
	}
	if !mustCode {
		mostCodes = max(m.rows/textRepeats, fewValues)
	}
	if !dict.repeats && dict.Len() <= mostCodes {
		return sortCodes(v)
	}
	v.Flatten()
	// If there was hardly a repeat among the first values, do not hash millions more to learn the same.
	const nearlyUnique = maxDistinctStrings + maxDistinctStrings/32
	if !mustCode && m.texts[position].rowsWhenFull < nearlyUnique {
		return v
	}
	return coded(v, mostCodes)
}

// spreadsWide reports whether sorted integers lie so far apart that their codes are much shorter.
func spreadsWide(d *vector.Dictionary) bool {
	return d.Len() > 1 && uint64(d.Words[d.Len()-1]-d.Words[1]) > 2*uint64(d.Len())
}

// coded returns the flat v with a sorted dictionary, unless that would need more than mostCodes.
func coded(v *vector.Vector, mostCodes int) *vector.Vector {
	var values vector.Interner
	var batch vector.Vector
	values.Reset(v.Kind)
	all, codes := vector.Range(0, v.Len()), make([]uint32, 0, vector.BatchRows)
	for at := 0; at < all.Len(); at += vector.BatchRows {
		batch.Take(v, all.Batch(at))
		codes = vector.Extended(codes, at+batch.Len())
		if values.AddAll(&batch, codes[at:]); values.Len() > mostCodes {
			return v
		}
	}
	return sortCodes(&vector.Vector{Kind: v.Kind, Codes: codes, Dict: &values.Dictionary})
}

func sortCodes(v *vector.Vector) *vector.Vector {
	sorted, recode := v.Dict.Sorted()
	vector.Gather(v.Codes, recode, v.Codes)
	v.Dict = sorted
	return v
}
