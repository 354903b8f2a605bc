package column

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/gamaydb/gamay/vector"
)

const uuidLen, uuidBytes = 36, 16

var uuidDashes = [...]int{8, 13, 18, 23}

var hexDigits = [2]string{"0123456789abcdef", "0123456789ABCDEF"}

// hexValues[upper][c] is the value of the digit c, or 0xff.
var hexValues = func() (tables [2][256]byte) {
	for upper, digits := range hexDigits {
		vector.Fill(tables[upper][:], 0xff)
		for value, digit := range []byte(digits) {
			tables[upper][digit] = byte(value)
		}
	}
	return tables
}()

func (e *encoder) encodeText(v *vector.Vector) {
	for _, flags := range []uint8{0, hexUUID, hexUpper, hexUpper | hexUUID} {
		if e.tryHex(v.Strs, flags) {
			return
		}
	}
	e.text = e.text[:0]
	for i, s := range v.Strs {
		if !v.IsNull(i) {
			e.text = append(e.text, s...)
		}
		e.ints[i] = int64(len(e.text))
	}
	e.block.Encoding, e.block.Width = plainText, uint8(bits.Len(uint(len(e.text))))
	e.data = appendPacked(e.data, e.ints, uint(e.block.Width))
	text := e.text
	if e.Compress {
		if packed := s2.EncodeBetter(nil, text); len(packed) < len(text)*3/4 {
			e.block.Encoding, text = compressedText, packed
		}
	}
	e.data = append(e.data, text...)
}

// tryHex stores strings as the bytes that they spell, if all are hex digits of one length and case.
func (e *encoder) tryHex(strs []string, flags uint8) bool {
	length, uuid := len(strs[0]), flags&hexUUID != 0
	size := length / 2
	if uuid {
		size = uuidBytes
	}
	if length == 0 || length%2 != 0 || uuid && length != uuidLen {
		return false
	}
	values, start := &hexValues[flags&hexUpper], len(e.data)
	data := slices.Grow(e.data, size*len(strs))[:start+size*len(strs)]
	for row, s := range strs {
		if len(s) != length {
			return false
		}
		out, union := data[start+row*size:][:size], byte(0)
		if uuid {
			e.text = append(e.text[:0], s...)
			for _, dash := range slices.Backward(uuidDashes[:]) {
				if e.text = slices.Delete(e.text, dash, dash+1); s[dash] != '-' {
					return false
				}
			}
			s = vector.UnsafeString(e.text)
		}
		for i := 0; i < len(out) && 2*i+1 < len(s); i++ {
			high, low := values[s[2*i]], values[s[2*i+1]]
			out[i], union = high<<4|low, union|high|low
		}
		if union > 0xf {
			return false
		}
	}
	e.data = data
	e.block.Encoding, e.block.Param, e.block.Base = hexText, flags, int64(size)
	return true
}

// hexPairs[upper][x] is the two digits of the byte x, the first in the low half.
var hexPairs = func() (tables [2][256]uint16) {
	for upper, digits := range hexDigits {
		for x := range tables[upper] {
			tables[upper][x] = uint16(digits[x>>4]) | uint16(digits[x&0xf])<<8
		}
	}
	return tables
}()

func readHex(b *block, data []byte, rows vector.Rows, owner *vector.Vector, out []string) {
	size, uuid, pairs := int(b.Base), b.Param&hexUUID != 0, &hexPairs[b.Param&hexUpper]
	length := 2 * size
	if uuid {
		length = uuidLen
	}
	all := owner.Alloc(length * len(out))
	for i := range out {
		text := all[i*length:][:length]
		for j, x := range data[rows.At(i)%BlockRows*size:][:size] {
			binary.LittleEndian.PutUint16(text[2*j:], pairs[x])
		}
		for _, dash := range uuidDashes[:len(uuidDashes)*vector.Bit(uuid)] {
			copy(text[dash+1:], text[dash:])
			text[dash] = '-'
		}
		out[i] = vector.UnsafeString(text)
	}
}

func (r *Reader) readText(b *block, data []byte, rows vector.Rows, owner *vector.Vector, out []string) {
	if b.Encoding == hexText {
		readHex(b, data, rows, owner, out)
		return
	}
	width := uint(b.Width)
	count := min(BlockRows, r.meta.Rows-rows.At(0)/BlockRows*BlockRows)
	text := data[packedLen(count, width):]
	if b.Encoding == compressedText {
		length, err := s2.DecodedLen(text)
		whole := err == nil && uint64(length) == unpackOne(data, width, uint(count-1))
		if whole {
			text, err = s2.Decode(owner.Alloc(length), text)
		}
		if err != nil || !whole {
			r.file.Corruptf("the block at byte %d does not decompress", b.Offset)
		}
	}
	for i := range out {
		row, start := uint(rows.At(i))%BlockRows, uint64(0)
		if row > 0 {
			start = unpackOne(data, width, row-1)
		}
		out[i] = vector.UnsafeString(text[start:unpackOne(data, width, row)])
	}
}
