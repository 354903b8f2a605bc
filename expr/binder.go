package expr

import (
	"encoding/binary"
	"slices"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

// maxSize bounds the work of evaluating one row. Aliases and BETWEEN repeat their operands,
// so the length of the text does not.
const maxSize = 500_000

// Binder turns the syntax trees of one statement into Exprs.
type Binder struct {
	// Resolve is asked about every node but constants. It binds those that only the caller knows,
	// such as columns, aggregates and subqueries, and returns nil for the rest.
	Resolve func(*sql.Expr) (*Expr, error)
	// Substitute, unless it is nil, may replace each expression as soon as it is bound.
	Substitute func(*Expr) *Expr
	// Parameterize makes the literals bound from now on take their values from the Context.
	Parameterize bool

	*statement
	nodes map[nodeKey]*Expr
}

// statement is what the Binders of one statement share.
type statement struct {
	// OtherFunctions are those that Resolve binds, to be suggested for a misspelt name.
	OtherFunctions []Family

	text          string
	parameterized map[int]bool // by literal: false once anything has depended on its value
	work          int
}

type nodeKey struct {
	name, variant, args string
	typ                 schema.Type
	index               int
	value               vector.Value
}

// NewBinder returns a Binder whose errors point into text.
func NewBinder(text string) *Binder {
	return &Binder{statement: &statement{text: text, parameterized: map[int]bool{}}, nodes: map[nodeKey]*Expr{}}
}

// Fork returns a Binder for another query within the same statement.
func (b *Binder) Fork() *Binder { return &Binder{statement: b.statement, nodes: map[nodeKey]*Expr{}} }

// Work returns the steps spent so far.
func (b *Binder) Work() int { return b.work }

// Spend counts steps of planning, and fails once the statement has taken too many.
func (b *Binder) Spend(pos, steps int) error {
	if b.work += steps; b.work > 2*maxSize {
		return sql.ErrorAt(errcode.LimitExceeded, b.text, pos, "the statement passes the limit of %d operations", 2*maxSize)
	}
	return nil
}

// IsUnused reports whether nothing has been bound to the given literal.
func (b *Binder) IsUnused(literal int) bool {
	_, used := b.parameterized[literal]
	return !used
}

// IsParameter reports whether what has been bound holds for any value of the given literal.
func (b *Binder) IsParameter(literal int) bool { return b.parameterized[literal] }

// Errorf returns an error that points at node.
func (b *Binder) Errorf(code errcode.Code, node *sql.Expr, format string, args ...any) error {
	return sql.ErrorAt(code, b.text, node.Pos, format, args...)
}

// Locate points err, which has no place yet, at node.
func (b *Binder) Locate(node *sql.Expr, err error) error {
	return b.Errorf(errcode.Of(err), node, "%v", err)
}

// add completes e and returns the one node that equals it.
func (b *Binder) add(e Expr) *Expr {
	var ids []byte
	e.size = 1
	if !e.IsColumn() {
		e.Reads = NoColumns
	}
	for _, arg := range e.Args {
		ids = binary.AppendUvarint(ids, uint64(arg.id))
		e.size = min(e.size+arg.size, maxSize+1)
		e.Contextual = e.Contextual || arg.Contextual
		e.costly = e.costly || arg.costly || arg.Kind() == vector.String && !arg.IsConstant()
		if e.Reads == NoColumns {
			e.Reads = arg.Reads
		} else if arg.Reads != NoColumns && arg.Reads != e.Reads {
			e.Reads = ManyColumns
		}
	}
	key := nodeKey{e.Name, e.variant, string(ids), e.Type, e.index, e.value}
	if known := b.nodes[key]; known != nil {
		return known
	}
	e.id, e.Args = len(b.nodes), slices.Clone(e.Args) // callers go on to overwrite theirs
	b.nodes[key] = &e
	return &e
}

// Column returns a reference to a column of whatever Source the expression will be given.
func (b *Binder) Column(index int, t schema.Type) *Expr {
	return b.add(Expr{Name: columnNode, Type: t, index: index, Reads: index})
}

func (b *Binder) literal(t schema.Type, value vector.Value) *Expr {
	return b.add(Expr{Name: literalNode, Type: t, value: value})
}

func (b *Binder) apply(name string, t schema.Type, k kernel, args ...*Expr) *Expr {
	return b.add(Expr{Name: name, Type: t, kernel: k, Args: args})
}

// Replace returns e with each outermost node for which with returns non-nil replaced by that.
func (b *Binder) Replace(e *Expr, with func(*Expr) *Expr) *Expr {
	if replacement := with(e); replacement != nil {
		return replacement
	}
	if len(e.Args) == 0 {
		return e
	}
	rebuilt := *e
	rebuilt.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		rebuilt.Args[i] = b.Replace(arg, with)
	}
	return b.add(rebuilt)
}

