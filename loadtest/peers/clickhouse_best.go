package peers

import (
	"context"
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/loadtest/workload"
)

// The columns that queries read are not compressed. Only the view of errors is asked for trace_id.
var clickHouseViews = []string{
	`CREATE TABLE events (ts DateTime64(3, 'UTC') CODEC(NONE), customer_id LowCardinality(String),
		service LowCardinality(String) CODEC(NONE), endpoint LowCardinality(String) CODEC(NONE), status_code UInt16 CODEC(NONE),
		latency_ms Float64 CODEC(NONE), bytes UInt32 CODEC(NONE), trace_id String CODEC(ZSTD(1)))
		ENGINE = MergeTree ORDER BY (customer_id, ts) SETTINGS index_granularity = 2048, min_compress_block_size = 4096, ` + oneMerge,
	`CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY (customer_id, hour, service, endpoint, status_code)
		SETTINGS index_granularity = 1024, ` + oneMerge + `
		AS SELECT customer_id, toStartOfHour(ts) AS hour, service, endpoint, status_code,
		count() AS requests, sum(latency_ms) AS latency_sum, sum(bytes) AS bytes_sum FROM events GROUP BY ALL`,
	`CREATE MATERIALIZED VIEW timings ENGINE = AggregatingMergeTree ORDER BY (customer_id, hour, endpoint)
		SETTINGS index_granularity = 256, ` + oneMerge + `
		AS SELECT customer_id, toStartOfHour(ts) AS hour, endpoint,
		sumSimpleState(toUInt64(1)) AS requests, quantileTimingState(0.95)(latency_ms) AS timing FROM events GROUP BY ALL`,
	`CREATE MATERIALIZED VIEW errors ENGINE = MergeTree ORDER BY (customer_id, ts)
		SETTINGS index_granularity = 256, min_compress_block_size = 4096, ` + oneMerge + `
		AS SELECT customer_id, ts, endpoint, status_code, latency_ms, trace_id FROM events WHERE status_code >= 500`,
}

// rollups are the tiles with a window's whole hours taken from a view, and its ends from the rows.
var rollups = map[workload.Kind]string{
	workload.Totals: `SELECT sum(requests) AS n, sumIf(requests, status_code >= 500), sum(latency_sum) / n, sum(bytes_sum) FROM (
		SELECT status_code, requests, latency_sum, bytes_sum FROM sums WHERE {hours}
		UNION ALL SELECT status_code, 1, latency_ms, bytes FROM events WHERE {ends})`,
	workload.Series: `SELECT hour, sum(requests) AS n, sum(latency_sum) / n FROM (
		SELECT hour, requests, latency_sum FROM sums WHERE {hours}
		UNION ALL SELECT toStartOfHour(ts), 1, latency_ms FROM events WHERE {ends}) GROUP BY hour ORDER BY hour`,
	workload.P95: `SELECT endpoint, sum(requests) AS n, quantileTimingMerge(0.95)(timing) FROM (
		SELECT endpoint, requests, timing FROM timings WHERE {hours}
		UNION ALL SELECT endpoint, count(), quantileTimingState(0.95)(latency_ms) FROM events WHERE {ends} GROUP BY endpoint)
		GROUP BY endpoint ORDER BY n DESC LIMIT 10`,
	workload.Breakdown: `SELECT service, endpoint, sum(requests) AS n, sum(latency_sum) / n FROM (
		SELECT service, endpoint, requests, latency_sum FROM sums WHERE {hours}
		UNION ALL SELECT service, endpoint, 1, latency_ms FROM events WHERE {ends}) GROUP BY service, endpoint ORDER BY n DESC LIMIT 20`,
	workload.Statuses: `SELECT status_code, sum(requests) FROM (
		SELECT status_code, requests FROM sums WHERE {hours} AND service = '{service}'
		UNION ALL SELECT status_code, 1 FROM events WHERE {ends} AND service = '{service}') GROUP BY status_code ORDER BY status_code`,
}

// costlyPlanning lists what takes longer to set up than it saves in a tile. Scans keep it on.
var costlyPlanning = []string{"query_plan_enable_optimizations", "optimize_use_projections", "use_skip_indexes", "use_statistics",
	"compile_expressions", "compile_aggregate_expressions", "compile_sort_description", "collect_hash_table_stats_during_aggregation"}

// ClickHouseBest adds materialized views to a table laid out for small reads, and rewrites the
// tiles as an application that knows its large tenants would.
func ClickHouseBest(ctx context.Context, in Input) (System, error) {
	const rollupRows = 250_000 // below this, the union costs more than the view saves
	return clickHouseBest(ctx, in, rollupRows)
}

// clickHouseBest uses the hourly views for tenants that have at least rollupRows rows.
func clickHouseBest(ctx context.Context, in Input, rollupRows int) (System, error) {
	s := clickHouse("SET use_uncompressed_cache = 1, use_query_condition_cache = 0, log_queries = 0, local_filesystem_read_method = 'pread', "+
		strings.Join(costlyPlanning, " = 0, ")+" = 0", ", use_uncompressed_cache = 0, "+strings.Join(costlyPlanning, " = 1, ")+" = 1")
	large := map[string]bool{}
	s.spell = func(q workload.Query) []byte {
		dialect := clickHouseDialect(q)
		if q.Kind == workload.Errors {
			dialect.Table, dialect.Failed = "errors", "true"
		} else if q.To-q.From >= calendar.Day && large[workload.TenantName(q.Tenant)] {
			return rollupSQL(dialect, q)
		}
		return dialect.AppendSQL(nil, q)
	}
	return s.load(ctx, in, "clickhouse", func() error {
		if err := s.fillClickHouse(ctx, clickHouseViews...); err != nil {
			return err
		}
		tenants, err := s.SQL(fmt.Sprintf("SELECT customer_id FROM sums GROUP BY customer_id HAVING sum(requests) >= %d", rollupRows))
		for _, row := range tenants {
			large[fmt.Sprint(row[0])] = true
		}
		return err
	})
}

// rollupSQL needs a window that holds a whole hour.
func rollupSQL(dialect workload.Dialect, q workload.Query) []byte {
	first, last := (q.From+calendar.Hour-1)/calendar.Hour*calendar.Hour, q.To/calendar.Hour*calendar.Hour
	tenant, at := fmt.Sprintf("customer_id = '%s'", workload.TenantName(q.Tenant)), workload.QuotedTime
	return dialect.AppendText(nil, strings.NewReplacer(
		"{hours}", fmt.Sprintf("%s AND hour >= %d AND hour < %d", tenant, first/calendar.Second, last/calendar.Second),
		"{ends}", fmt.Sprintf("%s AND (ts >= %s AND ts < %s OR ts >= %s AND ts < %s)", tenant, at(q.From), at(first), at(last), at(q.To)),
	).Replace(rollups[q.Kind]), q)
}
