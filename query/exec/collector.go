package exec

import (
	"slices"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/vector"
)

// input is a list of expressions over a source or, if exprs is nil, the source's own columns,
// which another server has already computed.
type input struct {
	exprs []*expr.Expr
	src   vector.Source
}

func (in input) eval(c *expr.Context, position int, rows vector.Rows) (*vector.Vector, error) {
	if in.exprs != nil {
		return c.Eval(in.exprs[position], in.src, rows)
	}
	v := c.Vector()
	return v, in.src.Read(position, rows, v)
}

// collector gathers the rows of the result. Under ORDER BY and LIMIT it holds at most about
// twice the limit, and computes the other columns only for rows that may make it.
type collector struct {
	plan    *plan.Plan
	context *expr.Context
	wanted  int

	rows, spare vector.Batch
	// Once trimmed, rows[wanted-1] is the row that a new one must come before.
	trimmed bool
	sorter  sorter
}

func (c *collector) init(p *plan.Plan, context *expr.Context) {
	c.plan, c.context, c.wanted, c.sorter.order = p, context, p.Wanted(), p.Order
	c.sorter.keys = make([]*vector.Vector, len(p.Order))
	for _, e := range p.Outputs {
		c.rows, c.spare = append(c.rows, vector.Vector{Kind: e.Kind()}), append(c.spare, vector.Vector{Kind: e.Kind()})
	}
}

func (c *collector) reset() {
	c.rows.Clear()
	c.trimmed = false
}

func (c *collector) bytes() int { return c.rows.Bytes() + c.spare.Bytes() + c.sorter.bytes() }

// full reports whether no further row can be part of the result.
func (c *collector) full() bool {
	return c.plan.Limit == 0 || len(c.plan.Order) == 0 && c.rows.Len() == c.wanted
}

// cutoff returns the first sort key of the last row that is still wanted, if there are that many.
func (c *collector) cutoff() (vector.Value, bool) {
	if !c.trimmed {
		return vector.Value{}, false
	}
	return c.rows[c.plan.Order[0].Output].Value(c.wanted - 1), true
}

func (c *collector) add(in input, rows vector.Rows) (err error) {
	limited, ordered := c.wanted != plan.NoLimit, len(c.plan.Order) > 0
	switch {
	case c.full():
		return nil
	case limited && !ordered:
		rows = rows.Slice(0, min(rows.Len(), c.wanted-c.rows.Len()))
	case limited && (c.trimmed || rows.Len() > c.wanted):
		if rows, err = c.contenders(in, rows); err != nil {
			return err
		}
	}
	mark := c.context.Mark()
	for i := 0; i < len(c.rows) && rows.Len() > 0; i++ {
		v, err := in.eval(c.context, i, rows)
		if err != nil {
			return err
		}
		c.rows[i].AppendVector(v)
		c.context.Release(mark)
	}
	held := c.rows.Len()
	if held-c.plan.Offset > plan.MaxRows && (!limited || c.plan.Limit > plan.MaxRows) && c.plan.TooMany != nil {
		return c.plan.TooMany
	}
	// Groups arrive all at the end, where a cutoff would save little.
	if limited && ordered && (held >= 2*c.wanted || held >= c.wanted && !c.trimmed && !c.plan.Grouped) {
		c.trim()
	}
	return nil
}

// contenders returns those of rows that could be among the wanted ones.
func (c *collector) contenders(in input, rows vector.Rows) (_ vector.Rows, err error) {
	if rows, err = c.beforeCutoff(in, rows); err != nil || rows.Len() == 0 {
		return rows, err
	}
	positions := c.context.Positions(rows.Len())
	defer c.context.Release(c.context.Mark())
	s := &c.sorter
	for i, o := range s.order {
		if s.keys[i], err = in.eval(c.context, o.Output, rows); err != nil {
			return rows, err
		}
	}
	s.load()
	if cutoff, ok := c.cutoff(); ok {
		s.dropAfter(cutoff)
	}
	s.keepFirst(c.wanted)
	positions = s.rows(positions)
	slices.Sort(positions)
	return rows.Subset(positions, positions), nil
}

// beforeCutoff drops most rows at little cost, if the first sort key is a number.
func (c *collector) beforeCutoff(in input, rows vector.Rows) (vector.Rows, error) {
	first := c.plan.Order[0]
	cutoff, ok := c.cutoff()
	if !ok || cutoff.Null || first.NullsFirst || c.rows[first.Output].Kind == vector.String {
		return rows, nil
	}
	positions := c.context.Positions(rows.Len())
	defer c.context.Release(c.context.Mark())
	keys, err := in.eval(c.context, first.Output, rows)
	if err != nil {
		return rows, err
	}
	op := [...]string{"<=", ">="}[vector.Bit(first.Descending)]
	return rows.Subset(vector.Test{Keys: vector.KeySpan(op, cutoff.Key(keys.Kind))}.Select(keys, positions), positions), nil
}

// sorted returns the wanted rows in their final order. They may live in a scratch list.
func (c *collector) sorted() vector.Rows {
	if len(c.plan.Order) == 0 {
		return vector.Range(0, c.rows.Len())
	}
	s := &c.sorter
	for i, o := range s.order {
		s.keys[i] = &c.rows[o.Output]
	}
	if s.load(); c.wanted != plan.NoLimit {
		s.keepFirst(c.wanted)
	}
	s.sort()
	return vector.Picked(s.rows(c.context.Positions(len(s.items))))
}

func (c *collector) trim() {
	defer c.context.Release(c.context.Mark())
	keep, v := c.sorted(), c.context.Vector()
	c.spare.Clear()
	for i := range c.rows {
		v.Take(&c.rows[i], keep)
		c.spare[i].AppendVector(v)
	}
	c.rows, c.spare, c.trimmed = c.spare, c.rows, true
}

// emit writes the result to out, whose strings then alias the collector.
func (c *collector) emit(out vector.Batch) {
	rows := c.sorted()
	rows = rows.Slice(min(c.plan.Offset, rows.Len()), rows.Len())
	for i := range out {
		out[i].Take(&c.rows[i], rows)
	}
}
