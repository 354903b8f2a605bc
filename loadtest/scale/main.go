// Command scale measures how one Gamay node holds up with more rows, with more tenants, and under a
// whole day's work at once: a stream, tenants' queries and the owner's. Run it inside the repository.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

// The day ends shortly before a full hour, so that the stream brings about the merge of an hour's rows.
const end = workload.DefaultEnd + 20*calendar.Minute

type command struct {
	Rows        int64         `default:"100000000" help:"Rows in the day that the others are compared with."`
	ManyRows    int64         `default:"400000000" help:"Rows in the large day."`
	ManyTenants int           `default:"200000" help:"Tenants in the day that has many."`
	Duration    time.Duration `default:"10s" help:"The length of each run for capacity or latency."`
	Soak        time.Duration `default:"10m" help:"The length of the run with everything at once."`
	Plot        string        `default:"docs/latency.svg" type:"path" help:"Where to draw latency against load."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var c command
	kong.Parse(&c).FatalIfErrorf(c.run(ctx))
}

func (c *command) run(ctx context.Context) error {
	var base float64
	for i, day := range []workload.Dataset{
		{Rows: c.Rows, Tenants: workload.DefaultTenants}, {Rows: c.Rows, Tenants: c.ManyTenants}, {Rows: c.ManyRows, Tenants: workload.DefaultTenants},
	} {
		day.Seed, day.End = 1, end
		isLarge := i == 2
		err := withNode(ctx, day, isLarge, func(n *node) error {
			capacity, err := n.capacity(ctx, c.Duration)
			if err != nil {
				return err
			}
			bytes, err := n.Bytes(ctx)
			if i == 0 {
				base = capacity
			}
			fmt.Printf("%d rows, %d tenants: %.0f queries a second (%.2f×), %.1f bytes a row\n",
				day.Rows, day.Tenants, capacity, capacity/base, float64(bytes)/float64(day.Rows))
			if err != nil || !isLarge {
				return err
			}
			return c.wholeDay(ctx, n, capacity)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *command) wholeDay(ctx context.Context, n *node, capacity float64) error {
	curve, err := n.latencies(ctx, capacity, c.Duration)
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.Plot, plot(curve), 0o644); err != nil {
		return err
	}
	took, err := n.restart(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("the first answer came %v after a start\n", took.Round(time.Millisecond))
	return n.soak(ctx, c.Soak)
}

// node is a gamay serve that holds a day.
type node struct {
	*loadtest.Dashboard
	process *rig.Process
}

func withNode(ctx context.Context, day workload.Dataset, streams bool, use func(*node) error) (err error) {
	r, err := rig.New()
	if err != nil {
		return err
	}
	defer r.Close()
	var n node
	var kafka string
	if streams {
		broker, err := r.Kafka(ctx)
		if err != nil {
			return err
		}
		kafka = broker.Address
	}
	if n.process, err = r.Gamay(ctx, "gamay", "serve", "--data-dir", r.Path("data")); err != nil {
		return err
	}
	log.Printf("loading %d rows of %d tenants", day.Rows, day.Tenants)
	if n.Dashboard, err = loadtest.OpenDashboard(ctx, r.Admin(n.process), day, kafka); err == nil {
		syscall.Sync() // so that no write-back runs beside the measurement
		err = use(&n)
	}
	if err != nil {
		fmt.Fprint(os.Stderr, n.process.Log())
	}
	return err
}
