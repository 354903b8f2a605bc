// Package schema defines column types and table specifications.
//
// Invariants:
//   - A Table is immutable once NewTable has returned it.
//   - A column's ID is permanent; its position and name need not be.
//   - The tenant and time columns are never NULL.
package schema

import (
	"fmt"
	"strings"
)

// Type is a SQL type.
type Type uint8

// The types. Null is the type of a bare NULL literal; no column has it.
const (
	Null Type = iota
	Boolean
	Int
	BigInt
	Float
	Double
	Varchar
	Timestamp
)

var typeNames = [...]string{"NULL", "BOOLEAN", "INT", "BIGINT", "FLOAT", "DOUBLE", "VARCHAR", "TIMESTAMP"}

var typesByName = map[string]Type{
	"BOOLEAN": Boolean, "BOOL": Boolean,
	"INT": Int, "INTEGER": Int,
	"BIGINT": BigInt, "LONG": BigInt,
	"FLOAT": Float, "REAL": Float,
	"DOUBLE":  Double,
	"VARCHAR": Varchar, "STRING": Varchar, "TEXT": Varchar,
	"TIMESTAMP": Timestamp,
}

// ParseType looks up a type by its name or a usual synonym, in any case.
func ParseType(name string) (Type, error) {
	if t, ok := typesByName[strings.ToUpper(name)]; ok {
		return t, nil
	}
	return Null, fmt.Errorf("type %s is not supported; the types are %s", name, strings.Join(typeNames[1:], ", "))
}

func (t Type) String() string { return typeNames[t] }

// IsInteger reports whether t is INT or BIGINT.
func (t Type) IsInteger() bool { return t == Int || t == BigInt }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloating() bool { return t == Float || t == Double }

// IsNumeric reports whether t takes part in arithmetic.
func (t Type) IsNumeric() bool { return t.IsInteger() || t.IsFloating() }

// MarshalText stores a type by name, so that the constants above may be reordered.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}
