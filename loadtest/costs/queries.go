package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

func (c *command) day() workload.Dataset {
	return workload.Dataset{Rows: c.Rows, Tenants: workload.DefaultTenants, Seed: 1, End: workload.DefaultEnd}
}

// queries measures the dashboard mix on tables that have one shard for each server.
func (c *command) queries(ctx context.Context) error {
	fmt.Println("| Servers | Replicas | Queries a second | Broker µs a query | Servers µs a query |\n|---|---|---|---|---|")
	for _, layout := range [][2]int{{1, 1}, {2, 2}, {2, 1}, {4, 1}, {8, 1}} {
		if err := withRig(func(ctx context.Context, r *rig.Rig) error { return c.queriesOn(ctx, r, layout[0], layout[1]) })(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitReplicas waits until so many are ready, and there are no others.
func awaitReplicas(ctx context.Context, admin client.Client, replicas int) error {
	for ctx.Err() == nil {
		counts, err := admin.SQL(ctx, "SELECT COUNT(*), COUNT(*) FILTER (WHERE ready) FROM system.replicas")
		if err != nil || fmt.Sprint(counts.Rows[0]) == fmt.Sprint([]int{replicas, replicas}) {
			return err
		}
		catalog.Pause(ctx, 20*time.Millisecond)
	}
	return ctx.Err()
}

type queryCost struct {
	rate            float64
	broker, servers time.Duration
}

func (c *command) queriesOn(ctx context.Context, r *rig.Rig, servers, replicas int) error {
	const runs, checked, clients = 3, 20, 32
	cluster, err := r.Cluster(ctx, servers)
	if err != nil {
		return err
	}
	admin := r.Admin(cluster.Brokers[0])
	d, err := loadtest.OpenDashboard(ctx, admin, c.day(), "")
	if err != nil {
		return err
	}
	_, err = admin.SQL(ctx, fmt.Sprintf("ALTER TABLE %s SET (replicas = %d)", d.Table, replicas))
	if err := cmp.Or(err, awaitReplicas(ctx, admin, servers*replicas)); err != nil {
		return err
	}
	syscall.Sync() // so that no write-back runs beside the measurement
	var costs []queryCost
	var all []loadtest.Sample[workload.Query]
	for range 1 + runs { // the first warms up
		brokerBefore, err1 := cpuOf(cluster.Brokers...)
		serversBefore, err2 := cpuOf(cluster.Servers...)
		latencies, samples, err := loadtest.Drive(ctx, admin.URL, d.Tiles(), loadtest.Pace{Clients: clients, Duration: c.Duration}, checked)
		brokerAfter, err3 := cpuOf(cluster.Brokers...)
		serversAfter, err4 := cpuOf(cluster.Servers...)
		if err := cmp.Or(err, err1, err2, err3, err4); err != nil {
			return err
		}
		queries := time.Duration(latencies.PerSecond() * latencies.Elapsed.Seconds())
		costs = append(costs, queryCost{latencies.PerSecond(), (brokerAfter - brokerBefore) / queries, (serversAfter - serversBefore) / queries})
		all = append(all, samples...)
	}
	slices.SortFunc(costs[1:], func(a, b queryCost) int { return cmp.Compare(a.rate, b.rate) })
	median := costs[1+runs/2]
	fmt.Printf("| %d | %d | %.0f | %d | %d |\n", servers, replicas, median.rate, median.broker.Microseconds(), median.servers.Microseconds())
	return d.Check(ctx, all)
}
