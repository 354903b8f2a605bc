package api

import (
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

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
		return append(dst, "null}}"...)
	}
	return append(format.AppendJSON(dst, schema.Timestamp, vector.Value{Int: a.FreshAsOf}), "}}"...)
}

func separate(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}

// leastCompressed is a few packets, below which compressing costs more time than it saves.
const leastCompressed = 4 << 10

// compress applies gzip to a reply that is worth it, if the client accepts that.
func (c *call) compress() {
	plain := c.Response.Body()
	if len(plain) < leastCompressed {
		return
	}
	if c.Response.Header.Add(fasthttp.HeaderVary, fasthttp.HeaderAcceptEncoding); c.Request.Header.HasAcceptEncoding("gzip") {
		c.Response.Header.SetContentEncoding("gzip")
		c.Response.SetBodyRaw(fasthttp.AppendGzipBytesLevel(nil, plain, fasthttp.CompressBestSpeed))
	}
}
