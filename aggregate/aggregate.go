// Package aggregate defines the aggregate functions and their states. One definition serves the
// scan, the star-tree and the merge between servers.
//
// Invariants:
//   - States merge in any order to the same result, floating-point rounding aside.
//   - A state is a few plain vectors, so it is stored and sent as columns are.
//   - NULL inputs are ignored. Over no input a count is 0 and every other result is NULL.
package aggregate

import (
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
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
	// Add folds in values, which are nil for COUNT(*).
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
	Filter *expr.Expr // nil without FILTER
	family *family
}

// family is a kind of state. Its name is stored in star-trees.
type family struct {
	name  string
	heavy bool
	parts func(arg vector.Kind) []vector.Kind
	new   func(arg vector.Kind) Accumulator
}

// CountRows is the state of COUNT(*).
var CountRows = State{family: countFamily}

func (s State) argKind() vector.Kind {
	if s.Arg == nil {
		return vector.Int
	}
	return s.Arg.Kind()
}

// NewAccumulator returns an Accumulator with no groups.
func (s State) NewAccumulator() Accumulator { return s.family.new(s.argKind()) }

// NewBatch returns empty vectors for Export and Merge.
func (s State) NewBatch() vector.Batch {
	var batch vector.Batch
	for _, kind := range s.family.parts(s.argKind()) {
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
	return s.family.name + arg, stable
}

// Call is a bound aggregate function.
type Call struct {
	State State
	Type  schema.Type

	mean     bool    // AVG rather than SUM
	fraction float64 // of a percentile
}

type function struct {
	args int
	bind func(b *expr.Binder, args []*expr.Expr) (Call, error)
}

var functions = map[string]function{
	"count":             {1, bindCount},
	"sum":               {1, bindSum(false)},
	"avg":               {1, bindSum(true)},
	"min":               {1, bindExtreme(minFamily)},
	"max":               {1, bindExtreme(maxFamily)},
	"approx_percentile": {2, bindPercentile},
}

// Is reports whether node calls an aggregate function.
func Is(node *sql.Expr) bool {
	_, ok := functions[node.Name]
	return ok && node.Kind == sql.Call
}

// Bind binds a node for which Is holds.
func Bind(b *expr.Binder, node *sql.Expr) (Call, error) { return functions[node.Name].call(b, node) }

// BindState binds only the State of such a node, for which a percentile needs no fraction.
func BindState(b *expr.Binder, node *sql.Expr) (State, error) {
	f := functions[node.Name]
	if len(node.Args) == 1 {
		f.args = 1
	}
	call, err := f.call(b, node)
	return call.State, err
}

func (f function) call(b *expr.Binder, node *sql.Expr) (call Call, err error) {
	name := strings.ToUpper(node.Name)
	switch {
	case node.Distinct:
		return call, b.Errorf(errcode.Unsupported, node, "%s(DISTINCT …) is not supported", name)
	case len(node.Args) != f.args:
		return call, b.Errorf(errcode.InvalidQuery, node, "%s takes %d arguments, and has %d", name, f.args, len(node.Args))
	}
	args := make([]*expr.Expr, len(node.Args))
	for i, arg := range node.Args {
		if arg.Kind == sql.Star && node.Name == "count" {
			continue
		}
		if args[i], err = b.Bind(arg); err != nil {
			return call, err
		}
	}
	if call, err = f.bind(b, args); err != nil {
		return call, b.Errorf(errcode.Of(err), node, "%s: %v", name, err)
	}
	if node.Filter != nil {
		call.State.Filter, err = b.BindCondition(node.Filter)
	}
	return call, err
}

func requireNumber(arg *expr.Expr) error {
	if !arg.Type.IsNumeric() && arg.Type != schema.Null {
		return errcode.TypeMismatch.Errorf("expected a number, found a %s", arg.Type)
	}
	return nil
}
