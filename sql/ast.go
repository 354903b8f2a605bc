// Package sql turns text into syntax trees. It knows no tables and no functions.
//
// Invariants:
//   - Time and memory are linear in the length of the text, and recursion is bounded.
//   - A parameter becomes a Literal and is never lexed, so its text stays text.
//   - Parse and Shape.Scan number literals alike: from 0, in order of appearance.
package sql

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Limits on a statement.
const (
	MaxLength  = 1 << 20
	MaxNesting = 200
	// MaxChain limits a run of operators such as a + b + c, which nests without parentheses.
	// AND and OR are exempt.
	MaxChain = 1000
)

// Literal is a constant from the text or from a parameter. A DOUBLE that was written without an
// exponent also has its digits in Value.Str, so that it can be read as a DECIMAL.
type Literal struct {
	Type  schema.Type
	Value vector.Value
}

// Params holds the values of the :name parameters.
type Params map[string]Literal

// ErrorAt returns an error that points at byte pos of text.
func ErrorAt(code errcode.Code, text string, pos int, format string, args ...any) error {
	before := text[:min(pos, len(text))]
	line := strings.Count(before, "\n") + 1
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return code.Errorf("%s (line %d, column %d)", fmt.Sprintf(format, args...), line, column)
}

// ExprKind says which fields of an Expr are set.
type ExprKind uint8

// The kinds of expression.
const (
	Constant ExprKind = iota // Literal, Index
	Name                     // Name, Qualifier
	Star                     // Qualifier
	Operator                 // Name, Args
	Call                     // Name, Args, Distinct, IgnoreNulls, OrderBy, Filter, Over
	Cast                     // Args[0], Type, and Name "cast" or "try_cast"
	Interval                 // Args[0], and Name if a unit follows
	Case                     // Args: condition and result pairs, then the ELSE result
	Subquery                 // Query; also as the second argument of the Operator "in"
	Exists                   // Query
)

// Keyword is the Index of a Constant such as TRUE, which is part of a statement's shape.
const Keyword = -1

// Expr is a node of an expression. The names of operators and functions are in lower case.
type Expr struct {
	Kind        ExprKind
	Pos         int
	Name        string
	Qualifier   string
	Args        []*Expr
	Literal     Literal
	Index       int
	Type        schema.Type
	Distinct    bool
	IgnoreNulls bool
	OrderBy     []Order
	Filter      *Expr
	Over        *Window
	Query       *Query

	height int
}

// Contains reports whether test holds for e or for a node below it, subqueries aside.
func (e *Expr) Contains(test func(*Expr) bool) bool {
	seen := map[*Expr]bool{} // CASE x WHEN … shares x
	var visit func(*Expr) bool
	visit = func(e *Expr) bool {
		if seen[e] {
			return false
		}
		seen[e] = true
		return test(e) || slices.ContainsFunc(e.Args, visit)
	}
	return visit(e)
}

// Window is an OVER clause, or an entry of WINDOW.
type Window struct {
	Base        string // the entry that this one adds to
	PartitionBy []*Expr
	OrderBy     []Order
	Frame       *Frame
}

// Frame is ROWS or RANGE with its bounds.
type Frame struct {
	Rows       bool
	Start, End Bound
}

// Bound is the current row if Direction is 0. Otherwise it lies Offset before (-1) or after (1)
// that row, or is unbounded if Offset is nil.
type Bound struct {
	Direction int
	Offset    *Expr
}

// Statement is one of the pointer types below.
type Statement interface{ statement() }

// Query is a Select or a union of Branches, with what may stand around either.
type Query struct {
	Explain, Analyze bool

	Pos      int
	With     []*TableRef // each has Alias, Query and perhaps Columns
	Select   *Select
	Branches []*Query
	Distinct bool // of the branches' rows

	OrderBy       []Order
	Limit, Offset *Expr

	enclosed bool
}

// Select is the clauses from SELECT up to ORDER BY.
type Select struct {
	Distinct   bool
	Items      []Item
	From       []*TableRef
	Where      *Expr
	GroupBy    []*Expr
	GroupByAll bool
	Having     *Expr
	Windows    map[string]*Window // by name in lower case
	Qualify    *Expr
}

// Item is an entry of a select list.
type Item struct {
	Expr  *Expr
	Alias string
}

// TableRef is an entry of FROM: a Name, a Query or a Call, and how it joins those before it.
type TableRef struct {
	Pos     int
	Name    string
	Query   *Query
	Call    *Expr
	Alias   string
	Columns []string // new names for the first columns

	Left  bool
	On    *Expr
	Using []string
}

// Order is an entry of ORDER BY.
type Order struct {
	Expr                   *Expr
	Descending, NullsFirst bool
}

// CreateTable is CREATE TABLE. The definition has no ID yet.
type CreateTable struct {
	Definition  schema.Definition
	IfNotExists bool
}

// DropTable is DROP TABLE.
type DropTable struct {
	Name     string
	IfExists bool
}

// SealTable is ALTER TABLE … SEAL.
type SealTable struct{ Name string }

// CompactTable is ALTER TABLE … COMPACT.
type CompactTable struct{ Name string }

// SetOptions is ALTER TABLE … SET.
type SetOptions struct {
	Name    string
	Options []schema.Option
}

// PauseTable is ALTER TABLE … PAUSE or RESUME.
type PauseTable struct {
	Name   string
	Paused bool
}

// DrainServer is ALTER SERVER … DRAIN or RESUME.
type DrainServer struct {
	Server   string // its id or its address
	Draining bool
}

// Restore is RESTORE. From is empty for the cluster's own deep store.
type Restore struct {
	From    string
	Options []schema.Option
}

// CreateQuery is CREATE QUERY.
type CreateQuery struct {
	schema.Query
	Replace bool
}

// CreateKey is CREATE KEY.
type CreateKey struct{ Name, Role string }

// DropQuery is DROP QUERY.
type DropQuery DropTable

// DropKey is DROP KEY.
type DropKey DropTable

// ShowQueries is SHOW QUERIES.
type ShowQueries struct{}

// ShowTables is SHOW TABLES.
type ShowTables struct{}

// ShowCreateTable is SHOW CREATE TABLE.
type ShowCreateTable struct{ Name string }

// Describe is DESCRIBE.
type Describe struct{ Name string }

func (*Query) statement()           {}
func (*CreateTable) statement()     {}
func (*DropTable) statement()       {}
func (*SealTable) statement()       {}
func (*CompactTable) statement()    {}
func (*SetOptions) statement()      {}
func (*PauseTable) statement()      {}
func (*DrainServer) statement()     {}
func (*Restore) statement()         {}
func (*CreateQuery) statement()     {}
func (*CreateKey) statement()       {}
func (*DropQuery) statement()       {}
func (*DropKey) statement()         {}
func (*ShowQueries) statement()     {}
func (*ShowTables) statement()      {}
func (*ShowCreateTable) statement() {}
func (*Describe) statement()        {}
