package plan

import (
	"slices"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

func (b *selection) bindKeys() error {
	keys := b.core.GroupBy
	for _, item := range b.items {
		if b.core.GroupByAll && item.Expr.Kind != sql.Constant && !item.Expr.Contains(b.isOverGroups) {
			keys = append(keys, item.Expr)
		}
	}
	// Arrays come first, since in the other keys they stand for their elements.
	nodes, bound := make([]*sql.Expr, len(keys)), make([]*expr.Expr, len(keys))
	for i, key := range keys {
		b.enter("GROUP BY", aliases)
		var err error
		if nodes[i], err = b.byOrdinal(key); err != nil {
			return err
		} else if bound[i], err = b.bindItem(nodes[i]); err != nil {
			return err
		}
		if array := bound[i]; array.Type.IsArray() && b.elements[array] == nil {
			element, step := b.unnest(array)
			b.elements[array], step.Left = element, true
		}
	}
	for i, key := range keys {
		node, e := nodes[i], bound[i]
		if b.enter("GROUP BY", aliases|elements); len(b.elements) > 0 {
			var err error
			if e, err = b.bindItem(node); err != nil {
				return err
			}
		}
		b.addKey(e, node.String())
		if err := b.checkLength(key, max(len(b.plan.Keys), len(b.plan.Steps)*maxListLength/mostSteps), "group keys"); err != nil {
			return err
		}
	}
	return nil
}

// isOverGroups reports whether node is an aggregate or a window function, or an alias of one.
func (b *selection) isOverGroups(node *sql.Expr) bool {
	if item := b.aliased(node); item != nil {
		column, _, _ := b.column(node)
		return column == nil && item.Contains(isAggregateOrWindow)
	}
	return isAggregateOrWindow(node)
}

// overGroups binds a condition or a sort key that follows the grouping. If it would read a column
// that is not grouped, an alias of the same name is meant, as in SUM(n) AS n … HAVING n > 1.
func (b *selection) overGroups(node *sql.Expr, bind func(*sql.Expr) (*expr.Expr, error)) (*expr.Expr, error) {
	e, err := bind(node)
	if err != nil || !b.plan.Grouped {
		return e, err
	}
	ungrouped, changed := map[int]bool{}, false
	e.Walk(func(e *expr.Expr) bool {
		isKey := slices.ContainsFunc(b.plan.Keys, func(key *expr.Expr) bool { return key == e || key.IsColumn() && key.Reads == e.Reads })
		if e.IsColumn() && !isKey && e.Reads < FirstWindowColumn {
			ungrouped[e.Reads] = true
		}
		return !isKey
	})
	var inAggregates []*sql.Expr
	node.Contains(func(name *sql.Expr) bool {
		if aggregate.Is(name) {
			inAggregates = append(inAggregates, name)
		} else if column, _, _ := b.column(name); b.aliased(name) != nil && column != nil && ungrouped[column.Reads] && !b.aliasFirst[name] {
			b.aliasFirst[name], changed = true, true
		}
		return false
	})
	for _, call := range inAggregates {
		call.Contains(func(name *sql.Expr) bool { delete(b.aliasFirst, name); return false })
	}
	if changed {
		return bind(node)
	}
	return e, nil
}

func (s *stage) addKey(e *expr.Expr, text string) int {
	p := s.plan
	if p.Grouped = true; !slices.Contains(p.Keys, e) {
		p.Keys, p.Text.Keys = append(p.Keys, e), append(p.Text.Keys, text)
	}
	return slices.Index(p.Keys, e)
}

// groupByOutputs leaves one of each row, in a stage that is not grouped yet.
func (s *stage) groupByOutputs() {
	for i, e := range s.plan.Outputs {
		s.plan.Outputs[i] = s.Column(FirstGroupColumn+s.addKey(e, s.plan.Columns[i].Name), e.Type)
	}
}

// timeColumn returns the time column of the stage's table, or nil.
func (s *stage) timeColumn() *expr.Expr {
	if t := s.plan.Table; t != nil && t.Time != schema.NoColumn {
		return s.Column(t.Time, schema.Timestamp)
	}
	return nil
}

func (b *selection) bindAggregate(node *sql.Expr) (*expr.Expr, error) {
	if b.allowed&aggregates == 0 {
		return nil, b.Errorf(errcode.InvalidQuery, node, "%s cannot hold an aggregate", b.clause)
	}
	defer b.enter(b.clause, b.allowed)
	b.enter("the argument of an aggregate", aliases)
	call, err := aggregate.Bind(b.Binder, node, b.timeColumn())
	if err != nil {
		return nil, err
	}
	p := b.plan
	index, known := b.calls[call]
	if !known {
		state, known := b.states[call.State]
		if !known {
			state, b.states[call.State] = len(p.States), len(p.States)
			p.States = append(p.States, call.State)
		}
		index, b.calls[call] = len(p.Calls), len(p.Calls)
		p.Calls, p.Text.Calls = append(p.Calls, Call{call, state}), append(p.Text.Calls, node.String())
	}
	p.Grouped = true
	return b.Column(FirstGroupColumn+len(p.Keys)+index, call.Type), b.checkLength(node, len(p.Calls), "aggregates")
}

// regroup makes what follows the grouping read the table of groups in place of the rows.
func (b *selection) regroup() (err error) {
	p := b.plan
	if !p.Grouped {
		return nil
	}
	keys, keysByColumn := map[*expr.Expr]int{}, map[int]int{}
	for i, key := range p.Keys {
		if keys[key] = i; key.IsColumn() {
			keysByColumn[key.Reads] = i
		}
	}
	overGroups := func(e *expr.Expr) *expr.Expr {
		i, isKey := keys[e]
		if e.IsColumn() { // perhaps widened to another type
			i, isKey = keysByColumn[e.Reads]
		}
		if isKey && !e.IsConstant() {
			return b.Column(FirstGroupColumn+i, e.Type)
		}
		if e.IsColumn() && e.Reads < FirstWindowColumn && err == nil {
			err = b.errNotGrouped(e)
		}
		return nil
	}
	places := append(pointersTo(p.Outputs), b.windowPlaces()...)
	if p.Having != nil {
		places = append(places, &p.Having)
	}
	for _, place := range places {
		*place = b.Replace(*place, overGroups)
	}
	return err
}

func (b *selection) errNotGrouped(column *expr.Expr) error {
	name, pos := "a column", b.query.Pos
	reads := func(e *expr.Expr) (found bool) {
		e.Walk(func(e *expr.Expr) bool {
			found = found || e.Reads == column.Reads
			return !found
		})
		return found
	}
	for _, r := range b.relations {
		if i := slices.IndexFunc(r.columns, reads); i >= 0 {
			name = "column " + errcode.Quote(r.names[i])
		}
	}
	for _, item := range slices.Backward(b.items) {
		item.Expr.Contains(func(node *sql.Expr) bool {
			if e, _, _ := b.column(node); node.Kind == sql.Name && e != nil && reads(e) && !item.Expr.Contains(aggregate.Is) {
				pos = node.Pos
			}
			return false
		})
	}
	return b.errorf(errcode.InvalidQuery, pos, "%s must be in GROUP BY or inside an aggregate", name)
}
