package expr

import (
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

func bindAnd(b *Binder, args []*Expr) (*Expr, error) { return b.junction("and", 0, args) }
func bindOr(b *Binder, args []*Expr) (*Expr, error)  { return b.junction("or", 1, args) }

// junction binds AND or OR. One operand that has the deciding value settles a row.
func (b *Binder) junction(name string, deciding int64, args []*Expr) (*Expr, error) {
	if err := b.coerceAll(args, schema.Boolean); err != nil {
		return nil, err
	}
	evaluate := func(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
		vector.Fill(out.Ints, 1-deciding)
		return c.narrowing(rows, len(e.Args), func(step int, open vector.Rows, at []uint32) (int, error) {
			v, err := c.Eval(e.Args[step], src, open)
			if err != nil {
				return 0, err
			}
			kept := 0
			for i, position := range at {
				if v.IsNull(i) {
					out.SetNull(int(position))
				} else if v.Ints[i] == deciding {
					out.Set(int(position), vector.Value{Int: deciding})
					continue
				}
				at[kept] = position
				kept++
			}
			return kept, nil
		})
	}
	return b.add(Expr{Name: name, Type: schema.Boolean, Args: args, form: evaluate}), nil
}

// narrowing runs steps on ever fewer rows. Each gets the open rows and their positions within
// rows, moves the positions that stay open to the front, and returns their number.
func (c *Context) narrowing(rows vector.Rows, steps int, run func(step int, open vector.Rows, at []uint32) (int, error)) error {
	at, buf := c.Positions(rows.Len()), c.Positions(rows.Len())
	for i := range at {
		at[i] = uint32(i)
	}
	mark := c.Mark()
	for step := 0; step < steps && len(at) > 0; step++ {
		kept, err := run(step, rows.Subset(at, buf), at)
		if err != nil {
			return err
		}
		at = at[:kept]
		c.Release(mark)
	}
	return nil
}

func bindNot(b *Binder, args []*Expr) (*Expr, error) {
	if err := b.coerceAll(args, schema.Boolean); err != nil {
		return nil, err
	}
	return b.apply("not", schema.Boolean, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		for i, x := range args[0].Ints {
			out.Ints[i] = x ^ 1
		}
		return nil
	}, args...), nil
}

// bindIs binds IS TRUE or IS FALSE.
func bindIs(want bool) func(*Binder, []*Expr) (*Expr, error) {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		if err := b.coerceAll(args, schema.Boolean); err != nil {
			return nil, err
		}
		differs, err := bindIsDistinct(b, []*Expr{args[0], b.literal(schema.Boolean, vector.Bool(want))})
		if err != nil {
			return nil, err
		}
		return bindNot(b, []*Expr{differs})
	}
}

// bindCase takes pairs of a condition and a result, and then the result for all other rows.
func bindCase(b *Binder, args []*Expr) (*Expr, error) {
	last := len(args) - 1
	results := []*Expr{args[last]}
	for i := 0; i < last; i += 2 {
		if err := b.coerceAll(args[i:i+1], schema.Boolean); err != nil {
			return nil, err
		}
		results = append(results, args[i+1])
	}
	t, err := b.unify(results)
	if err != nil {
		return nil, err
	}
	args[last] = results[0]
	for i, result := range results[1:] {
		args[2*i+1] = result
	}
	return b.add(Expr{Name: "case", Type: t, Args: args, form: evalCase}), nil
}

func evalCase(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
	last := len(e.Args) - 1
	return c.narrowing(rows, last/2+1, func(step int, open vector.Rows, at []uint32) (int, error) {
		if 2*step == last {
			v, err := c.Eval(e.Args[last], src, open)
			for i := 0; err == nil && i < len(at); i++ {
				out.Set(int(at[i]), v.Value(i))
			}
			return 0, err
		}
		hits, err := c.Select(e.Args[2*step], src, open)
		if err != nil {
			return 0, err
		}
		v, err := c.Eval(e.Args[2*step+1], src, open.Subset(hits, c.Positions(len(hits))))
		if err != nil {
			return 0, err
		}
		kept, hit := 0, 0
		for i, position := range at {
			if hit < len(hits) && int(hits[hit]) == i {
				out.Set(int(position), v.Value(hit))
				hit++
			} else {
				at[kept] = position
				kept++
			}
		}
		return kept, nil
	})
}

func bindCoalesce(b *Binder, args []*Expr) (*Expr, error) {
	t, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	return b.add(Expr{Name: "coalesce", Type: t, Args: args, form: evalCoalesce}), nil
}

func evalCoalesce(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
	return c.narrowing(rows, len(e.Args), func(step int, open vector.Rows, at []uint32) (int, error) {
		v, err := c.Eval(e.Args[step], src, open)
		if err != nil {
			return 0, err
		}
		kept := 0
		for i, position := range at {
			if v.IsNull(i) && step < len(e.Args)-1 {
				at[kept] = position
				kept++
			} else {
				out.Set(int(position), v.Value(i))
			}
		}
		return kept, nil
	})
}

func bindNullIf(b *Binder, args []*Expr) (*Expr, error) {
	equal, err := b.compare("=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	return bindCase(b, []*Expr{equal, b.literal(schema.Null, vector.Value{Null: true}), args[0]})
}
