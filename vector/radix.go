package vector

import (
	"cmp"
	"math/bits"
	"slices"
)

// RadixSorter sorts rows by integer keys in time proportional to their number.
type RadixSorter struct{ items, spare []keyedRow }

type keyedRow struct {
	key uint64
	row uint32
}

// Sort orders rows by keys[row], and keeps the order of ties.
func (s *RadixSorter) Sort(rows []uint32, keys []int64) {
	const digitBits, fewRows = 11, 256
	span, sorted := Nothing, true
	for _, row := range rows {
		sorted = sorted && keys[row] >= span.Max
		span = span.With(keys[row])
	}
	if sorted {
		return
	} else if len(rows) < fewRows {
		slices.SortStableFunc(rows, func(a, b uint32) int { return cmp.Compare(keys[a], keys[b]) })
		return
	}
	s.items, s.spare = Resized(s.items, len(rows)), Resized(s.spare, len(rows))
	for i, row := range rows {
		s.items[i] = keyedRow{uint64(keys[row] - span.Min), row}
	}
	for shift := 0; shift < bits.Len64(uint64(span.Max-span.Min)); shift += digitBits {
		var starts [1 << digitBits]uint32
		for _, item := range s.items {
			starts[item.key>>shift%(1<<digitBits)]++
		}
		total := uint32(0)
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, item := range s.items {
			start := &starts[item.key>>shift%(1<<digitBits)]
			s.spare[*start] = item
			*start++
		}
		s.items, s.spare = s.spare, s.items
	}
	for i, item := range s.items {
		rows[i] = item.row
	}
}
