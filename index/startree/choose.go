package startree

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/vector"
)

const finestGrain = calendar.Minute

var grains = []int64{calendar.Day, 6 * calendar.Hour, calendar.Hour, 15 * calendar.Minute, 5 * calendar.Minute, finestGrain}

const (
	// Reading a node costs about as much as scanning this many rows, and a record as scanning a few.
	fewestRows          = 48
	fewestRowsPerRecord = 6
	// A heavy state, such as a histogram, takes up to hundreds of bytes.
	fewestRowsPerHeavyRecord = 96

	nodeBytes      = 48 // with its share of a span
	bytesPerPart   = 3
	allSubsetsUpTo = 4 // dimensions
)

// candidate is a node that may be worth its space.
type candidate struct {
	node
	span       int
	rows       int
	bytes      int // estimated, without the heavy states
	heavyBytes int
}

// addSpans adds the span of rows [from, to) and, by the remaining grains, the spans inside it.
func (b *builder) addSpans(from, to int, grains []int64) {
	if to-from < fewestRows {
		return
	}
	self := len(b.spans)
	b.spans = append(b.spans, span{From: uint32(from), To: uint32(to)})
	if b.times != nil {
		first, last := b.times[from], b.times[to-1]
		for len(grains) > 0 && calendar.Floor(first, grains[0]) == calendar.Floor(last, grains[0]) {
			grains = grains[1:]
		}
		for start := from; start < to && len(grains) > 0; {
			limit := calendar.Floor(b.times[start], grains[0]) + grains[0]
			end := start + sort.Search(to-start, func(i int) bool { return b.times[start+i] >= limit })
			b.addSpans(start, end, grains[1:])
			start = end
		}
		b.spans[self].Times = b.timesOf(from, to)
	}
	b.spans[self].Next = uint32(len(b.spans))
}

// timesOf spans the times of some rows, which are in order at least as far as the finest grain goes.
func (b *builder) timesOf(from, to int) vector.Span {
	times := vector.Nothing
	for i, limit := from, calendar.Floor(b.times[from], finestGrain)+finestGrain; i < to && b.times[i] < limit; i++ {
		times = times.With(b.times[i])
	}
	for i, limit := to-1, calendar.Floor(b.times[to-1], finestGrain); i >= from && b.times[i] >= limit; i-- {
		times = times.With(b.times[i])
	}
	return times
}

// subsets lists the sets of dimensions that get nodes, largest first: all of them for a few
// dimensions, and otherwise those of up to two and the prefixes of the declared order.
func subsets(dimensions int) []uint32 {
	var sets []uint32
	for set := range uint32(1) << dimensions {
		if dimensions <= allSubsetsUpTo || bits.OnesCount32(set) <= 2 || set&(set+1) == 0 {
			sets = append(sets, set)
		}
	}
	slices.SortStableFunc(sets, func(a, b uint32) int { return bits.OnesCount32(b) - bits.OnesCount32(a) })
	return sets
}

// combine numbers each row's combination of the dimensions in set.
func (b *builder) combine(set uint32) {
	clear(b.combination)
	size := 1
	for i, dimension := range b.dimensions {
		if set>>i&1 == 0 {
			continue
		}
		if size == 1 {
			copy(b.combination, dimension.Codes)
			size = dimension.Dict.Len()
			continue
		}
		b.pairs.Reset()
		b.pairs.Fold(b.combination, dimension.Codes, size, dimension.Dict.Len())
		size = b.pairs.Len()
	}
	b.seenIn = vector.Extended(b.seenIn, size)
	b.recordOf = vector.Resized(b.recordOf, size)
}

// countRecords returns the number of combinations in a span, or gives up at more than most.
func (b *builder) countRecords(sp span, most int) int {
	b.visit++
	records, seenIn, visit := 0, b.seenIn, b.visit
	for _, combination := range b.combination[sp.From:sp.To] {
		if seenIn[combination] != visit {
			seenIn[combination] = visit
			if records++; records > most {
				break
			}
		}
	}
	return records
}

// findCandidates returns the nodes that shrink their rows enough, and that no node with more
// dimensions serves nearly as well.
func (b *builder) findCandidates() []*candidate {
	var all []*candidate
	bySpan := make([][]*candidate, len(b.spans))
	for _, set := range subsets(len(b.dimensions)) {
		b.combine(set)
		for i := 0; i < len(b.spans); i++ {
			rows, records := int(b.spans[i].To-b.spans[i].From), 1
			if set != 0 {
				records = b.countRecords(b.spans[i], rows/fewestRowsPerRecord)
			}
			if b.Pace(rows); records > rows/fewestRowsPerRecord {
				i = int(b.spans[i].Next) - 1 // the spans inside would shrink even less
				continue
			}
			if slices.ContainsFunc(bySpan[i], func(c *candidate) bool {
				return c.Dimensions&set == set && int(c.Records) <= records+records/4
			}) {
				continue
			}
			c := &candidate{node: node{Dimensions: set, Records: uint32(records)}, span: i, rows: rows}
			c.bytes = nodeBytes + records*(bits.OnesCount32(set)+bytesPerPart*b.lightParts)
			bySpan[i], all = append(bySpan[i], c), append(all, c)
		}
	}
	return all
}

// afford sorts candidates by rows per byte and returns how many of the first fit the budget,
// and what they cost.
func afford(candidates []*candidate, budget int, cost func(*candidate) int) (count, spent int) {
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.rows*cost(a), a.rows*cost(b)) })
	for ; count < len(candidates) && spent+cost(candidates[count]) <= budget; count++ {
		spent += cost(candidates[count])
	}
	return count, spent
}
