package plan

import (
	"slices"

	"github.com/gamaydb/gamay/expr"
)

func (b *binder) bindWhere() error {
	if b.query.Where == nil {
		return nil
	}
	// Only here do literals vary from call to call. Elsewhere they name columns and decide
	// which expressions are equal, so each value gets a plan of its own.
	b.Parameterize = true
	b.enter("WHERE", false, true)
	where, err := b.BindCondition(b.query.Where)
	if b.Parameterize = false; err != nil {
		return err
	}
	p := b.plan
	var others []Condition
	where.Walk(func(e *expr.Expr) bool {
		if e.Name == "and" {
			return true
		}
		switch c := classify(e); {
		case c.Op == "":
			others = append(others, c)
		case c.Column == p.Table.Time && len(c.Constants) == 1:
			p.TimeBounds = append(p.TimeBounds, c)
		default:
			p.Conditions = append(p.Conditions, c)
		}
		return false
	})
	p.Conditions = append(p.Conditions, others...)
	return nil
}

func classify(e *expr.Expr) Condition {
	op := e.Name
	if op == "in" {
		op = "="
	}
	if !slices.Contains([]string{"=", "<", "<=", ">", ">="}, op) || !e.Args[0].IsColumn() ||
		slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !arg.IsConstant() }) {
		return Condition{Expr: e}
	}
	return Condition{Expr: e, Op: op, Column: e.Args[0].Reads, Constants: e.Args[1:]}
}
