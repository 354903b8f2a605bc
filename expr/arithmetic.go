package expr

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// An intLoop computes out and returns the first row from `from` on that has no exact result, or -1.
type intLoop func(out, xs, ys []int64, from int) int

type floatLoop func(out, xs, ys []float64)

func (b *Binder) arithmetic(op string, args []*Expr, ints intLoop, floats floatLoop) (*Expr, error) {
	if op != "//" && b.meetDecimals(args) {
		return b.decimalArithmetic(op, args, ints)
	}
	t, err := b.numeric(args)
	if err != nil {
		return nil, err
	}
	k := floats.kernel
	if t == schema.BigInt {
		k = ints.kernel(op)
	}
	return b.add(Expr{Name: op, Type: t, Args: args, kernel: k, rising: (op == "+" || op == "-") && args[1].IsConstant()}), nil
}

func (loop intLoop) kernel(op string) kernel {
	return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		xs, ys := args[0].Ints, args[1].Ints
		for i := loop(out.Ints, xs, ys, 0); i >= 0; i = loop(out.Ints, xs, ys, i+1) {
			if out.IsNull(i) {
				continue
			} else if ys[i] == 0 {
				return errcode.InvalidValue.Errorf("%d %s 0 divides by zero", xs[i], op)
			}
			return errcode.Overflow.Errorf("%d %s %d overflows BIGINT", xs[i], op, ys[i])
		}
		return nil
	}
}

func (loop floatLoop) kernel(_ *Context, out *vector.Vector, args []*vector.Vector) error {
	loop(out.Floats, args[0].Floats, args[1].Floats)
	return nil
}

func bindPlus(b *Binder, args []*Expr) (*Expr, error) {
	if args[0].Type == schema.Interval || args[1].Type.IsTime() {
		args[0], args[1] = args[1], args[0]
	}
	if args[1].Type == schema.Interval || args[0].Type.IsTime() {
		return b.addToTime(args[0], args[1], 1)
	}
	return b.arithmetic("+", args, addInts, addFloats)
}

func bindMinus(b *Binder, args []*Expr) (*Expr, error) {
	switch {
	case len(args) == 1:
		return b.changeSign("negate", args, func(x int64) int64 { return -x }, func(x float64) float64 { return -x }, decimal.Int.Neg)
	case args[0].Type == schema.Date && args[1].Type == schema.Date:
		return b.apply("days", schema.BigInt, map2(func(_ *cell, x, y int64) int64 { return (x - y) / calendar.Day }), args...), nil
	case args[0].Type.IsTime() && (args[1].Type.IsTime() || adaptable(args[1])):
		if err := b.coerceAll(args, schema.Timestamp); err != nil {
			return nil, err
		}
		return b.apply("-", schema.Duration, intLoop(subtractInts).kernel("-"), args...), nil
	case args[1].Type == schema.Interval || args[0].Type.IsTime():
		return b.addToTime(args[0], args[1], -1)
	}
	return b.arithmetic("-", args, subtractInts, subtractFloats)
}

func bindTimes(b *Binder, args []*Expr) (*Expr, error) {
	if i := slices.IndexFunc(args, func(e *Expr) bool { return e.Type == schema.Interval }); i >= 0 {
		return b.scaleInterval(args[i], args[1-i])
	}
	return b.arithmetic("*", args, multiplyInts, multiplyFloats)
}

func bindRemainder(b *Binder, args []*Expr) (*Expr, error) {
	return b.arithmetic("%", args, remainderInts, remainderFloats)
}

func bindQuotient(b *Binder, args []*Expr) (*Expr, error) {
	return b.arithmetic("//", args, divideInts, divideFloats)
}

func bindDivide(b *Binder, args []*Expr) (*Expr, error) {
	if _, err := b.numeric(args); err != nil {
		return nil, err
	}
	return typed("/", schema.Double, floatLoop(divideFloats).kernel, number, number)(b, args)
}

func (b *Binder) changeSign(name string, args []*Expr, ints func(int64) int64, floats func(float64) float64, digits func(decimal.Int) decimal.Int) (*Expr, error) {
	switch t := args[0].Type; {
	case t.IsFloating():
		return b.apply(name, t, mapFloats(floats), args...), nil
	case t.IsDecimal():
		return b.mapDigits(name, t, func(x, _ decimal.Int) (decimal.Int, bool) { return digits(x), true }, args...), nil
	}
	t, err := b.numeric(args)
	if err != nil {
		return nil, err
	}
	return b.apply(name, t, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		for i, x := range args[0].Ints {
			if out.Ints[i] = ints(x); x == math.MinInt64 && !out.IsNull(i) {
				return errcode.Overflow.Errorf("%d without its sign overflows BIGINT", x)
			}
		}
		return nil
	}, args...), nil
}

func divideInts(out, xs, ys []int64, from int) int {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := from; i < len(out); i++ {
		if ys[i] == 0 || ys[i] == -1 && xs[i] == math.MinInt64 {
			return i
		}
		out[i] = xs[i] / ys[i]
	}
	return -1
}

func addInts(out, xs, ys []int64, from int) int {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := from; i < len(out); i++ {
		x, y := xs[i], ys[i]
		if out[i] = x + y; ((x+y)^x)&((x+y)^y) < 0 {
			return i
		}
	}
	return -1
}

func subtractInts(out, xs, ys []int64, from int) int {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := from; i < len(out); i++ {
		if out[i] = xs[i] - ys[i]; (xs[i]^ys[i])&(out[i]^xs[i]) < 0 {
			return i
		}
	}
	return -1
}

func multiplyInts(out, xs, ys []int64, from int) int {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := from; i < len(out); i++ {
		x, y := xs[i], ys[i]
		high, low := bits.Mul64(uint64(x), uint64(y))
		if out[i] = int64(low); int64(high)-(x>>63&y)-(y>>63&x) != int64(low)>>63 {
			return i
		}
	}
	return -1
}

func remainderInts(out, xs, ys []int64, from int) int {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := from; i < len(out); i++ {
		if ys[i] == 0 {
			return i
		}
		out[i] = xs[i] % ys[i]
	}
	return -1
}

func addFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] + ys[i]
	}
}

func subtractFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] - ys[i]
	}
}

func multiplyFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] * ys[i]
	}
}

func divideFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] / ys[i]
	}
}

func remainderFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = math.Mod(xs[i], ys[i])
	}
}
