package column

import (
	"encoding/binary"
	"unsafe"
)

// maxPackedWidth is the widest value that one 8-byte load yields at any bit offset.
// Wider values are stored in 64 bits.
const maxPackedWidth = 56

// packedLen includes 8 bytes of padding, so that loading the last value stays inside.
func packedLen(count int, width uint) int { return (count*int(width)+7)/8 + 8 }

// appendPacked appends the low width bits of each value, least significant first.
func appendPacked(dst []byte, values []int64, width uint) []byte {
	end := len(dst) + packedLen(len(values), width)
	var word uint64
	var used uint
	for _, v := range values {
		word |= uint64(v) << used
		if used += width; used >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, word)
			used -= 64
			word = uint64(v) >> (width - used)
		}
	}
	dst = binary.LittleEndian.AppendUint64(dst, word)
	return append(dst, make([]byte, end-len(dst))...)
}

type integer interface{ int64 | uint32 }

// load returns the bits from the given bit on. Callers check once, per run, that it is inside.
func load(data unsafe.Pointer, bit uint) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(data, bit>>3))[:]) >> (bit & 7)
}

// unpack sets dst[i] to base plus packed value first+i.
func unpack[T integer](dst []T, packed []byte, width uint, first int, base T) {
	_ = packed[packedLen(first+len(dst), width)-1]
	data, mask, bit := unsafe.Pointer(&packed[0]), uint64(1)<<width-1, uint(first)*width
	shift := width & 63
	if width <= maxPackedWidth/4 {
		for ; len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
			word := load(data, bit)
			dst[0] = base + T(word&mask)
			word >>= shift
			dst[1] = base + T(word&mask)
			word >>= shift
			dst[2] = base + T(word&mask)
			dst[3] = base + T(word>>shift&mask)
		}
	} else if width <= maxPackedWidth/2 {
		for ; len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
			low, high := load(data, bit), load(data, bit+2*width)
			dst[0], dst[1] = base+T(low&mask), base+T(low>>shift&mask)
			dst[2], dst[3] = base+T(high&mask), base+T(high>>shift&mask)
		}
	}
	for i := range dst {
		dst[i] = base + T(load(data, bit)&mask)
		bit += width
	}
}

// unpackOne returns packed value i.
func unpackOne(packed []byte, width, i uint) uint64 {
	bit := i * width
	return binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7) & (1<<width - 1)
}

// unpackPicks sets dst[i] to base plus the packed value of row picks[i] within its block.
func unpackPicks[T integer](dst []T, packed []byte, width uint, picks []uint32, base T) {
	dst = dst[:len(picks)]
	for i, row := range picks {
		dst[i] = base + T(unpackOne(packed, width, uint(row%BlockRows)))
	}
}
