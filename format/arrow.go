package format

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// convertArrow makes batch hold record, whose first row has the given number in its file.
func convertArrow(record arrow.RecordBatch, firstRow int, t *schema.Table, batch vector.Batch) error {
	rows := int(record.NumRows())
	arrays := make([]arrow.Array, len(t.Columns))
	for i, values := range record.Columns() {
		if position := t.Position(record.ColumnName(i)); position != schema.NoColumn {
			arrays[position] = values
		}
	}
	for position, values := range arrays {
		if values == nil {
			values = array.NewNull(rows)
		}
		v, cell := &batch[position], cellReader(values, t.Columns[position].Type)
		v.Reset(v.Kind, rows)
		for row := range rows {
			value, err := cell(row)
			if err == nil {
				err = checkRequired(t, position, value)
			}
			if err != nil {
				return fmt.Errorf("row %d: %w", firstRow+row, columnError(t, position, err))
			}
			v.Set(row, value)
		}
	}
	return nil
}

type cellFunc func(row int) (vector.Value, error)

// cellReader returns a function that converts one value of an array.
func cellReader(values arrow.Array, to schema.Type) cellFunc {
	cell := valueReader(values, to)
	if values.NullN() == 0 {
		return cell
	}
	allNull := values.NullN() == values.Len()
	return func(row int) (vector.Value, error) {
		if allNull || values.IsNull(row) {
			return vector.Value{Null: true}, nil
		}
		return cell(row)
	}
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](values []T, to schema.Type) cellFunc {
	return func(row int) (vector.Value, error) { return fromInt(to, int64(values[row])) }
}

func valueReader(values arrow.Array, to schema.Type) cellFunc {
	_, isMap := values.(*array.Map)
	switch list, isList := values.(array.ListLike); {
	case to.IsArray() && isList && !isMap:
		return listReader(list, to.Element())
	case to.IsArray():
		element := valueReader(values, to.Element())
		return func(row int) (vector.Value, error) {
			value, err := element(row)
			return alone(to, value), err
		}
	case to == schema.JSON && (isList || values.DataType().ID() == arrow.STRUCT):
		write := newJSONWriter(values)
		return func(row int) (vector.Value, error) {
			document, err := write(nil, row)
			return vector.Value{Str: vector.UnsafeString(document)}, err
		}
	}
	return scalarReader(values, to)
}

func listReader(list array.ListLike, to schema.Type) cellFunc {
	values := list.ListValues()
	if wrapped, ok := values.(*array.Struct); ok && wrapped.NumField() == 1 && to != schema.JSON {
		values = wrapped.Field(0) // how some older writers' lists are read
	}
	element := cellReader(values, to)
	var packed []byte
	return func(row int) (vector.Value, error) {
		packed = packed[:0]
		for i, end := list.ValueOffsets(row); i < end; i++ {
			value, err := element(int(i))
			if err != nil {
				return value, err
			}
			packed = vector.AppendElement(packed, vector.KindOf(to), value)
		}
		return vector.Value{Str: vector.UnsafeString(packed)}, nil
	}
}

func scalarReader(values arrow.Array, to schema.Type) cellFunc {
	switch a := values.(type) {
	case *array.Int8:
		return integers(a.Int8Values(), to)
	case *array.Int16:
		return integers(a.Int16Values(), to)
	case *array.Int32:
		return integers(a.Int32Values(), to)
	case *array.Int64:
		return integers(a.Int64Values(), to)
	case *array.Uint8:
		return integers(a.Uint8Values(), to)
	case *array.Uint16:
		return integers(a.Uint16Values(), to)
	case *array.Uint32:
		return integers(a.Uint32Values(), to)
	case *array.Uint64:
		return func(row int) (vector.Value, error) { return fromNumber(to, strconv.FormatUint(a.Value(row), 10)) }
	case *array.Float32:
		return func(row int) (vector.Value, error) { return fromFloat(to, schema.Float, float64(a.Value(row))) }
	case *array.Float64:
		return func(row int) (vector.Value, error) { return fromFloat(to, schema.Double, a.Value(row)) }
	case *array.Decimal128:
		scale := a.DataType().(*arrow.Decimal128Type).Scale
		return func(row int) (vector.Value, error) {
			digits := decimal.Int{High: a.Value(row).HighBits(), Low: a.Value(row).LowBits()}
			return fromNumber(to, string(digits.Append(nil, int(scale))))
		}
	case *array.Boolean:
		return func(row int) (vector.Value, error) { return fromBool(to, a.Value(row)) }
	case array.StringLike:
		return func(row int) (vector.Value, error) { return fromText(to, a.Value(row)) }
	case interface{ ValueString(int) string }:
		return func(row int) (vector.Value, error) { return fromBinary(to, a.ValueString(row)) }
	case *array.FixedSizeBinary:
		return func(row int) (vector.Value, error) { return fromBinary(to, vector.UnsafeString(a.Value(row))) }
	case *array.Date32:
		return func(row int) (vector.Value, error) {
			if to == schema.Varchar || to == schema.JSON {
				return fromText(to, a.Value(row).FormattedString())
			}
			return fromTime(to, int64(a.Value(row))*calendar.Day)
		}
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit
		return func(row int) (vector.Value, error) { return fromTime(to, toMillis(int64(a.Value(row)), unit)) }
	case *array.Dictionary:
		entry := cellReader(a.Dictionary(), to)
		return func(row int) (vector.Value, error) { return entry(a.GetValueIndex(row)) }
	case array.ExtensionArray:
		if a.ExtensionType().ExtensionName() == "arrow.uuid" {
			return func(row int) (vector.Value, error) { return fromText(to, a.ValueStr(row)) }
		}
		stored := valueReader(a.Storage(), schema.Varchar)
		if a.ExtensionType().ExtensionName() != "arrow.json" || to != schema.JSON {
			return valueReader(a.Storage(), to)
		}
		return func(row int) (vector.Value, error) {
			text, _ := stored(row) // what is not text is not JSON either
			return expr.ParseJSON(text.Str)
		}
	}
	return func(int) (vector.Value, error) {
		return vector.Value{}, errcode.InvalidValue.Errorf("the file's type %s does not convert to %s", values.DataType(), to)
	}
}

func toMillis(t int64, unit arrow.TimeUnit) int64 {
	if unit == arrow.Second {
		return min(max(t, math.MinInt64/calendar.Second), math.MaxInt64/calendar.Second) * calendar.Second
	}
	perMilli := int64(arrow.Millisecond.Multiplier() / unit.Multiplier())
	return calendar.Floor(t, perMilli) / perMilli
}
