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
	// Inputs has the rows of the statement's earlier stages.
	Inputs []vector.Batch

	cell  cell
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

	truths  vector.Memo
	memo    vector.Memo // of positions in results
	results vector.Vector
	set     valueSet
	pattern compiledPattern
	batch   vector.Batch // of the elements of arrays
	owners  []uint32

	e *Expr
	c *Context
}

// Reset starts a new query.
func (c *Context) Reset(literals []sql.Literal, now int64, zone *time.Location) {
	c.Literals, c.Now, c.Zone = literals, now, zone
	for _, s := range c.touched {
		s.inUse, s.known, s.set.filled = false, false, false
		s.truths.Reset()
		s.memo.Reset()
		s.results.Reset(s.results.Kind, 0)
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
		total += s.truths.Bytes() + s.memo.Bytes() + s.results.Bytes() + s.set.values.Bytes() + s.batch.Bytes()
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
	if _, alone := src.(*onlyColumn); e.costly && e.Reads >= 0 && !alone {
		return out, c.computeDistinct(e, src, rows, out)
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
	c.cell.Context, c.cell.node = c, e
	return e.kernel(c, out, c.args[first:])
}

// largestMemo bounds the results that a costly node keeps.
const largestMemo = 16 << 20

// computeDistinct computes a costly node of one column, once for each value if the column is coded.
func (c *Context) computeDistinct(e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
	column := c.Vector()
	if err := src.Read(e.Reads, rows, column); err != nil {
		return err
	} else if column.Dict == nil {
		return c.compute(e, Only(column), vector.Range(0, rows.Len()), out)
	}
	s, picks := c.state(e), c.Positions(rows.Len())
	if s.results.Len() == 0 {
		s.results.Reset(e.Kind(), 0)
	} else if !s.memo.Knows(column.Dict) || s.results.Bytes() > largestMemo {
		s.memo.Reset()
		s.results = vector.Vector{Kind: e.Kind()} // vectors of this batch may alias the old one
	}
	if err := s.memo.Map(column, picks, (*resultOf)(s)); err != nil {
		return err
	}
	out.Take(&s.results, vector.Picked(picks))
	return nil
}

// resultOf is the vector.Computer of computeDistinct.
type resultOf nodeState

func (s *resultOf) Compute(values *vector.Vector, picks []uint32) error {
	fresh := s.c.Vector()
	if err := s.c.compute(s.e, Only(values), vector.Range(0, len(picks)), fresh); err != nil {
		return err
	}
	vector.Ascending(picks, s.results.Len())
	s.results.AppendVector(fresh)
	return nil
}

// Only returns a Source whose every column is v, for an expression that reads just one.
func Only(v *vector.Vector) vector.Source { return (*onlyColumn)(v) }

type onlyColumn vector.Vector

func (o *onlyColumn) Read(_ int, rows vector.Rows, dst *vector.Vector) error {
	dst.Take((*vector.Vector)(o), rows)
	return nil
}
