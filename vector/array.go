package vector

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
)

// An array is a string of its elements, so it is stored, grouped and sent as any string is.
// The bytes order as the arrays do. Each element starts with a tag:
//
//	| 1 | number, 8 bytes big-endian, sign flipped |
//	| 1 | text, in which 0 is written 1 1 and 1 is written 1 2 | 0 |
//	| 2 |   NULL
const valueTag, nullTag = 1, 2

var (
	escaper   = strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")
	unescaper = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")
)

// flipNegative makes the bits of floats order as integers, and is its own inverse.
func flipNegative(word int64) int64 { return word ^ (word>>63)&math.MaxInt64 }

// AppendElement appends a value to an array.
func AppendElement(array []byte, kind Kind, value Value) []byte {
	switch {
	case value.Null:
		return append(array, nullTag)
	case kind == String:
		return append(append(append(array, valueTag), escaper.Replace(value.Str)...), 0)
	case kind == Float:
		value.Int = flipNegative(int64(math.Float64bits(value.Float)))
	}
	return binary.BigEndian.AppendUint64(append(array, valueTag), uint64(value.Int)^1<<63)
}

// CutElement returns the first element of an array that is not empty, and the array of the others.
func CutElement(array string, kind Kind) (Value, string) {
	switch rest := array[1:]; {
	case array[0] != valueTag || kind != String && len(rest) < 8:
		return Value{Null: true}, rest
	case kind == String:
		text, rest, _ := strings.Cut(rest, "\x00")
		if strings.IndexByte(text, 1) >= 0 {
			text = unescaper.Replace(text)
		}
		return Value{Str: text}, rest
	}
	n := int64(binary.BigEndian.Uint64(UnsafeBytes(array[1:9])) ^ 1<<63)
	if kind == Float {
		return Value{Float: math.Float64frombits(uint64(flipNegative(n)))}, array[9:]
	}
	return Value{Int: n}, array[9:]
}

// Unnest makes v hold the elements of a flat vector of arrays, and appends to owners the position
// of each one's array. A NULL array has none, or one NULL if keepNull is set. Strings are not copied.
func (v *Vector) Unnest(arrays *Vector, kind Kind, keepNull bool, owners []uint32) []uint32 {
	v.Reset(kind, 0)
	for i, array := range arrays.Strs {
		if arrays.IsNull(i) {
			array = "\x02"[:Bit(keepNull)]
		}
		for array != "" {
			if end := plainText(array, kind); end > 0 && len(v.Nulls) == 0 {
				v.Strs, owners, array = append(v.Strs, array[1:end]), append(owners, uint32(i)), array[end+1:]
				continue
			}
			var element Value
			element, array = CutElement(array, kind)
			v.appendBorrowed(element)
			owners = append(owners, uint32(i))
		}
	}
	return owners
}

// plainText returns where the first element ends if it is text without escapes, and otherwise 0.
func plainText(array string, kind Kind) int {
	if kind != String || array[0] != valueTag {
		return 0
	}
	end := 1
	for ; end+8 <= len(array); end += 8 {
		// Subtracting 2 borrows first at the first byte that is 0 or 1.
		word := binary.LittleEndian.Uint64(UnsafeBytes(array[end : end+8]))
		if low := (word - 0x0202020202020202) &^ word & 0x8080808080808080; low != 0 {
			end += bits.TrailingZeros64(low) / 8
			break
		}
	}
	for end < len(array) && array[end] > 1 {
		end++
	}
	return end * Bit(end < len(array) && array[end] == 0)
}
