package exec

import (
	"math"
	"sync"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/vector"
)

// joinTable is the right side of a join. It is built when first probed, and shared by a run's helpers.
type joinTable struct {
	once sync.Once
	err  error
	*keyIndex
	unique bool
	// Strings are coded, so that work on them is done once a value. nulls is one row of NULLs.
	columns, nulls vector.Batch
	held           int
}

func (t *joinTable) build(r *Run, step *plan.Step, input vector.Batch) {
	t.columns, t.nulls = make(vector.Batch, len(step.Positions)), make(vector.Batch, len(step.Positions))
	for i, position := range step.Positions {
		if position < 0 {
			continue
		}
		from, to := &input[position], &t.columns[i]
		if t.nulls[i].Repeat(from.Kind, vector.Value{Null: true}, 1); from.Kind != vector.String {
			*to = *from
			continue
		}
		values := &vector.Interner{}
		values.Reset(from.Kind)
		to.ResetCoded(&values.Dictionary, from.Len())
		values.AddAll(from, to.Codes)
		values.Space, values.SpaceSize = vector.NewSpace(), values.Len()
		t.held += values.Bytes()
	}
	all, held := vector.Range(0, input.Len()), r.call.Held
	defer func() { r.call.Held = held }()
	if t.keyIndex, t.err = r.newKeyIndex(step.Build, &pairs{first: step.First, added: t.columns, right: all}, all.Len(), true); t.err == nil {
		t.unique = t.isUnique()
		t.held += t.columns.Bytes() + t.bytes()
	}
}

// pairs is a batch of joined rows, and a vector.Source for them.
type pairs struct {
	source      vector.Source
	first       int
	added       vector.Batch
	left, right vector.Rows
	picks       []uint32
}

// Read implements vector.Source.
func (p *pairs) Read(column int, rows vector.Rows, dst *vector.Vector) error {
	source, side := p.source, p.left
	if column >= p.first {
		source, side, column = &p.added, p.right, column-p.first
	}
	if rows.Picks == nil {
		return source.Read(column, side.Slice(rows.From, rows.To), dst)
	}
	p.picks = vector.Resized(p.picks, rows.Len())
	return source.Read(column, side.Pick(rows.Picks, p.picks), dst)
}

// joiner is a run's state for one step.
type joiner struct {
	*plan.Step
	table *joinTable
	held  int
	keys  []probeKey
	pairs pairs
	// The pairs being gathered: positions among the incoming rows, and rows of pairs.added.
	positions, partners []uint32
	leftRows            []uint32
	matched             []bool
	elements            vector.Batch
}

// probeKey finds the numbers that a joinTable has for the values of one key.
type probeKey struct {
	keyReader
	values *vector.Interner
}

func (k *probeKey) number(values *vector.Vector, numbers []uint32) {
	k.values.FindAll(values, numbers)
}

func (r *Run) resetJoiners() {
	r.joiners = vector.Extended(r.joiners, len(r.plan.Steps))
	for i, step := range r.plan.Steps {
		j := &r.joiners[i]
		j.Step, j.table, j.held, j.keys = step, &joinTable{}, 0, vector.Extended(j.keys, len(step.Probe))
		for i := range j.keys {
			j.keys[i].start(step.Probe[i], &r.context, &j.keys[i])
		}
	}
}

// advance passes rows through the steps from the given one on, and then groups or collects them.
func (r *Run) advance(step int, src vector.Source, rows vector.Rows) error {
	switch {
	case rows.Len() == 0:
		return nil
	case step < len(r.joiners) && r.joiners[step].Unnest != nil:
		return r.unnest(step, src, rows)
	case step < len(r.joiners):
		return r.join(step, src, rows)
	case r.groups != nil:
		return r.groups.addRows(src, rows)
	}
	defer r.narrowWindow()
	return r.rows.add(input{r.plan.Outputs, src}, rows)
}

func (r *Run) unnest(step int, src vector.Source, rows vector.Rows) error {
	j := &r.joiners[step]
	arrays, err := r.context.Eval(j.Unnest, src, rows)
	if err != nil {
		return err
	}
	j.elements = vector.Resized(j.elements, 1)
	j.positions = j.elements[0].Unnest(arrays, vector.KindOf(j.Unnest.Type.Element()), j.Left, j.positions[:0])
	j.pairs.source, j.pairs.first, j.pairs.added = src, j.First, j.elements
	all := vector.Range(0, len(j.positions))
	for at := 0; at < all.Len() && err == nil; at += vector.BatchRows {
		batch := all.Batch(at)
		err = r.emitPairs(step, rows, j.positions[batch.From:batch.To], batch, nil)
	}
	return err
}

