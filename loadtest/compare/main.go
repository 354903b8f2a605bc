// Command compare measures Gamay and its peers on the same rows and queries, one system at a
// time, and prints the table of docs/performance.md. Run it inside the repository.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

type system struct {
	load    func(context.Context, peers.Input) (peers.System, error)
	isGamay bool
}

var systems = map[string]system{
	"gamay":           {singleProcess, true},
	"gamay-cluster":   {brokerAndServer, true},
	"clickhouse":      {peers.ClickHouse, false},
	"clickhouse-best": {peers.ClickHouseBest, false},
	"pinot":           {peers.Pinot, false},
	"duckdb":          {peers.DuckDB, false},
}

type command struct {
	Systems  []string      `arg:"" optional:"" help:"Some of ${systems}; by default gamay, clickhouse. Ratios are to the first."`
	Rows     int64         `default:"100000000" help:"Rows in the day."`
	Tenants  int           `default:"2000" help:"Tenants."`
	Seed     uint64        `default:"1" help:"The seed of the rows."`
	Duration time.Duration `default:"10s" help:"The length of each of the three runs."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var c command
	kong.Parse(&c, kong.Vars{"systems": fmt.Sprint(slices.Sorted(maps.Keys(systems)))}).FatalIfErrorf(c.run(ctx))
}

func (c *command) run(ctx context.Context) error {
	if len(c.Systems) == 0 { // kong does not split the default of a list of arguments
		c.Systems = []string{"gamay", "clickhouse"}
	}
	for _, name := range c.Systems {
		if _, ok := systems[name]; !ok {
			return fmt.Errorf("there is no system %q", name)
		}
	}
	r, err := rig.New()
	if err != nil {
		return err
	}
	defer r.Close()
	in := peers.Input{Rig: r, Data: workload.Dataset{Rows: c.Rows, Tenants: c.Tenants, Seed: c.Seed, End: workload.DefaultEnd}}
	var results []*result
	for _, name := range c.Systems {
		log.Printf("%s: loading", name)
		s, err := systems[name].load(ctx, in)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		result, err := measure(ctx, name, s, c.Duration)
		if s.Close(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		results = append(results, result)
	}
	if err := check(&in.Data, results); err != nil {
		return err
	}
	printTables(os.Stdout, c.Rows, results)
	return nil
}

func check(data *workload.Dataset, results []*result) error {
	var queries []workload.Query
	for _, r := range results {
		for _, s := range r.samples {
			queries = append(queries, s.Query)
		}
	}
	log.Printf("checking %d answers", len(queries))
	oracle := workload.NewOracle(data, nil, queries)
	for _, r := range results {
		strictness := workload.Lenient
		if systems[r.name].isGamay {
			strictness = workload.Strict
		}
		if err := loadtest.Verify(oracle, r.samples, strictness); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}
