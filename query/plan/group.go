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
	for _, key := range keys {
		b.enter("GROUP BY", aliases)
		node, err := b.byOrdinal(key)
		if err != nil {
			return err
		}
		e, err := b.bindItem(node)
		if err != nil {
			return err
		}
		if array := e; array.Type.IsArray() {
			if b.elements[array] == nil {
				element, step := b.unnest(array)
				b.elements[array], step.Left = element, true
			}
			e = b.elements[array]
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

// preferringAliases returns node, a condition or a sort key over groups. Within it, a name that is
// both a column and an alias means the alias from here on, unless it is a group key or inside an
// aggregate. So SUM(n) AS n … HAVING n > 1 works.
func (b *selection) preferringAliases(node *sql.Expr) *sql.Expr {
	if !b.plan.Grouped || slices.ContainsFunc(b.items, func(item sql.Item) bool { return item.Expr == node }) {
		return node
	}
	seen := map[*sql.Expr]bool{}
	var visit func(*sql.Expr)
	visit = func(node *sql.Expr) {
		if seen[node] || aggregate.Is(node) {
			return
		}
		seen[node] = true
		for _, arg := range node.Args {
			visit(arg)
		}
		if item := b.aliased(node); item != nil && item.Contains(aggregate.Is) {
			if column, _, _ := b.column(node); column != nil && !slices.Contains(b.plan.Keys, column) {
				b.expanded[node] = b.plan.Outputs[slices.IndexFunc(b.items, func(i sql.Item) bool { return i.Expr == item })]
			}
		}
	}
	visit(node)
	return node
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
