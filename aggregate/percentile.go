package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// The state of a percentile is a packed histogram, whatever the fraction.
var histogramFamily = &family{
	name:       "histogram",
	stored:     true,
	heavyBytes: func(values int) int { return min(values+4, int(14*math.Pow(float64(values), 0.4)), 800) },
	parts:      oneString,
	new:        func(s State) Accumulator { return newHistograms(s.Arg.Kind() == vector.Int) },
}

func bindApproximate(whole float64) bindFunc {
	return func(b *expr.Binder, args []*expr.Expr) (call Call, err error) {
		call = Call{State: State{Arg: args[0], family: histogramFamily}, Type: schema.Double}
		if !args[0].Type.IsInteger() && !args[0].Type.IsFloating() {
			call.State.Arg, err = asDouble(b, args[0])
		}
		if err == nil {
			call.fraction, err = fractionOf(b, args[1], whole)
		}
		return call, err
	}
}

// longestList is the number of entries past which a group's histogram gets pages.
const longestList = 16

// histograms keeps a group's counts in a short list at first, so that a million small groups
// stay small, and then in a page of counters for each octave that the group has values in.
type histograms struct {
	integers bool
	groups   []histogram
	entries  []entry // entries[0] ends every list

	// A paged group has a line in directory, with the start of its page in counts for each lane.
	// Octaves get lanes as they are first seen. Line 0, lane 0 and start 0 all mean none.
	lanes       [octaves]uint16
	laneOctaves []uint32
	laneBits    uint
	directory   []uint32
	counts      []int64
	tally       tally

	keys, ids []uint32
	floats    []float64
	buckets   []bucket
	packed    []byte
}

type histogram struct{ line, head, length uint32 }

type bucket struct {
	key   uint32
	count int64
}

type entry struct {
	count     int64
	key, next uint32
}

func newHistograms(integers bool) *histograms {
	h := &histograms{integers: integers}
	h.Reset()
	return h
}

func (h *histograms) Reset() {
	for _, octave := range h.laneOctaves {
		h.lanes[octave] = 0
	}
	h.groups, h.laneBits, h.tally = h.groups[:0], 4, tally{counts: h.tally.counts[:0]}
	h.entries = vector.Extended(h.entries[:0], 1)
	h.laneOctaves = vector.Extended(h.laneOctaves[:0], 1)
	h.directory = vector.Extended(h.directory[:0], 1<<h.laneBits)
	h.counts = vector.Extended(h.counts[:0], 1)
}

func (h *histograms) Grow(groups int) { h.groups = vector.Extended(h.groups, groups) }

func (h *histograms) Bytes() int {
	return 12*cap(h.groups) + 16*cap(h.entries) + 4*cap(h.directory) + 8*cap(h.counts) + 4*cap(h.tally.counts)
}

func (h *histograms) Add(groups Groups, values *vector.Vector) {
	floats, ids := h.asFloats(values), groups.IDs
	if ids == nil {
		h.ids = groups.list(h.ids)
		ids = h.ids
	}
	tallied := h.prepareTally(len(floats))
	for i := 0; i < len(floats); i++ {
		if len(values.Nulls) == 0 && tallied {
			i = h.tally.add(ids, floats, i)
		} else if len(values.Nulls) == 0 {
			i = h.addToPages(ids, floats, i)
		}
		if i < len(floats) && !values.IsNull(i) {
			h.add(ids[i], bucketOf(floats[i]), 1)
		}
	}
}

func (h *histograms) asFloats(values *vector.Vector) []float64 {
	if values.Kind == vector.Float {
		return values.Floats
	}
	h.floats = vector.Resized(h.floats, len(values.Ints))
	for i, x := range values.Ints {
		h.floats[i] = float64(x)
	}
	return h.floats
}

// pageStart returns where in counts a group has the page of a key, or 0.
func (h *histograms) pageStart(group, key uint32) uint32 {
	return h.directory[h.groups[group].line<<(h.laneBits&31)|uint32(h.lanes[key>>stepBits])]
}

// addToPages counts values from position i on, and stops at the first that is unusual or has no page yet.
func (h *histograms) addToPages(ids []uint32, floats []float64, i int) int {
	for ids = ids[:len(floats)]; i < len(floats); i++ {
		bits := math.Float64bits(floats[i])
		if !isPositiveNormal(bits) {
			break
		}
		key := normalKey(bits)
		start := h.pageStart(ids[i], key)
		if start == 0 {
			break
		}
		h.counts[start+key&stepMask]++
	}
	return i
}

