// Command costs measures what a cluster adds to the costs of one node, for working out what a large
// one needs. Run it inside the repository, under Linux.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamaydb/gamay/rig"
)

type command struct {
	Parts    []string      `arg:"" optional:"" enum:"queries,transfers,catalog" default:"queries,transfers,catalog" help:"What to measure."`
	Rows     int64         `default:"32000000" help:"Rows in the table."`
	Duration time.Duration `default:"5s" help:"The length of each of three runs of queries."`
	Days     int           `default:"30" help:"Days in the catalog of a table that takes 40 billion rows a day."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var c command
	kong.Parse(&c).FatalIfErrorf(c.run(ctx))
}

func (c *command) run(ctx context.Context) error {
	parts := map[string]func(context.Context) error{"queries": c.queries, "transfers": withRig(c.transfers), "catalog": withRig(c.catalog)}
	for _, name := range c.Parts {
		if err := parts[name](ctx); err != nil {
			return err
		}
	}
	return nil
}

func withRig(measure func(context.Context, *rig.Rig) error) func(context.Context) error {
	return func(ctx context.Context) error {
		r, err := rig.New()
		if err != nil {
			return err
		}
		defer r.Close()
		return measure(ctx, r)
	}
}

// cpuOf returns the CPU time of some processes so far.
func cpuOf(processes ...*rig.Process) (total time.Duration, _ error) {
	for _, p := range processes {
		spent, err := rig.CPU(p.PID())
		if err != nil {
			return 0, err
		}
		total += spent
	}
	return total, nil
}
