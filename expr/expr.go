// Package expr binds scalar expressions and evaluates them on batches of rows.
//
// Invariants:
//   - An Expr is immutable and shared between queries; whatever changes lives in a Context.
//   - Within one Binder, equal expressions are the same *Expr.
//   - An expression is evaluated only on rows that reach it. CASE, COALESCE, AND and OR pass
//     on only the rows still undecided, so an error always comes from a row that mattered.
package expr

import (
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

// Names of the nodes that are not functions or operators.
const (
	columnNode  = "#"
	literalNode = "'"
	paramNode   = "?"
)

// Values of Expr.Reads that are not a column.
const (
	NoColumns   = -1
	ManyColumns = -2
)

// Expr is a typed expression.
type Expr struct {
	Type schema.Type
	Name string
	Args []*Expr
	// Reads is the one column that the expression depends on, NoColumns or ManyColumns.
	Reads int
	// Contextual marks dependence on the time of the query or on its time zone.
	Contextual bool
	// Bucket, if it has a Width, says that the value is the same for all times in one of its pieces.
	Bucket calendar.Bucket
	// Element is the test that a node named "any" puts to an array's elements, which it reads as column 0.
	Element *Expr

	id      int
	size    int          // of the tree with shared nodes counted each time
	index   int          // of a column or a parameter
	value   vector.Value // of a literal
	variant string       // what else sets this node's kernel apart, such as an interval
	// rising says that the value never falls as Args[0] rises, in a zone whose clocks do not change.
	rising bool
	// costly says that it pays to compute the node once for each distinct value of a column.
	costly bool
	kernel kernel
	form   form
}

// kernel computes out from flat arguments. On entry out has the right kind and length, and is
// NULL wherever an argument is. Strings that it stores must belong to out.
type kernel func(c *Context, out *vector.Vector, args []*vector.Vector) error

// form is a node that evaluates its own arguments. On entry out has the right kind and length.
type form func(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error

// Kind returns the representation of the expression's values.
func (e *Expr) Kind() vector.Kind { return vector.KindOf(e.Type) }

// IsColumn reports whether e is a bare column, which Reads then names.
func (e *Expr) IsColumn() bool { return e.Name == columnNode }

// IsConstant reports whether e has one value throughout a query.
func (e *Expr) IsConstant() bool { return e.Reads == NoColumns }

// RisesWith reports whether e depends on one column alone and never falls as that rises, in a
// zone whose clocks do not change.
func (e *Expr) RisesWith(column int) bool {
	for e.rising {
		e = e.Args[0]
	}
	return e.IsColumn() && e.Reads == column
}

// Walk calls visit on e and then, if it returns true, on each argument in the same way.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if visit(e) {
		for _, arg := range e.Args {
			arg.Walk(visit)
		}
	}
}

// Fingerprint returns text that identifies e for as long as the table exists. It reports false
// for an expression that can give the same row different values in different queries.
func (e *Expr) Fingerprint(columns []schema.Column) (string, bool) {
	var text strings.Builder
	stable := !e.Contextual
	e.Walk(func(node *Expr) bool {
		switch node.Name {
		case columnNode:
			fmt.Fprintf(&text, " #%d", columns[node.index].ID)
		case literalNode:
			fmt.Fprintf(&text, " %q", sql.Literal{Type: node.Type, Value: node.value})
		case paramNode:
			stable = false
		default:
			fmt.Fprintf(&text, " %s%s/%d", node.Name, node.variant, len(node.Args))
		}
		fmt.Fprintf(&text, ":%s", node.Type)
		return stable
	})
	return text.String(), stable
}

// IsNeverNull reports whether e is a literal other than NULL, as in COUNT(1).
func (e *Expr) IsNeverNull() bool { return e.Name == literalNode && !e.value.Null }

// IsBucketOfColumn reports whether e depends only on which Bucket a column's time is in.
func (e *Expr) IsBucketOfColumn() bool {
	return e.Bucket.Width != calendar.Interval{} && e.Args[0].IsColumn() && e.Reads >= 0
}
