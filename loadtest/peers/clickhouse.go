package peers

import (
	"context"
	"fmt"
	"runtime"

	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

const clickHouseColumns = `ts DateTime64(3, 'UTC'), customer_id LowCardinality(String), service LowCardinality(String),
	endpoint LowCardinality(String), status_code Int32, latency_ms Float64, bytes Int64, trace_id String`

func clickHouse() *embeddedSystem {
	cores := runtime.NumCPU()
	threads := func(n int) string { return fmt.Sprintf("SET max_threads = %d", n) }
	return &embeddedSystem{
		dialect: workload.Dialect{Table: "events", FilterTenant: true, Time: workload.QuotedTime,
			Bucket: "date_trunc('%s', ts)", P95: "quantile(0.95)(latency_ms)"},
		tunings:      []tuning{{cores, threads(1)}, {2 * cores, threads(1)}, {cores, threads(cores)}},
		scanSettings: threads(cores) + ", use_query_condition_cache = 0",
		bytesQuery:   "SELECT sum(bytes_on_disk) FROM system.parts WHERE active",
	}
}

// ClickHouse loads one fully merged table in order of tenant and time, with no views or projections.
func ClickHouse(ctx context.Context, in Input) (System, error) {
	return clickHouse().load(ctx, in, "clickhouse",
		"CREATE TABLE events ("+clickHouseColumns+") ENGINE = MergeTree ORDER BY (customer_id, ts)",
		"INSERT INTO events SELECT * FROM file("+sql.QuoteString(in.Files)+", Parquet)",
		"OPTIMIZE TABLE events FINAL")
}
