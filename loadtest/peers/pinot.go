package peers

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
)

// pinot is a System that is reached through its broker's HTTP port.
type pinot struct {
	*pinotCluster
	tunings
	data workload.Dataset
}

// Pinot feeds a real-time table through Kafka until all its segments are committed, and warms the JVM.
func Pinot(ctx context.Context, in Input) (System, error) {
	kafka, err := FilledKafka(ctx, in)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(in.Rig.Path("kafka"))
	defer kafka.Kill()
	// The only server has every group's final count, so it may keep few groups and stay exact.
	const trim, serial = "minServerGroupTrimSize=1", "minServerGroupTrimSize=1;maxExecutionThreads=1"
	cores := runtime.NumCPU()
	p := &pinot{data: in.Data, tunings: tunings{{2 * cores, serial}, {4 * cores, serial}, {16 * cores, serial}, {4 * cores, trim}}}
	if p.pinotCluster, err = startPinot(ctx, in.Rig); err != nil {
		return nil, err
	}
	err = p.consume(ctx, pinotTable{name: Table, kafka: kafka.Address, rows: in.Data.Rows, segmentRows: segmentRows(in.Data.Rows)})
	if err == nil {
		kafka.Kill()
		err = p.warm(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// warm runs every query until the JIT compiler has stopped making the mix faster. On few cores
// that takes minutes, with pauses that look like the end.
func (p *pinot) warm(ctx context.Context) error {
	const least, round, gain, flatRounds = 2 * time.Minute, 10 * time.Second, 1.03, 3
	for _, q := range workload.Scans {
		if _, _, err := p.Scan(ctx, q); err != nil {
			return err
		}
	}
	for start, best, flat := time.Now(), 0.0, 0; flat < flatRounds || time.Since(start) < least; flat++ {
		latencies, _, err := p.Tiles(ctx, 1, round, 0)
		if err != nil {
			return err
		}
		log.Printf("pinot: warming up: %.0f queries a second", latencies.PerSecond())
		if latencies.PerSecond() > gain*best {
			best, flat = latencies.PerSecond(), -1
		}
	}
	return nil
}

func pinotSQL(table string, q workload.Query) string {
	dialect := workload.Dialect{Table: table, FilterTenant: true, Time: func(t int64) string { return strconv.FormatInt(t, 10) },
		Bucket: "ts_%s", P95: "PERCENTILETDIGEST(latency_ms, 95)", All: " LIMIT 1000",
		Mean: "SUM(latency_ms) / COUNT(*)", Failed: "failed = 1", Failures: "SUM(failed)"}
	// A short window holds no whole segment, so no star-tree helps, and then the exact percentile is faster.
	if q.Kind == workload.P95 && q.To-q.From <= calendar.Hour {
		dialect.P95 = "PERCENTILE(latency_ms, 95)"
	}
	return string(dialect.AppendSQL(nil, q))
}

func (p *pinot) Tiles(ctx context.Context, tuning int, duration time.Duration, keep int) (*loadtest.Latencies, Samples, error) {
	var (
		mu        sync.Mutex
		samples   Samples
		latencies = loadtest.NewLatencies(loadtest.TileNames())
		start, t  = time.Now(), p.tunings[tuning]
	)
	clients, ctx := errgroup.WithContext(ctx)
	for client := range t.clients {
		clients.Go(func() error {
			r := rand.New(rand.NewPCG(rand.Uint64(), 0))
			// The clients take turns at the first keep queries, whose answers are kept.
			for number := client; time.Since(start) < duration && ctx.Err() == nil; number += t.clients {
				q := p.data.NextTile(r, p.data.End)
				text, sent := pinotSQL(Table, q), time.Now()
				answer, err := p.ask(text, t.settings, number < keep)
				if err != nil {
					return err
				}
				took := time.Since(sent)
				mu.Lock()
				if latencies.Record(int(q.Kind), took); number < keep {
					samples = append(samples, sample(q, text, answer.ResultTable.Rows))
				}
				mu.Unlock()
			}
			return ctx.Err()
		})
	}
	err := clients.Wait()
	latencies.Elapsed = time.Since(start)
	return latencies, samples, err
}

// Scan turns the star-trees off. No other index covers a column that a scan filters by.
func (p *pinot) Scan(_ context.Context, q workload.Query) ([][]any, time.Duration, error) {
	start := time.Now()
	answer, err := p.ask(pinotSQL(Table, q), "useStarTree=false", true)
	if err == nil && q.Kind != workload.ScanCount && answer.NumDocsScanned != p.data.Rows {
		err = fmt.Errorf("%s: scanned %d rows, want %d", q.Kind, answer.NumDocsScanned, p.data.Rows)
	}
	return answer.ResultTable.Rows, time.Since(start), err
}

func (p *pinot) Bytes(context.Context) (int64, error) {
	var size struct{ ReportedSizeInBytes int64 }
	err := p.call(fasthttp.MethodGet, p.controller+"/tables/"+Table+"/size", nil, into(&size))
	return size.ReportedSizeInBytes, err
}