// Fixed returns the value of e if it is a literal or a parameter, and makes the binding depend on it.
func (b *Binder) Fixed(e *Expr) (vector.Value, bool) {
	if e.Name == paramNode {
		b.parameterized[e.index] = false
	}
	return e.value, e.Name == literalNode || e.Name == paramNode
}

// constantOf returns the value of an argument that must be written out, as text or as an integer.
func (b *Binder) constantOf(e *Expr, t schema.Type) (vector.Value, error) {
	if e.Name == "negate" && t == schema.BigInt {
		value, err := b.constantOf(e.Args[0], t)
		return vector.Value{Int: -value.Int}, err
	}
	value, ok := b.Fixed(e)
	if !ok || e.Type != t || value.Null {
		return value, errcode.TypeMismatch.Errorf("expected a %s that is written out or is a parameter", t)
	}
	return value, nil
}

// Number returns the value of a number that must be written out.
func (b *Binder) Number(e *Expr) (float64, error) {
	if e.Name == "negate" {
		f, err := b.Number(e.Args[0])
		return -f, err
	}
	value, ok := b.Fixed(e)
	if !ok || e.Type != schema.BigInt && e.Type != schema.Double {
		return 0, errcode.TypeMismatch.Errorf("expected a number that is written out or is a parameter")
	}
	return value.Float + float64(value.Int), nil
}

// Bind binds and type-checks node.
func (b *Binder) Bind(node *sql.Expr) (*Expr, error) {
	e, err := b.BindOrInterval(node)
	if err == nil && e.Type == schema.Interval {
		err = b.Errorf(errcode.TypeMismatch, node, "an INTERVAL can only be added to a time, subtracted from one, or be the width of a bucket")
	}
	return e, err
}

// BindOrInterval is Bind for a place where an INTERVAL may stand.
func (b *Binder) BindOrInterval(node *sql.Expr) (*Expr, error) {
	if err := b.Spend(node.Pos, 1); err != nil {
		return nil, err
	}
	e, err := b.bind(node)
	if err != nil {
		return nil, err
	} else if e.size > maxSize {
		return nil, b.Errorf(errcode.LimitExceeded, node, "the expression passes the limit of %d operations", maxSize)
	} else if b.Substitute != nil {
		e = b.Substitute(e)
	}
	return e, nil
}

// BindCondition binds node, which must be a BOOLEAN.
func (b *Binder) BindCondition(node *sql.Expr) (*Expr, error) {
	e, err := b.Bind(node)
	if err != nil {
		return nil, err
	}
	if e, err = b.Coerce(e, schema.Boolean); err != nil {
		return nil, b.Locate(node, err)
	}
	return e, nil
}

func (b *Binder) bind(node *sql.Expr) (*Expr, error) {
	switch node.Kind {
	case sql.Constant:
		return b.bindConstant(node), nil
	case sql.Star:
		return nil, b.Errorf(errcode.Syntax, node, "* can stand only in the select list and in COUNT(*)")
	case sql.Interval:
		return b.bindInterval(node)
	}
	if e, err := b.Resolve(node); e != nil || err != nil {
		return e, err
	} else if node.Query != nil {
		return nil, b.Errorf(errcode.Unsupported, node, "a subquery cannot stand here")
	} else if node.Kind == sql.Name {
		return nil, b.Errorf(errcode.UnknownColumn, node, "there is no column %s", errcode.Quote(node.String()))
	}
	return b.bindFunction(node)
}

func (b *Binder) bindConstant(node *sql.Expr) *Expr {
	if !b.Parameterize || node.Index == sql.Keyword || node.Literal.Value.Null {
		if node.Index != sql.Keyword {
			b.parameterized[node.Index] = false
		}
		return b.literal(node.Literal.Type, node.Literal.Value)
	}
	if _, seen := b.parameterized[node.Index]; !seen {
		b.parameterized[node.Index] = true
	}
	return b.add(Expr{Name: paramNode, Type: node.Literal.Type, index: node.Index, value: node.Literal.Value})
}

func (b *Binder) bindFunction(node *sql.Expr) (*Expr, error) {
	if e, err := b.bindQuantified(node); e != nil || err != nil {
		return e, err
	}
	f, err := b.lookUp(node)
	if err != nil {
		return nil, err
	}
	args := make([]*Expr, len(node.Args))
	for i, arg := range node.Args {
		if args[i], err = b.BindOrInterval(arg); err != nil {
			return nil, err
		}
	}
	e, err := f(b, args)
	if err != nil {
		return nil, b.Locate(node, err)
	}
	return e, nil
}

// Apply binds an operator on expressions that are bound already.
func (b *Binder) Apply(operator string, args ...*Expr) (*Expr, error) {
	return operators[operator](b, args)
}

// TableColumn returns the column of t that node names, whatever its qualifier, or nil.
func (b *Binder) TableColumn(t *schema.Table, node *sql.Expr) *Expr {
	position := t.Position(node.Name)
	if node.Kind != sql.Name || position == schema.NoColumn {
		return nil
	}
	return b.Column(position, t.Columns[position].Type)
}
