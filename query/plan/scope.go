package plan

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// scopeMark starts the part of a shape's key that comes from the scope. No statement's key has it.
const scopeMark = "\xff\xfe"

// filter is a scope's Filter, with the positions of its values among the literals: as text, and as integers.
type filter struct {
	column          string
	texts, integers []int
}

// scanShape extends a statement's shape by all of a scope that its plan depends on. The values of
// filters become literals, so that users share plans.
func scanShape(shape *sql.Shape, text string, params sql.Params, scope tenancy.Scope) (filters []filter, _ error) {
	if err := shape.Scan(text, params); err != nil || !scope.IsTenant() {
		return nil, err
	}
	shape.Key = append(shape.Key, scopeMark...)
	add := func(positions *[]int, t schema.Type, value vector.Value) {
		*positions = append(*positions, len(shape.Literals))
		shape.Key, shape.Literals = append(shape.Key, byte(t)), append(shape.Literals, sql.Literal{Type: t, Value: value})
	}
	for _, given := range scope.Filters() {
		f := filter{column: given.Column}
		shape.Key = vector.AppendString(append(shape.Key, scopeMark...), given.Column)
		for _, value := range given.Values {
			add(&f.texts, schema.Varchar, vector.Value{Str: strings.Clone(value)}) // a plan may keep it
			if n, ok := tenancy.Integer(value); ok {
				add(&f.integers, schema.BigInt, vector.Value{Int: n})
			}
		}
		filters = append(filters, f)
	}
	return filters, nil
}

// confine applies the scope to a table's relation. Its filters come before every condition of the
// query, so that none which may fail meets another user's rows.
func (b *selection) confine(t *schema.Table, r *relation) error {
	for i := 0; i < len(b.filters) && !t.Shared; i++ {
		position, literals := t.Position(b.filters[i].column), b.filters[i].texts
		if t.Columns[position].Type != schema.Varchar {
			literals = b.filters[i].integers
		}
		condition, err := b.oneOf(r.columns[position], literals)
		if err != nil {
			return err
		}
		b.conjuncts = append(b.conjuncts, condition)
	}
	for position := range slices.Backward(t.Columns) {
		if !b.scope.Sees(t, position) {
			r.names, r.columns = slices.Delete(r.names, position, position+1), slices.Delete(r.columns, position, position+1)
		}
	}
	return nil
}

func (b *selection) oneOf(column *expr.Expr, literals []int) (*expr.Expr, error) {
	if len(literals) == 0 {
		return b.Bind(&sql.Expr{Kind: sql.Constant, Index: sql.Keyword, Literal: sql.Literal{Type: schema.Boolean}})
	}
	b.Parameterize = true
	defer func() { b.Parameterize = false }()
	args := []*expr.Expr{column}
	for _, index := range literals {
		value, err := b.Bind(&sql.Expr{Kind: sql.Constant, Index: index, Literal: b.literals[index]})
		if err != nil {
			return nil, err
		}
		args = append(args, value)
	}
	return b.Apply("in", args...)
}
