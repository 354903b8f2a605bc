package expr

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// cast converts e to the given type.
func (b *Binder) cast(e *Expr, to schema.Type) (*Expr, error) {
	from := e.Type
	convert := converter(from, to)
	switch {
	case from == to:
		return e, nil
	case from == schema.Null:
		return b.literal(to, vector.Value{Null: true}), nil
	case from == schema.Int && to == schema.BigInt, from == schema.Float && to == schema.Double:
		// The values stay as they are, so a widened column is still a bare column to the indexes.
		widened := *e
		if widened.Type = to; e.IsColumn() {
			return b.add(widened), nil
		}
		return b.apply("widen", to, copyValues, e), nil
	case from.IsInteger() && to == schema.Double:
		return b.apply("cast", to, intsToFloats, e), nil
	case convert == nil:
		return nil, errcode.TypeMismatch.Errorf("a %s cannot be cast to %s", from, to)
	}
	zoned := from == schema.Varchar && to == schema.Timestamp || from == schema.Timestamp && to == schema.Varchar
	return b.add(Expr{Name: "cast", Type: to, Args: []*Expr{e}, Contextual: zoned,
		kernel: eachRow(func(c *Context, args []*vector.Vector, i int) (vector.Value, error) {
			return convert(args[0].Value(i), c.Zone)
		})}), nil
}

// eachRow makes a kernel of a function that is called for each row that has no NULL argument.
func eachRow(f func(c *Context, args []*vector.Vector, i int) (vector.Value, error)) kernel {
	return func(c *Context, out *vector.Vector, args []*vector.Vector) error {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			value, err := f(c, args, i)
			if err != nil {
				return err
			}
			out.Set(i, value)
		}
		return nil
	}
}

func copyValues(_ *Context, out *vector.Vector, args []*vector.Vector) error {
	out.Take(args[0], vector.Range(0, out.Len()))
	return nil
}

func intsToFloats(_ *Context, out *vector.Vector, args []*vector.Vector) error {
	for i, x := range args[0].Ints {
		out.Floats[i] = float64(x)
	}
	return nil
}

type conversion func(vector.Value, *time.Location) (vector.Value, error)

// converter returns nil if there is no cast between the types.
func converter(from, to schema.Type) conversion {
	switch {
	case to == schema.Varchar:
		return func(v vector.Value, zone *time.Location) (vector.Value, error) {
			return vector.Value{Str: formatValue(from, v, zone)}, nil
		}
	case from == schema.Varchar:
		return func(v vector.Value, zone *time.Location) (vector.Value, error) { return ParseValue(to, v.Str, zone) }
	case from == schema.Timestamp && !to.IsInteger(), to == schema.Timestamp && !from.IsInteger():
		return nil
	case from.IsFloating():
		return func(v vector.Value, _ *time.Location) (vector.Value, error) {
			if to == schema.Boolean {
				return vector.Bool(v.Float != 0), nil
			} else if to.IsInteger() {
				v.Float = math.RoundToEven(v.Float)
			}
			return FromFloat(to, v.Float)
		}
	}
	return func(v vector.Value, _ *time.Location) (vector.Value, error) {
		if to == schema.Boolean {
			return vector.Bool(v.Int != 0), nil
		}
		return FromInt(to, v.Int)
	}
}

// FromInt returns n as a value of a type other than VARCHAR, or an error if it does not fit.
func FromInt(to schema.Type, n int64) (vector.Value, error) {
	switch {
	case to == schema.Float:
		return vector.Value{Float: float64(float32(n))}, nil
	case to == schema.Double:
		return vector.Value{Float: float64(n)}, nil
	case to == schema.Int && int64(int32(n)) != n,
		to == schema.Boolean && n != 0 && n != 1,
		to == schema.Timestamp && !calendar.InRange(n):
		return vector.Value{}, errcode.Overflow.Errorf("%d is out of range for %s", n, to)
	}
	return vector.Value{Int: n}, nil
}

