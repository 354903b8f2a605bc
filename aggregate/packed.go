package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/vector"
)

// A packed histogram has a part for each occupied octave, little-endian:
//
//	| header u8 | octave u16, if the header has newOctave; otherwise it is the next | body |
//
// With hasCounters the body is a u64 with a bit for each occupied step, and then their counts less
// one, of 2^sizeMask bits each. Otherwise it lists the step of each of sizeMask values in a byte.
const (
	newOctave   = 0x80
	hasCounters = 0x40
	sizeMask    = 0x3f
)

// largestCount is far more rows than a table holds, and leaves room to add counters up.
const largestCount = 1 << 48

func (h *histograms) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		h.packed = h.packed[:0]
		next := uint32(octaves)
		for buckets := h.sorted(groups.At(i)); len(buckets) > 0; {
			octave, n := buckets[0].key>>stepBits, 1
			for n < len(buckets) && buckets[n].key>>stepBits == octave {
				n++
			}
			header := len(h.packed)
			if h.packed = append(h.packed, 0); octave != next {
				h.packed = binary.LittleEndian.AppendUint16(h.packed, uint16(octave))
				h.packed[header] = newOctave
			}
			var flags byte
			h.packed, flags = appendOctave(h.packed, buckets[:n])
			h.packed[header] |= flags
			buckets, next = buckets[n:], octave+1
		}
		state[0].Append(vector.Value{Str: vector.UnsafeString(h.packed)})
	}
}

// appendOctave appends the shorter body for some buckets, and returns its part of the header.
func appendOctave(dst []byte, buckets []bucket) ([]byte, byte) {
	var occupied, union uint64
	var total int64
	for _, b := range buckets {
		occupied, union, total = occupied|1<<(b.key&stepMask), union|uint64(b.count-1), total+b.count
	}
	sizeLog := bits.Len(uint(max(bits.Len64(union), 1) - 1))
	length := (len(buckets)<<sizeLog + 7) / 8
	if total <= int64(min(8+length, sizeMask)) {
		for _, b := range buckets {
			for range b.count {
				dst = append(dst, byte(b.key&stepMask))
			}
		}
		return dst, byte(total)
	}
	dst = binary.LittleEndian.AppendUint64(dst, occupied)
	end, word, used := len(dst)+length, uint64(0), 0
	for _, b := range buckets {
		if word, used = word|uint64(b.count-1)<<used, used+1<<sizeLog; used == 64 {
			dst, word, used = binary.LittleEndian.AppendUint64(dst, word), 0, 0
		}
	}
	return binary.LittleEndian.AppendUint64(dst, word)[:end], hasCounters | byte(sizeLog)
}

var errMalformedHistogram = errcode.Corrupt.Errorf("malformed percentile histogram")

func (h *histograms) Merge(groups Groups, state vector.Batch) error {
	for i, text := range state[0].Strs {
		group, packed := groups.At(i), vector.UnsafeBytes(text)
		paged := h.groups[group].line != 0 || len(packed) > longestList
		for octave := uint32(octaves); len(packed) > 0; octave++ {
			header := packed[0]
			if packed = packed[1:]; header&newOctave != 0 && len(packed) >= 2 {
				octave, packed = uint32(binary.LittleEndian.Uint16(packed)), packed[2:]
			} else if header&newOctave != 0 {
				return errMalformedHistogram
			}
			var ok bool
			switch {
			case octave >= octaves:
			case paged:
				packed, ok = addOctave(h.page(&h.groups[group], octave), header, packed)
			default:
				packed, ok = h.listOctave(group, octave, header, packed)
			}
			if !ok {
				return errMalformedHistogram
			}
		}
	}
	return nil
}

// listOctave is addOctave for a group that may stay without pages.
func (h *histograms) listOctave(group, octave uint32, header byte, packed []byte) (rest []byte, ok bool) {
	var page [steps]int64
	rest, ok = addOctave(&page, header, packed)
	for step, count := range page {
		if count != 0 {
			h.add(group, octave<<stepBits|uint32(step), count)
		}
	}
	return rest, ok
}

// addOctave adds the body at the start of packed to a page, and returns what follows it.
func addOctave(page *[steps]int64, header byte, packed []byte) (rest []byte, ok bool) {
	size := int(header & sizeMask)
	if header&hasCounters == 0 {
		for _, step := range packed[:min(size, len(packed))] {
			page[step&stepMask]++
		}
		return packed[min(size, len(packed)):], size <= len(packed)
	}
	if size > 6 || len(packed) < 8 {
		return nil, false
	}
	occupied, width := binary.LittleEndian.Uint64(packed), uint(1)<<size
	end := 8 + (bits.OnesCount64(occupied)<<size+7)/8
	if end > len(packed) {
		return nil, false
	}
	mask, union := uint64(1)<<width-1, uint64(0)
	for counters := packed[8:]; occupied != 0; counters = counters[min(8, len(counters)):] {
		var padded [8]byte
		source := counters
		if len(source) < len(padded) {
			copy(padded[:], source)
			source = padded[:]
		}
		word := binary.LittleEndian.Uint64(source)
		for n := 64 >> size; n > 0 && occupied != 0; n, occupied, word = n-1, occupied&(occupied-1), word>>(width&63) {
			page[bits.TrailingZeros64(occupied)&stepMask] += int64(word&mask) + 1
			union |= word & mask
		}
	}
	return packed[end:], union < largestCount
}