func (h *histograms) add(group, key uint32, count int64) {
	g := &h.groups[group]
	if g.line == 0 && g.length < longestList {
		h.entries = append(h.entries, entry{count, key, g.head})
		g.head, g.length = uint32(len(h.entries)-1), g.length+1
		return
	}
	h.page(g, key>>stepBits)[key&stepMask] += count
}

// page returns a group's counters for an octave, valid until the next call.
func (h *histograms) page(g *histogram, octave uint32) *[steps]int64 {
	if g.line == 0 {
		g.line = uint32(len(h.directory) >> h.laneBits)
		h.directory = vector.Extended(h.directory, len(h.directory)+1<<h.laneBits)
		for e := h.entries[g.head]; e.count != 0; e = h.entries[e.next] {
			h.page(g, e.key>>stepBits)[e.key&stepMask] += e.count
		}
	}
	if h.lanes[octave] == 0 {
		h.addLane(octave)
	}
	start := &h.directory[g.line<<h.laneBits|uint32(h.lanes[octave])]
	if *start == 0 {
		*start = uint32(len(h.counts))
		h.counts = vector.Extended(h.counts, len(h.counts)+steps)
	}
	return (*[steps]int64)(h.counts[*start:])
}

func (h *histograms) addLane(octave uint32) {
	h.lanes[octave] = uint16(len(h.laneOctaves))
	h.laneOctaves = append(h.laneOctaves, octave)
	if width := 1 << h.laneBits; len(h.laneOctaves) > width {
		wider := make([]uint32, 2*len(h.directory))
		for from := 0; from < len(h.directory); from += width {
			copy(wider[2*from:], h.directory[from:from+width])
		}
		h.directory, h.laneBits = wider, h.laneBits+1
	}
}

// sorted returns a group's occupied buckets in ascending order, valid until the next call.
func (h *histograms) sorted(group int) []bucket {
	h.moveTally()
	g, buckets := h.groups[group], h.buckets[:0]
	if g.line == 0 {
		for e := h.entries[g.head]; e.count != 0; e = h.entries[e.next] {
			buckets = append(buckets, bucket{e.key, e.count})
		}
		slices.SortFunc(buckets, func(a, b bucket) int { return cmp.Compare(a.key, b.key) })
		h.buckets = buckets[:0]
		for _, b := range buckets {
			if last := len(h.buckets) - 1; last >= 0 && h.buckets[last].key == b.key {
				h.buckets[last].count += b.count
			} else {
				h.buckets = append(h.buckets, b)
			}
		}
		return h.buckets
	}
	h.keys = append(h.keys[:0], h.laneOctaves[1:]...)
	slices.Sort(h.keys)
	for _, octave := range h.keys {
		start := h.directory[g.line<<h.laneBits|uint32(h.lanes[octave])]
		if start == 0 {
			continue
		}
		n := len(buckets)
		buckets = slices.Grow(buckets, steps)[:n+steps]
		for step, count := range h.counts[start:][:steps] {
			buckets[n] = bucket{octave<<stepBits | uint32(step), count}
			n += vector.Bit(count != 0)
		}
		buckets = buckets[:n]
	}
	h.buckets = buckets
	return buckets
}

func (h *histograms) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range out.Floats {
		if key, ok := h.quantile(groups.At(i), call.fraction); ok {
			out.Floats[i] = bucketValue(key, h.integers)
		} else {
			out.SetNull(i)
		}
	}
	return nil
}

func (h *histograms) quantile(group int, fraction float64) (key uint32, ok bool) {
	buckets, total := h.sorted(group), int64(0)
	if len(buckets) == 0 {
		return 0, false
	}
	for _, b := range buckets {
		total += b.count
	}
	// Most percentiles are high, so the search starts at the top.
	last := len(buckets) - 1
	for above := total - discreteRank(fraction, total); above >= buckets[last].count; last-- {
		above -= buckets[last].count
	}
	return buckets[last].key, true
}

// discreteRank returns the position, from 1, of PERCENTILE_DISC's value among total values.
func discreteRank(fraction float64, total int64) int64 {
	// The fraction was written in decimal: 0.07 × 100 is 7, though in binary it comes out above.
	const belowRoundingError = 1 - 0x1p-50
	return min(max(int64(math.Ceil(fraction*float64(total)*belowRoundingError)), 1), total)
}
