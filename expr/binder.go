package expr

import (
	"encoding/binary"
	"strconv"

	"github.com/gamaydb/gamay/calendar"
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
	// Resolve is asked about every Name and Call. It binds those that only the caller knows,
	// such as columns and aggregates, and returns nil for the rest.
	Resolve func(*sql.Expr) (*Expr, error)
	// Parameterize makes the literals bound from now on take their values from the Context.
	Parameterize bool

	text          string
	nodes         map[nodeKey]*Expr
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
	return &Binder{text: text, nodes: map[nodeKey]*Expr{}, parameterized: map[int]bool{}}
}

// IsParameter reports whether what has been bound holds for any value of the given literal.
func (b *Binder) IsParameter(literal int) bool { return b.parameterized[literal] }

// Errorf returns an error that points at node.
func (b *Binder) Errorf(code errcode.Code, node *sql.Expr, format string, args ...any) error {
	return sql.ErrorAt(code, b.text, node.Pos, format, args...)
}

// locate points err, which a function's binding raised, at node.
func (b *Binder) locate(node *sql.Expr, err error) error {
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
	e.id = len(b.nodes)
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

// Bind binds and type-checks node.
func (b *Binder) Bind(node *sql.Expr) (*Expr, error) {
	b.work++
	e, err := b.bind(node)
	if err == nil && (e.size > maxSize || b.work > 2*maxSize) {
		err = b.Errorf(errcode.LimitExceeded, node, "the expression passes the limit of %d operations", maxSize)
	}
	return e, err
}

// BindCondition binds node, which must be a BOOLEAN.
func (b *Binder) BindCondition(node *sql.Expr) (*Expr, error) {
	e, err := b.Bind(node)
	if err != nil {
		return nil, err
	}
	if e, err = b.coerce(e, schema.Boolean); err != nil {
		return nil, b.locate(node, err)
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
		return nil, b.Errorf(errcode.TypeMismatch, node, "an INTERVAL can only be added to a TIMESTAMP or subtracted from one")
	case sql.Name, sql.Call:
		if e, err := b.Resolve(node); e != nil || err != nil {
			return e, err
		}
	}
	if node.Kind == sql.Name {
		return nil, b.Errorf(errcode.UnknownColumn, node, "there is no column %s", errcode.Quote(node.String()))
	}
	if node.Kind == sql.Operator && len(node.Args) == 2 && (node.Name == "+" || node.Name == "-") {
		if node.Args[1].Kind == sql.Interval {
			return b.bindShift(node.Args[0], node.Args[1], node.Name == "-")
		} else if node.Args[0].Kind == sql.Interval && node.Name == "+" {
			return b.bindShift(node.Args[1], node.Args[0], false)
		}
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
	f, err := b.lookUp(node)
	if err != nil {
		return nil, err
	}
	args := make([]*Expr, len(node.Args))
	for i, arg := range node.Args {
		if args[i], err = b.Bind(arg); err != nil {
			return nil, err
		}
	}
	e, err := f.bind(b, args)
	if err != nil {
		return nil, b.locate(node, err)
	}
	return e, nil
}

func (b *Binder) bindShift(operand, interval *sql.Expr, backwards bool) (*Expr, error) {
	t, err := b.Bind(operand)
	if err != nil {
		return nil, err
	}
	if t, err = b.coerce(t, schema.Timestamp); err != nil {
		return nil, b.locate(operand, err)
	}
	amount := interval.Args[0].Literal
	text := amount.Value.Str
	if amount.Type == schema.BigInt {
		text = strconv.FormatInt(amount.Value.Int, 10)
	} else if amount.Type != schema.Varchar {
		text = amount.String()
	}
	if interval.Name != "" {
		text += " " + interval.Name
	}
	length, err := calendar.ParseInterval(text)
	if err != nil {
		return nil, b.locate(interval, err)
	}
	if backwards {
		length = length.Negated()
	}
	return b.shift(t, length), nil
}

// TableColumn returns the column of t that node names, whatever its qualifier, or nil.
func (b *Binder) TableColumn(t *schema.Table, node *sql.Expr) *Expr {
	position := t.Position(node.Name)
	if node.Kind != sql.Name || position == schema.NoColumn {
		return nil
	}
	return b.Column(position, t.Columns[position].Type)
}
