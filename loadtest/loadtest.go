// Package loadtest drives Gamay through HTTP with tenant tokens, and checks what it answers.
//
// Invariants:
//   - A failed query or a wrong answer fails the run.
//   - It writes only to a table and a topic of its own, and reads a user's table.
//   - Every phase ends by itself.
package loadtest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest/progress"
)

// Config describes a load test.
type Config struct {
	Duration time.Duration `default:"10s" help:"How long to measure."`
	Warmup   time.Duration `default:"2s" help:"How long to send queries before that."`
	Rate     float64       `placeholder:"QPS" help:"Send at this fixed rate, to measure latency. Without it, send as fast as answers come."`
	Clients  int           `help:"Connections; by default 16, or 128 at a fixed rate."`
	Check    int           `default:"200" help:"How many answers to check."`

	Rows            int64   `default:"10000000" group:"Generated workload" help:"Rows in the day."`
	Tenants         int     `default:"2000" group:"Generated workload" help:"Tenants."`
	Seed            uint64  `default:"1" group:"Generated workload" help:"The seed of the rows."`
	Kafka           string  `placeholder:"HOST:PORT" group:"Generated workload" help:"Stream rows through this Kafka meanwhile, and measure freshness."`
	EventsPerSecond int     `default:"4630" group:"Generated workload" help:"The rate of that stream."`
	InternalRate    float64 `placeholder:"QPS" group:"Generated workload" help:"Also send tiles over all tenants at this rate."`
	Keep            bool    `group:"Generated workload" help:"Keep the table. A later run without --kafka then uses it again."`

	Table   string `group:"Your own workload" placeholder:"NAME" help:"Query this table as its tenants. It is only read."`
	Queries string `group:"Your own workload" type:"existingfile" placeholder:"FILE" help:"SELECT statements with semicolons between them."`
}

// Run carries out a load test. The client must have the admin token.
func Run(ctx context.Context, admin client.Client, config Config) (*Report, error) {
	switch {
	case (config.Table == "") != (config.Queries == ""):
		return nil, errors.New("--table and --queries go together")
	case config.Rows < 1 || config.Tenants < 1 || config.Duration <= 0:
		return nil, errors.New("--rows, --tenants and --duration must be more than 0")
	case config.Clients < 0 || config.Rate < 0 || config.InternalRate < 0 || config.Check < 0:
		return nil, errors.New("--clients, --rate, --internal-rate and --check cannot be negative")
	case config.Table != "":
		return runOwn(ctx, admin, config)
	}
	return runGenerated(ctx, admin, config)
}

func (c *Config) pace() Pace {
	pace := Pace{Clients: c.Clients, Duration: c.Duration, Rate: c.Rate}
	if pace.Clients == 0 && pace.Rate == 0 {
		pace.Clients = 16
	} else if pace.Clients == 0 {
		pace.Clients = 128
	}
	return pace
}

// measure warms up and then drives the mix, showing the time that has passed.
func measure[Q any](ctx context.Context, url string, mix Mix[Q], config Config) (*Latencies, []Sample[Q], error) {
	const tick = 200 * time.Millisecond
	bar := progress.Steps(int64((config.Warmup+config.Duration)/tick), fmt.Sprintf("querying for %v", config.Warmup+config.Duration))
	defer bar.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for catalog.Pause(ctx, tick) && bar.Add(1) == nil {
		}
	}()
	warmup := config.pace()
	warmup.Duration = config.Warmup
	if _, _, err := Drive(ctx, url, mix, warmup, 0); err != nil {
		return nil, nil, err
	}
	return Drive(ctx, url, mix, config.pace(), config.Check)
}
