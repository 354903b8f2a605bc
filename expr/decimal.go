package expr

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// DecimalOf returns the digits of a value of an exact type.
func DecimalOf(t schema.Type, v vector.Value) decimal.Int {
	if vector.KindOf(t) == vector.String {
		return decimal.Get(vector.UnsafeBytes(v.Str))
	}
	return decimal.From64(v.Int)
}

// DecimalValue is the inverse of DecimalOf.
func DecimalValue(t schema.Type, digits decimal.Int) vector.Value {
	return (&cell{}).decimalValue(t, digits)
}

func (c *cell) decimalValue(t schema.Type, digits decimal.Int) vector.Value {
	if vector.KindOf(t) == vector.Int {
		return vector.Value{Int: int64(digits.Low)}
	}
	c.buf = vector.Resized(c.buf, decimal.Len)
	digits.Put(c.buf)
	return vector.Value{Str: vector.UnsafeString(c.buf)}
}

func digitsAt(v *vector.Vector, i int) decimal.Int {
	if v.Kind == vector.String {
		return decimal.Get(vector.UnsafeBytes(v.Strs[i]))
	}
	return decimal.From64(v.Ints[i])
}

// integerRange returns the digits that an exact type of kind vector.Int holds.
func integerRange(t schema.Type) vector.Span {
	switch t {
	case schema.Int:
		return vector.Span{Min: math.MinInt32, Max: math.MaxInt32}
	case schema.BigInt, schema.Duration:
		return vector.Everything
	}
	limit, _ := decimal.Power(t.Precision()).Int64()
	return vector.Span{Min: 1 - limit, Max: limit - 1}
}

// holds reports whether an exact type has room for digits.
func holds(t schema.Type, digits decimal.Int) bool {
	if t.IsDecimal() {
		return digits.Fits(t.Precision())
	}
	n, ok := digits.Int64()
	return ok && integerRange(t).Covers(vector.Span{Min: n, Max: n})
}

// exactly returns a number that is written in the query, also in quotes, as the smallest DECIMAL
// that holds it. It returns any other expression as it is.
func (b *Binder) exactly(e *Expr) *Expr {
	leaf, negative := e, false
	for leaf.Name == "negate" {
		leaf, negative = leaf.Args[0], !negative
	}
	if !isWritten(leaf) || leaf.Type == schema.Double && leaf.value.Str == "" || leaf.value.Null {
		return e
	}
	var written string
	switch leaf.Type {
	case schema.BigInt:
		written = strconv.FormatInt(leaf.value.Int, 10)
	case schema.Double, schema.Varchar:
		written = leaf.value.Str
	default:
		return e
	}
	b.Fixed(leaf)
	_, fraction, _ := strings.Cut(written, ".")
	digits, exact, err := decimal.Parse(written, len(fraction))
	if err != nil || !exact || len(fraction) > schema.MaxPrecision {
		return e
	} else if negative {
		digits = digits.Neg()
	}
	t := schema.Decimal(len(digits.Abs().Append(nil, 0)), len(fraction))
	return b.literal(t, DecimalValue(t, digits))
}

// meetDecimals makes the written numbers among args exact if any of args is a DECIMAL and no other
// is a float. It reports whether all are then exact or NULL.
func (b *Binder) meetDecimals(args []*Expr) bool {
	found := false
	for _, arg := range args {
		if found = found || arg.Type.IsDecimal(); !arg.Type.IsExact() && arg.Type != schema.Null && !isWritten(arg) {
			return false
		}
	}
	for i := 0; found && i < len(args); i++ {
		args[i] = b.exactly(args[i])
		found = args[i].Type.IsExact() || args[i].Type == schema.Null
	}
	return found
}

// commonDecimal returns a type with the digits of both, and spare more.
func commonDecimal(a, b schema.Type, spare int) schema.Type {
	scale := max(a.Scale(), b.Scale())
	return schema.Decimal(max(a.Precision()-a.Scale(), b.Precision()-b.Scale())+scale+spare, scale)
}

// mapDigits makes a node that works out each row's digits from those of one or two arguments.
func (b *Binder) mapDigits(name string, t schema.Type, f func(x, y decimal.Int) (decimal.Int, bool), args ...*Expr) *Expr {
	return b.apply(name, t, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		xs, ys, n, precision := args[0], args[len(args)-1], out.Len(), t.Precision()
		stored := out.Alloc(n * decimal.Len * vector.Bit(out.Kind == vector.String))
		for i := range n {
			if out.IsNull(i) {
				continue
			}
			digits, ok := f(digitsAt(xs, i), digitsAt(ys, i))
			if !ok || !digits.Fits(precision) {
				return errcode.Overflow.Errorf("the result of %s is undefined or out of range for %s", strings.ToUpper(name), t)
			} else if out.Kind == vector.Int {
				out.Ints[i] = int64(digits.Low)
				continue
			}
			digits.Put(stored)
			out.Strs[i], stored = vector.UnsafeString(stored[:decimal.Len]), stored[decimal.Len:]
		}
		return nil
	}, args...)
}

