package plan

import (
	"slices"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/sql"
)

func (b *binder) bindKeys() error {
	for _, key := range b.query.GroupBy {
		b.enter("GROUP BY", false, true)
		node, err := b.byOrdinal(key)
		if err != nil {
			return err
		}
		e, err := b.Bind(node)
		if err != nil {
			return err
		}
		b.addKey(e, node)
		if err := b.checkLength(key, len(b.plan.Keys), "group keys"); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) addKey(e *expr.Expr, node *sql.Expr) {
	p := b.plan
	if p.Grouped = true; !slices.Contains(p.Keys, e) {
		p.Keys, p.Text.Keys = append(p.Keys, e), append(p.Text.Keys, node.String())
	}
}

// regroup makes the outputs of a grouped query read the table of groups in place of the rows.
func (b *binder) regroup() (err error) {
	p := b.plan
	if b.query.Distinct {
		if p.Grouped {
			return b.Errorf(errcode.Unsupported, b.items[0].Expr, "SELECT DISTINCT cannot be combined with GROUP BY or aggregates")
		}
		for i, e := range p.Outputs {
			b.addKey(e, b.items[i].Expr)
		}
	}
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
			return b.Column(p.FirstGroupColumn+i, e.Type)
		}
		if e.IsColumn() && e.Reads < p.FirstGroupColumn && err == nil {
			err = errcode.InvalidQuery.Errorf("column %q must be in GROUP BY or inside an aggregate", p.Table.Columns[e.Reads].Name)
		}
		return nil
	}
	for i, e := range p.Outputs {
		p.Outputs[i] = b.Replace(e, overGroups)
	}
	if p.Having != nil {
		p.Having = b.Replace(p.Having, overGroups)
	}
	return err
}
