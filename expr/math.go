package expr

import (
	"math"
	"strconv"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var mathFunctions = []function{
	special("abs", "x", "", func(b *Binder, args []*Expr) (*Expr, error) {
		return b.changeSign("abs", args, func(x int64) int64 { return max(x, -x) }, math.Abs, decimal.Int.Abs)
	}),
	plain("sign", "x", "-1, 0 or 1", schema.BigInt, map1(func(_ *cell, x float64) int64 { return int64(vector.Bit(x > 0) - vector.Bit(x < 0)) }), number),
	special("floor", "x", "", rounder(decimal.Down, math.Floor)),
	special("ceil ceiling", "x", "", rounder(decimal.Up, math.Ceil)),
	special("round round_decimal", "x[, n]", "To n decimals, a half away from zero. A TIMESTAMP is floored to a multiple of n milliseconds",
		rounder(decimal.Nearest, math.Round)),
	special("trunc truncate", "x[, n]", "Drops all but n decimals", rounder(decimal.TowardZero, math.Trunc)),
	special("add plus", "x, y", "`x + y`", bindPlus),
	special("sub minus", "x, y", "`x - y`", bindMinus),
	special("mult times", "x, y", "`x * y`", bindTimes),
	special("div divide", "x, y", "`x / y`", bindDivide),
	special("mod", "x, y", "`x % y`, which has the sign of x", bindRemainder),
	plain("int_div", "x, y", "The quotient of integers, floored", schema.BigInt, map2(flooredQuotient), whole, whole),
	plain("power pow", "x, y", "", schema.Double, map2(func(_ *cell, x, y float64) float64 { return math.Pow(x, y) }), number, number),
	plain("sqrt", "x", "", schema.Double, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		for i, x := range args[0].Floats {
			out.Floats[i] = math.Sqrt(x)
		}
		return nil
	}, number),
	ofDouble("cbrt", math.Cbrt), ofDouble("exp", math.Exp), ofDouble("ln", math.Log), ofDouble("log2", math.Log2), ofDouble("log10", log10),
	special("log", "x[, y]", "The logarithm of x to base 10, or of y to base x", func(b *Binder, args []*Expr) (*Expr, error) {
		if len(args) == 1 {
			return typed("log10", schema.Double, mapFloats(log10), number)(b, args)
		}
		return typed("log", schema.Double, map2(func(_ *cell, base, x float64) float64 { return log10(x) / log10(base) }), number, number)(b, args)
	}),
	ofDouble("sin", math.Sin), ofDouble("cos", math.Cos), ofDouble("tan", math.Tan), ofDouble("asin", math.Asin), ofDouble("acos", math.Acos), ofDouble("atan", math.Atan),
	plain("atan2", "y, x", "", schema.Double, map2(func(_ *cell, y, x float64) float64 { return math.Atan2(y, x) }), number, number),
	ofDouble("degrees", func(x float64) float64 { return x * (180 / math.Pi) }),
	ofDouble("radians", func(x float64) float64 { return x * (math.Pi / 180) }),
	special("pi", "", "", func(b *Binder, _ []*Expr) (*Expr, error) {
		return b.literal(schema.Double, vector.Value{Float: math.Pi}), nil
	}),
	testOfDouble("is_nan", math.IsNaN), testOfDouble("is_inf", func(x float64) bool { return math.IsInf(x, 0) }), testOfDouble("is_finite", func(x float64) bool { return x-x == 0 }),
	plain("width_bucket", "x, low, high, n", "Which of n equal bins holds x, from 1; 0 below low, and n + 1 from high on",
		schema.BigInt, mapRow(widthBucket), number, number, number, whole),
}

func ofDouble(name string, f func(float64) float64) function {
	return plain(name, "x", "", schema.Double, mapFloats(f), number)
}

func testOfDouble(name string, f func(float64) bool) function {
	return plain(name, "x", "", schema.Boolean, map1(func(_ *cell, x float64) int64 { return truth(f(x)) }), number)
}

func truth(b bool) int64 { return int64(vector.Bit(b)) }