// decimalArithmetic binds +, -, * or % on exact numbers.
func (b *Binder) decimalArithmetic(op string, args []*Expr, ints intLoop) (*Expr, error) {
	left, right := args[0].Type, args[1].Type
	t := commonDecimal(left, right, 1)
	if op == "*" {
		if left.Scale()+right.Scale() > schema.MaxPrecision {
			return nil, errcode.Overflow.Errorf("the product of a %s and a %s has too many decimals; CAST one of them", left, right)
		}
		t = schema.Decimal(left.Precision()+right.Precision(), left.Scale()+right.Scale())
	}
	if vector.KindOf(t) == vector.Int {
		if op != "*" {
			if err := b.coerceAll(args, t); err != nil {
				return nil, err
			}
		}
		return b.apply(op, t, ints.kernel(op), args...), nil
	}
	align := func(x, y decimal.Int) (_, _ decimal.Int, ok bool) {
		x, _, xFits := x.Shift(t.Scale()-left.Scale(), decimal.Nearest)
		y, _, yFits := y.Shift(t.Scale()-right.Scale(), decimal.Nearest)
		return x, y, xFits && yFits
	}
	f := func(x, y decimal.Int) (decimal.Int, bool) {
		x, y, ok := align(x, y)
		switch {
		case op == "+":
			return x.Add(y), ok
		case op == "-":
			return x.Add(y.Neg()), ok
		case !ok || y == decimal.Int{}:
			return x, false
		}
		return decimal.FromBig(new(big.Int).Rem(x.Big(), y.Big()))
	}
	if op == "*" {
		if f = decimal.Int.Mul; args[0].Kind() == vector.Int && args[1].Kind() == vector.Int {
			return b.apply(op, t, widenProducts, args...), nil
		}
	}
	return b.mapDigits(op, t, f, args...), nil
}

// widenProducts multiplies digits of 64 bits, whose product always fits.
func widenProducts(_ *Context, out *vector.Vector, args []*vector.Vector) error {
	stored, ys := out.Alloc(len(out.Strs)*decimal.Len), args[1].Ints
	for i, x := range args[0].Ints {
		digits := stored[i*decimal.Len:][:decimal.Len]
		decimal.Product(x, ys[i]).Put(digits)
		out.Strs[i] = vector.UnsafeString(digits)
	}
	return nil
}

// roundDecimal rounds an exact number to some decimals, which may be negative.
func (b *Binder) roundDecimal(e *Expr, decimals int, rounding decimal.Rounding) *Expr {
	from := e.Type
	if decimals >= from.Scale() {
		return e
	}
	scale := max(decimals, 0)
	t := schema.Decimal(from.Precision()-from.Scale()+scale+1, scale)
	name := "round " + strconv.Itoa(decimals) + " " + [...]string{"", "toward zero", "down", "up"}[rounding]
	if vector.KindOf(from) == vector.Int && vector.KindOf(t) == vector.Int && decimals >= 0 && rounding == decimal.Nearest {
		step, _ := decimal.Power(from.Scale() - decimals).Int64()
		return b.apply(name, t, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
			for i, x := range args[0].Ints {
				out.Ints[i] = (x + ((step / 2) ^ (x >> 63)) - x>>63) / step // half a step away from zero
			}
			return nil
		}, e)
	}
	return b.mapDigits(name, t, func(x, _ decimal.Int) (decimal.Int, bool) {
		x, _, _ = x.Shift(decimals-from.Scale(), rounding)
		x, _, ok := x.Shift(scale-decimals, rounding)
		return x, ok
	}, e)
}

// againstExact rewrites a comparison of an exact number with a written one into one with a
// literal of the first's own type, so that nothing is rounded and indexes still apply.
// If every value that is not NULL compares alike, the literal is nil, and op compares left with itself.
func (b *Binder) againstExact(op string, left, right *Expr) (_ string, literal *Expr, ok bool) {
	t := left.Type
	if !t.IsExact() || !isWritten(right) || t.IsInteger() && (right.Type.IsInteger() || right.Type == schema.Varchar) {
		return op, nil, false
	}
	if right = b.exactly(right); !right.Type.IsDecimal() || right.Name == "negate" {
		return op, nil, false
	}
	value, _ := b.Fixed(right)
	if value.Null {
		return op, nil, false
	}
	written := DecimalOf(right.Type, value)
	floor, exact, valid := written.Shift(t.Scale()-right.Type.Scale(), decimal.Down)
	always := func(holds bool) (string, *Expr, bool) {
		return map[bool]string{true: "<=", false: "<"}[holds], nil, true
	}
	switch {
	case !valid || !holds(t, floor):
		return always(outcomes[op]>>(1-written.Sign())&1 != 0)
	case exact:
	case op == "=" || op == "<>":
		return always(op == "<>")
	case op[0] == '<':
		op = "<="
	default:
		op = ">"
	}
	return op, b.literal(t, DecimalValue(t, floor)), true
}
