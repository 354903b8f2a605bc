package expr

import (
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Select returns the positions within rows at which the BOOLEAN e is true, in a scratch list.
// A condition on one coded column is evaluated once for each distinct value.
func (c *Context) Select(e *Expr, src vector.Source, rows vector.Rows) ([]uint32, error) {
	positions := c.Positions(rows.Len())
	if len(positions) == 0 {
		return positions, nil
	}
	defer c.Release(c.Mark())
	if selector, ok := src.(vector.Selector); ok && rows.Picks == nil && e.comparesColumn() {
		if value, err := c.Constant(e.Args[1]); err != nil || value.Null {
			return positions[:0], err
		} else if kept, ok := selector.Select(e.Reads, rows, e.Name, value, positions); ok {
			return kept, nil
		}
	}
	var column *vector.Vector
	if e.Reads >= 0 {
		column = c.Vector()
		if err := src.Read(e.Reads, rows, column); err != nil {
			return nil, err
		}
		if column.Dict != nil {
			s := c.state(e)
			if err := s.truths.Map(column, positions, (*truthOf)(s)); err != nil {
				return nil, err
			}
			return vector.Compress(positions), nil
		}
		src, rows = Only(column), vector.Range(0, len(positions))
	}
	if _, compares := outcomes[e.Name]; compares && e.Args[1].IsConstant() && e.Args[0].Kind() != vector.String {
		return c.selectByKey(e, src, rows, column, positions)
	} else if e.Name == "and" {
		return c.selectAll(e.Args, src, rows, positions)
	} else if e.Name == "or" {
		return c.selectAny(e.Args, src, rows, positions)
	}
	if err := c.truth(e, src, rows, positions); err != nil {
		return nil, err
	}
	return vector.Compress(positions), nil
}

// comparesColumn reports whether e is true for one span of a column's values, in their stored order.
func (e *Expr) comparesColumn() bool {
	switch e.Name {
	case "=", "<", "<=", ">", ">=":
		column := e.Args[0]
		return column.IsColumn() && e.Args[1].IsConstant() && (column.Kind() != vector.String || column.Type == schema.Varchar)
	}
	return false
}

// selectByKey compares numbers with a constant. column is the one that e reads, if it has been read.
func (c *Context) selectByKey(e *Expr, src vector.Source, rows vector.Rows, column *vector.Vector, positions []uint32) (_ []uint32, err error) {
	if !e.Args[0].IsColumn() {
		if column, err = c.Eval(e.Args[0], src, rows); err != nil {
			return nil, err
		}
	}
	constant, err := c.Constant(e.Args[1])
	if err != nil || constant.Null {
		return positions[:0], err
	}
	test := vector.Test{Keys: vector.KeySpan(e.Name, constant.Key(column.Kind))}
	if e.Name == "<>" {
		test = vector.Test{Keys: vector.KeySpan("=", constant.Key(column.Kind)), Outside: true}
	}
	return test.Select(column, positions), nil
}

func (c *Context) selectAll(conditions []*Expr, src vector.Source, rows vector.Rows, positions []uint32) ([]uint32, error) {
	positions, buf := vector.Ascending(positions, 0), c.Positions(len(positions))
	for _, condition := range conditions {
		mark := c.Mark()
		kept, err := c.Select(condition, src, rows.Subset(positions, buf))
		if err != nil {
			return nil, err
		}
		vector.Gather(positions, positions, kept)
		positions = positions[:len(kept)]
		c.Release(mark)
	}
	return positions, nil
}

func (c *Context) selectAny(conditions []*Expr, src vector.Source, rows vector.Rows, flags []uint32) ([]uint32, error) {
	clear(flags)
	open, buf := c.Positions(len(flags)), c.Positions(len(flags))
	for _, condition := range conditions {
		open = open[:len(flags)]
		for i, flag := range flags {
			open[i] = flag ^ 1
		}
		open = vector.Compress(open)
		mark := c.Mark()
		hits, err := c.Select(condition, src, rows.Subset(open, buf))
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			flags[open[hit]] = 1
		}
		c.Release(mark)
	}
	return vector.Compress(flags), nil
}

// Filter returns those of rows for which e is true. They may live in a scratch list.
func (c *Context) Filter(e *Expr, src vector.Source, rows vector.Rows) (vector.Rows, error) {
	positions, err := c.Select(e, src, rows)
	return rows.Subset(positions, positions), err
}

// truthOf is the vector.Computer of Select.
type truthOf nodeState

func (s *truthOf) Compute(values *vector.Vector, flags []uint32) error {
	return s.c.truth(s.e, Only(values), vector.Range(0, len(flags)), flags)
}

// truth sets flags to 1 where e is true and to 0 elsewhere.
func (c *Context) truth(e *Expr, src vector.Source, rows vector.Rows, flags []uint32) error {
	v, err := c.Eval(e, src, rows)
	if err != nil {
		return err
	}
	for i, x := range v.Ints {
		flags[i] = uint32(x & 1)
	}
	for i, null := range v.Nulls {
		flags[i] &^= uint32(vector.Bit(null))
	}
	return nil
}
