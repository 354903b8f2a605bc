package api

import (
	"bytes"
	"io"
	"strconv"
	"sync"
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

const largestPooledBody = 256 << 10

// queryRequest is the body of POST /v1/query. The statement's text aliases its buffers.
type queryRequest struct {
	statement broker.Statement
	raw       bytes.Buffer
	text      []byte
	decoder   jx.Decoder
}

var queryRequests = sync.Pool{New: func() any { return new(queryRequest) }}

func (s *service) query(c *call) error {
	r, body := queryRequests.Get().(*queryRequest), c.body()
	defer func() {
		if r.raw.Cap() <= largestPooledBody {
			queryRequests.Put(r)
		}
	}()
	if err := body.readInto(&r.raw); err != nil {
		return err
	}
	if err := r.decode(r.raw.Bytes()); err != nil {
		return err
	}
	r.statement.Scope = c.scope
	return s.Broker.Execute(&r.statement, c.arrived, func(answer *broker.Answer) {
		c.SetContentType(jsonType)
		c.Response.SwapBody(appendAnswer(c.Response.SwapBody(nil)[:0], answer, c.arrived))
	})
}

func (r *queryRequest) decode(data []byte) error {
	r.statement = broker.Statement{Options: broker.DefaultOptions()}
	d := &r.decoder
	if d.ResetBytes(bytes.TrimPrefix(data, []byte("\ufeff"))); d.Next() != jx.Object {
		return errcode.BadRequest.Errorf(`the body must be a JSON object such as {"sql": "SELECT 1"}`)
	}
	var refusal error
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		refusal = r.field(d, vector.UnsafeString(name))
		return refusal
	})
	switch {
	case refusal != nil && errcode.Of(refusal) != errcode.Internal:
		return refusal
	case err != nil:
		return errcode.BadRequest.Errorf("the body is not valid JSON: %v", err)
	case d.Skip() != io.EOF: //nolint:errorlint // a wrapped EOF means a value cut short
		return errcode.BadRequest.Errorf("the body is not valid JSON: there is more after the object")
	case r.statement.SQL == "":
		return errcode.BadRequest.Errorf(`the body's "sql" is missing or empty`)
	}
	return nil
}

func (r *queryRequest) field(d *jx.Decoder, name string) (err error) {
	s := &r.statement
	switch kind := d.Next(); {
	case name == "sql" && kind == jx.String:
		r.text, err = d.StrAppend(r.text[:0])
		s.SQL = vector.UnsafeString(r.text)
		return err
	case name == "params" && kind == jx.Object:
		s.Params = sql.Params{}
		return eachLiteral(d, "parameter", func(name string, value sql.Literal) error {
			s.Params[name] = value
			return nil
		})
	case name == "options" && kind == jx.Object:
		return eachLiteral(d, "option", func(name string, value sql.Literal) error { return setOption(&s.Options, name, value) })
	case kind == jx.Null || kind == jx.Invalid:
		return d.Skip()
	}
	return errcode.BadRequest.Errorf(`the body has a string "sql" and perhaps the objects "params" and "options"; it cannot have the %s %s`,
		d.Next(), errcode.Quote(name))
}

// eachLiteral reads an object whose values are SQL constants.
func eachLiteral(d *jx.Decoder, what string, use func(name string, value sql.Literal) error) error {
	var refusal error
	err := d.Obj(func(d *jx.Decoder, name string) error {
		value, ok, err := readLiteral(d)
		if err != nil {
			return err
		} else if !ok {
			refusal = errcode.BadRequest.Errorf("%s %s must be UTF-8 text, a number in range, a boolean or null", what, errcode.Quote(name))
		} else {
			refusal = use(name, value)
		}
		return refusal
	})
	if refusal != nil {
		return refusal
	}
	return err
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
