package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

// gamay is a peers.System that is reached through HTTP with tenant tokens.
type gamay struct {
	*loadtest.Dashboard
	rig *rig.Rig
}

func singleProcess(ctx context.Context, in peers.Input) (peers.System, error) {
	return openGamay(ctx, in.Data, func(r *rig.Rig) (*rig.Process, error) {
		return r.Gamay(ctx, "gamay", "serve", "--data-dir", r.Path("data"))
	})
}

func brokerAndServer(ctx context.Context, in peers.Input) (peers.System, error) {
	return openGamay(ctx, in.Data, func(r *rig.Rig) (*rig.Process, error) {
		cluster, err := r.Cluster(ctx, 1)
		if err != nil {
			return nil, err
		}
		return cluster.Brokers[0], nil
	})
}

func openGamay(ctx context.Context, data workload.Dataset, start func(*rig.Rig) (*rig.Process, error)) (peers.System, error) {
	r, err := rig.New()
	if err != nil {
		return nil, err
	}
	g := &gamay{rig: r}
	broker, err := start(r)
	if err == nil {
		g.Dashboard, err = loadtest.OpenDashboard(ctx, r.Admin(broker), data, "")
	}
	if err != nil {
		if r.Close(); broker != nil {
			fmt.Fprint(os.Stderr, broker.Log())
		}
		return nil, err
	}
	return g, nil
}

func (g *gamay) Close() { g.rig.Close() }

func clients(tuning int) int { return runtime.NumCPU() * (4 << (2 * tuning)) }

func (g *gamay) Tunings() []string {
	return []string{fmt.Sprint(clients(0), " clients"), fmt.Sprint(clients(1), " clients")}
}

func (g *gamay) Tiles(ctx context.Context, tuning int, duration time.Duration, samples int) (*loadtest.Latencies, peers.Samples, error) {
	return loadtest.Drive(ctx, g.Admin.URL, g.Dashboard.Tiles(), loadtest.Pace{Clients: clients(tuning), Duration: duration}, samples)
}

func (g *gamay) Scan(ctx context.Context, q workload.Query) ([][]any, time.Duration, error) {
	start := time.Now()
	result, err := g.Ask(ctx, q, map[string]any{"use_indexes": false})
	return result.Rows, time.Since(start), err
}
