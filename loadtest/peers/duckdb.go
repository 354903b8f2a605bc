package peers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

// DuckDB loads one table in order of tenant and time.
func DuckDB(ctx context.Context, in Input) (System, error) {
	cores := runtime.NumCPU()
	threads := func(n int) string { return fmt.Sprintf("SET threads = %d", n) }
	// The exact percentile is faster than the approximate ones.
	dialect := workload.Dialect{Table: Table, FilterTenant: true, Time: workload.QuotedTime,
		Bucket: "date_trunc('%s', ts)", P95: "quantile_disc(latency_ms, 0.95)"}
	s := &embeddedSystem{
		spell:        func(q workload.Query) []byte { return dialect.AppendSQL(nil, q) },
		tunings:      tunings{{cores, threads(1)}, {cores, threads(cores)}},
		scanSettings: threads(cores),
		bytesQuery:   "SELECT used_blocks * block_size FROM pragma_database_size()",
	}
	return s.load(ctx, in, "duckdb", func() error {
		var files, quoted []string
		err := writeParquet(ctx, s.folder, in.Data, func(path string) error {
			files, quoted = append(files, path), append(quoted, sql.QuoteString(path))
			return nil
		})
		if err == nil {
			_, err = s.SQL("CREATE TABLE events AS SELECT * FROM read_parquet(["+strings.Join(quoted, ", ")+"]) ORDER BY customer_id, ts", "CHECKPOINT")
		}
		for _, path := range files {
			err = errors.Join(err, os.Remove(path))
		}
		return err
	})
}
