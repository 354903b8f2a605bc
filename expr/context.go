package expr

import (
	"strings"
	"time"

	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

// Context is the state of one query's evaluation, for one goroutine and the expressions of one
// Binder. Scratch vectors come from a stack, so that a warm query allocates nothing.
type Context struct {
	Literals []sql.Literal
	Now      int64
	Zone     *time.Location

	stack []*scratch
	used  int
	args  []*vector.Vector

	nodes   []*nodeState // by Expr.id
	touched []*nodeState
}

type scratch struct {
	vector    vector.Vector
	positions []uint32
}

// nodeState is what a query has worked out about one node.
type nodeState struct {
	inUse bool

	known bool
	value vector.Value

	memo vector.Memo
	set  *constantSet
	e    *Expr
	c    *Context
}

// Reset starts a new query.
func (c *Context) Reset(literals []sql.Literal, now int64, zone *time.Location) {
	c.Literals, c.Now, c.Zone = literals, now, zone
	for _, s := range c.touched {
		s.inUse, s.known = false, false
		if s.memo.Reset(); s.set != nil {
			s.set.filled = false
		}
	}
	c.used, c.args, c.touched = 0, c.args[:0], c.touched[:0]
}

// Bytes estimates the memory held.
func (c *Context) Bytes() int {
	total := 0
	for _, s := range c.stack {
		total += s.vector.Bytes() + 4*cap(s.positions)
	}
	for _, s := range c.touched {
		total += s.memo.Bytes()
	}
	return total
}

// Mark returns the height of the scratch stack, for Release.
func (c *Context) Mark() int { return c.used }

// Release frees every vector and list handed out since Mark.
func (c *Context) Release(mark int) { c.used = mark }

func (c *Context) push() *scratch {
	if c.used == len(c.stack) {
		c.stack = append(c.stack, &scratch{positions: []uint32{}})
	}
	c.used++
	return c.stack[c.used-1]
}

// Vector returns a scratch vector.
func (c *Context) Vector() *vector.Vector { return &c.push().vector }

// Positions returns a scratch list of n arbitrary numbers.
func (c *Context) Positions(n int) []uint32 {
	s := c.push()
	s.positions = vector.Resized(s.positions, n)
	return s.positions
}

func (c *Context) state(e *Expr) *nodeState {
	if e.id >= len(c.nodes) {
		c.nodes = vector.Extended(c.nodes, e.id+1)
	}
	s := c.nodes[e.id]
	if s == nil {
		s = &nodeState{c: c}
		c.nodes[e.id] = s
	}
	if !s.inUse {
		s.inUse, s.e = true, e
		c.touched = append(c.touched, s)
	}
	return s
}

// Constant returns the value of an expression that reads no column, computing it once a query.
func (c *Context) Constant(e *Expr) (vector.Value, error) {
	switch e.Name {
	case literalNode:
		return e.value, nil
	case paramNode:
		return c.Literals[e.index].Value, nil
	}
	s := c.state(e)
	if !s.known {
		defer c.Release(c.Mark())
		out := c.Vector()
		if err := c.compute(e, nil, vector.Range(0, 1), out); err != nil {
			return vector.Value{}, err
		}
		s.known, s.value = true, out.Value(0)
		s.value.Str = strings.Clone(s.value.Str)
	}
	return s.value, nil
}

// Eval returns the values of e for the given rows, in a flat scratch vector.
func (c *Context) Eval(e *Expr, src vector.Source, rows vector.Rows) (*vector.Vector, error) {
	out, err := c.EvalCoded(e, src, rows)
	if err == nil {
		out.Flatten()
	}
	return out, err
}

// EvalCoded is Eval, except that a bare column may come back coded.
func (c *Context) EvalCoded(e *Expr, src vector.Source, rows vector.Rows) (*vector.Vector, error) {
	out := c.Vector()
	switch {
	case rows.Len() == 0:
		out.Reset(e.Kind(), 0)
		return out, nil
	case e.IsColumn():
		return out, src.Read(e.index, rows, out)
	case e.IsConstant():
		value, err := c.Constant(e)
		out.Repeat(e.Kind(), value, rows.Len())
		return out, err
	}
	return out, c.compute(e, src, rows, out)
}

func (c *Context) compute(e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
	defer c.Release(c.Mark())
	out.Reset(e.Kind(), rows.Len())
	if e.form != nil {
		return e.form(c, e, src, rows, out)
	}
	first := len(c.args)
	defer func() { c.args = c.args[:first] }()
	for _, arg := range e.Args {
		v, err := c.Eval(arg, src, rows)
		if err != nil {
			return err
		}
		out.AddNulls(v)
		c.args = append(c.args, v)
	}
	return e.kernel(c, out, c.args[first:])
}

// Select returns the positions within rows at which the BOOLEAN e is true, in a scratch list.
// A condition on one coded column is evaluated once for each distinct value.
func (c *Context) Select(e *Expr, src vector.Source, rows vector.Rows) ([]uint32, error) {
	flags := c.Positions(rows.Len())
	defer c.Release(c.Mark())
	var err error
	if e.Reads >= 0 && len(flags) > 0 {
		column, s := c.Vector(), c.state(e)
		if err = src.Read(e.Reads, rows, column); err == nil {
			err = s.memo.Map(column, flags, s)
		}
	} else {
		err = c.truth(e, src, rows, flags)
	}
	if err != nil {
		return nil, err
	}
	kept := 0
	for i, flag := range flags {
		flags[kept] = uint32(i)
		kept += int(flag)
	}
	return flags[:kept], nil
}

// Filter returns those of rows for which e is true. They may live in a scratch list.
func (c *Context) Filter(e *Expr, src vector.Source, rows vector.Rows) (vector.Rows, error) {
	positions, err := c.Select(e, src, rows)
	return rows.Subset(positions, positions), err
}

// Compute implements vector.Computer for Select.
func (s *nodeState) Compute(values *vector.Vector, flags []uint32) error {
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

// Only returns a Source whose every column is v, for an expression that reads just one.
func Only(v *vector.Vector) vector.Source { return (*onlyColumn)(v) }

type onlyColumn vector.Vector

func (o *onlyColumn) Read(_ int, rows vector.Rows, dst *vector.Vector) error {
	dst.Take((*vector.Vector)(o), rows)
	return nil
}
