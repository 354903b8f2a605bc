package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Cast converts e to the given type. Text must spell a value of that type exactly.
func (b *Binder) Cast(e *Expr, to schema.Type) (*Expr, error) {
	from := e.Type
	switch {
	case from == to:
		return e, nil
	case from == schema.Null:
		return b.literal(to, vector.Value{Null: true}), nil
	case isWidening(from, to):
		// The values stay as they are, so a widened column is still a bare column to the indexes.
		widened := *e
		if widened.Type = to; e.IsColumn() {
			return b.add(widened), nil
		}
		return b.relabel(e, to), nil
	case from == schema.Timestamp && to == schema.BigInt, from == schema.JSON && to == schema.Varchar:
		return b.relabel(e, to), nil
	case from == schema.Timestamp && to == schema.Date:
		return b.dateOf(e), nil
	}
	k := quickCast(from, to)
	if k == nil {
		return b.convert(e, to, casting{})
	}
	return b.add(Expr{Name: "cast", Type: to, Args: []*Expr{e}, kernel: k, rising: from.IsExact() && to != schema.Varchar}), nil
}

func isWidening(from, to schema.Type) bool {
	if from.IsArray() && to.IsArray() {
		return from.Element() == schema.Null || isWidening(from.Element(), to.Element())
	}
	return from.IsInteger() && to == schema.BigInt || from == schema.Float && to == schema.Double ||
		from.IsExact() && to.IsDecimal() && from.Scale() == to.Scale() && from.Precision() <= to.Precision() && vector.KindOf(from) == vector.KindOf(to)
}

// relabel gives the values of e another type that holds them in the same way.
func (b *Binder) relabel(e *Expr, to schema.Type) *Expr {
	return b.add(Expr{Name: "relabel", Type: to, Args: []*Expr{e}, rising: true,
		form: func(c *Context, e *Expr, src vector.Source, rows vector.Rows, out *vector.Vector) error {
			v, err := c.Eval(e.Args[0], src, rows)
			if err == nil {
				*out, *v = *v, *out
			}
			return err
		}})
}

// casting says how a conversion treats values that do not fit.
type casting struct{ rounds, orNull bool }

func (b *Binder) explicitCast(e *Expr, to schema.Type, orNull bool) (*Expr, error) {
	if to.IsExact() && e.Type == schema.Double {
		e = b.exactly(e)
	}
	if e.Type == schema.Varchar && to.IsInteger() && !orNull {
		return b.apply("parse", to, map1(func(c *cell, text string) int64 { return c.parseInteger(to, text) }), e), nil
	}
	fromText := e.Type.Element() == schema.Varchar || e.Type == schema.JSON
	if e.Type != to && e.Type != schema.Null && (orNull || fromText && to.Element().IsExact()) {
		return b.convert(e, to, casting{true, orNull})
	}
	return b.Cast(e, to)
}

// convert casts one value at a time.
func (b *Binder) convert(e *Expr, to schema.Type, how casting) (*Expr, error) {
	convert := how.converter(e.Type, to)
	if convert == nil {
		return nil, errcode.TypeMismatch.Errorf("a %s cannot be cast to %s", e.Type, to)
	}
	from, into := e.Type.Element(), to.Element()
	zoned := from == schema.Timestamp && !into.IsInteger() || into == schema.Timestamp && !from.IsInteger()
	return b.add(Expr{Name: "cast", variant: fmt.Sprint(how), Type: to, Args: []*Expr{e}, Contextual: zoned,
		rising: !how.orNull && to == schema.Timestamp && (e.Type == schema.Date || e.Type.IsInteger()),
		kernel: mapValue(func(c *cell, args []*vector.Vector) (vector.Value, error) {
			value, err := convert(c, args[0].Value(c.row))
			if err != nil && how.orNull {
				return vector.Value{Null: true}, nil
			}
			return value, err
		})}), nil
}

