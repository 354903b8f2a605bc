package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

// relation is the columns that an entry of FROM offers.
type relation struct {
	name    string
	names   []string
	columns []*expr.Expr
	// merged are the columns of USING, for which those of an earlier relation stand.
	merged []*expr.Expr

	positions map[string][]int // by name in lower case
}

// addColumns gives numbers to more columns of the stage.
func (s *stage) addColumns(name string, columns []schema.Column) *relation {
	r := &relation{name: name, names: schema.Names(columns)}
	for _, c := range columns {
		r.columns, s.width = append(r.columns, s.Column(s.width, c.Type)), s.width+1
	}
	return r
}

// offers reports whether a column is among those that a qualifier, which may be empty, names.
func (r *relation) offers(qualifier string, position int) bool {
	if qualifier == "" {
		return !slices.Contains(r.merged, r.columns[position])
	}
	return strings.EqualFold(qualifier, r.name)
}

func (r *relation) find(name string) []int {
	if r.positions == nil {
		r.positions = map[string][]int{}
		for i, name := range r.names {
			r.positions[strings.ToLower(name)] = append(r.positions[strings.ToLower(name)], i)
		}
	}
	return r.positions[strings.ToLower(name)]
}

// column returns the column of FROM that node names and its name as declared, or nil.
func (b *selection) column(node *sql.Expr) (found *expr.Expr, name string, _ error) {
	for _, r := range b.relations {
		if r == nil { // not bound yet
			continue
		}
		for _, position := range r.find(node.Name) {
			if !r.offers(node.Qualifier, position) {
				continue
			} else if found != nil && found != r.columns[position] {
				return nil, "", b.Errorf(errcode.InvalidQuery, node, "several columns are named %s; put a table's name or alias before it", errcode.Quote(node.String()))
			}
			found, name = r.columns[position], r.names[position]
		}
	}
	return found, name, nil
}

// aliased returns the entry of the select list that node names, or nil.
func (b *selection) aliased(node *sql.Expr) *sql.Expr {
	if node.Kind != sql.Name || node.Qualifier != "" {
		return nil
	}
	return b.itemsByAlias[strings.ToLower(node.Name)]
}

func (b *selection) bindName(node *sql.Expr) (*expr.Expr, error) {
	if e := b.expanded[node]; e != nil {
		return e, nil
	} else if e, _, err := b.column(node); (e != nil || err != nil) && (!b.aliasFirst[node] || b.binding[b.aliased(node)]) {
		return e, err
	}
	if item := b.aliased(node); item != nil && b.allowed&aliases != 0 && !b.binding[item] {
		return b.bindItem(item)
	}
	return nil, b.errUnknownColumn(node)
}

// bindItem binds an entry of the select list, within which its own alias means nothing.
func (b *selection) bindItem(item *sql.Expr) (*expr.Expr, error) {
	if len(b.binding) > sql.MaxNesting {
		return nil, b.Errorf(errcode.LimitExceeded, item, "aliases pass the limit on nesting, %d deep", sql.MaxNesting)
	}
	b.binding[item] = true
	defer delete(b.binding, item)
	return b.Bind(item)
}

func (b *selection) errUnknownColumn(node *sql.Expr) error {
	for outer := b.outer; outer != nil; outer = outer.outer {
		if e, _, _ := outer.column(node); e != nil {
			return b.Errorf(errcode.Unsupported, node, "a subquery cannot use the column %s of the query around it; use a join or IN", errcode.Quote(node.String()))
		}
	}
	var columns, tables []string
	for _, r := range b.relations {
		if r != nil {
			columns, tables = append(columns, r.names...), append(tables, r.name)
		}
	}
	if node.Qualifier != "" && !slices.ContainsFunc(tables, func(name string) bool { return strings.EqualFold(name, node.Qualifier) }) {
		return b.Errorf(errcode.UnknownColumn, node, "FROM has no %s here%s", errcode.Quote(node.Qualifier), errcode.Suggest(node.Qualifier, tables))
	}
	columns = append(columns, slices.Sorted(maps.Keys(b.itemsByAlias))...)
	columns = slices.DeleteFunc(columns, func(name string) bool { return strings.EqualFold(name, node.Name) })
	return b.Errorf(errcode.UnknownColumn, node, "there is no column %s%s", errcode.Quote(node.String()), errcode.Suggest(node.Name, columns))
}

// listItems expands the stars of the select list, and notes its aliases.
func (b *selection) listItems() {
	for _, item := range b.core.Items {
		if alias := strings.ToLower(item.Alias); alias != "" && b.itemsByAlias[alias] == nil {
			b.itemsByAlias[alias] = item.Expr
		}
		listed := len(b.items)
		for _, r := range b.relations {
			for i := 0; item.Expr.Kind == sql.Star && i < len(r.names) && len(b.items) <= maxListLength; i++ {
				if r.offers(item.Expr.Qualifier, i) {
					node := &sql.Expr{Kind: sql.Name, Pos: item.Expr.Pos, Name: r.names[i]}
					b.items, b.expanded[node] = append(b.items, sql.Item{Expr: node, Alias: r.names[i]}), r.columns[i]
				}
			}
		}
		if len(b.items) == listed {
			b.items = append(b.items, item)
		}
	}
}
