// Package plan binds a query to its tables, and caches the result by the statement's shape.
//
// A statement becomes a list of stages. Each reads a table or the rows of earlier stages, and the
// last gives the result. Servers run the stages that read a table, and the broker the others.
//
// Invariants:
//   - A Statement is immutable and knows nothing of the tenant, the clock or the time zone. Those,
//     and the literals of WHERE, are supplied with each call.
//   - Planning is deterministic, so a broker and a server make the same stages from the same text.
//   - A table is read only as the Table of a stage, so every reference to one is scoped.
package plan

import (
	"sync"
	"time"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/schema"
)

// NoLimit is the Limit of a query without one.
const NoLimit = -1

// MaxRows limits a result, and the right side of a join.
const MaxRows = 1_000_000

// The columns of a stage's source and of its Steps are numbered from 0. These follow far behind.
const (
	FirstWindowColumn = 1 << 28
	FirstGroupColumn  = 1 << 29
)

// Statement is a bound query.
type Statement struct {
	Explain, Analyze bool
	Stages           []*Plan
}

// Plan is one stage: read and filter, join, perhaps group, then sort and cut.
type Plan struct {
	Number  int
	Columns []schema.Column
	// Dry says that the stage only finds its access paths, and Timed that it is for EXPLAIN ANALYZE.
	Dry, Timed bool

	// The source is a Table, the rows of the stages in Inputs, a Series, or else one empty row.
	Table  *schema.Table
	Inputs []int
	Series *Series
	// Windows are computed over the one Input.
	Windows []Window
	// Needs lists the stages that Steps and subqueries read.
	Needs []int

	// TimeBounds are the conjuncts of WHERE that compare the time column with a constant, and
	// RisingBounds those that compare something that rises with it.
	TimeBounds   []Condition
	RisingBounds []Condition
	// Conditions are the others on the source alone. Those that indexes can answer come first, so
	// that the rest, which may fail, meet the same rows whether or not an index is used.
	Conditions []Condition
	Steps      []*Step

	// Grouped says that rows are aggregated. Having, Outputs and Order then read the table of
	// groups, whose columns are numbered from FirstGroupColumn: Keys, and then Calls.
	Grouped bool
	Keys    []*expr.Expr
	States  []aggregate.State
	Calls   []Call
	Having  *expr.Expr

	// Outputs has an expression for each of Columns, and then those that only Order needs.
	Outputs       []*expr.Expr
	Order         []Order
	Limit, Offset int
	// TooMany is the error for more than MaxRows, or nil if only memory limits them.
	TooMany error

	// Tree is what the stage needs of a star-tree, or nil if none can serve it.
	Tree *startree.Need
	// Text says in words what the steps are, for EXPLAIN.
	Text Text

	// Scratch is for the executor, to keep its state from one call to the next.
	Scratch sync.Pool
}

// Series is the values from Start to Stop, in steps of Step, or of Interval if that is nil.
type Series struct {
	Start, Stop, Step *expr.Expr
	Interval          calendar.Interval
	IncludesStop      bool
}

// Condition is a conjunct of WHERE.
type Condition struct {
	Expr *expr.Expr
	// If Op is not empty, Expr compares Column with Constants, as a segment.Match does.
	Op         string
	Column     int
	OfElements bool
	Constants  []*expr.Expr

	// Zones are those whose clocks one of RisingBounds reads; nil stands for the query's.
	// Displaced says that it reads them at another time than the column's.
	Zones     []*time.Location
	Displaced bool
}

// Step pairs each row with the rows of an earlier stage, or with the elements of an array.
type Step struct {
	// First is the number of the first column that it adds.
	First int
	// Left keeps a row that finds no partner, or whose array is NULL, and gives it NULLs.
	Left bool

	Unnest *expr.Expr

	Input int
	// Positions has, for each added column, its position in the Input; or -1 if it is not read.
	Positions []int
	// Partners have equal values of Probe and Build, which reads only the added columns, and pass On.
	Probe, Build, On []*expr.Expr

	// After filters the pairs.
	After []*expr.Expr
}

// Call is an aggregate function, with the position of its state in Plan.States.
type Call struct {
	aggregate.Call
	StateIndex int
}

// Order is a sort key, given by its position in a list of expressions.
type Order struct {
	Output                 int
	Descending, NullsFirst bool
}

// Text describes a plan.
type Text struct {
	Keys, Calls, Windows, Order []string
	WhyNoTree                   string
}

// Wanted returns how many rows of the sorted result are needed, or NoLimit.
func (p *Plan) Wanted() int {
	if p.Limit == NoLimit {
		return NoLimit
	}
	return p.Limit + p.Offset
}
