package format

import (
	"encoding/hex"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// jsonWriter appends one value of an Arrow array as JSON.
type jsonWriter func(dst []byte, row int) ([]byte, error)

func newJSONWriter(values arrow.Array) jsonWriter {
	write := jsonWriterOfValues(values)
	return func(dst []byte, row int) ([]byte, error) {
		if values.NullN() == values.Len() || values.IsNull(row) {
			return append(dst, "null"...), nil
		}
		return write(dst, row)
	}
}

// appendItems appends items from up to but excluding to, between two brackets.
func appendItems(dst []byte, brackets string, from, to int64, item jsonWriter) (_ []byte, err error) {
	dst = append(dst, brackets[0])
	for i := from; i < to && err == nil; i++ {
		dst, err = item(append(dst, ","[:min(i-from, 1)]...), int(i))
	}
	return append(dst, brackets[1]), err
}

func jsonWriterOfValues(values arrow.Array) jsonWriter {
	switch a := values.(type) {
	case *array.Map:
		key, value := cellReader(a.Keys(), schema.Varchar), newJSONWriter(a.Items())
		return func(dst []byte, row int) ([]byte, error) {
			from, to := a.ValueOffsets(row)
			return appendItems(dst, "{}", from, to, func(dst []byte, i int) ([]byte, error) {
				name, err := key(i)
				if err != nil {
					return dst, err
				}
				return value(append(AppendJSONString(dst, name.Str), ':'), i)
			})
		}
	case array.ListLike:
		element := newJSONWriter(a.ListValues())
		return func(dst []byte, row int) ([]byte, error) {
			from, to := a.ValueOffsets(row)
			return appendItems(dst, "[]", from, to, element)
		}
	case *array.Struct:
		fields, writers := a.DataType().(*arrow.StructType).Fields(), make([]jsonWriter, a.NumField())
		for i := range writers {
			writers[i] = newJSONWriter(a.Field(i))
		}
		return func(dst []byte, row int) ([]byte, error) {
			return appendItems(dst, "{}", 0, int64(len(fields)), func(dst []byte, i int) ([]byte, error) {
				return writers[i](append(AppendJSONString(dst, fields[i].Name), ':'), row)
			})
		}
	case array.StringLike:
		text := scalarReader(values, schema.Varchar)
		return func(dst []byte, row int) ([]byte, error) {
			value, err := text(row)
			return AppendJSONString(dst, value.Str), err
		}
	}
	scalar := scalarReader(values, schema.JSON)
	return func(dst []byte, row int) ([]byte, error) {
		value, err := scalar(row)
		return append(dst, value.Str...), err
	}
}

// fromBinary converts a value that its format marks as bytes. Older writers do that for text.
func fromBinary(to schema.Type, raw string) (vector.Value, error) {
	if to == schema.Bytes {
		return vector.Value{Str: raw}, nil
	} else if to == schema.JSON && !utf8.ValidString(raw) {
		raw = hex.EncodeToString([]byte(raw))
	}
	return fromText(to, raw)
}
