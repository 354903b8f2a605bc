// Package format turns records and files into batches of a table's columns.
//
// Invariants:
//   - One set of rules, in this file, converts values for every format.
//   - A value is stored as it was meant or its whole record is refused. Nothing is cut, wrapped
//     or rounded to an integer.
//   - A missing field is NULL, and a field that matches no column is ignored.
package format

import (
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// MaxRecordBytes limits one record.
const MaxRecordBytes = 16 << 20

// ErrRecordTooLarge is the error of a record past MaxRecordBytes.
var ErrRecordTooLarge = errcode.TooLarge.Errorf("the record passes the limit of 16 MiB")

// Read as milliseconds these lie in early 1970, and as seconds between 1973 and 2286.
const leastEpochSeconds, mostEpochSeconds = 1e8, 1e10

func fromInt(to schema.Type, n int64) (vector.Value, error) {
	switch {
	case to == schema.Varchar || to == schema.JSON:
		return vector.Value{Str: strconv.FormatInt(n, 10)}, nil
	case to == schema.Timestamp && leastEpochSeconds <= n && n < mostEpochSeconds:
		return vector.Value{}, errcode.InvalidValue.Errorf("%d looks like seconds, and a TIMESTAMP takes epoch milliseconds", n)
	case to == schema.Timestamp && n > calendar.Max:
		return vector.Value{}, errcode.InvalidValue.Errorf("%d looks like microseconds or nanoseconds, and a TIMESTAMP takes epoch milliseconds", n)
	}
	return expr.FromInt(to, n)
}

// fromFloat converts a FLOAT or a DOUBLE.
func fromFloat(to, from schema.Type, f float64) (vector.Value, error) {
	switch {
	case to == schema.Varchar || to == schema.JSON || to.IsDecimal():
		return fromNumber(to, string(expr.AppendFloat(nil, from, f)))
	case to == schema.Timestamp:
		whole, err := expr.FromFloat(schema.BigInt, math.Floor(f))
		if err != nil {
			return whole, err
		}
		return fromInt(to, whole.Int)
	}
	return expr.FromFloat(to, f)
}

// fromNumber converts a number written in decimal. A VARCHAR keeps its spelling.
func fromNumber(to schema.Type, text string) (vector.Value, error) {
	if to == schema.JSON {
		return expr.ParseJSON(text)
	} else if to.IsTime() || to == schema.Boolean || to == schema.Bytes {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return fromInt(to, n)
		}
		f, err := expr.ParseValue(schema.Double, text, time.UTC)
		if err != nil {
			return f, err
		}
		return fromFloat(to, schema.Double, f.Float)
	}
	return fromText(to, text)
}

func fromText(to schema.Type, text string) (vector.Value, error) {
	switch {
	case to != schema.Varchar && to != schema.JSON:
		return expr.ParseValue(to, text, time.UTC)
	case !utf8.ValidString(text):
		return vector.Value{}, errcode.InvalidValue.Errorf("%s is not valid UTF-8", errcode.Quote(text))
	case to == schema.Varchar:
		return vector.Value{Str: text}, nil
	}
	// Producers often send an object or an array as a string. Any other text is a JSON string.
	if document, err := expr.ParseJSON(text); err == nil && (document.Str[0] == '{' || document.Str[0] == '[') {
		return document, nil
	}
	return vector.Value{Str: string(AppendJSONString(nil, text))}, nil
}

// alone returns the array of just one value, which is what a single value means for an array.
func alone(to schema.Type, value vector.Value) vector.Value {
	if value.Null {
		return value
	}
	return vector.Value{Str: vector.UnsafeString(vector.AppendElement(nil, vector.KindOf(to.Element()), value))}
}

func fromBool(to schema.Type, flag bool) (vector.Value, error) {
	switch to {
	case schema.Boolean:
		return vector.Bool(flag), nil
	case schema.Varchar, schema.JSON:
		return vector.Value{Str: strconv.FormatBool(flag)}, nil
	}
	return vector.Value{}, errcode.InvalidValue.Errorf("%t is not a %s", flag, to)
}

// fromTime converts a value that its format marks as a time, so its unit is not in doubt.
func fromTime(to schema.Type, t int64) (vector.Value, error) {
	value, err := expr.FromInt(schema.Timestamp, t)
	switch {
	case err != nil || to == schema.Timestamp || to == schema.BigInt:
		return value, err
	case to == schema.Date && t%calendar.Day == 0:
		return value, nil
	case to == schema.Varchar || to == schema.JSON:
		return fromText(to, calendar.Format(t))
	}
	return value, errcode.InvalidValue.Errorf("the time %s is not a %s", calendar.Format(t), to)
}

// checkRequired refuses a NULL where the table forbids one, and an empty tenant.
func checkRequired(t *schema.Table, position int, value vector.Value) error {
	c := &t.Columns[position]
	switch {
	case position == t.Tenant && (value.Null || c.Type == schema.Varchar && value.Str == ""):
		return errcode.InvalidValue.Errorf("the record has no tenant")
	case value.Null && c.NotNull:
		return errcode.InvalidValue.Errorf("the value is missing or null, and the column is NOT NULL")
	}
	return nil
}

func columnError(t *schema.Table, position int, err error) error {
	return fmt.Errorf("column %q: %w", t.Columns[position].Name, err)
}
