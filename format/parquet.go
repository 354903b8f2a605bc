package format

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// ReadParquet reads the columns that t has, matched by name, and calls emit with each batch.
func ReadParquet(ctx context.Context, in parquet.ReaderAtSeeker, t *schema.Table, emit func(vector.Batch) error) error {
	var records pqarrow.RecordReader
	err := guardParquet(func() (err error) {
		records, err = openParquet(ctx, in, t)
		return err
	})
	if err != nil {
		return err
	}
	defer records.Release()
	batch := vector.NewBatch(t.Columns)
	for row := 1; ; row += batch.Len() {
		var record arrow.RecordBatch
		err := guardParquet(func() (err error) {
			record, err = records.Read()
			return err
		})
		if errors.Is(err, io.EOF) && record == nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("after row %d: %w", row-1, err)
		}
		if err := convertArrow(record, row, t, batch); err != nil {
			return err
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
}

// guardParquet blames the file for whatever goes wrong in the library, which panics on some damage.
func guardParquet(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && errcode.Of(err) == errcode.Internal {
			err = errcode.InvalidValue.Errorf("the file cannot be read as Parquet: %w", err)
		}
	}()
	return read()
}

func openParquet(ctx context.Context, in parquet.ReaderAtSeeker, t *schema.Table) (pqarrow.RecordReader, error) {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled = true // or each column chunk is read whole
	reader, err := file.NewParquetReader(in, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	var leaves []int
	taken, stored := map[int]parquetschema.Node{}, reader.MetaData().Schema
	for leaf := range stored.NumColumns() {
		name := stored.ColumnRoot(leaf).Name()
		if position := t.Position(name); position != schema.NoColumn {
			if root := taken[position]; root != nil && root != stored.ColumnRoot(leaf) {
				return nil, errcode.InvalidValue.Errorf("column %q is in the file twice", name)
			}
			leaves, taken[position] = append(leaves, leaf), stored.ColumnRoot(leaf)
		}
	}
	if len(leaves) == 0 {
		return nil, errcode.InvalidValue.Errorf("the file has none of the columns of table %q", t.Name)
	}
	arrowReader, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: vector.BatchRows}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	return arrowReader.GetRecordReader(ctx, leaves, nil)
}
