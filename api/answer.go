package api

import (
	"strconv"
	"time"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

const jsonType = "application/json"

// appendAnswer appends the reply to a statement.
func appendAnswer(dst []byte, a *broker.Answer, arrived time.Time) []byte {
	dst = append(dst, `{"columns":[`...)
	for i := range a.Columns {
		c := &a.Columns[i]
		dst = format.AppendJSONString(append(separate(dst, i), `{"name":`...), c.Name)
		dst = append(append(append(dst, `,"type":"`...), c.Type.String()...), `"}`...)
	}
	dst = append(dst, `],"rows":[`...)
	for row := range a.Rows.Len() {
		dst = append(separate(dst, row), '[')
		for i := range a.Rows {
			dst = format.AppendJSON(separate(dst, i), a.Columns[i].Type, a.Rows[i].Value(row))
		}
		dst = append(dst, ']')
	}
	dst = strconv.AppendInt(append(dst, `],"stats":{"elapsed_us":`...), time.Since(arrived).Microseconds(), 10)
	dst = strconv.AppendInt(append(dst, `,"rows_scanned":`...), a.RowsScanned, 10)
	dst = strconv.AppendInt(append(dst, `,"star_tree_nodes":`...), a.TreeNodes, 10)
	dst = strconv.AppendBool(append(dst, `,"has_gaps":`...), a.HasGaps)
	if dst = append(dst, `,"fresh_as_of":`...); a.FreshAsOf == 0 {
		return append(dst, "null}}\n"...)
	}
	return append(format.AppendJSON(dst, schema.Timestamp, vector.Value{Int: a.FreshAsOf}), "}}\n"...)
}

func separate(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}
