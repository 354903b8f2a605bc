package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

const mostSteps = 64

// bindFrom binds FROM and WHERE.
func (b *selection) bindFrom() error {
	from := b.core.From
	b.relations = make([]*relation, len(from))
	steps := make([]*Step, len(from))
	for n, i := range b.joinOrder() {
		ref := from[i]
		var err error
		if n == 0 {
			b.relations[i], err = b.bindSource(ref)
		} else {
			b.relations[i], steps[i], err = b.bindStep(ref)
		}
		if err != nil {
			return err
		}
		r := b.relations[i]
		if len(ref.Columns) > len(r.names) {
			return b.errorf(errcode.InvalidQuery, ref.Pos, "%s has %d columns, and %d names are given", ref.Alias, len(r.names), len(ref.Columns))
		}
		r.name = cmp.Or(ref.Alias, r.name)
		copy(r.names, ref.Columns)
		if err := b.Spend(ref.Pos, len(r.names)+1); err != nil {
			return err
		}
	}
	for i, ref := range from {
		conjuncts, err := b.bindJoinCondition(i)
		if err != nil {
			return err
		} else if ref.Left {
			steps[i].On = conjuncts
		} else {
			b.conjuncts = append(b.conjuncts, conjuncts...)
		}
	}
	b.listItems()
	conjuncts, err := b.bindConjuncts("WHERE", b.core.Where)
	b.conjuncts = append(b.conjuncts, conjuncts...)
	return err
}

// joinOrder returns the entries of FROM, starting with the one whose rows stream past the others.
// That is the first, unless an inner join has a table of events after what is plainly not one.
func (b *selection) joinOrder() []int {
	from := b.core.From
	order := make([]int, len(from))
	for i := range order {
		order[i] = i
	}
	for i, ref := range from {
		query, named := ref.Query, b.find(ref.Name)
		if named != nil {
			query = named.Query
		}
		if t := b.tables.Table(ref.Name); t != nil && named == nil && !ref.Left && (t.Time != schema.NoColumn || t.KafkaTopic != "") && !t.Shared {
			slices.Reverse(order[:i+1])
			break
		} else if ref.Left || isUnnest(ref) || query != nil && isPlain(query) {
			break
		}
	}
	return order
}

// isPlain reports whether a query only filters rows and computes columns.
func isPlain(q *sql.Query) bool {
	s := q.Select
	return s != nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil && len(s.From) > 0 && !s.Distinct &&
		s.GroupBy == nil && !s.GroupByAll && s.Having == nil && s.Qualify == nil &&
		!slices.ContainsFunc(s.Items, func(item sql.Item) bool { return item.Expr.Contains(isAggregateOrWindow) })
}

func isAggregateOrWindow(node *sql.Expr) bool { return node.Over != nil || aggregate.Is(node) }

func isUnnest(ref *sql.TableRef) bool { return ref.Call != nil && ref.Call.Name == "unnest" }

// bindSource makes ref the source of the stage.
func (b *selection) bindSource(ref *sql.TableRef) (r *relation, err error) {
	named := b.find(ref.Name)
	switch {
	case isUnnest(ref):
		r, _, err = b.bindStep(ref)
		return r, err
	case ref.Call != nil:
		return b.bindSeries(ref.Call, cmp.Or(ref.Alias, ref.Call.Name))
	case ref.Query != nil && isPlain(ref.Query):
		return b.inline(ref.Query, b.environment)
	case named != nil && isPlain(named.Query):
		if r, err = b.inline(named.Query, named.around); err == nil {
			r.name = named.Alias
			copy(r.names, named.Columns)
		}
		return r, err
	case named != nil || ref.Query != nil:
		var input *Plan
		if input, r, err = b.addInput(ref); err == nil {
			b.plan.Inputs = []int{input.Number}
		}
		return r, err
	}
	t, err := b.table(ref)
	if err != nil {
		return nil, err
	}
	b.plan.Table = t
	r = b.addColumns(t.Name[strings.LastIndexByte(t.Name, '.')+1:], t.Columns)
	return r, b.confine(t, r)
}

// table finds a table, and checks that the scope may use it before any error can reveal its columns.
func (b *selection) table(ref *sql.TableRef) (*schema.Table, error) {
	if t := b.tables.Table(ref.Name); t != nil {
		err := b.scope.Check(t)
		return t, err
	}
	var names []string
	for _, t := range b.tables.All() {
		if err := b.scope.Check(t); err == nil {
			names = append(names, t.Name)
		}
	}
	for named := b.named; named != nil; named = named.around.named {
		names = append(names, named.Alias)
	}
	return nil, b.errorf(errcode.UnknownTable, ref.Pos, "there is no table %s%s", errcode.Quote(ref.Name), errcode.Suggest(ref.Name, names))
}

// inline makes a plain query part of this stage, so that its rows are never gathered.
func (b *selection) inline(q *sql.Query, around environment) (*relation, error) {
	defer b.activate()
	inner := newSelection(b.stage, q, around.with(q.With))
	if err := inner.bindFrom(); err != nil {
		return nil, err
	}
	outputs, columns, err := inner.bindItems()
	return &relation{names: schema.Names(columns), columns: outputs}, err
}

