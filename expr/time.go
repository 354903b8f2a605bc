package expr

import (
	"fmt"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

func bindNow(b *Binder, _ []*Expr) (*Expr, error) {
	return b.add(Expr{Name: "now", Type: schema.Timestamp, Contextual: true,
		kernel: func(c *Context, out *vector.Vector, _ []*vector.Vector) error {
			vector.Fill(out.Ints, c.Now)
			return nil
		}}), nil
}

func bindDateTrunc(b *Binder, args []*Expr) (*Expr, error) {
	name, ok := b.Fixed(args[0])
	if !ok || args[0].Type != schema.Varchar {
		return nil, errcode.InvalidQuery.Errorf("the first argument of DATE_TRUNC is a unit in quotes, such as 'hour'")
	}
	unit, err := calendar.ParseUnit(name.Str)
	if err != nil {
		return nil, err
	}
	t, err := b.coerce(args[1], schema.Timestamp)
	if err != nil {
		return nil, err
	}
	return b.truncate(t, unit), nil
}

func (b *Binder) truncate(t *Expr, width calendar.Interval) *Expr {
	return b.add(Expr{Name: "truncate", variant: fmt.Sprint(width), Type: schema.Timestamp, Args: []*Expr{t},
		Bucket: width, Contextual: true,
		kernel: func(c *Context, out *vector.Vector, args []*vector.Vector) error {
			// Times come in order, so the last row's bucket is usually this row's too.
			var start, from, until int64
			for i, t := range args[0].Ints {
				if (t < from || t >= until) && !out.IsNull(i) {
					from = t
					start, until = width.Truncate(t, c.Zone)
				}
				out.Ints[i] = start
			}
			return nil
		}})
}

func (b *Binder) shift(t *Expr, length calendar.Interval) *Expr {
	return b.add(Expr{Name: "shift", variant: fmt.Sprint(length), Type: schema.Timestamp, Args: []*Expr{t},
		Contextual: length.Months != 0 || length.Days != 0,
		kernel: eachRow(func(c *Context, args []*vector.Vector, i int) (vector.Value, error) {
			shifted := length.After(args[0].Ints[i], c.Zone)
			if !calendar.InRange(shifted) {
				return vector.Value{}, errcode.Overflow.Errorf("the INTERVAL leads from %s out of the years 1 to 9999", calendar.Format(args[0].Ints[i]))
			}
			return vector.Value{Int: shifted}, nil
		})})
}
