package expr

import (
	"bytes"
	"encoding/json"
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
	if strings.ContainsAny(document, " \t\r\n") {
		var compact bytes.Buffer
		if json.Compact(&compact, raw) != nil {
			return vector.Value{}, errNotJSON(document)
		}
		document = vector.UnsafeString(compact.Bytes())
	}
	return vector.Value{Str: document}, nil
}

func errNotJSON(text string) error {
	return errcode.InvalidValue.Errorf("%s is not valid JSON", errcode.Quote(text))
}

// jsonText returns a string's text, NULL for null or nothing, and any other value as it is written.
func (c *cell) jsonText(value string) vector.Value {
	if value == "" || value[0] != '"' {
		return vector.Value{Str: value, Null: value == "" || value == "null"}
	} else if strings.IndexByte(value, '\\') < 0 {
		return vector.Value{Str: value[1 : len(value)-1]}
	}
	c.buf, _ = jx.DecodeStr(value).StrAppend(c.buf[:0]) // it is valid
	return vector.Value{Str: vector.UnsafeString(c.buf)}
}

func jsonLength(c *cell, found string) int64 {
	if found == "" {
		c.null()
	} else if found[0] == '[' {
		return int64(countItems(found))
	}
	return 0
}

// atPath binds a function of what lies at a path, which is "" if nothing does.
func atPath[R scalar](name string, result schema.Type, f func(c *cell, found string) R) bindFunc {
	document := param{Type: schema.JSON}
	byPath := typed(name, result, map2(func(c *cell, document, text string) R {
		path, _ := compiled(c, text, "", compilePath)
		return f(c, c.find(document, path))
	}), document, textOr("$"))
	byIndex := typed(name+"index", result, map2(func(c *cell, document string, index int64) R {
		return f(c, c.find(document, []step{{index: int(min(max(index, -noIndex), noIndex-1))}}))
	}), document, whole)
	return func(b *Binder, args []*Expr) (_ *Expr, err error) {
		if args[0].Type == schema.Varchar {
			if args[0], err = b.Cast(args[0], schema.JSON); err != nil {
				return nil, err
			}
		}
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