// addInput plans ref as a stage of its own, and adds that stage's columns.
func (b *selection) addInput(ref *sql.TableRef) (*Plan, *relation, error) {
	query, around, name := ref.Query, b.environment, ref.Name[strings.LastIndexByte(ref.Name, '.')+1:]
	named := b.find(ref.Name)
	switch {
	case named != nil:
		query, around = named.Query, named.around
	case query == nil:
		alone := &sql.TableRef{Pos: ref.Pos, Name: ref.Name, Call: ref.Call, Alias: ref.Alias}
		query = &sql.Query{Pos: ref.Pos, Select: &sql.Select{Items: everything(ref.Pos), From: []*sql.TableRef{alone}}}
	}
	if named == nil {
		named = &namedQuery{TableRef: &sql.TableRef{}}
	}
	if named.stage == nil {
		s, err := b.planner.query(query, around)
		if err != nil {
			return nil, nil, err
		}
		named.stage = s.plan
	}
	r := b.addColumns(name, named.stage.Columns)
	copy(r.names, named.Columns)
	return named.stage, r, nil
}

func everything(pos int) []sql.Item { return []sql.Item{{Expr: &sql.Expr{Kind: sql.Star, Pos: pos}}} }

func (b *selection) bindStep(ref *sql.TableRef) (r *relation, step *Step, err error) {
	if len(b.plan.Steps) >= mostSteps {
		return nil, nil, b.errorf(errcode.LimitExceeded, ref.Pos, "the query passes the limit of %d joins", mostSteps)
	}
	if isUnnest(ref) {
		return b.bindUnnest(ref)
	}
	step = &Step{First: b.width, Left: ref.Left}
	input, r, err := b.addInput(ref)
	if err != nil {
		return nil, nil, err
	}
	step.Input, input.TooMany = input.Number, errJoinTooLarge
	for position := range input.Columns {
		step.Positions = append(step.Positions, position)
	}
	if ref.Name != "" && b.find(ref.Name) == nil {
		b.narrowable = append(b.narrowable, step)
	}
	b.plan.Steps, b.plan.Needs = append(b.plan.Steps, step), append(b.plan.Needs, input.Number)
	return r, step, nil
}

func (b *selection) bindUnnest(ref *sql.TableRef) (*relation, *Step, error) {
	if len(ref.Call.Args) != 1 || ref.Left {
		return nil, nil, b.errorf(errcode.InvalidQuery, ref.Pos, "UNNEST takes one array, and follows a comma or CROSS JOIN")
	}
	b.enter("FROM", 0)
	array, err := b.Bind(ref.Call.Args[0])
	if err != nil {
		return nil, nil, err
	} else if !array.Type.IsArray() {
		return nil, nil, b.Errorf(errcode.TypeMismatch, ref.Call, "UNNEST takes an array, not a %s", array.Type)
	}
	element, step := b.unnest(array)
	return &relation{name: "unnest", names: []string{cmp.Or(ref.Alias, "unnest")}, columns: []*expr.Expr{element}}, step, nil
}

// unnest adds a step that gives each row once for each element of an array.
func (s *stage) unnest(array *expr.Expr) (*expr.Expr, *Step) {
	step := &Step{First: s.width, Unnest: array}
	s.plan.Steps, s.width = append(s.plan.Steps, step), s.width+1
	return s.Column(step.First, array.Type.Element()), step
}

func (b *selection) bindSeries(call *sql.Expr, name string) (*relation, error) {
	series := &Series{IncludesStop: expr.Key(call.Name) == "generateseries"}
	if !series.IncludesStop && call.Name != "range" || len(call.Args) < 2 || len(call.Args) > 3 {
		return nil, b.Errorf(errcode.UnknownFunction, call, "the functions that give rows are GENERATE_SERIES(start, stop[, step]), RANGE with the same, and UNNEST(array)")
	}
	b.enter("FROM", 0)
	b.Parameterize = true
	defer func() { b.Parameterize = false }()
	nodes := append(call.Args[:len(call.Args):len(call.Args)], &sql.Expr{Index: sql.Keyword, Literal: one})
	args, t := make([]*expr.Expr, 3), schema.BigInt
	var err error
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = b.BindOrInterval(nodes[i])
	}
	if err != nil {
		return nil, err
	}
	if args[2].Type.IsInteger() {
		series.Step = args[2]
	} else {
		t = schema.Timestamp
		series.Interval, err = b.IntervalOf(args[2])
	}
	if err == nil {
		series.Start, err = b.Coerce(args[0], t)
	}
	if err == nil {
		series.Stop, err = b.Coerce(args[1], t)
	}
	if err != nil {
		return nil, b.Locate(call, err)
	}
	b.plan.Series = series
	return b.addColumns(call.Name, []schema.Column{{Name: name, Type: t}}), nil
}

// bindJoinCondition binds the ON or USING of an entry of FROM, which sees no later entry.
func (b *selection) bindJoinCondition(i int) (conjuncts []*expr.Expr, err error) {
	ref, all := b.core.From[i], b.relations
	defer func() { b.relations = all }()
	for _, name := range ref.Using {
		node := &sql.Expr{Kind: sql.Name, Pos: ref.Pos, Name: name}
		var sides [2]*expr.Expr
		for side, relations := range [][]*relation{all[:i], all[i : i+1]} {
			b.enter("USING", 0)
			b.relations = relations
			if sides[side], err = b.Bind(node); err != nil {
				return nil, err
			}
		}
		equal, err := b.Apply("=", sides[0], sides[1])
		if err != nil {
			return nil, b.Locate(node, err)
		}
		conjuncts, all[i].merged = append(conjuncts, equal), append(all[i].merged, sides[1])
	}
	if b.relations = all[:i+1]; ref.On != nil {
		return b.bindConjuncts("ON", ref.On)
	}
	return conjuncts, nil
}
