package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/loadtest/workload"
)

const runs, samplesPerRun = peers.Runs, 50

// result holds the median of the runs, for each figure.
type result struct {
	name, tuning string
	tiles        *loadtest.Latencies
	scans        []time.Duration
	bytes        int64
	samples      peers.Samples
}

func measure(ctx context.Context, name string, s peers.System, duration time.Duration) (r *result, err error) {
	syscall.Sync() // so that no write-back runs beside the measurement
	r = &result{name: name}
	best, err := tune(ctx, name, s, duration)
	if err != nil {
		return nil, err
	}
	var all []*loadtest.Latencies
	for range runs {
		latencies, samples, err := s.Tiles(ctx, best, duration, samplesPerRun)
		if err != nil {
			return nil, err
		}
		log.Printf("%s: %.0f queries a second", name, latencies.PerSecond())
		all, r.samples = append(all, latencies), append(r.samples, samples...)
	}
	r.tiles, r.tuning = peers.Median(all, (*loadtest.Latencies).PerSecond), s.Tunings()[best]
	for _, q := range workload.Scans {
		var sample loadtest.Sample[workload.Query]
		times := make([]time.Duration, runs)
		for i := range times {
			if sample.Rows, times[i], err = s.Scan(ctx, q); err != nil {
				return nil, err
			}
		}
		log.Printf("%s: %s in %v", name, q.Kind, times)
		slices.Sort(times)
		sample.Query, sample.SQL = q, []byte(q.Kind.String())
		r.scans, r.samples = append(r.scans, times[runs/2]), append(r.samples, sample)
	}
	r.bytes, err = s.Bytes(ctx)
	return r, err
}

// tune warms the system up, and returns its fastest tuning.
func tune(ctx context.Context, name string, s peers.System, duration time.Duration) (best int, err error) {
	if _, _, err := s.Tiles(ctx, 0, duration/2, 0); err != nil {
		return 0, err
	}
	var bestRate float64
	for i, tuning := range s.Tunings() {
		latencies, _, err := s.Tiles(ctx, i, duration/2, 0)
		if err != nil {
			return 0, err
		}
		log.Printf("%s: trying %s: %.0f queries a second", name, tuning, latencies.PerSecond())
		if latencies.PerSecond() > bestRate {
			best, bestRate = i, latencies.PerSecond()
		}
	}
	return best, nil
}

func printTables(out io.Writer, rows int64, results []*result) {
	first := results[0]
	fmt.Fprintf(out, "| Dashboard mix | Queries a second | Ratio | p50 ms | p99 ms | Bytes a row | Setting |\n%s|\n", strings.Repeat("|---", 7))
	for _, r := range results {
		fmt.Fprintf(out, "| %s | %.0f | %.1f× | %.2f | %.1f | %.1f | %s |\n", r.name, r.tiles.PerSecond(),
			first.tiles.PerSecond()/r.tiles.PerSecond(), r.tiles.Millis(50), r.tiles.Millis(99), float64(r.bytes)/float64(rows), r.tuning)
	}
	fmt.Fprint(out, "\n| Scan, ms ")
	for _, q := range workload.Scans {
		fmt.Fprintf(out, "| %s ", q.Kind)
	}
	fmt.Fprintf(out, "|\n%s|\n", strings.Repeat("|---", len(workload.Scans)+1))
	for _, r := range results {
		fmt.Fprintf(out, "| %s ", r.name)
		for i, took := range r.scans {
			fmt.Fprintf(out, "| %d (%.1f×) ", took.Milliseconds(), took.Seconds()/first.scans[i].Seconds())
		}
		fmt.Fprintln(out, "|")
	}
}
