package vector

import (
	"cmp"
	"math"
	"strings"
)

// Value is one value. Its kind, known from context, says which field holds it.
type Value struct {
	Null  bool
	Int   int64
	Float float64
	Str   string
}

// Bit returns 1 for true and 0 for false. The compiler makes it branch-free.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Bool returns the BOOLEAN value b.
func Bool(b bool) Value { return Value{Int: int64(Bit(b))} }

// FloatKey maps f to an integer that orders and equates as SQL does.
func FloatKey(f float64) int64 {
	if f != f {
		return math.MaxInt64
	}
	return flipNegative(int64(math.Float64bits(f + 0))) // adding 0 turns -0 into 0
}

// FloatOfKey is the inverse of FloatKey.
func FloatOfKey(key int64) float64 { return math.Float64frombits(uint64(flipNegative(key))) }

// Key returns an integer as it is, and a float's FloatKey.
func (v Value) Key(kind Kind) int64 {
	if kind == Float {
		return FloatKey(v.Float)
	}
	return v.Int
}

// Compare orders two values of one kind, neither NULL.
func Compare(kind Kind, a, b Value) int {
	switch kind {
	case Int:
		return cmp.Compare(a.Int, b.Int)
	case Float:
		return cmp.Compare(FloatKey(a.Float), FloatKey(b.Float))
	}
	return strings.Compare(a.Str, b.Str)
}

// Span is the closed interval of integers from Min to Max. It is empty if Min > Max.
type Span struct{ Min, Max int64 }

// Everything and Nothing are the full and the empty Span.
var (
	Everything = Span{math.MinInt64, math.MaxInt64}
	Nothing    = Span{math.MaxInt64, math.MinInt64}
)

// IsEmpty reports whether s holds no integer.
func (s Span) IsEmpty() bool { return s.Min > s.Max }

// Intersect returns the integers in both spans.
func (s Span) Intersect(o Span) Span { return Span{max(s.Min, o.Min), min(s.Max, o.Max)} }

// Overlaps reports whether the spans share an integer.
func (s Span) Overlaps(o Span) bool { return !s.Intersect(o).IsEmpty() }

// Covers reports whether s holds all of o, which is not empty.
func (s Span) Covers(o Span) bool { return s.Min <= o.Min && o.Max <= s.Max }

// With returns the smallest span that holds s and x.
func (s Span) With(x int64) Span { return Span{min(s.Min, x), max(s.Max, x)} }

// CompareRows orders two values of v, with NULL last. If v is coded, its dictionary is sorted.
func (v *Vector) CompareRows(a, b int) int {
	switch {
	case v.Dict != nil:
		return cmp.Compare(v.Codes[a]-1, v.Codes[b]-1)
	case len(v.Nulls) != 0 && (v.Nulls[a] || v.Nulls[b]):
		return Bit(v.Nulls[a]) - Bit(v.Nulls[b])
	case v.Kind == Int:
		return cmp.Compare(v.Ints[a], v.Ints[b])
	case v.Kind == Float:
		return cmp.Compare(FloatKey(v.Floats[a]), FloatKey(v.Floats[b]))
	}
	return strings.Compare(v.Strs[a], v.Strs[b])
}