// FromFloat is FromInt for a float. For a type of whole numbers, f must be whole.
func FromFloat(to schema.Type, f float64) (vector.Value, error) {
	switch narrow := float64(float32(f)); {
	case to == schema.Double:
		return vector.Value{Float: f}, nil
	case to == schema.Float && (!math.IsInf(narrow, 0) || math.IsInf(f, 0)):
		return vector.Value{Float: narrow}, nil
	case to == schema.Float || !(-(1<<63) <= f && f < 1<<63):
		return vector.Value{}, errcode.Overflow.Errorf("%v is out of range for %s", f, to)
	case f != math.Trunc(f):
		return vector.Value{}, errcode.InvalidValue.Errorf("%v is not a whole number, as %s needs", f, to)
	}
	return FromInt(to, int64(f))
}

// ParseValue reads text as a value of a type other than VARCHAR. It never rounds to an integer.
func ParseValue(to schema.Type, text string, zone *time.Location) (vector.Value, error) {
	text = strings.TrimSpace(text)
	switch to {
	case schema.Boolean:
		if flag, err := strconv.ParseBool(text); err == nil {
			return vector.Bool(flag), nil
		}
	case schema.Timestamp:
		if t, ok := calendar.Parse(text, zone); ok {
			return vector.Value{Int: t}, nil
		}
		// Fewer digits could as well be a date such as 20270101, or seconds.
		const epochDigits = 12
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) >= epochDigits {
			return FromInt(to, n)
		}
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a TIMESTAMP such as 2027-01-31T08:30:00Z", errcode.Quote(text))
	case schema.Float, schema.Double:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX") {
			return FromFloat(to, f)
		} else if math.IsInf(f, 0) {
			return vector.Value{}, errcode.Overflow.Errorf("%s is out of range for %s", errcode.Quote(text), to)
		}
	default:
		return parseInteger(to, text)
	}
	return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a %s", errcode.Quote(text), to)
}

// parseInteger also reads whole numbers that are written like 5.0 or 1.5e3, and does so exactly.
func parseInteger(to schema.Type, text string) (vector.Value, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return FromInt(to, n)
	}
	const mostDigits = 40
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, zeros := whole+fraction, -len(fraction)
	shift, err := strconv.ParseInt(exponent, 10, 16)
	if hasExponent && err != nil || strings.Trim(digits, "+-") == "" || strings.ContainsAny(fraction, "+-") {
		digits = "invalid"
	}
	for zeros += int(shift); zeros < 0 && strings.HasSuffix(digits, "0"); zeros++ {
		if digits = digits[:len(digits)-1]; strings.Trim(digits, "+-") == "" {
			return vector.Value{}, nil
		}
	}
	n, err := strconv.ParseInt(digits+strings.Repeat("0", min(max(zeros, 0), mostDigits)), 10, 64)
	switch {
	case zeros < 0 || err != nil && n == 0:
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a whole number, as %s needs", errcode.Quote(text), to)
	case err != nil:
		return vector.Value{}, errcode.Overflow.Errorf("%s is out of range for %s", errcode.Quote(text), to)
	}
	return FromInt(to, n)
}

func formatValue(t schema.Type, v vector.Value, zone *time.Location) string {
	switch t {
	case schema.Boolean:
		return strconv.FormatBool(v.Int != 0)
	case schema.Timestamp:
		return time.UnixMilli(v.Int).In(zone).Format("2006-01-02 15:04:05.999")
	case schema.Float, schema.Double:
		return string(AppendFloat(nil, t, v.Float))
	}
	return strconv.FormatInt(v.Int, 10)
}

// AppendFloat appends the shortest text that reads back as f and does not look like an integer.
func AppendFloat(dst []byte, t schema.Type, f float64) []byte {
	bits := 64
	if t == schema.Float {
		bits = 32
	}
	switch size := math.Abs(f); {
	case f != f:
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e16 || size < 1e-4 && f != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}
