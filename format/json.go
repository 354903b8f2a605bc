package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// JSONDecoder reads JSON objects as rows of one table. It is for one goroutine.
type JSONDecoder struct {
	table   *schema.Table
	decoder jx.Decoder
	row     []vector.Value
	present []bool
	text    []byte // the row's unescaped strings
	arrays  []byte // and its arrays
	// Producers repeat their order of fields, so the last record's saves looking up each name.
	lastFields []field
	fields     int
	refusal    error
}

type field struct {
	name, label string
	position    int
}

// mostRememberedFields bounds lastFields, whatever records arrive.
const mostRememberedFields = 4 * schema.MaxColumns

// NewJSONDecoder returns a decoder for rows of t.
func NewJSONDecoder(t *schema.Table) *JSONDecoder {
	return &JSONDecoder{table: t, row: make([]vector.Value, len(t.Columns)), present: make([]bool, len(t.Columns))}
}

// Decode appends one record to batch, or leaves batch as it was and says what is wrong.
func (d *JSONDecoder) Decode(record []byte, batch vector.Batch) error {
	if len(record) > MaxRecordBytes {
		return ErrRecordTooLarge
	}
	if clear(d.present); !d.readUsual(vector.UnsafeString(record)) {
		if err := d.read(record); err != nil {
			return err
		}
	}
	for position := range d.row {
		if !d.present[position] {
			d.row[position] = vector.Value{Null: true}
		} else if !d.row[position].Null && position != d.table.Tenant {
			continue
		}
		if err := checkRequired(d.table, position, d.row[position]); err != nil {
			return columnError(d.table, position, err)
		}
	}
	batch.AppendRow(d.row...)
	return nil
}

// read fills d.row from any record.
func (d *JSONDecoder) read(record []byte) error {
	d.decoder.ResetBytes(bytes.TrimPrefix(record, []byte("\ufeff")))
	if kind := d.decoder.Next(); kind != jx.Object {
		return errcode.InvalidValue.Errorf("the record is not a JSON object; it starts with %s", errcode.Quote(vector.UnsafeString(record)))
	}
	clear(d.present)
	d.text, d.arrays, d.fields, d.refusal = d.text[:0], d.arrays[:0], 0, nil
	if err := d.decoder.ObjBytes(d.field); d.refusal != nil {
		return d.refusal
	} else if err != nil {
		return errcode.InvalidValue.Errorf("the record is not valid JSON: %v", err)
	}
	if err := d.decoder.Skip(); err != io.EOF { //nolint:errorlint // a wrapped EOF means a value cut short
		return errcode.InvalidValue.Errorf("the record is not valid JSON: there is more after the object")
	}
	return nil
}

func (d *JSONDecoder) position(name []byte) int {
	i := d.fields
	if d.fields++; i < len(d.lastFields) && d.lastFields[i].name == string(name) {
		return d.lastFields[i].position
	}
	if len(name) > schema.MaxNameLength {
		return schema.NoColumn
	}
	f := field{name: string(name), label: labelOf(string(name))}
	if f.position = d.table.Position(f.name); i < len(d.lastFields) {
		d.lastFields[i] = f
	} else if i < mostRememberedFields {
		d.lastFields = append(d.lastFields, f)
	}
	return f.position
}

func (d *JSONDecoder) field(in *jx.Decoder, name []byte) (err error) {
	position := d.position(name)
	if position == schema.NoColumn {
		return in.Skip()
	}
	value, refusal, err := d.value(in, d.table.Columns[position].Type)
	if d.present[position] {
		refusal = errcode.InvalidValue.Errorf("the record has this field twice")
	}
	if refusal != nil {
		d.refusal = columnError(d.table, position, refusal)
		return refusal
	}
	d.row[position], d.present[position] = value, true
	return err
}

// value reads one value. refusal says why it does not suit the type, and err that it is not JSON.
func (d *JSONDecoder) value(in *jx.Decoder, to schema.Type) (value vector.Value, refusal, err error) {
	switch kind := in.Next(); {
	case kind == jx.Null || kind == jx.Invalid:
		return vector.Value{Null: true}, nil, in.Skip()
	case to.IsArray() && kind == jx.Array:
		return d.array(in, to.Element())
	case to.IsArray():
		value, refusal, err = d.value(in, to.Element())
		value = alone(to, value)
	case kind == jx.String:
		start := len(d.text)
		if d.text, err = in.StrAppend(d.text); err == nil {
			value, refusal = fromText(to, vector.UnsafeString(d.text[start:]))
		}
	case kind == jx.Number || to == schema.JSON:
		var raw jx.Raw
		if raw, err = in.Raw(); err == nil {
			value, refusal = fromNumber(to, vector.UnsafeString(bytes.TrimSpace(raw)))
		}
	case kind == jx.Bool:
		var flag bool
		if flag, err = in.Bool(); err == nil {
			value, refusal = fromBool(to, flag)
		}
	default:
		refusal = errcode.InvalidValue.Errorf("an %s is not a %s; a JSON column can hold it", kind, to)
	}
	return value, refusal, err
}

func (d *JSONDecoder) array(in *jx.Decoder, element schema.Type) (_ vector.Value, refusal, err error) {
	start := len(d.arrays)
	err = in.Arr(func(in *jx.Decoder) error {
		value, why, err := d.value(in, element)
		d.arrays, refusal = vector.AppendElement(d.arrays, vector.KindOf(element), value), why
		return cmp.Or(refusal, err)
	})
	return vector.Value{Str: vector.UnsafeString(d.arrays[start:])}, refusal, err
}

// Text reads a text file as UTF-8, which it is unless a byte-order mark says UTF-16.
func Text(in io.Reader) io.Reader { return transform.NewReader(in, unicode.BOMOverride(transform.Nop)) }

// batchBytes ends a batch of large records early.
const batchBytes = 8 << 20

// ReadJSONLines reads one object from each line that is not blank, and calls emit with each batch.
func ReadJSONLines(in io.Reader, t *schema.Table, emit func(vector.Batch) error) error {
	lines := bufio.NewScanner(Text(in))
	lines.Buffer(make([]byte, 1<<20), MaxRecordBytes+len("\r\n"))
	decoder, batch := NewJSONDecoder(t), vector.NewBatch(t.Columns)
	number, size := 1, 0
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := decoder.Decode(line, batch); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if size += len(line); batch.Len() == vector.BatchRows || size > batchBytes {
			if err := emit(batch); err != nil {
				return err
			}
			batch.Clear()
			size = 0
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number, ErrRecordTooLarge)
	} else if lines.Err() != nil {
		return errcode.BadRequest.Errorf("reading line %d: %w", number, lines.Err())
	}
	return emit(batch)
}
