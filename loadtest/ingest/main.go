// Command ingest measures how fast Gamay and its peers turn the same JSON events into stored,
// queryable rows, and prints a table. Run it inside the repository, under Linux.
//
// Invariants:
//   - The events are in Kafka or in a file before the clock starts.
//   - CPU time is that of the system's own process, and not Kafka's.
//   - After every run the table's contents are checked against the generator's rows.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

// A system has one of the two ways to start.
type system struct {
	fromKafka func(ctx context.Context, in peers.Input, kafka string) (peers.Ingester, error)
	fromFile  func(ctx context.Context, in peers.Input) (peers.Ingester, error)
}

var systems = map[string]system{
	"gamay":      {fromKafka: startGamay},
	"pinot":      {fromKafka: peers.PinotIngester},
	"clickhouse": {fromFile: peers.ClickHouseIngester},
}

// start also says where the system's events come from.
func (s system) start(ctx context.Context, in peers.Input, topic func() (*rig.Process, error)) (_ peers.Ingester, source string, _ error) {
	if s.fromFile != nil {
		ingester, err := s.fromFile(ctx, in)
		return ingester, "a file", err
	}
	kafka, err := topic()
	if err != nil {
		return nil, "", err
	}
	ingester, err := s.fromKafka(ctx, in, kafka.Address)
	return ingester, "Kafka", err
}

type command struct {
	Systems []string `arg:"" optional:"" help:"Some of ${systems}; by default gamay, pinot, clickhouse. Ratios are to the first."`
	Rows    int64    `default:"10000000" help:"Rows in the day."`
	Tenants int      `default:"2000" help:"Tenants."`
	Seed    uint64   `default:"1" help:"The seed of the rows."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var c command
	kong.Parse(&c, kong.Vars{"systems": fmt.Sprint(slices.Sorted(maps.Keys(systems)))}).FatalIfErrorf(c.run(ctx))
}

func (c *command) run(ctx context.Context) error {
	if len(c.Systems) == 0 { // kong does not split the default of a list of arguments
		c.Systems = []string{"gamay", "pinot", "clickhouse"}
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
	topic := sync.OnceValues(func() (*rig.Process, error) { return peers.FilledKafka(ctx, in) })
	check := newChecker(&in.Data)
	var results []result
	for _, name := range c.Systems {
		log.Printf("%s: starting", name)
		ingester, source, err := systems[name].start(ctx, in, topic)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		runs, err := measure(ctx, name, ingester, check)
		if ingester.Close(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		results = append(results, result{name, source, runs})
	}
	printTable(os.Stdout, c.Rows, results)
	return nil
}
