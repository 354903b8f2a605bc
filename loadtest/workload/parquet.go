package workload

import (
	"encoding/hex"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const rowGroupRows = 1 << 17

// Part is the rows from From up to but excluding To.
type Part struct{ From, To int64 }

// Parts cuts the day into parts of at most the given size.
func (d *Dataset) Parts(size int64) (parts []Part) {
	for from := int64(0); from < d.Rows; from += size {
		parts = append(parts, Part{from, min(from+size, d.Rows)})
	}
	return parts
}

func parquetSchema() *schema.GroupNode {
	column := func(name string, logical schema.LogicalType, physical parquet.Type) schema.Node {
		return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Required, logical, physical, -1, -1))
	}
	text := func(name string) schema.Node {
		return column(name, schema.StringLogicalType{}, parquet.Types.ByteArray)
	}
	return schema.MustGroup(schema.NewGroupNode("events", parquet.Repetitions.Required, schema.FieldList{
		column("ts", schema.NewTimestampLogicalType(false, schema.TimeUnitMillis), parquet.Types.Int64),
		text("customer_id"), text("service"), text("endpoint"),
		column("status_code", schema.NoLogicalType{}, parquet.Types.Int32),
		column("latency_ms", schema.NoLogicalType{}, parquet.Types.Double),
		column("bytes", schema.NoLogicalType{}, parquet.Types.Int64),
		text("trace_id"),
	}, -1))
}

// WriteParquet writes a part as a Parquet file.
func (d *Dataset) WriteParquet(out io.Writer, part Part) error {
	// Plain pages are the quickest to write, and the file is read once.
	properties := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	w, err := file.NewParquetWriterWithError(struct{ io.Writer }{out}, parquetSchema(), file.WithWriterProps(properties))
	if err != nil {
		return err
	}
	tenants, events := make([]parquet.ByteArray, d.Tenants+1), make([]Event, rowGroupRows)
	for tenant := range tenants {
		tenants[tenant] = []byte(TenantName(tenant))
	}
	for from := part.From; from < part.To && err == nil; from += rowGroupRows {
		events = events[:min(rowGroupRows, part.To-from)]
		for i := range events {
			events[i] = d.Event(from+int64(i), d.Time(from+int64(i)))
		}
		err = writeRowGroup(w, events, tenants)
	}
	return errors.Join(err, w.Close())
}

func writeRowGroup(w *file.Writer, events []Event, tenants []parquet.ByteArray) error {
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	bytesOf := func(names []string) (list []parquet.ByteArray) {
		for _, name := range names {
			list = append(list, []byte(name))
		}
		return list
	}
	services, endpoints, traces := bytesOf(serviceNames), bytesOf(endpointNames), make([]byte, 0, 32*len(events))
	return errors.Join(
		writeColumn(group, events, func(e *Event) int64 { return e.Time }),
		writeColumn(group, events, func(e *Event) parquet.ByteArray { return tenants[e.Tenant] }),
		writeColumn(group, events, func(e *Event) parquet.ByteArray { return services[e.service()] }),
		writeColumn(group, events, func(e *Event) parquet.ByteArray { return endpoints[e.Endpoint] }),
		writeColumn(group, events, func(e *Event) int32 { return int32(e.Status) }),
		writeColumn(group, events, (*Event).latency),
		writeColumn(group, events, func(e *Event) int64 { return e.Bytes }),
		writeColumn(group, events, func(e *Event) parquet.ByteArray {
			traces = hex.AppendEncode(traces, e.Trace[:])
			return traces[len(traces)-32:]
		}),
		group.Close())
}

func writeColumn[T any](group file.SerialRowGroupWriter, events []Event, value func(*Event) T) error {
	values := make([]T, len(events))
	for i := range events {
		values[i] = value(&events[i])
	}
	column, err := group.NextColumn()
	if err != nil {
		return err
	}
	_, err = column.(interface {
		WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
	}).WriteBatch(values, nil, nil)
	return err
}
