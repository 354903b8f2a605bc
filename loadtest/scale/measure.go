package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
)

// The work of a day with 400 million events.
const (
	eventsPerSecond        = 4630
	tenantRate, ownersRate = 5000, 80
)

// capacity returns the median of three closed-loop runs, after one to warm up, and checks their answers.
func (n *node) capacity(ctx context.Context, duration time.Duration) (float64, error) {
	const runs, samplesPerRun = 3, 30
	var rates []float64
	var all []loadtest.Sample[workload.Query]
	for range 1 + runs {
		latencies, samples, err := loadtest.Drive(ctx, n.Admin.URL, n.Tiles(), loadtest.Pace{Clients: 16 * runtime.NumCPU(), Duration: duration}, samplesPerRun)
		if err != nil {
			return 0, err
		}
		log.Printf("%.0f queries a second", latencies.PerSecond())
		rates, all = append(rates, latencies.PerSecond()), append(all, samples...)
	}
	slices.Sort(rates[1:])
	return rates[1+runs/2], n.Check(ctx, all)
}

// point is the latency at one rate, in milliseconds.
type point struct{ rate, p50, p99 float64 }

// latencies measures open-loop at each tenth of the capacity.
func (n *node) latencies(ctx context.Context, capacity float64, duration time.Duration) (curve []point, _ error) {
	for tenths := 1.0; tenths < 10; tenths++ {
		pace := loadtest.Pace{Clients: 128, Duration: duration, Rate: capacity * tenths / 10}
		l, _, err := loadtest.Drive(ctx, n.Admin.URL, n.Tiles(), pace, 0)
		if err != nil {
			return nil, err
		}
		curve = append(curve, point{pace.Rate, l.Millis(50), l.Millis(99)})
		fmt.Printf("at %.0f queries a second: p50 %.2f ms, p99 %.2f ms\n", pace.Rate, l.Millis(50), l.Millis(99))
	}
	return curve, nil
}

// restart kills the node, and times it from its start to its answer for the largest tenant's whole day.
func (n *node) restart(ctx context.Context) (time.Duration, error) {
	n.process.Kill()
	start := time.Now()
	if err := n.process.Start(ctx); err != nil {
		return 0, err
	}
	q := workload.Query{Kind: workload.Breakdown, Tenant: 1, From: n.Data.Time(0), To: n.Data.End}
	result, err := n.Ask(ctx, q, nil)
	took := time.Since(start)
	if err != nil {
		return 0, err
	}
	return took, n.Check(ctx, []loadtest.Sample[workload.Query]{{Request: loadtest.Request[workload.Query]{Query: q}, Rows: result.Rows}})
}

// soak runs the stream and both kinds of query at once, and watches the node meanwhile.
func (n *node) soak(ctx context.Context, duration time.Duration) error {
	var seen observations
	watching, stop := context.WithCancel(ctx)
	defer stop()
	var watcher errgroup.Group
	watcher.Go(func() (err error) {
		for err = seen.take(ctx, n); err == nil && catalog.Pause(watching, time.Second); {
			err = seen.take(ctx, n)
		}
		return err
	})
	report, err := n.Run(ctx, loadtest.Config{Duration: duration, Warmup: 2 * time.Second, Check: 100,
		Rate: tenantRate, InternalRate: ownersRate, EventsPerSecond: eventsPerSecond})
	if stop(); err != nil {
		return err
	} else if err := watcher.Wait(); err != nil {
		return err
	}
	fmt.Printf("%d segments were written and %d merged away; memory outside the page cache peaked at %d MiB\n",
		len(seen.ever)-seen.first, len(seen.ever)-seen.last, seen.mostMemory>>10)
	return report.Write(os.Stdout)
}

type observations struct {
	mostMemory  int // in KiB
	ever        map[any]bool
	first, last int // numbers of segments
}

var anonymousMemory = regexp.MustCompile(`RssAnon:\s*(\d+) kB`)

func (o *observations) take(ctx context.Context, n *node) error {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.PID()))
	found := anonymousMemory.FindSubmatch(status)
	if found == nil {
		return fmt.Errorf("measuring memory needs Linux: %w", err)
	}
	memory, _ := strconv.Atoi(string(found[1]))
	segments, err := n.Admin.SQL(ctx, "SELECT name FROM system.segments")
	if err != nil {
		return err
	}
	if o.mostMemory, o.last = max(o.mostMemory, memory), len(segments.Rows); o.ever == nil {
		o.ever, o.first = map[any]bool{}, o.last
	}
	for _, row := range segments.Rows {
		o.ever[row[0]] = true
	}
	return nil
}
