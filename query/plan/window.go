package plan

import (
	"cmp"
	"strings"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

// WindowKind says what a Window computes.
type WindowKind uint8

// The kinds, with their Args.
const (
	OverFrame WindowKind = iota // none: Call aggregates the frame
	RowNumber
	Rank
	DenseRank
	PercentRank
	CumulativeShare
	Tile       // the number of tiles
	Lag        // the value, the distance, and the value beyond the partition
	Lead       // the same
	NthValue   // the value and its position in the frame
	LastValue  // the value
	firstValue // becomes NthValue
)

// Window is a call of a window function.
type Window struct {
	Kind        WindowKind
	Type        schema.Type
	Args        []*expr.Expr
	IgnoreNulls bool
	Call        aggregate.Call

	Partition []*expr.Expr
	SortKeys  []*expr.Expr
	Order     []Order // of SortKeys
	// Rows says that the frame is counted in rows. Otherwise it takes in all that tie.
	Rows       bool
	Start, End Bound
}

// Bound is an end of a frame. It is unbounded, or lies Rows after the current row, or if Key is
// not nil, where the sort key has that value.
type Bound struct {
	Unbounded bool
	Rows      int
	Key       *expr.Expr
}

type windowFunction struct {
	expr.Signature
	kind WindowKind
}

var windowList = []windowFunction{
	{expr.Signature{Names: "row_number"}, RowNumber},
	{expr.Signature{Names: "rank", Doc: "With gaps after ties"}, Rank},
	{expr.Signature{Names: "dense_rank"}, DenseRank},
	{expr.Signature{Names: "percent_rank"}, PercentRank},
	{expr.Signature{Names: "cume_dist"}, CumulativeShare},
	{expr.Signature{Names: "ntile", Args: "n"}, Tile},
	{expr.Signature{Names: "lag", Args: "x[, n[, default]]", Doc: "x in the row n before, by default 1. This and those below take `IGNORE NULLS`"}, Lag},
	{expr.Signature{Names: "lead", Args: "x[, n[, default]]"}, Lead},
	{expr.Signature{Names: "first_value", Args: "x", Doc: "In the frame"}, firstValue},
	{expr.Signature{Names: "last_value", Args: "x"}, LastValue},
	{expr.Signature{Names: "nth_value", Args: "x, n"}, NthValue},
}

var windowFunctions = func() map[string]*windowFunction {
	byKey := map[string]*windowFunction{}
	for i, f := range windowList {
		byKey[expr.Key(f.Names)] = &windowList[i]
	}
	return byKey
}()

func windowReference() expr.Family {
	family := expr.Family{Title: "Window functions"}
	for _, f := range windowList {
		family.Functions = append(family.Functions, f.Signature)
	}
	return family
}

func (b *selection) bindWindow(node *sql.Expr) (_ *expr.Expr, err error) {
	switch {
	case node.Over == nil:
		return nil, b.Errorf(errcode.InvalidQuery, node, "%s needs OVER", strings.ToUpper(node.Name))
	case b.allowed&windows == 0:
		return nil, b.Errorf(errcode.InvalidQuery, node, "%s cannot hold a window function; use QUALIFY or a subquery", b.clause)
	case b.windowsOf[node] != nil:
		return b.windowsOf[node], nil
	}
	defer b.enter(b.clause, b.allowed)
	b.enter("a window function", aliases|aggregates)
	var w Window
	if f := windowFunctions[expr.Key(node.Name)]; f != nil {
		err = b.bindWindowArgs(&w, f, node)
	} else if (strings.HasPrefix(node.Name, "first") || strings.HasPrefix(node.Name, "last")) && len(node.Args) == 1 && node.OrderBy == nil {
		err = b.bindWindowArgs(&w, windowFunctions[node.Name[:strings.IndexByte(node.Name, 't')+1]+"value"], node)
	} else {
		w.Call, err = aggregate.Bind(b.Binder, node, nil)
		w.Type = w.Call.Type
	}
	if err == nil {
		err = b.bindOver(&w, node)
	}
	if err != nil {
		return nil, err
	}
	b.windowsOf[node] = b.Column(FirstWindowColumn+len(b.windows), w.Type)
	b.windows, b.plan.Text.Windows = append(b.windows, w), append(b.plan.Text.Windows, node.String())
	return b.windowsOf[node], b.checkLength(node, len(b.windows), "window functions")
}

func (b *selection) bindWindowArgs(w *Window, f *windowFunction, node *sql.Expr) (err error) {
	if node.Distinct || node.Filter != nil || node.OrderBy != nil {
		return b.Errorf(errcode.InvalidQuery, node, "%s takes no DISTINCT, FILTER or ORDER BY of its own", strings.ToUpper(node.Name))
	} else if err := f.CheckArity(node.Name, len(node.Args)); err != nil {
		return b.Locate(node, err)
	}
	defaults := []*sql.Expr{nil, {Index: sql.Keyword, Literal: one}, {Index: sql.Keyword}}
	defaults[2].Literal.Value.Null = true
	w.Kind, w.Type, w.Args = f.kind, schema.BigInt, make([]*expr.Expr, len(node.Args))
	if f.kind >= Lag {
		w.Args = make([]*expr.Expr, len(defaults))
	}
	w.IgnoreNulls = node.IgnoreNulls && f.kind >= Lag
	copy(defaults, node.Args)
	for i := range w.Args {
		if w.Args[i], err = b.Bind(defaults[i]); err != nil {
			return err
		}
	}
	switch f.kind {
	case PercentRank, CumulativeShare:
		w.Type = schema.Double
	case Tile:
		w.Args[0], err = b.Coerce(w.Args[0], schema.BigInt)
	case Lag, Lead, NthValue, LastValue, firstValue:
		values := []*expr.Expr{w.Args[0], w.Args[2]}
		if w.Type, err = b.Unify(values); err == nil {
			w.Args[0], w.Args[2] = values[0], values[1]
			w.Args[1], err = b.Coerce(w.Args[1], schema.BigInt)
		}
		if f.kind == firstValue {
			w.Kind = NthValue
		}
	default:
	}
	if err != nil {
		return b.Locate(node, err)
	}
	return nil
}

func (b *selection) bindOver(w *Window, node *sql.Expr) error {
	over := *node.Over
	for depth := 0; over.Base != ""; depth++ {
		base := b.core.Windows[strings.ToLower(over.Base)]
		if base == nil || depth > len(b.core.Windows) {
			return b.Errorf(errcode.InvalidQuery, node, "WINDOW does not define %s", errcode.Quote(over.Base))
		}
		over = sql.Window{Base: base.Base, PartitionBy: append(base.PartitionBy[:len(base.PartitionBy):len(base.PartitionBy)], over.PartitionBy...),
			OrderBy: append(base.OrderBy[:len(base.OrderBy):len(base.OrderBy)], over.OrderBy...), Frame: cmp.Or(over.Frame, base.Frame)}
	}
	for _, key := range over.PartitionBy {
		e, err := b.Bind(key)
		if w.Partition = append(w.Partition, e); err != nil {
			return err
		}
	}
	for i, o := range over.OrderBy {
		e, err := b.overGroups(o.Expr, b.Bind)
		if w.SortKeys, w.Order = append(w.SortKeys, e), append(w.Order, Order{i, o.Descending, o.NullsFirst}); err != nil {
			return err
		}
	}
	frame := cmp.Or(over.Frame, &sql.Frame{Start: sql.Bound{Direction: -1}})
	if frame.Start.Offset == nil && frame.Start.Direction > 0 || frame.End.Offset == nil && frame.End.Direction < 0 {
		return b.Errorf(errcode.InvalidQuery, node, "a frame cannot start at UNBOUNDED FOLLOWING or end at UNBOUNDED PRECEDING")
	}
	w.Rows = frame.Rows
	var err error
	if w.Start, err = b.bindBound(w, frame.Start); err == nil {
		w.End, err = b.bindBound(w, frame.End)
	}
	return err
}

func (b *selection) bindBound(w *Window, bound sql.Bound) (Bound, error) {
	if bound.Offset == nil {
		return Bound{Unbounded: bound.Direction != 0}, nil
	} else if w.Rows {
		rows, err := b.count("ROWS", bound.Offset, 0)
		return Bound{Rows: rows * bound.Direction}, err
	} else if len(w.SortKeys) != 1 || bound.Offset.Kind != sql.Constant && bound.Offset.Kind != sql.Interval {
		return Bound{}, b.Errorf(errcode.InvalidQuery, bound.Offset, "RANGE with a distance needs one sort key, and a number or an INTERVAL")
	}
	distance, err := b.BindOrInterval(bound.Offset)
	if err != nil {
		return Bound{}, err
	}
	key, err := b.Apply(map[bool]string{true: "+", false: "-"}[bound.Direction > 0 != w.Order[0].Descending], w.SortKeys[0], distance)
	if err != nil {
		return Bound{}, b.Locate(bound.Offset, err)
	}
	// The sort key and both bounds are compared, so they must be of one type.
	all := []*expr.Expr{w.SortKeys[0], key, cmp.Or(w.Start.Key, key)}
	if _, err := b.Unify(all); err != nil {
		return Bound{}, b.Locate(bound.Offset, err)
	} else if w.SortKeys[0] = all[0]; w.Start.Key != nil {
		w.Start.Key = all[2]
	}
	return Bound{Key: all[1]}, nil
}

// windowPlaces returns the places of all that the windows and QUALIFY read.
func (b *selection) windowPlaces() (places []**expr.Expr) {
	optional := []**expr.Expr{&b.qualify}
	for i := range b.windows {
		w := &b.windows[i]
		places = append(append(places, pointersTo(w.Args, w.Partition, w.SortKeys)...), w.Call.State.Inputs()...)
		optional = append(optional, &w.Call.State.Filter, &w.Start.Key, &w.End.Key)
	}
	for _, place := range optional {
		if *place != nil {
			places = append(places, place)
		}
	}
	return places
}

func (b *selection) addWindowStage() error {
	old := b.plan
	if err := b.nextStage(append(pointersTo(old.Outputs), b.windowPlaces()...)); err != nil {
		return err
	}
	b.plan.Windows, b.plan.Text.Windows, old.Text.Windows = b.windows, old.Text.Windows, nil
	if b.qualify != nil {
		b.plan.Conditions = []Condition{{Expr: b.qualify}}
	}
	return nil
}
