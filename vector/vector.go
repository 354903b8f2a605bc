// Package vector holds batches of column values and the kernels that every layer shares.
//
// Invariants:
//   - A vector is flat (Ints, Floats or Strs, with Nulls) or coded (Codes into Dict), never both.
//   - The value in a NULL slot is arbitrary.
//   - Strings may alias a mapped file or another vector's buffer. They are valid until that
//     owner is released or reset; the Append methods copy them.
//   - NaN equals itself and sorts above every number, and -0 equals 0.
package vector

import (
	"slices"
	"unsafe"

	"github.com/gamaydb/gamay/schema"
)

// BatchRows is how many rows are processed at a time: few enough to stay in the CPU's cache.
const BatchRows = 1024

// Kind is the physical representation of a type.
type Kind uint8

// Booleans are the integers 0 and 1, times are epoch milliseconds, and a DECIMAL is its digits:
// an integer if they fit one, and otherwise a string that orders as they do.
const (
	Int Kind = iota
	Float
	String
)

// KindOf returns the representation of t.
func KindOf(t schema.Type) Kind {
	switch {
	case t.IsFloating():
		return Float
	case t == schema.Varchar, t == schema.Bytes, t == schema.JSON, t == schema.Interval, t.IsArray(),
		t.IsDecimal() && t.Precision() > schema.NarrowPrecision:
		return String
	}
	return Int
}

// Vector is a run of values of one kind. Its buffers are reused from one Reset to the next.
type Vector struct {
	Kind   Kind
	Ints   []int64
	Floats []float64
	Strs   []string
	Nulls  []bool // empty if no value is NULL

	Codes []uint32
	Dict  *Dictionary
	// NoNullCode may be set if no code is 0.
	NoNullCode bool

	text      []byte // the buffer that owned strings are currently cut from
	textBytes int
}

// Resized returns s with length n, reusing its storage if it can. The contents are arbitrary.
func Resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n, max(n, 2*cap(s)))
}

// Extended returns s lengthened with zeros to at least n.
func Extended[T any](s []T, n int) []T {
	old := len(s)
	if n <= old {
		return s
	}
	s = slices.Grow(s, n-old)[:n]
	clear(s[old:])
	return s
}

