// Package schema defines column types and table specifications.
//
// Invariants:
//   - A Table is immutable once NewTable has returned it.
//   - A column's ID is permanent; its position and name need not be.
//   - The tenant and time columns are never NULL.
package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/errcode"
)

// Type is a SQL type. From the lowest byte up it holds one of the constants below, whether it
// is an array, and a DECIMAL's precision and scale.
type Type uint32

// The plain types. No column has Null, the type of a bare NULL, or Duration or Interval.
const (
	Null Type = iota
	Boolean
	Int
	BigInt
	Duration // the milliseconds between two times
	Float
	Double
	Varchar
	Timestamp
	Date // held as the milliseconds of its midnight in UTC
	Bytes
	JSON
	Interval
	decimal

	arrayFlag Type = 1 << 8
)

// MaxPrecision is the most digits that a DECIMAL has, and NarrowPrecision the most that fit 64 bits.
const MaxPrecision, NarrowPrecision = 38, 18

var typeNames = [...]string{"NULL", "BOOLEAN", "INT", "BIGINT", "DURATION", "FLOAT", "DOUBLE", "VARCHAR", "TIMESTAMP", "DATE", "BYTES", "JSON", "INTERVAL"}

var typesByName = map[string]Type{
	"BOOLEAN": Boolean, "BOOL": Boolean,
	"INT": Int, "INTEGER": Int, "BIGINT": BigInt, "LONG": BigInt,
	"FLOAT": Float, "REAL": Float, "DOUBLE": Double,
	"DECIMAL": decimal, "NUMERIC": decimal,
	"VARCHAR": Varchar, "STRING": Varchar, "TEXT": Varchar,
	"TIMESTAMP": Timestamp, "TIMESTAMPTZ": Timestamp, "DATETIME": Timestamp, "DATE": Date,
	"BYTES": Bytes, "BLOB": Bytes, "BYTEA": Bytes, "VARBINARY": Bytes,
	"JSON": JSON, "JSONB": JSON,
}

// Decimal returns the DECIMAL with so many digits, at most MaxPrecision, of which scale follow the point.
func Decimal(precision, scale int) Type {
	return decimal | Type(min(max(precision, scale, 1), MaxPrecision))<<16 | Type(scale)<<24
}

// ParseType looks up a type by its name or a usual synonym, in any case, with the numbers that
// follow it in parentheses.
func ParseType(name string, sizes ...int) (Type, error) {
	t, ok := typesByName[strings.ToUpper(name)]
	switch {
	case !ok:
		return Null, fmt.Errorf("type %s is not supported%s", name, errcode.Suggest(name, slices.Sorted(maps.Keys(typesByName))))
	case t != decimal && len(sizes) > 0:
		return Null, fmt.Errorf("%s takes no size", t)
	case t != decimal:
		return t, nil
	case len(sizes) == 0:
		return Decimal(NarrowPrecision, 3), nil
	}
	if sizes = append(sizes, 0); len(sizes) > 3 || sizes[0] < 1 || sizes[0] > MaxPrecision || sizes[1] < 0 || sizes[1] > sizes[0] {
		return Null, fmt.Errorf("DECIMAL(p, s) has 1 to %d digits, of which s follow the point", MaxPrecision)
	}
	return Decimal(sizes[0], sizes[1]), nil
}

func (t Type) String() string {
	switch {
	case t.IsArray():
		return t.Element().String() + "[]"
	case t.IsDecimal():
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision(), t.Scale())
	}
	return typeNames[t]
}

// IsInteger reports whether t is INT, BIGINT or DURATION.
func (t Type) IsInteger() bool { return Int <= t && t <= Duration }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloating() bool { return t == Float || t == Double }

// IsDecimal reports whether t is a DECIMAL.
func (t Type) IsDecimal() bool { return t&0xffff == decimal }

// IsExact reports whether t is an integer or a DECIMAL.
func (t Type) IsExact() bool { return t.IsInteger() || t.IsDecimal() }

// IsNumeric reports whether t is a type of numbers.
func (t Type) IsNumeric() bool { return t.IsExact() || t.IsFloating() }

// IsTime reports whether t is TIMESTAMP or DATE.
func (t Type) IsTime() bool { return t == Timestamp || t == Date }

// Precision returns how many digits a value of an exact type can have.
func (t Type) Precision() int {
	switch t {
	case Int:
		return 10
	case BigInt, Duration:
		return 19
	}
	return int(t >> 16 & 0xff)
}

// Scale returns how many of those digits follow the point.
func (t Type) Scale() int { return int(t >> 24) }

// IsArray reports whether t is an array. Its elements are not arrays.
func (t Type) IsArray() bool { return t&arrayFlag != 0 }

// Array returns the type of arrays of t.
func (t Type) Array() Type { return t | arrayFlag }

// Element returns the type of an array's elements, and any other type as it is.
func (t Type) Element() Type { return t &^ arrayFlag }

// MarshalText stores a type by name, so that the constants above may be reordered.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (t *Type) UnmarshalText(text []byte) (err error) {
	name, isArray := strings.CutSuffix(string(text), "[]")
	var precision, scale int
	if _, notDecimal := fmt.Sscanf(name, "DECIMAL(%d,%d)", &precision, &scale); notDecimal == nil {
		*t, err = ParseType("DECIMAL", precision, scale)
	} else {
		*t, err = ParseType(name)
	}
	if isArray {
		*t = t.Array()
	}
	return err
}
