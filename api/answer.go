package api

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

const jsonType = "application/json"

// appendAnswer appends the reply to a statement.
func appendAnswer(dst []byte, a *broker.Answer, arrived time.Time) []byte {
	dst = append(dst, `{"columns":[`...)
	for i := range a.Columns {
		c := &a.Columns[i]
		dst = appendText(append(separate(dst, i), `{"name":`...), c.Name)
		dst = append(append(append(dst, `,"type":"`...), c.Type.String()...), `"}`...)
	}
	dst = append(dst, `],"rows":[`...)
	for row := range a.Rows.Len() {
		dst = append(separate(dst, row), '[')
		for i := range a.Rows {
			dst = appendCell(separate(dst, i), a.Columns[i].Type, &a.Rows[i], row)
		}
		dst = append(dst, ']')
	}
	dst = strconv.AppendInt(append(dst, `],"stats":{"elapsed_us":`...), time.Since(arrived).Microseconds(), 10)
	dst = strconv.AppendInt(append(dst, `,"rows_scanned":`...), a.Stats.RowsScanned, 10)
	dst = strconv.AppendInt(append(dst, `,"star_tree_nodes":`...), a.Stats.TreeNodes, 10)
	dst = strconv.AppendBool(append(dst, `,"has_gaps":`...), a.HasGaps)
	if dst = append(dst, `,"fresh_as_of":`...); a.FreshAsOf == 0 {
		return append(dst, "null}}\n"...)
	}
	return append(appendTime(dst, a.FreshAsOf), "}}\n"...)
}

func separate(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendCell(dst []byte, t schema.Type, v *vector.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(dst, "null"...)
	case t == schema.Boolean:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case t == schema.Timestamp:
		return appendTime(dst, v.Ints[row])
	case v.Kind == vector.Int:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case v.Kind == vector.String:
		return appendText(dst, v.Strs[row])
	case math.IsNaN(v.Floats[row]) || math.IsInf(v.Floats[row], 0):
		return append(expr.AppendFloat(append(dst, '"'), t, v.Floats[row]), '"')
	}
	return expr.AppendFloat(dst, t, v.Floats[row])
}

func appendTime(dst []byte, t int64) []byte { return append(calendar.Append(append(dst, '"'), t), '"') }

// appendText replaces bytes that are not UTF-8, which the payload of a reject may have.
func appendText(dst []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\ufffd")
	}
	w := jx.Writer{Buf: dst}
	w.Str(text)
	return w.Buf
}
