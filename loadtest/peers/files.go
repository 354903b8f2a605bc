package peers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
)

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(out), out.Flush(), file.Close())
}

// writeParquet writes the day into a folder, and calls written after each file.
func writeParquet(ctx context.Context, folder string, data workload.Dataset, written func(path string) error) error {
	for i, part := range data.Parts(loadtest.PartRows) {
		path := filepath.Join(folder, fmt.Sprintf("rows-%04d.parquet", i))
		if err := errors.Join(writeFile(path, func(out io.Writer) error { return data.WriteParquet(out, part) }), ctx.Err()); err != nil {
			return err
		}
		if err := written(path); err != nil {
			return err
		}
		log.Printf("%d of %d rows", part.To, data.Rows)
	}
	return nil
}

// writeJSON writes the day as one event on each line.
func writeJSON(ctx context.Context, path string, data workload.Dataset) error {
	return writeFile(path, func(out io.Writer) (err error) {
		var line []byte
		for row := int64(0); row < data.Rows && err == nil && ctx.Err() == nil; row++ {
			event := data.Event(row, data.Time(row))
			line = append(event.AppendJSON(line[:0]), '\n')
			_, err = out.Write(line)
		}
		return errors.Join(err, ctx.Err())
	})
}
