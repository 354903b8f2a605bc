// Package aggregate defines the aggregate functions and their states. One definition serves the
// scan, the star-tree and the merge between servers.
//
// Invariants:
//   - States merge in any order to the same result, floating-point rounding aside.
//   - A state is a few plain vectors, so it is stored and sent as columns are.
//   - NULL inputs are ignored, except by FIRST and LAST. Over no input a count is 0 and every other result is NULL.
package aggregate

import (
	"slices"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Groups says which group each of N values belongs to: IDs, or One for all if IDs is nil.
type Groups struct {
	N   int
	IDs []uint32
	One uint32
}

// At returns the group of value i.
func (g Groups) At(i int) uint32 {
	if g.IDs == nil {
		return g.One
	}
	return g.IDs[i]
}

// list returns the group of each value, in buf.
func (g Groups) list(buf []uint32) []uint32 {
	if g.IDs != nil {
		return append(buf[:0], g.IDs...)
	}
	buf = vector.Resized(buf, g.N)
	vector.Fill(buf, g.One)
	return buf
}

// Subset returns the groups of the values at the given positions, built in buf.
func (g Groups) Subset(positions, buf []uint32) Groups {
	if g.N = len(positions); g.IDs != nil {
		vector.Gather(buf, g.IDs, positions)
		g.IDs = buf[:g.N]
	}
	return g
}

// Accumulator holds one state for each group. All vectors are flat.
type Accumulator interface {
	// Reset drops every group.
	Reset()
	// Grow adds empty states until there are that many.
	Grow(groups int)
	// Add folds in values, which are nil for COUNT(*). State.Feed calls it.
	Add(groups Groups, values *vector.Vector)
	// Merge folds in states that Export wrote.
	Merge(groups Groups, state vector.Batch) error
	// Export appends the states of the given groups.
	Export(groups vector.Rows, state vector.Batch)
	// Result sets out, which has the right kind and length, to call's value for the given groups.
	Result(call *Call, groups vector.Rows, out *vector.Vector) error
	// Bytes estimates the memory held.
	Bytes() int
}

// State is what must be accumulated for a call. Calls such as SUM(x) and AVG(x) have equal
// States, and share one Accumulator.
type State struct {
	Arg    *expr.Expr // nil for COUNT(*)
	By     *expr.Expr // nil unless a row is picked by it
	Filter *expr.Expr // nil without FILTER
	family *family
	edges  string // of a HISTOGRAM, as an array
}

// family is a kind of state.
type family struct {
	name string
	// stored says that a star-tree may hold it, under its name.
	stored bool
	heavy  bool
	// coded says that Add takes coded values too.
	coded bool
	parts func(State) []vector.Kind
	new   func(State) Accumulator
}

func oneString(State) []vector.Kind { return []vector.Kind{vector.String} }

// CountRows is the state of COUNT(*).
var CountRows = State{family: countFamily}

// NewAccumulator returns an Accumulator with no groups.
func (s State) NewAccumulator() Accumulator {
	a := s.family.new(s)
	a.Reset()
	return a
}

// Inputs returns the places of the expressions that the state reads, Filter aside.
func (s *State) Inputs() []**expr.Expr {
	return slices.DeleteFunc([]**expr.Expr{&s.Arg, &s.By}, func(e **expr.Expr) bool { return *e == nil })
}

// Feed adds some rows to an Accumulator of this state. It is for the caller to apply Filter.
func (s *State) Feed(a Accumulator, groups Groups, c *expr.Context, src vector.Source, rows vector.Rows) (err error) {
	var values *vector.Vector
	if s.Arg != nil {
		if values, err = c.EvalCoded(s.Arg, src, rows); err != nil {
			return err
		} else if !s.family.coded {
			values.Flatten()
		}
	}
	if s.By == nil {
		a.Add(groups, values)
		return nil
	}
	by, err := c.Eval(s.By, src, rows)
	if err == nil {
		a.(*picker).addBy(groups, values, by)
	}
	return err
}

// NewBatch returns empty vectors for Export and Merge.
func (s State) NewBatch() vector.Batch {
	var batch vector.Batch
	for _, kind := range s.family.parts(s) {
		batch = append(batch, vector.Vector{Kind: kind})
	}
	return batch
}

// Heavy reports whether one group's state can take much more than a few words.
func (s State) Heavy() bool { return s.family.heavy }

// Fingerprint identifies the state, its Filter aside, as expr.Expr.Fingerprint does.
func (s State) Fingerprint(columns []schema.Column) (string, bool) {
	if s.Arg == nil {
		return s.family.name, true
	}
	arg, stable := s.Arg.Fingerprint(columns)
	return s.family.name + arg, stable && s.family.stored
}

// Call is a bound aggregate function.
type Call struct {
	State State
	Type  schema.Type

	mean      bool    // AVG rather than SUM
	scale     int     // of the DECIMALs summed
	fraction  float64 // of a percentile
	reversed  bool    // counted from the greatest value
	separator string
	choice    choice
	fewer     int64 // than the count, that a variance divides by
	root      bool  // of the variance
	// overDistinct is the state that the distinct values go into.
	overDistinct State
}
