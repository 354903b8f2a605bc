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
	// Ends, if not nil, cuts the values into runs, and IDs has a group for each run. Only Feed and Spread take this form.
	Ends []uint32
}

// Spread returns the same groups without runs, built in buf.
func (g Groups) Spread(buf []uint32) Groups {
	if g.Ends == nil {
		return g
	}
	from := uint32(0)
	for run, to := range g.Ends {
		vector.Fill(buf[from:to], g.IDs[run])
		from = to
	}
	return Groups{N: g.N, IDs: buf[:g.N]}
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
	// heavyBytes, if a state can take much more than a few words, estimates its size from its number of values.
	heavyBytes func(values int) int
	// coded says that Add takes coded values too.
	coded bool
	// byRuns says that Add is much faster on values of one group.
	byRuns bool
	parts  func(State) []vector.Kind
	new    func(State) Accumulator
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
	if groups.Ends != nil && s.family.byRuns {
		addRuns(a, groups, values, c.Vector())
		return nil
	} else if groups.Ends != nil {
		groups = groups.Spread(c.Positions(groups.N))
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

func addRuns(a Accumulator, groups Groups, values, part *vector.Vector) {
	if values == nil {
		part = nil
	}
	from := 0
	for run, to := range groups.Ends {
		if part != nil {
			part.Take(values, vector.Range(from, int(to)))
		}
		a.Add(Groups{N: int(to) - from, One: groups.IDs[run]}, part)
		from = int(to)
	}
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
func (s State) Heavy() bool { return s.family.heavyBytes != nil }

// HeavyBytes estimates the stored size of a Heavy state of so many values, and is 0 for any other.
func (s State) HeavyBytes(values int) int {
	if !s.Heavy() {
		return 0
	}
	return s.family.heavyBytes(values)
}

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
