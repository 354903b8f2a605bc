package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"syscall"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

type run struct{ elapsed, cpu time.Duration }

type result struct {
	name, source string
	runs         []run
}

// checker holds queries that between them count the rows and read every column.
type checker struct {
	queries []workload.Query
	oracle  *workload.Oracle
}

func newChecker(data *workload.Dataset) checker {
	queries := []workload.Query{{Kind: workload.ScanMean}, {Kind: workload.ScanTop}}
	for _, kind := range []workload.Kind{workload.Totals, workload.Series, workload.Breakdown, workload.Errors} {
		queries = append(queries, workload.Query{Kind: kind, Tenant: workload.AllTenants, From: data.End - calendar.Day, To: data.End})
	}
	return checker{queries, workload.NewOracle(data, nil, queries)}
}

func (c checker) check(ctx context.Context, s peers.Ingester) error {
	for _, q := range c.queries {
		rows, err := s.Ask(ctx, q)
		if err == nil {
			err = c.oracle.Check(q, rows, workload.Lenient) // the queries have no percentile and no empty window
		}
		if err != nil {
			return fmt.Errorf("check %s: %w", q.Kind, err)
		}
	}
	return nil
}

func measure(ctx context.Context, name string, s peers.Ingester, c checker) (runs []run, _ error) {
	for range peers.Runs {
		r, err := timeIngest(ctx, s)
		if err == nil {
			err = c.check(ctx, s)
		}
		if err == nil {
			err = s.Drop(ctx)
		}
		if err != nil {
			return nil, err
		}
		log.Printf("%s: %.1f s, with %.1f s of CPU", name, r.elapsed.Seconds(), r.cpu.Seconds())
		runs = append(runs, r)
	}
	return runs, nil
}

func timeIngest(ctx context.Context, s peers.Ingester) (run, error) {
	syscall.Sync() // so that no write-back runs beside the measurement
	before, err := rig.CPU(s.PID())
	if err != nil {
		return run{}, err
	}
	start := time.Now()
	if err := s.Ingest(ctx); err != nil {
		return run{}, err
	}
	elapsed := time.Since(start)
	after, err := rig.CPU(s.PID())
	return run{elapsed, after - before}, err
}

func printTable(out io.Writer, rows int64, results []result) {
	fmt.Fprintln(out, "| Ingestion | From | Rows a second | Ratio | Rows a CPU-second | Ratio |\n|---|---|---|---|---|---|")
	for _, r := range results {
		fmt.Fprintf(out, "| %s | %s ", r.name, r.source)
		for _, figure := range []func(run) time.Duration{func(r run) time.Duration { return r.elapsed }, func(r run) time.Duration { return r.cpu }} {
			seconds := func(r result) float64 { return figure(peers.Median(r.runs, figure)).Seconds() }
			fmt.Fprintf(out, "| %.0f | %.1f× ", float64(rows)/seconds(r), seconds(r)/seconds(results[0]))
		}
		fmt.Fprintln(out, "|")
	}
}
