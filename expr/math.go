package expr

import (
	"math"
	"math/bits"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// An intLoop computes out and returns the first row from `from` on that has no exact result, or -1.
type intLoop func(out, xs, ys []int64, from int) int

type floatLoop func(out, xs, ys []float64)

func arithmetic(op string, ints intLoop, floats floatLoop) func(*Binder, []*Expr) (*Expr, error) {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		t, err := b.numeric(args)
		if err != nil {
			return nil, err
		}
		if t == schema.Double {
			return b.apply(op, t, floats.kernel, args...), nil
		}
		return b.apply(op, t, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
			xs, ys := args[0].Ints, args[1].Ints
			for i := ints(out.Ints, xs, ys, 0); i >= 0; i = ints(out.Ints, xs, ys, i+1) {
				if out.IsNull(i) {
					continue
				} else if op == "%" {
					return errcode.InvalidValue.Errorf("%d %% 0 divides by zero", xs[i])
				}
				return errcode.Overflow.Errorf("%d %s %d overflows BIGINT", xs[i], op, ys[i])
			}
			return nil
		}, args...), nil
	}
}

func (loop floatLoop) kernel(_ *Context, out *vector.Vector, args []*vector.Vector) error {
	loop(out.Floats, args[0].Floats, args[1].Floats)
	return nil
}

func addInts(out, xs, ys []int64, from int) int {
	for i := from; i < len(out); i++ {
		if out[i] = xs[i] + ys[i]; (out[i]^xs[i])&(out[i]^ys[i]) < 0 {
			return i
		}
	}
	return -1
}

func subtractInts(out, xs, ys []int64, from int) int {
	for i := from; i < len(out); i++ {
		if out[i] = xs[i] - ys[i]; (xs[i]^ys[i])&(out[i]^xs[i]) < 0 {
			return i
		}
	}
	return -1
}

func multiplyInts(out, xs, ys []int64, from int) int {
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
	for i := from; i < len(out); i++ {
		if ys[i] == 0 {
			return i
		}
		out[i] = xs[i] % ys[i]
	}
	return -1
}

func addFloats(out, xs, ys []float64) {
	for i := range out {
		out[i] = xs[i] + ys[i]
	}
}

func subtractFloats(out, xs, ys []float64) {
	for i := range out {
		out[i] = xs[i] - ys[i]
	}
}

func multiplyFloats(out, xs, ys []float64) {
	for i := range out {
		out[i] = xs[i] * ys[i]
	}
}

func divideFloats(out, xs, ys []float64) {
	for i := range out {
		out[i] = xs[i] / ys[i]
	}
}

func remainderFloats(out, xs, ys []float64) {
	for i := range out {
		out[i] = math.Mod(xs[i], ys[i])
	}
}

func bindDivide(b *Binder, args []*Expr) (*Expr, error) {
	if _, err := b.numeric(args); err != nil {
		return nil, err
	}
	if err := b.coerceAll(args, schema.Double); err != nil {
		return nil, err
	}
	return b.apply("/", schema.Double, floatLoop(divideFloats).kernel, args...), nil
}

func bindMinus(b *Binder, args []*Expr) (*Expr, error) {
	if len(args) == 2 {
		return arithmetic("-", subtractInts, subtractFloats)(b, args)
	}
	return b.changeSign("negate", args, func(x int64) int64 { return -x }, func(x float64) float64 { return -x })
}

func bindAbs(b *Binder, args []*Expr) (*Expr, error) {
	return b.changeSign("abs", args, func(x int64) int64 { return max(x, -x) }, math.Abs)
}

func (b *Binder) changeSign(name string, args []*Expr, ints func(int64) int64, floats func(float64) float64) (*Expr, error) {
	if args[0].Type.IsFloating() {
		return b.apply(name, args[0].Type, mapFloats(floats), args...), nil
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

func mapFloats(f func(float64) float64) kernel {
	return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		for i, x := range args[0].Floats {
			out.Floats[i] = f(x)
		}
		return nil
	}
}

// toWhole binds a function that leaves integers as they are.
func toWhole(name string, f func(float64) float64) func(*Binder, []*Expr) (*Expr, error) {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		t, err := b.numeric(args)
		if err != nil || t == schema.BigInt {
			return args[0], err
		}
		return b.apply(name, t, mapFloats(f), args...), nil
	}
}

func bindRound(b *Binder, args []*Expr) (*Expr, error) {
	if len(args) == 1 {
		return toWhole("round", math.Round)(b, args)
	}
	t, err := b.numeric(args[:1])
	if err != nil {
		return nil, err
	}
	if err := b.coerceAll(args[1:], schema.BigInt); err != nil {
		return nil, err
	}
	return b.apply("round", t, eachRow(func(_ *Context, args []*vector.Vector, i int) (vector.Value, error) {
		decimals := int(min(max(args[1].Ints[i], -400), 400))
		if t == schema.Double {
			return vector.Value{Float: roundFloat(args[0].Floats[i], decimals)}, nil
		}
		return roundInt(args[0].Ints[i], decimals)
	}), args...), nil
}

func roundFloat(x float64, decimals int) float64 {
	if decimals < 0 {
		if scale := math.Pow10(-decimals); !math.IsInf(scale, 0) {
			return math.Round(x/scale) * scale
		}
		return 0
	}
	scale := math.Pow10(decimals)
	if rounded := math.Round(x*scale) / scale; !math.IsInf(rounded, 0) && rounded == rounded {
		return rounded
	}
	return x
}

func roundInt(x int64, decimals int) (vector.Value, error) {
	const mostDigits = 18
	if decimals >= 0 {
		return vector.Value{Int: x}, nil
	} else if decimals < -mostDigits {
		return vector.Value{}, nil
	}
	step := int64(math.Pow10(-decimals))
	rest := x % step
	rounded := x - rest + rest/(step/2)*step
	if rounded != 0 && rounded < 0 != (x < 0) {
		return vector.Value{}, errcode.Overflow.Errorf("ROUND(%d, %d) overflows BIGINT", x, decimals)
	}
	return vector.Value{Int: rounded}, nil
}
