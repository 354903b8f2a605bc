package expr

import (
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// FromInt returns n as a number, a BOOLEAN or a TIMESTAMP, or an error if it does not fit.
func FromInt(to schema.Type, n int64) (vector.Value, error) {
	switch {
	case to == schema.Float:
		return vector.Value{Float: float64(float32(n))}, nil
	case to == schema.Double:
		return vector.Value{Float: float64(n)}, nil
	case to.IsDecimal():
		digits, _, ok := decimal.From64(n).Shift(to.Scale(), decimal.Nearest)
		if ok && digits.Fits(to.Precision()) {
			return DecimalValue(to, digits), nil
		}
	case to == schema.BigInt, to == schema.Duration, to == schema.Int && int64(int32(n)) == n,
		to == schema.Boolean && (n == 0 || n == 1), to == schema.Timestamp && calendar.InRange(n):
		return vector.Value{Int: n}, nil
	case to != schema.Int && to != schema.Boolean && to != schema.Timestamp:
		return vector.Value{}, errcode.InvalidValue.Errorf("the number %d is not a %s", n, to)
	}
	return vector.Value{}, errOutOfRange(n, to)
}

func errOutOfRange(value any, t schema.Type) error {
	return errcode.Overflow.Errorf("%v is out of range for %s", value, t)
}

// FromFloat is FromInt for a float. For a type of whole numbers, f must be whole.
func FromFloat(to schema.Type, f float64) (vector.Value, error) {
	switch narrow := float64(float32(f)); {
	case to == schema.Double:
		return vector.Value{Float: f}, nil
	case to == schema.Float && (!math.IsInf(narrow, 0) || math.IsInf(f, 0)):
		return vector.Value{Float: narrow}, nil
	case to == schema.Float || !(-(1<<63) <= f && f < 1<<63):
		return vector.Value{}, errOutOfRange(f, to)
	case f != math.Trunc(f):
		return vector.Value{}, errcode.InvalidValue.Errorf("%v is not a whole number, as %s needs", f, to)
	}
	return FromInt(to, int64(f))
}

// ParseValue reads text as a value of a type that is neither VARCHAR nor an array.
// It never drops a digit of an exact number.
func ParseValue(to schema.Type, text string, zone *time.Location) (vector.Value, error) {
	switch text = strings.TrimSpace(text); to {
	case schema.Boolean:
		if flag, err := strconv.ParseBool(text); err == nil {
			return vector.Bool(flag), nil
		}
	case schema.Timestamp:
		return parseTimestamp(text, zone)
	case schema.Date:
		if _, ok := calendar.Parse(text, time.UTC); ok {
			day, _ := calendar.Parse(text[:len(time.DateOnly)], time.UTC)
			return vector.Value{Int: day}, nil
		}
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a DATE such as 2027-01-31", errcode.Quote(text))
	case schema.Float, schema.Double:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX") {
			return FromFloat(to, f)
		} else if math.IsInf(f, 0) {
			return vector.Value{}, errOutOfRange(errcode.Quote(text), to)
		}
	case schema.Bytes:
		if raw, err := hex.DecodeString(strings.TrimPrefix(text, `\x`)); err == nil {
			return vector.Value{Str: vector.UnsafeString(raw)}, nil
		}
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not BYTES, which are written as pairs of hex digits", errcode.Quote(text))
	case schema.JSON:
		return ParseJSON(text)
	default:
		return parseExact(to, text, false)
	}
	return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a %s", errcode.Quote(text), to)
}

func parseTimestamp(text string, zone *time.Location) (vector.Value, error) {
	if t, ok := calendar.Parse(text, zone); ok {
		return vector.Value{Int: t}, nil
	}
	// Fewer digits could as well be a date such as 20270101, or seconds.
	const epochDigits = 12
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) >= epochDigits {
		return FromInt(schema.Timestamp, n)
	}
	return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a TIMESTAMP such as 2027-01-31T08:30:00Z", errcode.Quote(text))
}

// parseInteger is parseExact with a short way for the usual spelling.
func (c *cell) parseInteger(to schema.Type, text string) int64 {
	if n, err := strconv.Atoi(text); err == nil && n == int(int32(n)) {
		return int64(n)
	}
	value, err := parseExact(to, strings.TrimSpace(text), true)
	c.fail(err)
	return value.Int
}

// parseExact reads an integer or a DECIMAL, also if it is written like 5.0 or 1.5e3.
func parseExact(to schema.Type, text string, mayRound bool) (vector.Value, error) {
	if to.IsInteger() && !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return FromInt(to, n)
		}
	}
	digits, exact, err := decimal.Parse(text, to.Scale())
	switch {
	case errors.Is(err, decimal.ErrSyntax):
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a number, as %s needs", errcode.Quote(text), to)
	case err != nil || !holds(to, digits):
		return vector.Value{}, errOutOfRange(errcode.Quote(text), to)
	case exact || mayRound:
		return DecimalValue(to, digits), nil
	case to.IsInteger():
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not a whole number, as %s needs", errcode.Quote(text), to)
	}
	return vector.Value{}, errcode.InvalidValue.Errorf("%s has more decimals than %s keeps", errcode.Quote(text), to)
}

// appendText appends a value that is not an array, as a cast to VARCHAR spells it.
func appendText(dst []byte, t schema.Type, v vector.Value, zone *time.Location) []byte {
	switch {
	case t == schema.Boolean:
		return strconv.AppendBool(dst, v.Int != 0)
	case t == schema.Timestamp:
		return time.UnixMilli(v.Int).In(zone).AppendFormat(dst, "2006-01-02 15:04:05.999")
	case t == schema.Date:
		return time.UnixMilli(v.Int).UTC().AppendFormat(dst, time.DateOnly)
	case t.IsFloating() && (v.Float != v.Float || math.IsInf(v.Float, 0)):
		return append(dst, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(v.Float, 'g', 0, 64), "+"))...)
	case t.IsFloating():
		return AppendFloat(dst, t, v.Float)
	case t.IsDecimal():
		return DecimalOf(t, v).Append(dst, t.Scale())
	case t == schema.Bytes:
		return hex.AppendEncode(dst, vector.UnsafeBytes(v.Str))
	case t == schema.Varchar || t == schema.JSON:
		return append(dst, v.Str...)
	}
	return strconv.AppendInt(dst, v.Int, 10)
}

// AppendText appends a value that is not an array or NULL, as results spell it.
func AppendText(dst []byte, t schema.Type, v vector.Value) []byte {
	switch {
	case t == schema.Timestamp:
		return calendar.Append(dst, v.Int)
	case t.IsFloating():
		return AppendFloat(dst, t, v.Float)
	}
	return appendText(dst, t, v, time.UTC)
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
