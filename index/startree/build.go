package startree

import (
	"cmp"
	"slices"
	"time"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/column"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Input is a segment's rows in order of tenant and time.
type Input struct {
	// Columns has, by position, each column that the Spec Reads. Dimensions are coded.
	Columns vector.Batch
	// TenantStarts has each tenant's first row, and then the number of rows.
	TenantStarts []uint32
	// Budget is about how many bytes the tree may take.
	Budget int
}

type builder struct {
	*Spec
	Input
	times      []int64
	dimensions []*vector.Vector
	spans      []span
	lightParts int
	heavy      uint32 // bit set of metrics

	// For the set of dimensions at hand: each row's combination, and for each combination the
	// last visit to a span that met it and its record there.
	combination      []uint32
	seenIn, recordOf []uint32
	visit            uint32
	pairs            vector.Pairs

	context      expr.Context
	accumulators []aggregate.Accumulator
	groups       []uint32
	records      int
	codes        vector.Batch   // the records' dimensions
	states       []vector.Batch // and their metrics
}

// Write builds the tree of one segment.
func (s *Spec) Write(w *pagefile.Writer, in Input) *Meta {
	b := newBuilder(s, in)
	firstSpans := make([]uint32, len(in.TenantStarts))
	for tenant, end := range in.TenantStarts[1:] {
		b.addSpans(int(in.TenantStarts[tenant]), int(end), grains)
		firstSpans[tenant+1] = uint32(len(b.spans))
	}
	lightBudget := in.Budget
	if b.heavy != 0 {
		lightBudget -= lightBudget / 3
	}
	nodes := b.findCandidates()
	count, spent := afford(nodes, lightBudget, func(c *candidate) int { return c.bytes })
	nodes = nodes[:count]

	// Records with the same dimensions lie together, in order of time, as a query reads them.
	slices.SortFunc(nodes, func(a, b *candidate) int { return cmp.Or(cmp.Compare(a.Dimensions, b.Dimensions), a.span-b.span) })
	for i, c := range nodes {
		if i == 0 || c.Dimensions != nodes[i-1].Dimensions {
			b.combine(c.Dimensions)
		}
		b.aggregate(c)
	}
	withHeavy := slices.DeleteFunc(slices.Clone(nodes), func(c *candidate) bool { return c.Metrics&b.heavy == 0 })
	count, _ = afford(withHeavy, in.Budget-spent, func(c *candidate) int { return c.heavyBytes })
	for _, c := range withHeavy[count:] {
		b.dropHeavy(c)
	}
	return b.write(w, firstSpans, nodes)
}

func newBuilder(s *Spec, in Input) *builder {
	b := &builder{Spec: s, Input: in, codes: make(vector.Batch, len(s.table.TreeDimensions))}
	b.combination = make([]uint32, in.TenantStarts[len(in.TenantStarts)-1])
	b.context.Reset(nil, 0, time.UTC)
	if s.table.Time != schema.NoColumn {
		b.times = in.Columns[s.table.Time].Ints
	}
	for _, position := range s.table.TreeDimensions {
		b.dimensions = append(b.dimensions, &in.Columns[position])
	}
	for i, m := range s.metrics {
		b.accumulators, b.states = append(b.accumulators, m.NewAccumulator()), append(b.states, m.NewBatch())
		if m.Heavy() {
			b.heavy |= 1 << i
		} else {
			b.lightParts += len(b.states[i])
		}
	}
	return b
}

// aggregate appends the records of c.
func (b *builder) aggregate(c *candidate) {
	sp, records := b.spans[c.span], int(c.Records)
	c.FirstRecord, b.records = uint32(b.records), b.records+records
	b.assignRecords(c, sp)
	for i, m := range b.metrics {
		accumulator := b.accumulators[i]
		accumulator.Reset()
		accumulator.Grow(records)
		// A metric that fails on some row is left out; a query that scans that row reports the error.
		if (!m.Heavy() || c.rows >= records*fewestRowsPerHeavyRecord) && b.accumulate(accumulator, &m.State, sp, records) == nil {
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
	if c.heavyBytes > c.rows {
		b.dropHeavy(c)
	}
}

// assignRecords sets b.groups to the record of each row, and appends each record's dimensions.
func (b *builder) assignRecords(c *candidate, sp span) {
	b.visit++
	b.groups = vector.Resized(b.groups, c.rows)
	records := uint32(0)
	for i, combination := range b.combination[sp.From:sp.To] {
		if b.seenIn[combination] != b.visit {
			b.seenIn[combination], b.recordOf[combination] = b.visit, records
			records++
			for d, dimension := range b.dimensions {
				code := dimension.Codes[int(sp.From)+i] * (c.Dimensions >> d & 1)
				b.codes[d].Ints = append(b.codes[d].Ints, int64(code))
			}
			if c.Records == 1 {
				return
			}
		}
		b.groups[i] = b.recordOf[combination]
	}
}

func (b *builder) accumulate(accumulator aggregate.Accumulator, state *aggregate.State, sp span, records int) error {
	all := vector.Range(int(sp.From), int(sp.To))
	for at := 0; at < all.Len(); at += vector.BatchRows {
		b.context.Release(0)
		rows := all.Batch(at)
		groups := aggregate.Groups{N: rows.Len()}
		if records > 1 {
			groups.IDs = b.groups[at:][:groups.N]
		}
		if err := state.Feed(accumulator, groups, &b.context, &b.Columns, rows); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) dropHeavy(c *candidate) {
	c.Metrics &^= b.heavy
	for i, m := range b.metrics {
		if m.Heavy() {
			clear(b.states[i][0].Strs[c.FirstRecord:][:c.Records])
		}
	}
}

// write stores the nodes and their records, and the spans that have a node.
func (b *builder) write(w *pagefile.Writer, firstSpans []uint32, chosen []*candidate) *Meta {
	slices.SortFunc(chosen, func(a, b *candidate) int { return cmp.Or(a.span-b.span, cmp.Compare(a.Records, b.Records)) })
	var spans []span
	nodes := make([]node, len(chosen))
	keptBefore := make([]uint32, len(b.spans)+1)
	for i, c := range chosen {
		if nodes[i] = c.node; i == 0 || c.span != chosen[i-1].span {
			spans = append(spans, b.spans[c.span])
			spans[len(spans)-1].FirstNode = uint32(i)
			keptBefore[c.span+1] = 1
		}
	}
	for i := range b.spans {
		keptBefore[i+1] += keptBefore[i]
	}
	for i := range spans {
		spans[i].Next = keptBefore[spans[i].Next]
	}
	vector.Gather(firstSpans, keptBefore, firstSpans)

	meta := &Meta{
		Tenants: pagefile.AddArray(w, firstSpans),
		Spans:   pagefile.AddArray(w, append(spans, span{FirstNode: uint32(len(nodes))})),
		Nodes:   pagefile.AddArray(w, nodes),
	}
	for d, position := range b.table.TreeDimensions {
		codes := column.Write(w, &b.codes[d], column.Options{})
		meta.Dimensions = append(meta.Dimensions, DimensionMeta{b.table.Columns[position].ID, codes})
	}
	for i, m := range b.metrics {
		stored := MetricMeta{Fingerprint: m.fingerprint}
		for part := range b.states[i] {
			stored.Parts = append(stored.Parts, column.Write(w, &b.states[i][part], column.Options{}))
		}
		meta.Metrics = append(meta.Metrics, stored)
	}
	return meta
}
