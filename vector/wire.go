package vector

import (
	"encoding/binary"
	"math"

	"github.com/gamaydb/gamay/errcode"
)

// AppendVector appends the wire form of the flat vector v, for another node to decode.
//
//	| kind | length uvarint | has NULLs | a byte per NULL flag, if so | values |
//
// Integers are varints, floats 8 bytes, and strings a uvarint length and the bytes.
func AppendVector(dst []byte, v *Vector) []byte {
	dst = binary.AppendUvarint(append(dst, byte(v.Kind)), uint64(v.Len()))
	dst = AppendFlag(dst, len(v.Nulls) != 0)
	for _, null := range v.Nulls {
		dst = AppendFlag(dst, null)
	}
	for i := range v.Len() {
		dst = AppendValue(dst, v.Kind, v.Value(i))
	}
	return dst
}

// AppendValue appends a value without its NULL flag.
func AppendValue(dst []byte, kind Kind, value Value) []byte {
	switch kind {
	case Int:
		return binary.AppendVarint(dst, value.Int)
	case Float:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value.Float))
	}
	return AppendString(dst, value.Str)
}

// AppendString appends s with its length.
func AppendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// AppendFlag appends one byte.
func AppendFlag(dst []byte, flag bool) []byte { return append(dst, byte(Bit(flag))) }

// Decoder reads the wire form. After a failure it returns zeros, so callers check Err once.
// Strings alias the input.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder returns a Decoder over data.
func NewDecoder(data []byte) Decoder { return Decoder{rest: data} }

// Err returns the first failure.
func (d *Decoder) Err() error { return d.err }

// Rest returns the bytes not yet read.
func (d *Decoder) Rest() []byte { return d.rest }

// Fail records that the input is malformed.
func (d *Decoder) Fail() {
	if d.rest = nil; d.err == nil {
		d.err = errcode.Corrupt.Errorf("malformed message between nodes")
	}
}

func (d *Decoder) advance(n int) {
	if n <= 0 {
		d.Fail()
		return
	}
	d.rest = d.rest[n:]
}

// Uint reads a uvarint.
func (d *Decoder) Uint() uint64 {
	x, n := binary.Uvarint(d.rest)
	d.advance(n)
	return x
}

// Int reads a varint.
func (d *Decoder) Int() int64 {
	x, n := binary.Varint(d.rest)
	d.advance(n)
	return x
}

// Flag reads what AppendFlag wrote.
func (d *Decoder) Flag() bool { return d.Uint() != 0 }

// Count reads the number of following items, each of which takes at least a byte.
func (d *Decoder) Count() int {
	n := d.Uint()
	if n > uint64(len(d.rest)) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Str reads what AppendString wrote.
func (d *Decoder) Str() string {
	n := d.Count()
	s := UnsafeString(d.rest[:n])
	d.rest = d.rest[n:]
	return s
}

// Value reads what AppendValue wrote.
func (d *Decoder) Value(kind Kind) Value {
	switch {
	case kind == Int:
		return Value{Int: d.Int()}
	case kind == String:
		return Value{Str: d.Str()}
	case len(d.rest) < 8:
		d.Fail()
		return Value{}
	}
	f := math.Float64frombits(binary.LittleEndian.Uint64(d.rest))
	d.rest = d.rest[8:]
	return Value{Float: f}
}

// Vector reads what AppendVector wrote into v, which says what kind is expected.
func (d *Decoder) Vector(v *Vector) {
	if d.Uint() != uint64(v.Kind) {
		d.Fail()
	}
	v.Reset(v.Kind, d.Count())
	if d.Flag() {
		for range v.Len() {
			v.Nulls = append(v.Nulls, d.Flag())
		}
	}
	for i := range v.Len() {
		switch value := d.Value(v.Kind); v.Kind {
		case Int:
			v.Ints[i] = value.Int
		case Float:
			v.Floats[i] = value.Float
		case String:
			v.Strs[i] = value.Str
		}
	}
}