// quickCast returns a kernel for the casts of numbers that queries do for every row, or nil.
func quickCast(from, to schema.Type) kernel {
	narrow := func(t schema.Type) bool { return t.IsExact() && vector.KindOf(t) == vector.Int }
	switch {
	case from.IsInteger() && to == schema.Double:
		return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
			for i, x := range args[0].Ints {
				out.Floats[i] = float64(x)
			}
			return nil
		}
	case narrow(from) && to == schema.Double:
		const exactDigits = 15
		if scale := math.Pow10(from.Scale()); from.Precision() <= exactDigits {
			return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
				for i, x := range args[0].Ints {
					out.Floats[i] = float64(x) / scale
				}
				return nil
			}
		}
		return map1(func(_ *cell, x int64) float64 { return decimal.From64(x).Float(from.Scale()) })
	case from.IsInteger() && to == schema.Varchar:
		return map1(func(c *cell, x int64) string { return c.text(strconv.AppendInt(c.buf[:0], x, 10)) })
	case from.IsFloating() && to.IsInteger():
		limit := math.Ldexp(1, 31+32*vector.Bit(to == schema.BigInt))
		return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
			for i, f := range args[0].Floats {
				rounded := math.RoundToEven(f)
				if out.Ints[i] = int64(rounded); !(-limit <= rounded && rounded < limit) && !out.IsNull(i) {
					return errOutOfRange(f, to)
				}
			}
			return nil
		}
	case narrow(from) && narrow(to) && from.Scale() <= to.Scale():
		factor, _ := decimal.Power(to.Scale() - from.Scale()).Int64()
		allowed := integerRange(to)
		least, most := allowed.Min/factor, allowed.Max/factor
		return func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
			for i, x := range args[0].Ints {
				if out.Ints[i] = x * factor; (x < least || x > most) && !out.IsNull(i) {
					return errOutOfRange(string(decimal.From64(x).Append(nil, from.Scale())), to)
				}
			}
			return nil
		}
	}
	return nil
}

type conversion func(*cell, vector.Value) (vector.Value, error)

// converter returns nil if there is no cast between the types.
func (how casting) converter(from, to schema.Type) conversion {
	switch {
	case from == to || from == schema.Null:
		return func(_ *cell, v vector.Value) (vector.Value, error) { return v, nil }
	case from.IsArray() && to.IsArray():
		return eachElement(from.Element(), to.Element(), how.converter(from.Element(), to.Element()))
	case from.IsArray() || to.IsArray() || from == schema.Interval:
		return nil
	case to == schema.Varchar:
		return func(c *cell, v vector.Value) (vector.Value, error) {
			return vector.Value{Str: c.text(appendText(c.buf[:0], from, v, c.Zone))}, nil
		}
	case from == schema.Varchar || from == schema.JSON:
		return func(c *cell, v vector.Value) (_ vector.Value, err error) {
			if from == schema.JSON {
				if v = c.jsonText(v.Str); v.Null {
					return v, nil
				}
			}
			if how.rounds && to.IsExact() {
				return parseExact(to, strings.TrimSpace(v.Str), true)
			}
			return ParseValue(to, v.Str, c.Zone)
		}
	case from.IsTime() && to.IsTime():
		return func(c *cell, v vector.Value) (vector.Value, error) {
			if to == schema.Date {
				return vector.Value{Int: localDate(v.Int, c.Zone)}, nil
			}
			return FromInt(to, calendar.Instant(v.Int, c.Zone))
		}
	case from == schema.Timestamp && to.IsInteger(), from.IsInteger() && to == schema.Timestamp:
		return func(_ *cell, v vector.Value) (vector.Value, error) { return FromInt(to, v.Int) }
	case (from.IsNumeric() || from == schema.Boolean) && (to.IsNumeric() || to == schema.Boolean):
		return func(c *cell, v vector.Value) (vector.Value, error) { return convertNumber(c, from, to, v) }
	}
	return nil
}

func convertNumber(c *cell, from, to schema.Type, v vector.Value) (vector.Value, error) {
	var digits decimal.Int
	var ok bool
	switch {
	case to == schema.Boolean:
		return vector.Bool(v.Float != 0 || !from.IsFloating() && DecimalOf(from, v) != decimal.Int{}), nil
	case from.IsFloating() && to.IsInteger():
		return FromFloat(to, math.RoundToEven(v.Float))
	case from.IsFloating() && to.IsFloating():
		return FromFloat(to, v.Float)
	case from.IsFloating():
		digits, ok = decimal.FromFloat(v.Float, to.Scale())
	case to.IsFloating():
		return FromFloat(to, DecimalOf(from, v).Float(from.Scale()))
	default:
		digits, _, ok = DecimalOf(from, v).Shift(to.Scale()-from.Scale(), decimal.Nearest)
	}
	if !ok || !holds(to, digits) {
		return v, errOutOfRange(string(AppendText(nil, from, v)), to)
	}
	return c.decimalValue(to, digits), nil
}

func eachElement(from, to schema.Type, convert conversion) conversion {
	if convert == nil {
		return nil
	}
	return func(c *cell, v vector.Value) (_ vector.Value, err error) {
		var array []byte
		for rest := v.Str; rest != "" && err == nil; {
			var element vector.Value
			if element, rest = vector.CutElement(rest, vector.KindOf(from)); !element.Null {
				element, err = convert(c, element)
			}
			array = vector.AppendElement(array, vector.KindOf(to), element)
		}
		return vector.Value{Str: vector.UnsafeString(array)}, err
	}
}
