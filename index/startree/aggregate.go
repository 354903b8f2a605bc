package startree

import (
	"iter"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/vector"
)

// source is a part of a span: rows, or the records of a node that has been built.
type source struct {
	vector.Rows
	isRecords bool
}

// smallestBuilt returns the node of a span with the fewest records that has at least the given dimensions and metrics.
func (b *builder) smallestBuilt(span int, dimensions, metrics uint32) (best *candidate) {
	for _, c := range b.built[span] {
		if c.Dimensions&dimensions == dimensions && c.Metrics&metrics == metrics && (best == nil || c.Records < best.Records) {
			best = c
		}
	}
	return best
}

// sources yields batches that make up the span of a node, using the nodes so far that have the given metrics.
func (b *builder) sources(of *candidate, metrics uint32) iter.Seq[source] {
	self := of.span
	return func(yield func(source) bool) {
		batches := func(from, to uint32, isRecords bool) bool {
			all := vector.Range(int(from), int(to))
			for at := 0; at < all.Len(); at += vector.BatchRows {
				if !yield(source{all.Batch(at), isRecords}) {
					return false
				}
				b.Pace(all.Batch(at).Len())
			}
			return true
		}
		from := b.spans[self].From
		for i := self; i < int(b.spans[self].Next); i++ {
			if c, inner := b.smallestBuilt(i, of.Dimensions, metrics), &b.spans[i]; c != nil {
				if !batches(from, inner.From, false) || !batches(c.FirstRecord, c.FirstRecord+c.Records, true) {
					return
				}
				from, i = inner.To, int(inner.Next)-1
			}
		}
		batches(from, b.spans[self].To, false)
	}
}

func (b *builder) combinations(s source) []uint32 {
	if s.isRecords {
		b.looked = vector.Resized(b.looked, s.Len())
		vector.Gather(b.looked, b.combination, b.firstRows[s.From:s.To])
		return b.looked
	}
	return b.combination[s.From:s.To]
}

// aggregate appends the records of c.
func (b *builder) aggregate(c *candidate) {
	b.assignRecords(c)
	records := int(c.Records)
	c.bytes, c.heavyBytes = b.lightBytes(c), 0
	for i, m := range b.metrics {
		accumulator := b.accumulators[i]
		accumulator.Reset()
		accumulator.Grow(records)
		// A metric that fails on some row is left out; a query that scans that row reports the error.
		if (!m.Heavy() || c.withHeavy) && b.accumulate(c, i) == nil {
			c.Metrics |= 1 << i
		}
		accumulator.Export(vector.Range(0, records), b.states[i])
		if m.Heavy() {
			for _, packed := range b.states[i][0].Strs[c.FirstRecord:] {
				c.heavyBytes += len(packed)
			}
		}
	}
	b.built[c.span] = append(b.built[c.span], c)
}

// assignRecords gives each combination in the span of c its record, and appends that record's dimensions.
func (b *builder) assignRecords(c *candidate) {
	b.visit++
	c.FirstRecord, c.Records = uint32(len(b.firstRows)), 0
	for s := range b.sources(c, 0) {
		for i, combination := range b.combinations(s) {
			if b.seenIn[combination] == b.visit {
				continue
			}
			b.seenIn[combination], b.recordOf[combination] = b.visit, c.Records
			row := uint32(s.From + i)
			if s.isRecords {
				row = b.firstRows[row]
			}
			b.firstRows = append(b.firstRows, row)
			for d, dimension := range b.dimensions {
				b.codes[d].Ints = append(b.codes[d].Ints, int64(dimension.Codes[row]*(c.Dimensions>>d&1)))
			}
			if c.Records++; int(c.Records) == b.combinationCount {
				return
			}
		}
	}
}

func (b *builder) accumulate(c *candidate, metric int) (err error) {
	accumulator, state := b.accumulators[metric], b.states[metric]
	for s := range b.sources(c, 1<<metric) {
		groups := aggregate.Groups{N: s.Len()}
		if c.Records > 1 {
			b.groups = vector.Resized(b.groups, groups.N)
			vector.Gather(b.groups, b.recordOf, b.combinations(s))
			groups.IDs = b.groups
		}
		if s.isRecords {
			b.scratch = vector.Resized(b.scratch, len(state))
			for part := range state {
				b.scratch[part].Take(&state[part], s.Rows)
			}
			err = accumulator.Merge(groups, b.scratch)
		} else {
			b.context.Release(0)
			err = b.metrics[metric].Feed(accumulator, groups, &b.context, &b.Columns, s.Rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
