// Package sql turns text into syntax trees. It knows no tables and no functions.
//
// Invariants:
//   - Time and memory are linear in the length of the text, and recursion is bounded.
//   - A parameter becomes a Literal and is never lexed, so its text stays text.
//   - Parse and Shape.Scan number literals alike: from 0, in order of appearance.
package sql

import (
	"fmt"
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

// Literal is a constant from the text or from a parameter.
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
	Call                     // Name, Args, Distinct, Filter
	Cast                     // Args[0], Type
	Interval                 // Args[0], and Name if a unit follows
	Case                     // Args: condition and result pairs, then the ELSE result
)

// Keyword is the Index of a Constant such as TRUE, which is part of a statement's shape.
const Keyword = -1

// Expr is a node of an expression. The names of operators and functions are in lower case.
type Expr struct {
	Kind      ExprKind
	Pos       int
	Name      string
	Qualifier string
	Args      []*Expr
	Literal   Literal
	Index     int
	Type      schema.Type
	Distinct  bool
	Filter    *Expr

	height int
}

// Statement is one of the pointer types below.
type Statement interface{ statement() }

// Select is a query, perhaps under EXPLAIN.
type Select struct {
	Explain, Analyze bool

	Distinct      bool
	Items         []Item
	From          *TableRef
	Where         *Expr
	GroupBy       []*Expr
	Having        *Expr
	OrderBy       []Order
	Limit, Offset *Expr
}

// Item is an entry of a select list.
type Item struct {
	Expr  *Expr
	Alias string
}

// TableRef names the table of a FROM clause.
type TableRef struct {
	Pos         int
	Name, Alias string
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

// ShowTables is SHOW TABLES.
type ShowTables struct{}

// ShowCreateTable is SHOW CREATE TABLE.
type ShowCreateTable struct{ Name string }

// Describe is DESCRIBE.
type Describe struct{ Name string }

func (*Select) statement()          {}
func (*CreateTable) statement()     {}
func (*DropTable) statement()       {}
func (*SealTable) statement()       {}
func (*ShowTables) statement()      {}
func (*ShowCreateTable) statement() {}
func (*Describe) statement()        {}