func (r *Run) join(step int, src vector.Source, rows vector.Rows) error {
	j := &r.joiners[step]
	input := r.call.Inputs[j.Input]
	if j.table.once.Do(func() { j.table.build(r, j.Step, input) }); j.table.err != nil {
		return j.table.err
	}
	j.held = j.table.held
	numbers, err := j.probe(&r.context, src, rows)
	if err != nil {
		return err
	}
	j.pairs.source, j.pairs.first, j.pairs.added = src, j.First, j.table.columns
	j.positions, j.partners, j.matched = j.positions[:0], j.partners[:0], vector.Extended(j.matched[:0], rows.Len())
	flush := func(on []*expr.Expr) error {
		err := r.emitPairs(step, rows, j.positions, vector.Picked(j.partners), on)
		j.positions, j.partners = j.positions[:0], j.partners[:0]
		return err
	}
	if j.table.unique {
		j.pairUnique(numbers)
		numbers = nil
	}
	for position, number := range numbers {
		if number == 0 {
			continue
		}
		for _, partner := range j.table.rows(number) {
			if j.positions, j.partners = append(j.positions, uint32(position)), append(j.partners, partner); len(j.partners) < vector.BatchRows {
				continue
			} else if err := flush(j.On); err != nil || r.done() {
				return err
			}
		}
	}
	if err := flush(j.On); err != nil || !j.Left {
		return err
	}
	for position, matched := range j.matched {
		if !matched {
			j.positions, j.partners = append(j.positions, uint32(position)), append(j.partners, 0)
		}
	}
	j.pairs.added = j.table.nulls
	return flush(nil)
}

// pairUnique gathers the pairs without a branch, given that no row has two partners.
func (j *joiner) pairUnique(numbers []uint32) {
	positions, partners, kept := vector.Resized(j.positions, len(numbers)), vector.Resized(j.partners, len(numbers)), 0
	for position, number := range numbers {
		positions[kept], partners[kept] = uint32(position), number-1
		kept += int((uint64(number) + math.MaxUint32) >> 32)
	}
	j.positions, j.partners = positions[:kept], partners[:kept]
	vector.Gather(j.partners, j.table.order[j.table.starts[1]:], j.partners)
}

// probe returns the table's number for the keys of each row, or 0.
func (j *joiner) probe(c *expr.Context, src vector.Source, rows vector.Rows) ([]uint32, error) {
	numbers, next := c.Positions(rows.Len()), c.Positions(rows.Len())
	vector.Fill(numbers, 1)
	for i := range j.keys {
		j.keys[i].values = &j.table.values[i]
		if err := j.keys[i].read(src, rows, next); err != nil {
			return nil, err
		} else if i == 0 {
			numbers, next = next, numbers
		} else {
			j.table.folds[i-1].Find(numbers, next)
		}
	}
	return numbers, nil
}

// emitPairs passes on those pairs of the rows at positions with partners that pass on and After.
func (r *Run) emitPairs(step int, rows vector.Rows, positions []uint32, partners vector.Rows, on []*expr.Expr) (err error) {
	if len(positions) == 0 {
		return nil
	}
	j := &r.joiners[step]
	defer r.context.Release(r.context.Mark())
	j.leftRows = vector.Resized(j.leftRows, len(positions))
	j.pairs.left, j.pairs.right = rows.Pick(positions, j.leftRows), partners
	if len(positions) == rows.Len() && isIdentity(positions) {
		j.pairs.left = rows // a range is quicker to read
	}
	kept, err := r.filterAll(on, &j.pairs, vector.Range(0, len(positions)))
	if j.Left && j.Unnest == nil {
		matched := positions
		if kept.Picks != nil {
			matched = vector.Picked(positions).Pick(kept.Picks, r.context.Positions(kept.Len())).Picks
		}
		for _, position := range matched[:kept.Len()] {
			j.matched[position] = true
		}
	}
	if err == nil {
		kept, err = r.filterAll(j.After, &j.pairs, kept)
	}
	if err == nil {
		err = r.advance(step+1, &j.pairs, kept)
	}
	if err != nil {
		return err
	}
	return r.checkLimits()
}

func isIdentity(positions []uint32) bool {
	var differences uint32
	for i, position := range positions {
		differences |= position ^ uint32(i)
	}
	return differences == 0
}

func (r *Run) filterAll(conditions []*expr.Expr, src vector.Source, rows vector.Rows) (_ vector.Rows, err error) {
	for i := 0; i < len(conditions) && rows.Len() > 0 && err == nil; i++ {
		rows, err = r.context.Filter(conditions[i], src, rows)
	}
	return rows, err
}
