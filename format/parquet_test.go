package format

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/gamaydb/gamay/vector"
)

// parquetOf writes a file with one column, whose values are given in Arrow's JSON form.
func parquetOf(t *testing.T, name string, typ arrow.DataType, values string) []byte {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	fields := arrow.NewSchema([]arrow.Field{{Name: name, Type: typ, Nullable: true}}, nil)
	var file bytes.Buffer
	rows := array.NewTableFromSlice(fields, [][]arrow.Array{{column}})
	if err := pqarrow.WriteTable(rows, &file, 100, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestNestedParquetBecomesJSON(t *testing.T) {
	integer, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	order := arrow.StructOf(arrow.Field{Name: "id", Type: integer, Nullable: true}, arrow.Field{Name: "notes", Type: arrow.ListOf(text), Nullable: true})
	for _, test := range []struct {
		typ          arrow.DataType
		values, want string
	}{
		{order, `[{"id": 9007199254740993, "notes": ["a\"b", null]}]`, `{"id":9007199254740993,"notes":["a\"b",null]}`},
		{order, `[null, {"id": null, "notes": []}]`, `{"id":null,"notes":[]}`},
		{arrow.ListOf(arrow.ListOf(integer)), `[[[1, 2], [], null]]`, `[[1,2],[],null]`},
		{arrow.MapOf(text, integer), `[[{"key": "é", "value": 1}, {"key": "b", "value": null}]]`, `{"é":1,"b":null}`},
	} {
		var got string
		err := ReadParquet(t.Context(), bytes.NewReader(parquetOf(t, "j", test.typ, test.values)), table, func(batch vector.Batch) error {
			got += describe(batch)
			return nil
		})
		if err != nil || got != test.want {
			t.Errorf("%s: got %s, %v; want %s", test.values, got, err, test.want)
		}
	}
}
