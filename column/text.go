package column

import (
	"math/bits"

	"github.com/klauspost/compress/s2"

	"github.com/gamaydb/gamay/vector"
)

const uuidLen, uuidBytes = 36, 16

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

// dashBefore reports whether a UUID has a dash before its byte i.
func dashBefore(i int) bool { return i == 4 || i == 6 || i == 8 || i == 10 }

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
	values, data := &hexValues[flags&hexUpper], e.data
	for _, s := range strs {
		if len(s) != length {
			return false
		}
		for i := range size {
			if uuid && dashBefore(i) {
				if s[0] != '-' {
					return false
				}
				s = s[1:]
			}
			high, low := values[s[0]], values[s[1]]
			if high|low > 0xf {
				return false
			}
			data, s = append(data, high<<4|low), s[2:]
		}
	}
	e.data = data
	e.block.Encoding, e.block.Param, e.block.Base = hexText, flags, int64(size)
	return true
}

func readHex(b *block, data []byte, rows vector.Rows, owner *vector.Vector, out []string) {
	size, uuid, digits := int(b.Base), b.Param&hexUUID != 0, hexDigits[b.Param&hexUpper]
	length := 2 * size
	if uuid {
		length = uuidLen
	}
	for i := range out {
		raw := data[rows.At(i)%BlockRows*size:][:size]
		text := owner.Alloc(length)[:0]
		for j, x := range raw {
			if uuid && dashBefore(j) {
				text = append(text, '-')
			}
			text = append(text, digits[x>>4], digits[x&0xf])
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
