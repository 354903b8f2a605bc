package api

import (
	"bytes"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

func (r *queryRequest) decode(data []byte, batch bool) error {
	d, example := &r.decoder, `{"sql": "SELECT 1"}`
	if r.Batch = batch; batch {
		example = `{"queries": [{"sql": "SELECT 1"}]}`
	} else {
		r.Queries = append(r.Queries, broker.Query{})
	}
	if d.ResetBytes(bytes.TrimPrefix(data, []byte("\ufeff"))); d.Next() != jx.Object {
		return errcode.BadRequest.Errorf("the body must be a JSON object such as %s", example)
	}
	switch err := d.ObjBytes(func(d *jx.Decoder, name []byte) error { return r.field(d, vector.UnsafeString(name)) }); {
	case errcode.Of(err) != errcode.Internal:
		return errcode.Unwrapped(err)
	case err != nil:
		return errcode.BadRequest.Errorf("the body is not valid JSON: %v", err)
	case d.Skip() != io.EOF: //nolint:errorlint // a wrapped EOF means a value cut short
		return errcode.BadRequest.Errorf("the body is not valid JSON: there is more after the object")
	}
	for i, q := range r.Queries {
		if !batch && q.SQL+q.Name == "" {
			return errcode.BadRequest.Errorf(`the body's "sql" is missing or empty`)
		} else if (q.SQL == "") == (q.Name == "") {
			return errcode.BadRequest.Errorf(`query %d must have either "sql" or "name"`, i+1)
		}
	}
	return nil
}

func (r *queryRequest) field(d *jx.Decoder, name string) error {
	switch kind := d.Next(); {
	case name == "options" && kind == jx.Object:
		return eachLiteral(d, "option", func(name string, value sql.Literal) error { return setOption(&r.Options, name, value) })
	case !r.Batch:
		return r.queryField(d, name, `the body has a string "sql" and perhaps the objects "params" and "options"`)
	case name == "queries" && kind == jx.Array:
		return d.Arr(func(d *jx.Decoder) error {
			if r.Queries = append(r.Queries, broker.Query{}); len(r.Queries) > mostBatched {
				return errcode.LimitExceeded.Errorf("the batch passes the limit of %d queries", mostBatched)
			} else if d.Next() != jx.Object {
				return errcode.BadRequest.Errorf(`query %d must be an object such as {"sql": "SELECT 1"}`, len(r.Queries))
			}
			return d.ObjBytes(func(d *jx.Decoder, name []byte) error {
				return r.queryField(d, vector.UnsafeString(name), `a batch's query has a string "sql" or "name", and perhaps the object "params"`)
			})
		})
	}
	return skipNull(d, name, `the body has the list "queries" and perhaps the object "options"`)
}

// queryField reads a field of the last query.
func (r *queryRequest) queryField(d *jx.Decoder, name, expected string) (err error) {
	q := &r.Queries[len(r.Queries)-1]
	switch kind, from := d.Next(), len(r.text); {
	case name == "sql" && kind == jx.String:
		if r.text, err = d.StrAppend(r.text); err == nil {
			q.SQL = vector.UnsafeString(r.text[from:])
		}
		return err
	case name == "name" && kind == jx.String:
		q.Name, err = d.Str()
		return err
	case name == "params" && kind == jx.Object:
		q.Params = sql.Params{}
		return eachLiteral(d, "parameter", func(name string, value sql.Literal) error {
			q.Params[name] = value
			return nil
		})
	}
	return skipNull(d, name, expected)
}

func skipNull(d *jx.Decoder, name, expected string) error {
	if kind := d.Next(); kind != jx.Null && kind != jx.Invalid {
		return errcode.BadRequest.Errorf("%s; it cannot have the %s %s", expected, kind, errcode.Quote(name))
	}
	return d.Skip()
}

// eachLiteral reads an object whose values are SQL constants.
func eachLiteral(d *jx.Decoder, what string, use func(name string, value sql.Literal) error) error {
	return d.Obj(func(d *jx.Decoder, name string) error {
		value, ok, err := readLiteral(d)
		if err != nil {
			return err
		} else if !ok {
			return errcode.BadRequest.Errorf("%s %s must be UTF-8 text, a number in range, a boolean or null", what, errcode.Quote(name))
		}
		return use(name, value)
	})
}

func readLiteral(d *jx.Decoder) (value sql.Literal, ok bool, err error) {
	switch kind := d.Next(); kind {
	case jx.String:
		text, err := d.Str()
		return sql.Literal{Type: schema.Varchar, Value: vector.Value{Str: text}}, utf8.ValidString(text), err
	case jx.Number:
		raw, err := d.Raw()
		value, ok = sql.ParseNumber(string(bytes.TrimSpace(raw)))
		return value, ok, err
	case jx.Bool:
		flag, err := d.Bool()
		return sql.Literal{Type: schema.Boolean, Value: vector.Bool(flag)}, true, err
	default:
		return sql.Literal{Value: vector.Value{Null: true}}, kind == jx.Null, d.Skip()
	}
}

func setOption(o *broker.Options, name string, literal sql.Literal) (err error) {
	const longest = 365 * calendar.Day
	value := literal.Value
	isMillis := literal.Type == schema.BigInt && 0 <= value.Int && value.Int <= longest
	ok, want := isMillis, "a whole number of milliseconds, up to a year"
	switch name {
	case "timeout_ms":
		o.Timeout, ok = time.Duration(value.Int)*time.Millisecond, isMillis && value.Int > 0
	case "max_staleness_ms":
		if !value.Null {
			o.MaxStaleness = time.Duration(value.Int) * time.Millisecond
		}
	case "time_zone":
		ok, want = literal.Type == schema.Varchar, "a name such as Europe/Paris"
		o.Zone, err = calendar.Zone(value.Str)
	case "use_indexes":
		ok, want = literal.Type == schema.Boolean, "true or false"
		o.PlainScan = ok && value.Int == 0
	case "wait_for":
		ok, want = value.Str == "latest", strconv.Quote("latest")
		o.WaitForLatest = ok
	default:
		return errcode.BadRequest.Errorf("unknown option %s; the options are timeout_ms, time_zone, use_indexes, wait_for and max_staleness_ms",
			errcode.Quote(name))
	}
	if !ok && !value.Null {
		return errcode.BadRequest.Errorf("option %s takes %s", name, want)
	}
	return err
}
