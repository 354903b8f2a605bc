package expr

import (
	"slices"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

func bindIn(b *Binder, args []*Expr) (*Expr, error) {
	if slices.ContainsFunc(args[1:], func(item *Expr) bool { return !item.IsConstant() }) {
		tests := make([]*Expr, len(args)-1)
		for i, item := range args[1:] {
			var err error
			if tests[i], err = comparison("=")(b, []*Expr{args[0], item}); err != nil {
				return nil, err
			}
		}
		return bindOr(b, tests)
	}
	list := args[:1]
	for _, item := range args[1:] {
		if _, literal, ok := b.againstExact("=", args[0], item); !ok {
			list = append(list, item)
		} else if literal != nil {
			list = append(list, literal)
		}
	}
	if len(list) == 1 { // no value of its type is in the list
		return b.compare("<", args[0], args[0])
	} else if err := b.unifyForComparing(list); err != nil {
		return nil, err
	}
	return b.add(Expr{Name: "in", Type: schema.Boolean, Args: list, form: memberOf(fillFromList)}), nil
}

func fillFromList(c *Context, e *Expr, set *valueSet) error {
	for _, item := range e.Args[1:] {
		value, err := c.Constant(item)
		if err != nil {
			return err
		}
		set.values.Add(value)
		set.hasNull = set.hasNull || value.Null
	}
	return nil
}

// valueSet is the right side of an IN, hashed once a query.
type valueSet struct {
	filled, hasNull bool
	values          vector.Interner
}

func (s *valueSet) addAll(values *vector.Vector, codes []uint32) {
	s.values.AddAll(values, codes)
	s.hasNull = s.hasNull || slices.Contains(values.Nulls, true)
}

func memberOf(fill func(*Context, *Expr, *valueSet) error) form {
	return func(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
		set := &c.state(e).set
		if !set.filled {
			set.values.Reset(e.Args[0].Kind())
			set.hasNull = false
			if err := fill(c, e, set); err != nil {
				return err
			}
			set.values.Settle()
			set.filled = true
		}
		v, err := c.Eval(e.Args[0], src, rows)
		if err != nil {
			return err
		}
		codes := c.Positions(v.Len())
		set.values.FindAll(v, codes)
		for i, code := range codes {
			out.Ints[i] = truth(code != 0)
		}
		if set.hasNull {
			for _, code := range codes {
				out.Nulls = append(out.Nulls, code == 0)
			}
		} else if set.values.Len() > 1 {
			out.AddNulls(v)
		}
		return nil
	}
}
