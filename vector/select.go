package vector

import (
	"math"

	"github.com/gamaydb/gamay/simd"
)

// Test is a comparison of numbers with constants: whether a value's key lies in Keys, or outside
// it if Outside is set. A float's key is its FloatKey.
type Test struct {
	Keys    Span
	Outside bool
}

// KeySpan returns the integers that stand in relation op to key.
func KeySpan(op string, key int64) Span {
	switch {
	case op == "<" && key > math.MinInt64:
		return Span{math.MinInt64, key - 1}
	case op == ">" && key < math.MaxInt64:
		return Span{key + 1, math.MaxInt64}
	case op == "<=":
		return Span{math.MinInt64, key}
	case op == ">=":
		return Span{key, math.MaxInt64}
	case op == "=":
		return Span{key, key}
	}
	return Nothing
}

// Select writes the positions of the values of the flat v that pass to positions, which is as
// long as v, and returns those written. NULL never passes.
func (t Test) Select(v *Vector, positions []uint32) []uint32 {
	if t.Keys.IsEmpty() {
		t = Test{Everything, !t.Outside}
	}
	least, width := t.Keys.Min, uint64(t.Keys.Max-t.Keys.Min)
	var i, kept int
	if v.Kind == Int {
		for i, kept = simd.Select(positions, v.Ints, least, width, t.Outside); i < len(v.Ints); i++ {
			positions[kept] = uint32(i)
			kept += Bit((uint64(v.Ints[i]-least) > width) == t.Outside)
		}
	} else {
		for i, kept = simd.Select(positions, v.Floats, least, width, t.Outside); i < len(v.Floats); i++ {
			positions[kept] = uint32(i)
			kept += Bit((uint64(FloatKey(v.Floats[i])-least) > width) == t.Outside)
		}
	}
	if positions = positions[:kept]; len(v.Nulls) == 0 {
		return positions
	}
	kept = 0
	for _, p := range positions {
		positions[kept] = p
		kept += Bit(!v.Nulls[p])
	}
	return positions[:kept]
}

// Compress replaces flags, each 0 or 1, by the positions of the 1s.
func Compress(flags []uint32) []uint32 { return SelectCodes(flags, 1, 0) }

// SelectCodes replaces codes by the positions of those that are at most width above least.
func SelectCodes(codes []uint32, least, width uint32) []uint32 {
	i, kept := simd.SelectCodes(codes, least, width)
	for ; i < len(codes); i++ {
		code := codes[i]
		codes[kept] = uint32(i)
		kept += Bit(code-least <= width)
	}
	return codes[:kept]
}

// Selector is a Source that can often compare a column with a value without reading it.
type Selector interface {
	// Select writes the positions among rows, a range, at which the column stands in relation op
	// (as for KeySpan) to value, which is not NULL. It reports false if it has no quick way.
	Select(column int, rows Rows, op string, value Value, positions []uint32) ([]uint32, bool)
}

// Ascending sets each element of s to its position plus first.
func Ascending(s []uint32, first int) []uint32 {
	for i := range s {
		s[i] = uint32(first + i)
	}
	return s
}

// Bucketed sorts the positions of ids by id, keeping their order within each. Those with id i are
// order[starts[i]:starts[i+1]]. Every id is below size.
func Bucketed(ids []uint32, size int) (order, starts []uint32) {
	order, starts = make([]uint32, len(ids)), make([]uint32, size+2)
	for _, id := range ids {
		starts[id+2]++
	}
	for id := range size {
		starts[id+2] += starts[id+1]
	}
	for position, id := range ids {
		order[starts[id+1]] = uint32(position)
		starts[id+1]++
	}
	return order, starts[:size+1]
}
