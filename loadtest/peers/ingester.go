package peers

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

// Ingester is one process that can take in the day's rows as JSON, again and again.
type Ingester interface {
	// Ingest creates the table, and returns when all rows can be queried and are in their stored form.
	Ingest(ctx context.Context) error
	Ask(ctx context.Context, q workload.Query) ([][]any, error)
	// Drop deletes the table.
	Drop(ctx context.Context) error
	PID() int
	Close()
}

type pinotIngester struct {
	*pinotCluster
	table   pinotTable
	created int
}

// PinotIngester reads the topic at kafka into the table that the dashboards use.
func PinotIngester(ctx context.Context, in Input, kafka string) (Ingester, error) {
	cluster, err := startPinot(ctx, in.Rig)
	// Segments are as large as those of a day of 100 million rows.
	return &pinotIngester{pinotCluster: cluster, table: pinotTable{kafka: kafka, rows: in.Data.Rows, segmentRows: segmentRows(100_000_000)}}, err
}

func (p *pinotIngester) Ingest(ctx context.Context) error {
	// The name of a deleted table is not free until Pinot has cleared up after it.
	p.created++
	p.table.name = fmt.Sprint(Table, p.created)
	return p.consume(ctx, p.table)
}

func (p *pinotIngester) Ask(_ context.Context, q workload.Query) ([][]any, error) {
	answer, err := p.ask(pinotSQL(p.table.name, q), "", true)
	return answer.ResultTable.Rows, err
}

func (p *pinotIngester) Drop(context.Context) error { return p.drop(p.table.name) }

type clickHouseIngester struct {
	*Embedded
	file string
}

// ClickHouseIngester inserts a file into the plain table, and does not wait for merges.
func ClickHouseIngester(ctx context.Context, in Input) (Ingester, error) {
	engine, err := StartEmbedded(ctx, in.Rig, "clickhouse")
	if err != nil {
		return nil, err
	}
	c := &clickHouseIngester{engine, filepath.Join(engine.folder, "rows.json")}
	if _, err = c.SQL(fmt.Sprintf("SET max_threads = %d, max_insert_threads = %[1]d", runtime.NumCPU())); err == nil {
		err = writeJSON(ctx, c.file, in.Data)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *clickHouseIngester) Ingest(context.Context) error {
	const fields = "ts Int64, customer_id String, service String, endpoint String, status_code Int32, latency_ms Float64, bytes Int64, trace_id String"
	_, err := c.SQL(clickHouseTable, fmt.Sprintf("INSERT INTO events SELECT fromUnixTimestamp64Milli(ts, 'UTC'), * EXCEPT ts FROM file(%s, JSONEachRow, '%s')",
		sql.QuoteString(c.file), fields))
	return err
}

func (c *clickHouseIngester) Ask(_ context.Context, q workload.Query) ([][]any, error) {
	return c.SQL(string(clickHouseSQL(q)))
}

func (c *clickHouseIngester) Drop(context.Context) error {
	_, err := c.SQL("DROP TABLE events SYNC")
	return err
}

func (c *clickHouseIngester) PID() int { return c.command.Process.Pid }