func mapFloats(f func(float64) float64) kernel {
	return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		for i, x := range args[0].Floats {
			out.Floats[i] = f(x)
		}
		return nil
	}
}

// log10 is exact for powers of ten, where math.Log10 can fall short and so spoil FLOOR.
func log10(x float64) float64 {
	y := math.Log(x) * (1 / math.Ln10)
	if n := math.Round(y); math.Abs(y-n) < 1e-12 && math.Pow10(int(n)) == x {
		return n
	}
	return y
}

func flooredQuotient(c *cell, x, y int64) int64 {
	if y == 0 || y == -1 && x == math.MinInt64 {
		c.fail(errcode.InvalidValue.Errorf("INT_DIV(%d, %d) divides by zero or overflows BIGINT", x, y))
		return 0
	}
	return x/y - truth(x%y != 0 && x^y < 0)
}

func widthBucket(c *cell, args []*vector.Vector) int64 {
	x, low, high, n := args[0].Floats[c.row], args[1].Floats[c.row], args[2].Floats[c.row], args[3].Ints[c.row]
	switch {
	case !(low < high) || math.IsInf(high-low, 0) || n < 1 || n > math.MaxInt32:
		c.fail(errcode.InvalidValue.Errorf("WIDTH_BUCKET needs finite bounds in ascending order, and at least one bin"))
	case !(x < high):
		return n + 1
	case x >= low:
		return min(int64((x-low)*float64(n)/(high-low))+1, n)
	}
	return 0
}

func rounder(rounding decimal.Rounding, toWhole func(float64) float64) bindFunc {
	name := "round " + strconv.Itoa(int(rounding))
	return func(b *Binder, args []*Expr) (_ *Expr, err error) {
		const beyondAnyDigit = 400
		var decimals vector.Value
		if t := args[0].Type; len(args) == 2 && (t.IsDecimal() || t == schema.Timestamp) {
			if decimals, err = b.constantOf(args[1], schema.BigInt); err != nil {
				return nil, err
			}
		}
		switch t := args[0].Type; {
		case t == schema.Timestamp && rounding == decimal.Nearest && decimals.Int > 0 && decimals.Int <= calendar.Max:
			return b.truncate(args[0], calendar.Bucket{Width: calendar.Interval{Millis: decimals.Int}, Zone: utc}), nil
		case t.IsDecimal():
			return b.roundDecimal(args[0], int(min(max(decimals.Int, -beyondAnyDigit), beyondAnyDigit)), rounding), nil
		}
		t, err := b.numeric(args[:1])
		switch {
		case err != nil || len(args) == 1 && t == schema.BigInt:
			return args[0], err
		case len(args) == 1:
			return b.add(Expr{Name: name, Type: t, Args: args, kernel: mapFloats(toWhole), rising: true}), nil
		case t == schema.Double:
			return typed(name, t, map2(func(_ *cell, x float64, n int64) float64 {
				return roundFloat(x, int(min(max(n, -beyondAnyDigit), beyondAnyDigit)), toWhole)
			}), number, whole)(b, args)
		}
		return typed(name, t, map2(func(c *cell, x, n int64) int64 {
			dropped := int(-min(max(n, -beyondAnyDigit), 0))
			digits, _, _ := decimal.From64(x).Shift(-dropped, rounding)
			digits, _, _ = digits.Shift(dropped, rounding)
			rounded, ok := digits.Int64()
			if !ok {
				c.fail(errcode.Overflow.Errorf("ROUND(%d, %d) overflows BIGINT", x, n))
			}
			return rounded
		}), whole, whole)(b, args)
	}
}

func roundFloat(x float64, decimals int, toWhole func(float64) float64) float64 {
	if decimals < 0 {
		if scale := math.Pow10(-decimals); !math.IsInf(scale, 0) {
			return toWhole(x/scale) * scale
		}
		return x * 0
	}
	scale := math.Pow10(decimals)
	if rounded := toWhole(x*scale) / scale; rounded-rounded == 0 {
		return rounded
	}
	return x
}
