package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/vector"
)

// A packed histogram is a run of counters for each occupied octave, little-endian:
//
//	| octave u16 | first step u8 | (counters-1) u6, log2 of their size u2 | counters |
const runHeaderLen = 4

// largestCount is far more rows than a table holds, and leaves room to add counters up.
const largestCount = 1 << 48

func (h *histograms) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		h.packed = h.packed[:0]
		for buckets := h.sorted(groups.At(i)); len(buckets) > 0; {
			var page [steps]int64
			first := buckets[0].key
			last, largest := first, int64(0)
			for ; len(buckets) > 0 && buckets[0].key>>stepBits == first>>stepBits; buckets = buckets[1:] {
				last = buckets[0].key
				page[last&stepMask] += buckets[0].count
				largest = max(largest, page[last&stepMask])
			}
			sizeLog := bits.Len(uint(bits.Len64(uint64(largest))-1) / 8)
			h.packed = binary.LittleEndian.AppendUint16(h.packed, uint16(first>>stepBits))
			h.packed = append(h.packed, byte(first&stepMask), byte(last-first)|byte(sizeLog)<<stepBits)
			for _, count := range page[first&stepMask : last&stepMask+1] {
				h.packed = binary.LittleEndian.AppendUint64(h.packed, uint64(count))[:len(h.packed)+1<<sizeLog]
			}
		}
		state[0].Append(vector.Value{Str: vector.UnsafeString(h.packed)})
	}
}

func (h *histograms) Merge(groups Groups, state vector.Batch) error {
	for i, text := range state[0].Strs {
		group, packed := groups.At(i), vector.UnsafeBytes(text)
		g := &h.groups[group]
		paged := g.line != 0 || len(packed) > 2*longestList
		for len(packed) > 0 {
			if len(packed) < runHeaderLen {
				return errMalformedHistogram
			}
			octave, first := uint32(binary.LittleEndian.Uint16(packed)), int(packed[2])
			n, sizeLog := int(packed[3]&stepMask)+1, packed[3]>>stepBits
			if packed = packed[runHeaderLen:]; octave >= octaves || first+n > steps || n<<sizeLog > len(packed) {
				return errMalformedHistogram
			}
			for at := 0; sizeLog == 3 && at < 8*n; at += 8 {
				if binary.LittleEndian.Uint64(packed[at:]) > largestCount {
					return errMalformedHistogram
				}
			}
			if paged {
				addCounters(h.page(g, octave)[first:first+n], packed, sizeLog)
			} else {
				var page [steps]int64
				addCounters(page[first:first+n], packed, sizeLog)
				for step, count := range page[:first+n] {
					if count != 0 {
						h.add(group, octave<<stepBits|uint32(step), count)
					}
				}
			}
			packed = packed[n<<sizeLog:]
		}
	}
	return nil
}

var errMalformedHistogram = errcode.Corrupt.Errorf("malformed percentile histogram")

func addCounters(counts []int64, packed []byte, sizeLog byte) {
	switch le := binary.LittleEndian; sizeLog {
	case 0:
		for i, count := range packed[:len(counts)] {
			counts[i] += int64(count)
		}
	case 1:
		for i := range counts {
			counts[i] += int64(le.Uint16(packed[2*i:]))
		}
	case 2:
		for i := range counts {
			counts[i] += int64(le.Uint32(packed[4*i:]))
		}
	default:
		for i := range counts {
			counts[i] += int64(le.Uint64(packed[8*i:]))
		}
	}
}
