package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var jsonFunctions = []function{
	special("json_extract", "j, path", "The JSON at a path such as `'$.a.b[0]'`, or at a key or an index; NULL if there is none. Also `j -> path`", bindJSONValue),
	special("json_extract_string", "j, path", "The same as text, without a string's quotes. Also `j ->> path`", bindJSONText),
	special("json_extract_scalar", "j, path, type[, default]", "The same as a type such as `'LONG'`", func(b *Binder, args []*Expr) (*Expr, error) {
		name, err := b.constantOf(args[2], schema.Varchar)
		if err != nil {
			return nil, err
		}
		t, err := schema.ParseType(name.Str)
		if err != nil {
			return nil, errcode.InvalidValue.Errorf("%w", err)
		}
		return jsonScalar(t)(b, append(args[:2], args[3:]...))
	}),
	special("json_path_string", "j, path[, default]", "", jsonScalar(schema.Varchar)),
	special("json_path_long", "j, path[, default]", "", jsonScalar(schema.BigInt)),
	special("json_path_double", "j, path[, default]", "", jsonScalar(schema.Double)),
	special("json_exists", "j, path", "", atPath("json_exists", schema.Boolean, func(_ *cell, found string) int64 { return truth(found != "") })),
	special("json_array_length", "j[, path]", "0 for a value that is no array", atPath("json_array_length", schema.BigInt, jsonLength)),
	special("json_format", "j", "As text", func(b *Binder, args []*Expr) (*Expr, error) { return b.Coerce(args[0], schema.Varchar) }),
}

var (
	bindJSONValue = atPath("->", schema.JSON, func(c *cell, found string) string {
		if found == "" {
			c.null()
		}
		return found
	})
	bindJSONText = atPath("->>", schema.Varchar, func(c *cell, found string) string {
		value := c.jsonText(found)
		if value.Null {
			c.null()
		}
		return value.Str
	})
)

// ParseJSON checks a document and returns it without spaces between its tokens.
func ParseJSON(document string) (vector.Value, error) {
	raw := vector.UnsafeBytes(document)
	if !jx.Valid(raw) || !utf8.Valid(raw) {
		return vector.Value{}, errNotJSON(document)
	}
	var compact bytes.Buffer
	if strings.ContainsAny(document, " \t\r\n") && json.Compact(&compact, raw) == nil {
		document = vector.UnsafeString(compact.Bytes())
	}
	return vector.Value{Str: document}, nil
}

func errNotJSON(text string) error {
	return errcode.InvalidValue.Errorf("%s is not valid JSON", errcode.Quote(text))
}

// step is a key or, if index is not noIndex, a position, which counts from the end if negative.
type step struct {
	key   string
	index int
}

const noIndex = 1 << 31

func compilePath(text, _ string) ([]step, error) {
	rest, ok := strings.CutPrefix(text, "$")
	if !ok {
		return []step{{text, noIndex}}, nil
	}
	var path []step
	for ok && rest != "" {
		s := step{index: noIndex}
		switch {
		case strings.HasPrefix(rest, `."`):
			s.key, rest, ok = strings.Cut(rest[2:], `"`)
		case strings.HasPrefix(rest, `['`), strings.HasPrefix(rest, `["`):
			s.key, rest, ok = strings.Cut(rest[2:], rest[1:2]+"]")
		case rest[0] == '.':
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			s.key, rest = rest[1:end], rest[end:]
			ok = s.key != "" && s.key != "*"
		default:
			number, after, closed := strings.Cut(rest[1:], "]")
			index, err := strconv.ParseInt(strings.TrimPrefix(number, "#"), 10, 32)
			s.index, rest, ok = int(index), after, rest[0] == '[' && closed && err == nil
		}
		path = append(path, s)
	}
	if !ok {
		return nil, errcode.InvalidValue.Errorf("%s is not a JSON path such as '$.a.b[0]'; wildcards and filters are not supported", errcode.Quote(text))
	}
	return path, nil
}

// find returns the JSON at a path, or "".
func (c *cell) find(document string, path []step) string {
	d := &c.json
	d.ResetBytes(vector.UnsafeBytes(document))
	for _, s := range path {
		found, err := s.take(d)
		if err != nil {
			c.fail(errNotJSON(document))
		}
		if !found {
			return ""
		}
	}
	raw, err := d.Raw()
	if err != nil {
		c.fail(errNotJSON(document))
	}
	return strings.TrimSpace(vector.UnsafeString(raw))
}

// take moves d from the start of a value to that of the one inside it, if there is such a one.
func (s step) take(d *jx.Decoder) (found bool, err error) {
	switch kind := d.Next(); {
	case kind == jx.Object && s.index == noIndex:
		fields, err := d.ObjIter()
		for err == nil && fields.Next() {
			if string(fields.Key()) == s.key {
				return true, nil
			}
			err = d.Skip()
		}
		return false, cmp.Or(err, fields.Err())
	case kind == jx.Array && s.index != noIndex:
		if s.index < 0 {
			err = d.Capture(func(d *jx.Decoder) error { return d.Arr(func(d *jx.Decoder) error { s.index++; return d.Skip() }) })
		}
		elements, startErr := d.ArrIter()
		for err = cmp.Or(err, startErr); err == nil && elements.Next(); s.index-- {
			if s.index == 0 {
				return true, nil
			}
			err = d.Skip()
		}
		return false, cmp.Or(err, elements.Err())
	}
	return false, d.Skip()
}

// jsonText returns a string's text, NULL for null or nothing, and any other value as it is written.
func (c *cell) jsonText(value string) vector.Value {
	if value == "" || value[0] != '"' {
		return vector.Value{Str: value, Null: value == "" || value == "null"}
	} else if strings.IndexByte(value, '\\') < 0 {
		return vector.Value{Str: value[1 : len(value)-1]}
	}
	c.json.ResetBytes(vector.UnsafeBytes(value))
	c.buf, _ = c.json.StrAppend(c.buf[:0]) // it has been read once already
	return vector.Value{Str: vector.UnsafeString(c.buf)}
}

func jsonLength(c *cell, found string) (n int64) {
	if c.json.ResetBytes(vector.UnsafeBytes(found)); found == "" {
		c.null()
	} else if found[0] == '[' {
		c.fail(c.json.Arr(func(d *jx.Decoder) error { n++; return d.Skip() }))
	}
	return n
}

// atPath binds a function of what lies at a path, which is "" if nothing does.
func atPath[R scalar](name string, result schema.Type, f func(c *cell, found string) R) bindFunc {
	byPath := typed(name, result, map2(func(c *cell, document, text string) R {
		path, _ := compiled(c, text, "", compilePath)
		return f(c, c.find(document, path))
	}), text, textOr("$"))
	byIndex := typed(name+"index", result, map2(func(c *cell, document string, index int64) R {
		return f(c, c.find(document, []step{{index: int(min(max(index, -noIndex), noIndex-1))}}))
	}), text, whole)
	return func(b *Binder, args []*Expr) (*Expr, error) {
		if len(args) == 2 && args[1].Type.IsInteger() {
			return byIndex(b, args)
		}
		return byPath(b, args)
	}
}

func jsonScalar(t schema.Type) bindFunc {
	return func(b *Binder, args []*Expr) (e *Expr, err error) {
		if args[1], err = bindJSONText(b, args[:2:2]); err != nil {
			return nil, err
		}
		for i := 1; i < len(args); i++ {
			if args[i], err = b.explicitCast(args[i], t, false); err != nil {
				return nil, err
			}
		}
		return bindCoalesce(b, args[1:])
	}
}
