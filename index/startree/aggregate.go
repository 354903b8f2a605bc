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

// sources yields batches that make up a span, using nodes inside it that have the given metrics.
func (b *builder) sources(self int, metrics uint32) iter.Seq[source] {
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
		for i := self + 1; i < int(b.spans[self].Next); i++ {
			if c, inner := b.built[i], &b.spans[i]; c != nil && c.Metrics&metrics == metrics {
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
		return b.combinationOf[s.From:s.To]
	}
	return b.combination[s.From:s.To]
}

// aggregate appends the records of c.
func (b *builder) aggregate(c *candidate) {
	records := int(c.Records)
	c.FirstRecord = uint32(len(b.combinationOf))
	b.assignRecords(c)
	for i, m := range b.metrics {
		accumulator := b.accumulators[i]
		accumulator.Reset()
		accumulator.Grow(records)
		// A metric that fails on some row is left out; a query that scans that row reports the error.
		if (!m.Heavy() || c.rows >= records*fewestRowsPerHeavyRecord) && b.accumulate(c, i) == nil {
			c.Metrics |= 1 << i
		}
		accumulator.Export(vector.Range(0, records), b.states[i])
		if m.Heavy() {
			for _, packed := range b.states[i][0].Strs[c.FirstRecord:] {
				c.heavyBytes += len(packed)
			}
		}
	}
	// The columns that a heavy state replaces take several bytes a row.
	if b.built[c.span] = c; c.heavyBytes > c.rows {
		b.dropHeavy(c)
	}
}

// assignRecords gives each combination in the span of c its record, and appends that record's dimensions.
func (b *builder) assignRecords(c *candidate) {
	b.visit++
	records := uint32(0)
	for s := range b.sources(c.span, 0) {
		for i, combination := range b.combinations(s) {
			if b.seenIn[combination] == b.visit {
				continue
			}
			b.seenIn[combination], b.recordOf[combination] = b.visit, records
			b.combinationOf = append(b.combinationOf, combination)
			for d, dimension := range b.dimensions {
				codes := &b.codes[d].Ints
				if s.isRecords {
					*codes = append(*codes, (*codes)[s.From+i])
				} else {
					*codes = append(*codes, int64(dimension.Codes[s.From+i]*(c.Dimensions>>d&1)))
				}
			}
			if records++; records == c.Records {
				return
			}
		}
	}
}

func (b *builder) accumulate(c *candidate, metric int) (err error) {
	accumulator, state := b.accumulators[metric], b.states[metric]
	for s := range b.sources(c.span, 1<<metric) {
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
