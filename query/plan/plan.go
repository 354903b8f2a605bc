// Package plan binds a SELECT to a table, and caches the result by the statement's shape.
//
// Invariants:
//   - A Plan is immutable and knows nothing of the tenant, the clock or the time zone. Those,
//     and the literals of WHERE, are supplied with each call.
//   - Planning is deterministic, so a broker and a server make the same Plan from the same text.
package plan

import (
	"sync"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/schema"
)

// NoLimit is the Limit of a query without one.
const NoLimit = -1

// Plan is a bound SELECT: scan and filter, perhaps group, then sort and cut.
type Plan struct {
	Explain, Analyze bool
	Table            *schema.Table // nil without FROM
	Columns          []schema.Column

	// TimeBounds are the conjuncts of WHERE that compare the time column with a constant.
	TimeBounds []Condition
	// Conditions are the others. Those that indexes can answer come first, so that the rest, which
	// may fail, meet the same rows whether or not an index is used.
	Conditions []Condition

	// Grouped says that rows are aggregated. Having, Outputs and Order then read the table of
	// groups, whose columns are numbered from FirstGroupColumn: Keys, and then Calls.
	Grouped          bool
	FirstGroupColumn int
	Keys             []*expr.Expr
	States           []aggregate.State
	Calls            []Call
	Having           *expr.Expr

	// Outputs has an expression for each of Columns, and then those that only Order needs.
	Outputs       []*expr.Expr
	Order         []Order
	Limit, Offset int

	// Tree is what the query needs of a star-tree, or nil if none can serve it.
	Tree *startree.Need
	// Text says in words what the steps are, for EXPLAIN.
	Text Text

	// Scratch is for the executor, to keep its state from one call to the next.
	Scratch sync.Pool
}

// Condition is a conjunct of WHERE.
type Condition struct {
	Expr *expr.Expr
	// If Op is not empty, Expr compares Column with Constants, as a segment.Match does.
	Op        string
	Column    int
	Constants []*expr.Expr
}

// Call is an aggregate function, with the position of its state in Plan.States.
type Call struct {
	aggregate.Call
	StateIndex int
}

// Order is a sort key, given by its position in Plan.Outputs.
type Order struct {
	Output                 int
	Descending, NullsFirst bool
}

// Text describes a plan.
type Text struct {
	Keys, Calls, Order []string
	WhyNoTree          string
}

// Wanted returns how many rows of the sorted result are needed, or NoLimit.
func (p *Plan) Wanted() int {
	if p.Limit == NoLimit {
		return NoLimit
	}
	return p.Limit + p.Offset
}
