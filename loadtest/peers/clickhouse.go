package peers

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

const clickHouseTable = `CREATE TABLE events (ts DateTime64(3, 'UTC'), customer_id LowCardinality(String), service LowCardinality(String),
	endpoint LowCardinality(String), status_code Int32, latency_ms Float64, bytes Int64, trace_id String)
	ENGINE = MergeTree ORDER BY (customer_id, ts)`

// oneMerge leaves all merging to OPTIMIZE, so that the disk never holds more than two copies.
const oneMerge = "max_bytes_to_merge_at_max_space_in_pool = 1, old_parts_lifetime = 0"

func clickHouseSQL(q workload.Query) []byte {
	dialect := clickHouseDialect(q)
	return dialect.AppendSQL(nil, q)
}

func clickHouseDialect(q workload.Query) workload.Dialect {
	dialect := workload.Dialect{Table: Table, FilterTenant: true, Time: workload.QuotedTime,
		Bucket: "date_trunc('%s', ts)", P95: "quantileExact(0.95)(latency_ms)"}
	if q.Kind == workload.ScanP95 {
		dialect.P95 = "quantileTiming(0.95)(latency_ms)" // the fastest for large groups
	}
	return dialect
}

// clickHouse has tileSettings added to each tuning, and scanSettings to the settings of scans.
func clickHouse(tileSettings, scanSettings string) *embeddedSystem {
	cores := runtime.NumCPU()
	// Threads that format a few rows cost more than they save, and checksums cost up to a fifth of a scan.
	threads := func(n int) string {
		return fmt.Sprintf("SET max_threads = %d, output_format_parallel_formatting = 0, checksum_on_read = 0", n)
	}
	return &embeddedSystem{
		spell:        clickHouseSQL,
		tunings:      tunings{{cores, threads(1)}, {2 * cores, threads(1)}, {cores, threads(cores)}},
		tileSettings: tileSettings,
		scanSettings: threads(cores) + ", use_query_condition_cache = 0" + scanSettings,
		bytesQuery:   "SELECT sum(bytes_on_disk) FROM system.parts WHERE active",
	}
}

// fillClickHouse runs the DDL, inserts the day one file at a time, and merges each table into one part.
func (s *embeddedSystem) fillClickHouse(ctx context.Context, ddl ...string) error {
	if _, err := s.SQL(ddl...); err != nil {
		return err
	}
	if err := writeParquet(ctx, s.folder, s.data, func(path string) error {
		_, err := s.SQL("INSERT INTO events SELECT * FROM file(" + sql.QuoteString(path) + ", Parquet)")
		return errors.Join(err, os.Remove(path))
	}); err != nil {
		return err
	}
	tables, err := s.SQL("SELECT DISTINCT table FROM system.parts")
	for i := 0; i < len(tables) && err == nil; i++ {
		table := sql.QuoteName(fmt.Sprint(tables[i][0]))
		log.Printf("merging %s", table)
		// Otherwise a merge for which the disk has no room is skipped in silence.
		_, err = s.SQL("OPTIMIZE TABLE " + table + " FINAL SETTINGS optimize_throw_if_noop = 1")
	}
	return err
}

// ClickHouse loads one fully merged table in order of tenant and time, with no views or projections.
func ClickHouse(ctx context.Context, in Input) (System, error) {
	s := clickHouse("", "")
	return s.load(ctx, in, "clickhouse", func() error { return s.fillClickHouse(ctx, clickHouseTable+" SETTINGS "+oneMerge) })
}
