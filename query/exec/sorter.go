package exec

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/vector"
)

// sorter orders rows by their keys. Each row carries a 64-bit rank of its first key, which
// settles most comparisons without touching the vectors.
type sorter struct {
	order []plan.Order
	keys  []*vector.Vector // flat, one for each of order
	items []sortItem
}

type sortItem struct {
	rank int64
	row  uint32
}

func (s *sorter) bytes() int { return 16 * cap(s.items) }

// rank never contradicts the order of the first key, though unequal values may share a rank.
func (s *sorter) rank(value vector.Value) int64 {
	o, rank := s.order[0], value.Int
	switch kind := s.keys[0].Kind; {
	case value.Null && o.NullsFirst:
		return math.MinInt64
	case value.Null:
		return math.MaxInt64
	case kind == vector.Float:
		rank = vector.FloatKey(value.Float)
	case kind == vector.String:
		var prefix [8]byte
		copy(prefix[:], value.Str)
		rank = int64(binary.BigEndian.Uint64(prefix[:]) ^ 1<<63)
	}
	if o.Descending {
		return ^rank
	}
	return rank
}

// load makes an item for each row of the keys.
func (s *sorter) load() {
	first := s.keys[0]
	s.items = vector.Resized(s.items, first.Len())
	if first.Kind == vector.Int && len(first.Nulls) == 0 {
		flip := -int64(vector.Bit(s.order[0].Descending))
		for row, x := range first.Ints {
			s.items[row] = sortItem{x ^ flip, uint32(row)}
		}
		return
	}
	for row := range s.items {
		s.items[row] = sortItem{s.rank(first.Value(row)), uint32(row)}
	}
}

func (s *sorter) compare(a, b sortItem) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	x, y := int(a.row), int(b.row)
	for i, key := range s.keys {
		order := key.CompareRows(x, y)
		if order == 0 {
			continue
		}
		reverse := s.order[i].Descending
		if key.IsNull(x) || key.IsNull(y) {
			reverse = s.order[i].NullsFirst
		}
		if reverse {
			return -order
		}
		return order
	}
	return x - y
}

func (s *sorter) sort() { slices.SortFunc(s.items, s.compare) }

// sortRows sorts some rows of the keys.
func (s *sorter) sortRows(rows []uint32) {
	s.items = vector.Resized(s.items, len(rows))
	for i, row := range rows {
		s.items[i] = sortItem{s.rank(s.keys[0].Value(int(row))), row}
	}
	s.sort()
	s.rows(rows)
}

// tie reports whether two rows have equal keys.
func (s *sorter) tie(a, b int) bool {
	return !slices.ContainsFunc(s.keys, func(key *vector.Vector) bool { return key.CompareRows(a, b) != 0 })
}

// dropAfter drops rows whose first key is sure to come after cutoff.
func (s *sorter) dropAfter(cutoff vector.Value) {
	last, kept := s.rank(cutoff), 0
	for _, item := range s.items {
		s.items[kept] = item
		kept += vector.Bit(item.rank <= last)
	}
	s.items = s.items[:kept]
}

// keepFirst keeps the n items that sort first, in no particular order.
func (s *sorter) keepFirst(n int) {
	if len(s.items) <= n {
		return
	}
	heap := s.items[:n] // with the last of them at the root
	for i := n/2 - 1; i >= 0; i-- {
		s.siftDown(heap, i)
	}
	for _, item := range s.items[n:] {
		if n > 0 && item.rank <= heap[0].rank && s.compare(item, heap[0]) < 0 {
			heap[0] = item
			s.siftDown(heap, 0)
		}
	}
	s.items = heap
}

func (s *sorter) siftDown(heap []sortItem, parent int) {
	for child := 2*parent + 1; child < len(heap); parent, child = child, 2*child+1 {
		if child+1 < len(heap) && s.compare(heap[child], heap[child+1]) < 0 {
			child++
		}
		if s.compare(heap[parent], heap[child]) >= 0 {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}

// rows writes the items' row numbers to buf.
func (s *sorter) rows(buf []uint32) []uint32 {
	for i, item := range s.items {
		buf[i] = item.row
	}
	return buf[:len(s.items)]
}
