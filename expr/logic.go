package expr

import (
	"math"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var conditionFunctions = []function{
	special("coalesce if_null", "a…", "The first that is not NULL", bindCoalesce),
	special("null_if", "a, b", "NULL if they are equal, and otherwise a", bindNullIf),
	special("if", "condition, a, b", "", bindCase),
	special("least", "a…", "Skips NULLs", extreme("least", -1)),
	special("greatest", "a…", "", extreme("greatest", 1)),
}

func bindAnd(b *Binder, args []*Expr) (*Expr, error) { return b.junction("and", 0, args) }
func bindOr(b *Binder, args []*Expr) (*Expr, error)  { return b.junction("or", 1, args) }

// junction binds AND or OR. One operand that has the deciding value settles a row.
func (b *Binder) junction(name string, deciding int64, args []*Expr) (*Expr, error) {
	if err := b.coerceAll(args, schema.Boolean); err != nil {
		return nil, err
	}
	evaluate := func(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
		return c.narrowing(rows, len(e.Args), func(step int, open vector.Rows, at []uint32) (int, error) {
			v, err := c.Eval(e.Args[step], src, open)
			if err != nil {
				return 0, err
			}
			kept := 0
			if len(v.Nulls) == 0 && len(out.Nulls) == 0 {
				for i, position := range at {
					out.Ints[position], at[kept] = v.Ints[i], position
					kept += int(v.Ints[i] ^ deciding)
				}
				return kept, nil
			}
			out.Nulls = vector.Extended(out.Nulls, len(out.Ints))
			for i, position := range at {
				null := v.IsNull(i)
				open := null || v.Ints[i] != deciding
				out.Ints[position], out.Nulls[position] = deciding^truth(open), open && (null || out.Nulls[position])
				at[kept] = position
				kept += vector.Bit(open)
			}
			return kept, nil
		})
	}
	return b.add(Expr{Name: name, Type: schema.Boolean, Args: args, form: evaluate}), nil
}

// narrowing runs steps on ever fewer rows. Each gets the open rows and their positions within
// rows, moves the positions that stay open to the front, and returns their number.
func (c *Context) narrowing(rows vector.Rows, steps int, run func(step int, open vector.Rows, at []uint32) (int, error)) error {
	at, buf := vector.Ascending(c.Positions(rows.Len()), 0), c.Positions(rows.Len())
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
	t, err := b.Unify(results)
	if err != nil {
		return nil, err
	}
	args[last] = results[0]
	for i, result := range results[1:] {
		args[2*i+1] = result
	}
	return b.add(Expr{Name: "case", Type: t, Args: args, form: evalCase}), nil
}

// evalInto sets the given positions of out to the values of e for rows.
func (c *Context) evalInto(e *Expr, src vector.Source, rows vector.Rows, at []uint32, out *vector.Vector) error {
	if !e.IsConstant() || e.Kind() != vector.String || len(at) == 0 {
		v, err := c.Eval(e, src, rows)
		if err == nil {
			out.Scatter(v, at)
		}
		return err
	}
	value, err := c.Constant(e)
	for _, position := range at {
		if out.Strs[position] = value.Str; value.Null { // a constant outlives out, so it needs no copy
			out.SetNull(int(position))
		}
	}
	return err
}

func evalCase(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
	last := len(e.Args) - 1
	return c.narrowing(rows, last/2+1, func(step int, open vector.Rows, at []uint32) (int, error) {
		if 2*step == last {
			return 0, c.evalInto(e.Args[last], src, open, at, out)
		}
		hits, err := c.Select(e.Args[2*step], src, open)
		if err != nil {
			return 0, err
		}
		targets := c.Positions(len(hits))
		vector.Gather(targets, at, hits)
		if err := c.evalInto(e.Args[2*step+1], src, open.Subset(hits, c.Positions(len(hits))), targets, out); err != nil {
			return 0, err
		}
		const taken = math.MaxUint32
		for _, hit := range hits {
			at[hit] = taken
		}
		kept := 0
		for _, position := range at {
			at[kept] = position
			kept += vector.Bit(position != taken)
		}
		return kept, nil
	})
}

func bindCoalesce(b *Binder, args []*Expr) (*Expr, error) {
	t, err := b.Unify(args)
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
		out.Scatter(v, at)
		kept := 0
		for i, null := range v.Nulls {
			at[kept] = at[i]
			kept += vector.Bit(null)
		}
		for i := 0; i < kept && step < len(e.Args)-1; i++ {
			out.Nulls[at[i]] = false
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

// extreme binds LEAST if sign is -1, and GREATEST if it is 1.
func extreme(name string, sign int) bindFunc {
	general := withNulls(mapValue(func(c *cell, args []*vector.Vector) (vector.Value, error) {
		best := args[0].Value(c.row)
		for _, arg := range args[1:] {
			if value := arg.Value(c.row); best.Null || !value.Null && vector.Compare(arg.Kind, value, best) == sign {
				best = value
			}
		}
		return best, nil
	}))
	k := func(c *Context, out *vector.Vector, args []*vector.Vector) error {
		if out.Kind != vector.Int || len(out.Nulls) != 0 {
			return general(c, out, args)
		}
		flip := int64(sign) >> 1 // flipping the bits reverses the order
		copy(out.Ints, args[0].Ints)
		for _, arg := range args[1:] {
			for i, x := range arg.Ints {
				out.Ints[i] = max(out.Ints[i]^flip, x^flip) ^ flip
			}
		}
		return nil
	}
	return func(b *Binder, args []*Expr) (*Expr, error) {
		t, err := b.Unify(args)
		if err != nil {
			return nil, err
		}
		return b.apply(name, t, k, args...), nil
	}
}
