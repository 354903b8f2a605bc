package peers

import (
	"context"
	"fmt"
	"runtime"

	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

// DuckDB loads one table in order of tenant and time.
func DuckDB(ctx context.Context, in Input) (System, error) {
	cores := runtime.NumCPU()
	threads := func(n int) string { return fmt.Sprintf("SET threads = %d", n) }
	s := &embeddedSystem{
		dialect: workload.Dialect{Table: "events", FilterTenant: true, Time: workload.QuotedTime,
			Bucket: "date_trunc('%s', ts)", P95: "approx_quantile(latency_ms, 0.95)"},
		tunings:      []tuning{{cores, threads(1)}, {cores, threads(cores)}},
		scanSettings: threads(cores),
		bytesQuery:   "SELECT used_blocks * block_size FROM pragma_database_size()",
	}
	return s.load(ctx, in, "duckdb",
		"CREATE TABLE events AS SELECT * FROM read_parquet("+sql.QuoteString(in.Files)+") ORDER BY customer_id, ts", "CHECKPOINT")
}
