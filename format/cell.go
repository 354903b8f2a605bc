package format

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// AppendJSON appends a value as results have it. What JSON has no exact form for is a string.
func AppendJSON(dst []byte, t schema.Type, v vector.Value) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.IsInteger():
		return strconv.AppendInt(dst, v.Int, 10)
	case t == schema.Varchar || t == schema.JSON:
		return AppendJSONString(dst, v.Str)
	case t == schema.Boolean || t.IsFloating() && v.Float-v.Float == 0:
		return expr.AppendText(dst, t, v)
	case !t.IsArray():
		return append(expr.AppendText(append(dst, '"'), t, v), '"')
	}
	dst = append(dst, '[')
	for rest := v.Str; rest != ""; {
		v, rest = vector.CutElement(rest, vector.KindOf(t.Element()))
		if dst = AppendJSON(dst, t.Element(), v); rest != "" {
			dst = append(dst, ',')
		}
	}
	return append(dst, ']')
}

// AppendJSONString replaces bytes that are not UTF-8, which the payload of a reject may have.
func AppendJSONString(dst []byte, text string) []byte {
	if length, ascii := plainLength(text); ascii && length == len(text) {
		return append(append(append(dst, '"'), text...), '"')
	}
	return appendEscaped(dst, text)
}

func appendEscaped(dst []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\ufffd")
	}
	w := jx.Writer{Buf: dst}
	w.Str(text)
	return w.Buf
}
