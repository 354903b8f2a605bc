package startree

import (
	"cmp"
	"math"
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
	seriesShare         = 10 // one part in this many
	// Heavy states cannot be afforded everywhere, so the declared order of the dimensions says where first.
	prefixPreference = 16

	countedRows    = 128
	nodeBytes      = 48 // with its share of a span
	bitsPerPart    = 22
	allSubsetsUpTo = 4 // dimensions
)

// candidate is a node that may be worth its space.
type candidate struct {
	node // its Records is an estimate until it is built
	span int
	rows int
	// worth is about how much scanning it saves.
	worth             float64
	bytes, heavyBytes int // estimated
	chosen, withHeavy bool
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

func isPrefix(set uint32) bool { return set&(set+1) == 0 }

// subsets lists the sets of dimensions that get nodes, largest first: all of them for a few
// dimensions, and otherwise those of up to two and the prefixes of the declared order.
func subsets(dimensions int) []uint32 {
	var sets []uint32
	for set := range uint32(1) << dimensions {
		if dimensions <= allSubsetsUpTo || bits.OnesCount32(set) <= 2 || isPrefix(set) {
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
	b.combinationCount = size
	b.seenIn = vector.Extended(b.seenIn, size)
	b.recordOf = vector.Resized(b.recordOf, size)
}

// countRecords estimates the number of combinations in a span, or gives up at more than most.
func (b *builder) countRecords(sp span, most int) int {
	const sampledPerRecord = 24
	b.visit++
	records, seenIn, visit := 0, b.seenIn, b.visit
	rows := b.combination[sp.From:sp.To]
	for at := 0; at < len(rows) && records <= most && at <= sampledPerRecord*records; at += countedRows {
		for _, combination := range rows[at:min(at+countedRows, len(rows))] {
			records += vector.Bit(seenIn[combination] != visit)
			seenIn[combination] = visit
		}
		b.Pace(countedRows)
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
			if records > rows/fewestRowsPerRecord {
				i = int(b.spans[i].Next) - 1 // the spans inside would shrink even less
				continue
			}
			if slices.ContainsFunc(bySpan[i], func(c *candidate) bool {
				return c.Dimensions&set == set && int(c.Records) <= records+records/4
			}) {
				continue
			}
			c := &candidate{node: node{Dimensions: set, Records: uint32(records)}, span: i, rows: rows}
			// A node with more records serves more kinds of query, and dearer ones.
			c.worth = float64(rows-records*fewestRowsPerRecord/2) * b.demand[i] * math.Sqrt(float64(records))
			c.bytes = b.lightBytes(c)
			for _, m := range b.metrics {
				c.heavyBytes += records * m.HeavyBytes(rows/records)
			}
			bySpan[i], all = append(bySpan[i], c), append(all, c)
		}
	}
	return all
}

func (b *builder) lightBytes(c *candidate) int {
	return nodeBytes + int(c.Records)*(bits.OnesCount32(c.Dimensions)+b.lightParts*bitsPerPart/8)
}

// demand is how much a node for a span is wanted, next to others of the segment. The longer a span, the
// more windows hold it, and the slower the queries that go without: so the slowest are helped first.
// A tenant with more rows is asked about more often, but not in proportion.
func demand(spanRows, tenantRows uint32) float64 {
	return float64(spanRows) * math.Sqrt(float64(spanRows)/float64(tenantRows))
}

// offer is a node, or its heavy states, with its worth for each byte.
type offer struct {
	*candidate
	heavy bool
	value float64
}

// afford chooses nodes and their heavy states, the best offers first, until the budget is spent.
func afford(candidates []*candidate, budget int) {
	var offers []offer
	for _, c := range candidates {
		c.chosen, c.withHeavy = false, false
		offers = append(offers, offer{c, false, c.worth / float64(c.bytes)})
		// The columns that a heavy state replaces take several bytes a row.
		if c.heavyBytes > 0 && c.heavyBytes < c.rows {
			value := c.worth / float64(c.bytes+c.heavyBytes)
			if !isPrefix(c.Dimensions) {
				value /= prefixPreference
			}
			offers = append(offers, offer{c, true, value})
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(b.value, a.value) })
	// A time series reads every node of its grain, however short the span, so those without dimensions get a share first.
	series := budget / seriesShare
	budget -= series
	for _, o := range offers {
		if !o.heavy && o.Dimensions == 0 && o.bytes <= series {
			o.chosen, series = true, series-o.bytes
		}
	}
	budget += series
	for _, o := range offers {
		if !o.heavy && !o.chosen && o.bytes <= budget {
			o.chosen, budget = true, budget-o.bytes
		} else if o.heavy && o.chosen && o.heavyBytes <= budget {
			o.withHeavy, budget = true, budget-o.heavyBytes
		}
	}
}
