package column

import (
	"math"

	"github.com/gamaydb/gamay/vector"
)

// Select writes the positions among rows, a range, of those whose value stands in relation op to
// the given one. It compares the packed integers themselves, and reports false where it cannot.
func (r *Reader) Select(rows vector.Rows, op string, value vector.Value, positions []uint32) ([]uint32, bool) {
	const widest = 31
	b := &r.blocks[rows.From/BlockRows]
	if rows.From/BlockRows != (rows.To-1)/BlockRows || b.Encoding > decimalDoubles || b.Slope != 0 || b.HasNulls != 0 || b.Width > widest {
		return nil, false
	}
	var keys vector.Span
	if r.Dict != nil {
		keys = r.Dict.Codes(op, value)
	} else {
		keys = vector.KeySpan(op, value.Key(r.meta.Kind))
	}
	if keys = keys.Intersect(b.Keys); keys.IsEmpty() {
		return positions[:0], true
	}
	if b.Encoding == decimalDoubles {
		scale := powersOfTen[b.Param]
		if keys = (vector.Span{Min: firstScaled(keys.Min, scale), Max: firstScaled(keys.Max+1, scale) - 1}); keys.IsEmpty() {
			return positions[:0], true
		}
	}
	readCodes(b, r.file.Bytes(int(b.Offset), int(b.Length)), rows, positions)
	least := max(keys.Min, b.Base) // the integers wrap at 32 bits, as the comparison does
	return vector.SelectCodes(positions, uint32(least), uint32(keys.Max-least)), true
}

// firstScaled returns the least integer whose quotient by scale has at least the given vector.FloatKey.
func firstScaled(key int64, scale float64) int64 {
	x := int64(math.Floor(vector.FloatOfKey(key)*scale)) - 4 // more than rounding can be off, below 2^53
	for vector.FloatKey(float64(x)/scale) < key {
		x++
	}
	return x
}
