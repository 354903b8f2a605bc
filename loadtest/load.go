package loadtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest/progress"
	"github.com/gamaydb/gamay/loadtest/workload"
)

// PartRows is the number of rows in each file that is loaded.
const PartRows = 4_000_000

// Load generates the day's rows and imports them into an empty table.
func Load(ctx context.Context, admin client.Client, table string, data workload.Dataset) error {
	bar := progress.Steps(data.Rows, fmt.Sprintf("loading %d rows", data.Rows))
	defer bar.Close()
	imports, ctx := errgroup.WithContext(ctx)
	imports.SetLimit(2)
	for _, part := range data.Parts(PartRows) {
		imports.Go(func() error {
			in, out := io.Pipe()
			defer in.Close()
			go func() {
				buffered := bufio.NewWriterSize(out, 1<<20)
				out.CloseWithError(errors.Join(data.WriteParquet(buffered, part), buffered.Flush()))
			}()
			_, err := admin.Import(ctx, table, "parquet", "", in)
			return errors.Join(err, bar.Add64(part.To-part.From))
		})
	}
	return imports.Wait()
}

// compact brings a table to the layout that it would reach by itself in a while.
func compact(ctx context.Context, admin client.Client, table string) error {
	bar := progress.Steps(1, "compacting")
	defer bar.Close()
	_, err := admin.SQL(ctx, "ALTER TABLE "+table+" COMPACT")
	return err
}

// mint returns a token for each tenant, good for longer than any run.
func mint(ctx context.Context, admin client.Client, tenants []string) ([]string, error) {
	tokens := make([]string, len(tenants))
	for i, tenant := range tenants {
		var err error
		if tokens[i], err = admin.Mint(ctx, client.Grant{Tenant: tenant, TTL: "2d"}); err != nil {
			return nil, err
		}
	}
	return tokens, nil
}
