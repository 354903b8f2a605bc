package startree

import (
	"cmp"
	"slices"
	"time"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/calendar"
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
	// Pace is told of each step, with the number of values that it took.
	Pace func(values int)
}

type builder struct {
	*Spec
	Input
	times      []int64
	dimensions []*vector.Vector
	spans      []span
	demand     []float64 // by span
	lightParts int
	heavy      uint32 // bit set of metrics

	// For the set of dimensions at hand: each row's combination, and for each combination the
	// last visit to a span that met it and its record there.
	combination      []uint32
	combinationCount int // or more
	seenIn, recordOf []uint32
	visit            uint32
	pairs            vector.Pairs

	context      expr.Context
	accumulators []aggregate.Accumulator
	groups       []uint32
	built        [][]*candidate // by span
	firstRows    []uint32       // by record
	looked       []uint32
	scratch      vector.Batch
	codes        vector.Batch   // the records' dimensions
	states       []vector.Batch // and their metrics
}

// WriteTotal builds a tree that takes all tenants for one. Its rows are numbered in order of their finest spans.
func (s *Spec) WriteTotal(w *pagefile.Writer, in Input) *Meta {
	rows := in.TenantStarts[len(in.TenantStarts)-1]
	if in.TenantStarts = []uint32{0, rows}; s.table.Time == schema.NoColumn {
		return s.Write(w, in)
	}
	order := orderByGrain(in.Columns[s.table.Time].Ints)
	columns := make(vector.Batch, len(in.Columns))
	for position := range columns {
		if s.Reads(position) {
			columns[position].Take(&in.Columns[position], vector.Picked(order))
			in.Pace(len(order))
		}
	}
	in.Columns = columns
	return s.Write(w, in)
}

// orderByGrain returns the rows in order of the finest grain that their times are in.
func orderByGrain(times []int64) []uint32 {
	var starts vector.Interner
	starts.Reset(vector.Int)
	codes, grain := make([]uint32, len(times)), vector.Nothing
	var code uint32
	for i, t := range times {
		if t < grain.Min || t > grain.Max {
			grain.Min = calendar.Floor(t, finestGrain)
			grain.Max, code = grain.Min+finestGrain-1, starts.Add(vector.Value{Int: grain.Min})
		}
		codes[i] = code
	}
	_, ranks := starts.Sorted()
	vector.Gather(codes, ranks, codes)
	order, _ := vector.Bucketed(codes, len(ranks))
	return order
}

// Write builds the tree of one segment.
func (s *Spec) Write(w *pagefile.Writer, in Input) *Meta {
	b := newBuilder(s, in)
	firstSpans := make([]uint32, len(in.TenantStarts))
	for tenant, end := range in.TenantStarts[1:] {
		b.addSpans(int(in.TenantStarts[tenant]), int(end), grains)
		firstSpans[tenant+1] = uint32(len(b.spans))
		for _, sp := range b.spans[firstSpans[tenant]:] {
			b.demand = append(b.demand, demand(sp.To-sp.From, end-in.TenantStarts[tenant]))
		}
	}
	nodes := b.findCandidates()
	afford(nodes, in.Budget)
	nodes = slices.DeleteFunc(nodes, func(c *candidate) bool { return !c.chosen })

	// Records with the same dimensions lie together, in order of time, as a query reads them.
	// A node comes after those from which it is added up: those inside it, and those with more dimensions.
	slices.SortFunc(nodes, func(a, c *candidate) int {
		return cmp.Or(cmp.Compare(c.Dimensions, a.Dimensions), cmp.Compare(b.spans[a.span].To, b.spans[c.span].To), c.span-a.span)
	})
	b.built = make([][]*candidate, len(b.spans))
	for i, c := range nodes {
		if i == 0 || c.Dimensions != nodes[i-1].Dimensions {
			b.combine(c.Dimensions)
		}
		b.aggregate(c)
	}
	// Now that the sizes are known, make up for estimates that were too low.
	afford(nodes, in.Budget)
	for _, c := range nodes {
		if !c.withHeavy {
			b.dropHeavy(c)
		}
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
