package plan

import (
	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

// maxListLength limits the select list, the group keys, the sort keys and the aggregates, each.
const maxListLength = 2000

var one = sql.Literal{Type: schema.BigInt, Value: vector.Value{Int: 1}}

// allowance is a set of the things that a clause may hold.
type allowance uint8

const (
	aliases allowance = 1 << iota
	aggregates
	windows
	// elements makes an array that is a group key stand for its element. aggregates implies it.
	elements
)

// selection holds the state of binding one SELECT.
type selection struct {
	*stage
	environment
	query *sql.Query
	core  *sql.Select

	relations    []*relation
	items        []sql.Item // with stars expanded
	expanded     map[*sql.Expr]*expr.Expr
	itemsByAlias map[string]*sql.Expr
	// aliasFirst has the names that mean an alias although a column has that name too.
	aliasFirst map[*sql.Expr]bool
	binding    map[*sql.Expr]bool // the items being bound

	clause  string // being bound, for messages
	allowed allowance

	calls  map[aggregate.Call]int
	states map[aggregate.State]int
	// elements stand for the arrays that are group keys.
	elements map[*expr.Expr]*expr.Expr

	windows   []Window
	windowsOf map[*sql.Expr]*expr.Expr
	qualify   *expr.Expr
}

func newSelection(s *stage, q *sql.Query, around environment) *selection {
	b := &selection{stage: s, environment: around, query: q, core: q.Select,
		expanded: map[*sql.Expr]*expr.Expr{}, itemsByAlias: map[string]*sql.Expr{}, binding: map[*sql.Expr]bool{}, aliasFirst: map[*sql.Expr]bool{},
		calls: map[aggregate.Call]int{}, states: map[aggregate.State]int{},
		elements: map[*expr.Expr]*expr.Expr{}, windowsOf: map[*sql.Expr]*expr.Expr{}}
	if q.Select == nil {
		b.core = &sql.Select{Distinct: q.Distinct, Items: everything(q.Pos)}
	}
	b.activate()
	return b
}

// activate makes the stage's Binder resolve names in this SELECT.
func (b *selection) activate() {
	b.Resolve = b.resolve
	b.Substitute = func(e *expr.Expr) *expr.Expr {
		if element := b.elements[e]; element != nil && b.allowed&(aggregates|elements) != 0 {
			return element
		}
		return e
	}
}

func (b *selection) enter(clause string, allowed allowance) { b.clause, b.allowed = clause, allowed }

func (b *selection) resolve(node *sql.Expr) (*expr.Expr, error) {
	if long := aggregate.Expand(node); long != nil {
		return b.Bind(long)
	}
	switch {
	case node.Kind == sql.Name:
		return b.bindName(node)
	case node.Query != nil:
		return b.bindSubquery(node, node)
	case node.Kind == sql.Operator && node.Name == "in" && len(node.Args) == 2 && node.Args[1].Kind == sql.Subquery:
		return b.bindSubquery(node, node.Args[1])
	case node.Kind == sql.Call && windowFunctions[expr.Key(node.Name)] != nil, node.Over != nil && aggregate.Is(node):
		return b.bindWindow(node)
	case aggregate.Is(node):
		return b.bindAggregate(node)
	}
	return nil, nil
}

func (b *selection) bindClauses() error {
	if b.query.Select == nil {
		b.listItems()
	}
	for _, step := range []func() error{b.bindKeys, b.bindOutputs, b.bindOrder, b.regroup} {
		if err := step(); err != nil {
			return err
		}
	}
	b.placeConjuncts()
	b.narrowInputs()
	if len(b.windows) > 0 {
		if err := b.addWindowStage(); err != nil {
			return err
		}
	}
	if b.core.Distinct && b.plan.Grouped {
		if err := b.nextStage(pointersTo(b.plan.Outputs)); err != nil {
			return err
		}
	}
	if b.core.Distinct {
		b.groupByOutputs()
	}
	if err := b.bindLimits(); err != nil {
		return err
	}
	return b.commit(b.query.Pos)
}

func pointersTo(lists ...[]*expr.Expr) (places []**expr.Expr) {
	for _, list := range lists {
		for i := range list {
			places = append(places, &list[i])
		}
	}
	return places
}

// nextStage commits the stage, and goes on in a new one that reads its rows and has its outputs
// and order. The old one gives the columns that the expressions at places read, and those are
// changed to read them from there.
func (b *selection) nextStage(places []**expr.Expr) error {
	old := b.plan
	b.plan = &Plan{Columns: old.Columns, Outputs: old.Outputs, Order: old.Order, Limit: NoLimit, Text: Text{Order: old.Text.Order}}
	old.Columns, old.Outputs, old.Order, old.Text.Order = nil, nil, nil, nil
	positions := map[*expr.Expr]int{}
	give := func(e *expr.Expr) *expr.Expr {
		if _, given := positions[e]; !given {
			positions[e], old.Outputs, old.Columns = len(old.Outputs), append(old.Outputs, e), append(old.Columns, schema.Column{Type: e.Type})
		}
		return b.Column(positions[e], e.Type)
	}
	for _, place := range places {
		*place = b.Replace(*place, func(e *expr.Expr) *expr.Expr {
			if e.IsColumn() && (e.Reads < FirstWindowColumn || e.Reads >= FirstGroupColumn) {
				return give(e)
			}
			return nil
		})
	}
	if len(old.Outputs) == 0 { // rows need a column to be counted by
		constant, _ := b.Bind(&sql.Expr{Index: sql.Keyword, Literal: one})
		give(constant)
	}
	err := (&stage{planner: b.planner, plan: old}).commit(b.query.Pos)
	b.plan.Inputs = []int{old.Number}
	return err
}

func (b *selection) checkLength(node *sql.Expr, length int, what string) error {
	if length > maxListLength {
		return b.Errorf(errcode.LimitExceeded, node, "the query passes the limit of %d %s", maxListLength, what)
	}
	return nil
}

// byOrdinal returns the entry of the select list that node stands for if it is a number, or else node.
func (b *selection) byOrdinal(node *sql.Expr) (*sql.Expr, error) {
	if node.Kind != sql.Constant || node.Literal.Type != schema.BigInt {
		return node, nil
	}
	n := node.Literal.Value.Int
	if n < 1 || n > int64(len(b.items)) {
		return nil, b.Errorf(errcode.InvalidQuery, node, "%s %d is not a position in the select list, which has %d", b.clause, n, len(b.items))
	}
	return b.items[n-1].Expr, nil
}

func (b *selection) bindItems() (outputs []*expr.Expr, columns []schema.Column, _ error) {
	for _, item := range b.items {
		b.enter("the select list", aliases|aggregates|windows)
		if item.Expr.Kind == sql.Star {
			return nil, nil, b.Errorf(errcode.InvalidQuery, item.Expr, "%s names no table in FROM", item.Expr)
		} else if err := b.checkLength(item.Expr, len(b.items), "result columns"); err != nil {
			return nil, nil, err
		}
		e, err := b.bindItem(item.Expr)
		if err != nil {
			return nil, nil, err
		}
		name := item.Alias
		if name == "" && item.Expr.Kind == sql.Name {
			_, name, _ = b.column(item.Expr)
		}
		if name == "" {
			name = item.Expr.String()
		}
		outputs, columns = append(outputs, e), append(columns, schema.Column{Name: name, Type: e.Type})
	}
	return outputs, columns, nil
}

func (b *selection) bindOutputs() (err error) {
	p := b.plan
	if p.Outputs, p.Columns, err = b.bindItems(); err == nil && b.core.Having != nil {
		b.enter("HAVING", aliases|aggregates)
		p.Grouped = true
		p.Having, err = b.overGroups(b.core.Having, b.BindCondition)
	}
	if err == nil && b.core.Qualify != nil {
		b.enter("QUALIFY", aliases|aggregates|windows)
		if b.qualify, err = b.overGroups(b.core.Qualify, b.BindCondition); err == nil && len(b.windows) == 0 {
			err = b.Errorf(errcode.InvalidQuery, b.core.Qualify, "QUALIFY needs a window function; use WHERE or HAVING")
		}
	}
	return err
}

func (b *selection) bindOrder() error {
	p := b.plan
	positions := make(map[*expr.Expr]int, len(p.Outputs))
	for i, e := range p.Outputs {
		positions[e] = i
	}
	for _, o := range b.query.OrderBy {
		b.enter("ORDER BY", aliases|aggregates|windows)
		node, err := b.byOrdinal(o.Expr)
		if err != nil {
			return err
		}
		// Here, unlike elsewhere, an alias hides a column of the same name.
		if item := b.aliased(o.Expr); item != nil {
			node = item
		}
		e, err := b.overGroups(node, b.bindItem)
		if err != nil {
			return err
		}
		position, known := positions[e]
		if !known && b.core.Distinct {
			return b.Errorf(errcode.InvalidQuery, o.Expr, "SELECT DISTINCT can be ordered only by what it selects")
		} else if !known {
			position, positions[e] = len(p.Outputs), len(p.Outputs)
			p.Outputs = append(p.Outputs, e)
		}
		text := node.String()
		if o.Descending {
			text += " DESC"
		}
		p.Order, p.Text.Order = append(p.Order, Order{position, o.Descending, o.NullsFirst}), append(p.Text.Order, text)
		if err := b.checkLength(o.Expr, len(p.Order), "sort keys"); err != nil {
			return err
		}
	}
	return nil
}

func (b *selection) bindLimits() (err error) {
	if b.plan.Limit, err = b.count("LIMIT", b.query.Limit, NoLimit); err != nil {
		return err
	}
	b.plan.Offset, err = b.count("OFFSET", b.query.Offset, 0)
	return err
}

func (b *selection) count(clause string, node *sql.Expr, absent int) (int, error) {
	if node == nil {
		return absent, nil
	}
	if node.Kind != sql.Constant || node.Literal.Type != schema.BigInt || node.Literal.Value.Int < 0 {
		return 0, b.Errorf(errcode.InvalidQuery, node, "%s takes a whole number, 0 or more", clause)
	}
	const beyondAnyResult = 1 << 60 // and small enough to add and double
	return int(min(node.Literal.Value.Int, beyondAnyResult)), nil
}
