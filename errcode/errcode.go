// Package errcode gives errors the stable codes that clients see.
//
// An error without a code is Internal: a fault of Gamay's, not of the request.
package errcode

import (
	"errors"
	"fmt"
)

// Code names a class of failure. Codes are part of the HTTP interface.
type Code string

// The codes, grouped by the HTTP status that the api package gives them.
const (
	BadRequest      Code = "bad_request"
	Syntax          Code = "syntax_error"
	UnknownColumn   Code = "unknown_column"
	UnknownFunction Code = "unknown_function"
	TypeMismatch    Code = "type_mismatch"
	InvalidQuery    Code = "invalid_query"
	InvalidTable    Code = "invalid_table"
	InvalidValue    Code = "invalid_value"
	Overflow        Code = "overflow"
	TableExists     Code = "table_exists"
	Unsupported     Code = "unsupported"
	LimitExceeded   Code = "limit_exceeded"

	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	UnknownTable    Code = "unknown_table"
	NotFound        Code = "not_found"
	TooLarge        Code = "too_large"
	Unavailable     Code = "unavailable"
	Timeout         Code = "timeout"

	Corrupt  Code = "corrupt_data"
	Internal Code = "internal"
)

type coded struct {
	code Code
	error
}

func (e coded) Unwrap() error { return e.error }

// Errorf formats an error, as fmt.Errorf does, and marks it with c.
func (c Code) Errorf(format string, args ...any) error {
	return coded{c, fmt.Errorf(format, args...)}
}

// Of returns the outermost code in err's chain.
func Of(err error) Code {
	if e, ok := errors.AsType[coded](err); ok {
		return e.code
	}
	return Internal
}

// Unwrapped returns the error that has err's code, without what a library has put around it.
func Unwrapped(err error) error {
	if e, ok := errors.AsType[coded](err); ok {
		return e
	}
	return err
}

// Quote quotes user text for a message, shortened so that the message stays readable.
func Quote(text string) string {
	const longest = 64
	if len(text) > longest {
		return fmt.Sprintf("%q…", text[:longest])
	}
	return fmt.Sprintf("%q", text)
}
