package plan

import (
	"strings"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

// maxListLength limits the select list, the group keys, the sort keys and the aggregates, each.
const maxListLength = 2000

// binder holds the state of planning one statement.
type binder struct {
	*expr.Binder
	query *sql.Select
	plan  *Plan
	items []sql.Item // with stars expanded

	clause          string // being bound, for messages
	allowAggregates bool
	allowAliases    bool
	itemsByAlias    map[string]*sql.Expr
	calls           map[aggregate.Call]int
	states          map[aggregate.State]int
}

func bind(text string, query *sql.Select, table *schema.Table) (*binder, error) {
	b := &binder{
		Binder: expr.NewBinder(text), query: query,
		plan:         &Plan{Explain: query.Explain, Analyze: query.Analyze, Table: table},
		itemsByAlias: map[string]*sql.Expr{}, calls: map[aggregate.Call]int{}, states: map[aggregate.State]int{},
	}
	b.Resolve = b.resolve
	if table != nil {
		b.plan.FirstGroupColumn = len(table.Columns)
	}
	for _, step := range []func() error{b.expandItems, b.bindWhere, b.bindKeys, b.bindOutputs, b.bindOrder, b.regroup, b.bindLimits} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b.plan.Tree, b.plan.Text.WhyNoTree = treeNeed(b.plan)
	return b, nil
}

func (b *binder) enter(clause string, aggregates, aliases bool) {
	b.clause, b.allowAggregates, b.allowAliases = clause, aggregates, aliases
}

func (b *binder) qualifies(qualifier string) bool {
	from := b.query.From
	if from == nil {
		return false
	}
	name := from.Alias
	if name == "" {
		name = from.Name[strings.LastIndexByte(from.Name, '.')+1:]
	}
	return qualifier == "" || strings.EqualFold(qualifier, name)
}

func (b *binder) resolve(node *sql.Expr) (*expr.Expr, error) {
	if aggregate.Is(node) {
		return b.bindAggregate(node)
	}
	if node.Kind != sql.Name {
		return nil, nil
	}
	if b.qualifies(node.Qualifier) {
		if column := b.TableColumn(b.plan.Table, node); column != nil {
			return column, nil
		}
	}
	if item := b.aliased(node); item != nil && b.allowAliases {
		b.allowAliases = false
		defer func() { b.allowAliases = true }()
		return b.Bind(item)
	}
	return nil, nil
}

// aliased returns the entry of the select list that node names, or nil.
func (b *binder) aliased(node *sql.Expr) *sql.Expr {
	if node.Kind != sql.Name || node.Qualifier != "" {
		return nil
	}
	return b.itemsByAlias[strings.ToLower(node.Name)]
}

func (b *binder) bindAggregate(node *sql.Expr) (*expr.Expr, error) {
	if !b.allowAggregates {
		return nil, b.Errorf(errcode.InvalidQuery, node, "%s cannot hold an aggregate", b.clause)
	}
	defer b.enter(b.clause, true, b.allowAliases)
	b.enter("the argument of an aggregate", false, false)
	call, err := aggregate.Bind(b.Binder, node)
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
	return b.Column(p.FirstGroupColumn+len(p.Keys)+index, call.Type), b.checkLength(node, len(p.Calls), "aggregates")
}

func (b *binder) checkLength(node *sql.Expr, length int, what string) error {
	if length > maxListLength {
		return b.Errorf(errcode.LimitExceeded, node, "the query passes the limit of %d %s", maxListLength, what)
	}
	return nil
}

func (b *binder) expandItems() error {
	for _, item := range b.query.Items {
		switch {
		case item.Expr.Kind != sql.Star:
			b.items = append(b.items, item)
			if alias := strings.ToLower(item.Alias); alias != "" && b.itemsByAlias[alias] == nil {
				b.itemsByAlias[alias] = item.Expr
			}
		case !b.qualifies(item.Expr.Qualifier):
			return b.Errorf(errcode.InvalidQuery, item.Expr, "%s names no table in FROM", item.Expr)
		default:
			for _, c := range b.plan.Table.Columns {
				b.items = append(b.items, sql.Item{Expr: &sql.Expr{Kind: sql.Name, Pos: item.Expr.Pos, Name: c.Name}})
			}
		}
		if err := b.checkLength(item.Expr, len(b.items), "result columns"); err != nil {
			return err
		}
	}
	return nil
}

// byOrdinal returns the entry of the select list that node stands for if it is a number, or else node.
func (b *binder) byOrdinal(node *sql.Expr) (*sql.Expr, error) {
	if node.Kind != sql.Constant || node.Literal.Type != schema.BigInt {
		return node, nil
	}
	n := node.Literal.Value.Int
	if n < 1 || n > int64(len(b.items)) {
		return nil, b.Errorf(errcode.InvalidQuery, node, "%s %d is not a position in the select list, which has %d", b.clause, n, len(b.items))
	}
	return b.items[n-1].Expr, nil
}

func (b *binder) bindOutputs() error {
	p := b.plan
	b.enter("the select list", true, false)
	for _, item := range b.items {
		e, err := b.Bind(item.Expr)
		if err != nil {
			return err
		}
		name := item.Alias
		if name == "" && item.Expr.Kind == sql.Name {
			name = p.Table.Columns[e.Reads].Name
		} else if name == "" {
			name = item.Expr.String()
		}
		p.Outputs, p.Columns = append(p.Outputs, e), append(p.Columns, schema.Column{Name: name, Type: e.Type})
	}
	if b.query.Having == nil {
		return nil
	}
	var err error
	b.enter("HAVING", true, true)
	p.Having, err = b.BindCondition(b.query.Having)
	p.Grouped = true
	return err
}

func (b *binder) bindOrder() error {
	p := b.plan
	positions := make(map[*expr.Expr]int, len(p.Outputs))
	for i, e := range p.Outputs {
		positions[e] = i
	}
	for _, o := range b.query.OrderBy {
		b.enter("ORDER BY", true, true)
		node, err := b.byOrdinal(o.Expr)
		if err != nil {
			return err
		}
		// Here, unlike elsewhere, an alias hides a column of the same name.
		if item := b.aliased(o.Expr); item != nil {
			node, b.allowAliases = item, false
		}
		e, err := b.Bind(node)
		if err != nil {
			return err
		}
		position, known := positions[e]
		if !known && b.query.Distinct {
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

func (b *binder) bindLimits() (err error) {
	if b.plan.Limit, err = b.count("LIMIT", b.query.Limit, NoLimit); err != nil {
		return err
	}
	b.plan.Offset, err = b.count("OFFSET", b.query.Offset, 0)
	return err
}

func (b *binder) count(clause string, node *sql.Expr, absent int) (int, error) {
	if node == nil {
		return absent, nil
	}
	if node.Kind != sql.Constant || node.Literal.Type != schema.BigInt || node.Literal.Value.Int < 0 {
		return 0, b.Errorf(errcode.InvalidQuery, node, "%s takes a whole number, 0 or more", clause)
	}
	const beyondAnyResult = 1 << 60 // and small enough to add and double
	return int(min(node.Literal.Value.Int, beyondAnyResult)), nil
}
