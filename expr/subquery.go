package expr

import (
	"strconv"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// A subquery's rows are worked out before the query that uses it starts. The functions here
// take its position in Context.Inputs, and the type of its one column.

// Scalar returns the value of a subquery, which is NULL if it has no row.
func (b *Binder) Scalar(input int, t schema.Type) *Expr {
	return b.add(Expr{Name: "subquery", index: input, Type: t, Contextual: true,
		kernel: func(c *Context, out *vector.Vector, _ []*vector.Vector) error {
			switch rows := c.Inputs[input]; rows.Len() {
			case 0:
				out.SetNull(0)
			case 1:
				out.Set(0, rows[0].Value(0))
			default:
				return errcode.InvalidValue.Errorf("a subquery that stands for one value has more than one row")
			}
			return nil
		}})
}

// Exists returns whether a subquery has a row.
func (b *Binder) Exists(input int) *Expr {
	return b.add(Expr{Name: "exists", index: input, Type: schema.Boolean, Contextual: true,
		kernel: func(c *Context, out *vector.Vector, _ []*vector.Vector) error {
			out.Ints[0] = truth(c.Inputs[input].Len() > 0)
			return nil
		}})
}

// In returns whether a subquery has the value of e.
func (b *Binder) In(e *Expr, input int, t schema.Type) (*Expr, error) {
	name := "in " + strconv.Itoa(input)
	test := func(b *Binder, args []*Expr) (*Expr, error) {
		sides := []*Expr{args[0], b.Column(0, t)}
		if err := b.unifyForComparing(sides); err != nil {
			return nil, err
		}
		return b.add(Expr{Name: name, Type: schema.Boolean, Args: sides[:1], Contextual: true,
			form: memberOf(func(c *Context, _ *Expr, set *valueSet) error {
				all, mark := vector.Range(0, c.Inputs[input].Len()), c.Mark()
				for at := 0; at < all.Len(); at += vector.BatchRows {
					values, err := c.Eval(sides[1], &c.Inputs[input], all.Batch(at))
					if err != nil {
						return err
					}
					set.addAll(values, c.Positions(values.Len()))
					c.Release(mark)
				}
				return nil
			})}), nil
	}
	if e.Type.IsArray() && !t.IsArray() {
		return b.overElements(name, []*Expr{e}, true, test)
	}
	return test(b, []*Expr{e})
}