// Fill sets every element of s to value.
func Fill[T any](s []T, value T) {
	const oneByOne = 16
	for i := range s[:min(len(s), oneByOne)] {
		s[i] = value
	}
	for done := oneByOne; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// Gather sets dst[i] to src[picks[i]].
func Gather[T any](dst, src []T, picks []uint32) {
	dst = dst[:len(picks)]
	for i, p := range picks {
		dst[i] = src[p]
	}
}

// Reset makes v a flat vector of n arbitrary values, none NULL.
func (v *Vector) Reset(kind Kind, n int) {
	v.Kind, v.Dict, v.NoNullCode = kind, nil, false
	v.Nulls, v.text, v.textBytes = v.Nulls[:0], v.text[:0], 0
	v.resize(n)
}

// ResetCoded makes v a vector of n arbitrary codes into dict.
func (v *Vector) ResetCoded(dict *Dictionary, n int) {
	v.Reset(dict.Kind, 0)
	v.Dict, v.Codes = dict, Resized(v.Codes, n)
}

func (v *Vector) resize(n int) {
	switch v.Kind {
	case Int:
		v.Ints = Resized(v.Ints, n)
	case Float:
		v.Floats = Resized(v.Floats, n)
	case String:
		v.Strs = Resized(v.Strs, n)
	}
}

// Truncate drops the values of a flat vector from n on.
func (v *Vector) Truncate(n int) {
	v.resize(n)
	v.Nulls = v.Nulls[:min(n, len(v.Nulls))]
}

// Len returns the number of values.
func (v *Vector) Len() int {
	switch {
	case v.Dict != nil:
		return len(v.Codes)
	case v.Kind == Int:
		return len(v.Ints)
	case v.Kind == Float:
		return len(v.Floats)
	}
	return len(v.Strs)
}

// Bytes estimates the memory that the values hold.
func (v *Vector) Bytes() int {
	return 8*cap(v.Ints) + 8*cap(v.Floats) + 16*cap(v.Strs) + 4*cap(v.Codes) + cap(v.Nulls) + max(v.textBytes, cap(v.text))
}

// TextBytes returns the length of the strings that v owns.
func (v *Vector) TextBytes() int { return v.textBytes }

// IsNull reports whether value i of a flat vector is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) != 0 && v.Nulls[i] }

// SetNull marks value i of a flat vector as NULL.
func (v *Vector) SetNull(i int) {
	v.Nulls = Extended(v.Nulls, v.Len())
	v.Nulls[i] = true
}

// AddNulls marks as NULL each value that is NULL in other, a flat vector of the same length.
func (v *Vector) AddNulls(other *Vector) {
	if len(other.Nulls) == 0 {
		return
	}
	if len(v.Nulls) == 0 {
		v.Nulls = append(v.Nulls, other.Nulls...)
		return
	}
	for i, null := range other.Nulls {
		v.Nulls[i] = Bit(v.Nulls[i])|Bit(null) != 0
	}
}

// Alloc returns n bytes that live until v is next reset, for building strings in.
func (v *Vector) Alloc(n int) []byte {
	const smallest, largest = 256, 1 << 20
	if cap(v.text)-len(v.text) < n {
		// Earlier strings keep the full buffer alive.
		v.text = make([]byte, 0, max(n, min(2*cap(v.text), largest), smallest))
	}
	start := len(v.text)
	v.text, v.textBytes = v.text[:start+n], v.textBytes+n
	return v.text[start : start+n : start+n]
}

// Own returns a copy of s that lives until v is next reset.
func (v *Vector) Own(s string) string {
	b := v.Alloc(len(s))
	copy(b, s)
	return UnsafeString(b)
}

// UnsafeString views b as a string. The caller must not change b while the string is in use.
func UnsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// UnsafeBytes views s as bytes, which must not be written.
func UnsafeBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Value returns value i. A string aliases the vector.
func (v *Vector) Value(i int) Value {
	switch {
	case v.Dict != nil:
		return v.Dict.Value(v.Codes[i])
	case v.IsNull(i):
		return Value{Null: true}
	case v.Kind == Int:
		return Value{Int: v.Ints[i]}
	case v.Kind == Float:
		return Value{Float: v.Floats[i]}
	}
	return Value{Str: v.Strs[i]}
}

// Set overwrites value i of a flat vector, copying a string.
func (v *Vector) Set(i int, value Value) {
	if value.Null {
		v.SetNull(i)
		return
	}
	if len(v.Nulls) != 0 {
		v.Nulls[i] = false
	}
	switch v.Kind {
	case Int:
		v.Ints[i] = value.Int
	case Float:
		v.Floats[i] = value.Float
	case String:
		v.Strs[i] = v.Own(value.Str)
	}
}

// Append adds one value to a flat vector, copying a string.
func (v *Vector) Append(value Value) {
	if v.Kind == String {
		value.Str = v.Own(value.Str)
	}
	v.appendBorrowed(value)
}

func (v *Vector) appendBorrowed(value Value) {
	switch v.Kind {
	case Int:
		v.Ints = append(v.Ints, value.Int)
	case Float:
		v.Floats = append(v.Floats, value.Float)
	case String:
		v.Strs = append(v.Strs, value.Str)
	}
	if value.Null {
		v.SetNull(v.Len() - 1)
	} else if len(v.Nulls) != 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendVector adds all of src to v, copying strings. Both are flat and of one kind.
func (v *Vector) AppendVector(src *Vector) {
	if len(src.Nulls) != 0 {
		v.Nulls = append(Extended(v.Nulls, v.Len()), src.Nulls...)
	} else if len(v.Nulls) != 0 {
		v.Nulls = Extended(v.Nulls, v.Len()+src.Len())
	}
	switch v.Kind {
	case Int:
		v.Ints = append(v.Ints, src.Ints...)
	case Float:
		v.Floats = append(v.Floats, src.Floats...)
	case String:
		for i, s := range src.Strs {
			if src.IsNull(i) {
				s = ""
			}
			v.Strs = append(v.Strs, v.Own(s))
		}
	}
}

// Repeat makes v hold value n times. A string is not copied.
func (v *Vector) Repeat(kind Kind, value Value, n int) {
	v.Reset(kind, n)
	switch kind {
	case Int:
		Fill(v.Ints, value.Int)
	case Float:
		Fill(v.Floats, value.Float)
	case String:
		Fill(v.Strs, value.Str)
	}
	if value.Null {
		v.Nulls = Resized(v.Nulls, n)
		Fill(v.Nulls, true)
	}
}

// Take makes v hold the given rows of src. Strings are not copied.
func (v *Vector) Take(src *Vector, rows Rows) {
	if src.Dict != nil {
		v.ResetCoded(src.Dict, rows.Len())
		take(v.Codes, src.Codes, rows)
		return
	}
	v.Reset(src.Kind, rows.Len())
	switch src.Kind {
	case Int:
		take(v.Ints, src.Ints, rows)
	case Float:
		take(v.Floats, src.Floats, rows)
	case String:
		take(v.Strs, src.Strs, rows)
	}
	if len(src.Nulls) != 0 {
		v.Nulls = Resized(v.Nulls, rows.Len())
		take(v.Nulls, src.Nulls, rows)
	}
}

func take[T any](dst, src []T, rows Rows) {
	if rows.Picks == nil {
		copy(dst, src[rows.From:rows.To])
	} else {
		Gather(dst, src, rows.Picks)
	}
}

// Scatter sets value at[i] of v to value i of src, copying strings. Both are flat.
func (v *Vector) Scatter(src *Vector, at []uint32) {
	switch v.Kind {
	case Int:
		scatter(v.Ints, src.Ints, at)
	case Float:
		scatter(v.Floats, src.Floats, at)
	case String:
		for i, s := range src.Strs {
			if !src.IsNull(i) {
				v.Strs[at[i]] = v.Own(s)
			}
		}
	}
	if len(src.Nulls) != 0 {
		v.Nulls = Extended(v.Nulls, v.Len())
		scatter(v.Nulls, src.Nulls, at)
	}
}

func scatter[T any](dst, src []T, at []uint32) {
	for i, x := range src[:len(at)] {
		dst[at[i]] = x
	}
}

// Flatten replaces codes by their values.
func (v *Vector) Flatten() {
	dict := v.Dict
	if dict == nil {
		return
	}
	v.Reset(dict.Kind, len(v.Codes))
	dict.decode(v, v.Codes)
}
