package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/rig"
)

// transfers measures a new replica and a restore over S3, and then what two replicas spend on a stream.
func (c *command) transfers(ctx context.Context, r *rig.Rig) error {
	s3, err := r.S3(ctx)
	if err != nil {
		return err
	}
	kafka, err := r.Kafka(ctx)
	if err != nil {
		return err
	}
	start := func() (*rig.Cluster, error) {
		etcd, err := r.Etcd(ctx, 1)
		if err != nil {
			return nil, err
		}
		cluster := r.NewCluster([]string{etcd[0].Address}, rig.Bucket(s3.Address))
		return cluster, cmp.Or(cluster.AddServer(ctx), cluster.AddBroker(ctx))
	}
	cluster, err := start()
	if err != nil {
		return err
	}
	admin := r.Admin(cluster.Brokers[0])
	d, err := loadtest.OpenDashboard(ctx, admin, c.day(), kafka.Address)
	if err != nil {
		return err
	}
	bytes, err := d.Bytes(ctx)
	if err != nil {
		return err
	}
	timed := func(what string, do func() error) error {
		began := time.Now()
		if err := do(); err != nil {
			return err
		}
		fmt.Printf("%s: %d MB in %.1f s, %.0f MB/s\n", what, bytes/1e6, time.Since(began).Seconds(), float64(bytes)/1e6/time.Since(began).Seconds())
		return nil
	}
	if err := timed("a new replica", func() error { return cmp.Or(cluster.AddServer(ctx), awaitReplicas(ctx, admin, 2)) }); err != nil {
		return err
	}
	restored, err := start()
	if err == nil {
		err = timed("a restore, until it answers", func() error {
			_, err := r.Admin(restored.Brokers[0]).SQL(ctx, "RESTORE")
			return cmp.Or(err, awaitReplicas(ctx, r.Admin(restored.Brokers[0]), 1))
		})
	}
	if err != nil {
		return err
	}
	restored.Servers[0].Kill()
	restored.Brokers[0].Kill()
	return stream(ctx, d, cluster.Servers)
}

// stream runs for long enough that rows are sealed and merged.
func stream(ctx context.Context, d *loadtest.Dashboard, replicas []*rig.Process) error {
	const eventsPerSecond, duration = 25_000, 200 * time.Second
	before := make([]time.Duration, len(replicas))
	for i, p := range replicas {
		var err error
		if before[i], err = cpuOf(p); err != nil {
			return err
		}
	}
	report, err := d.Run(ctx, loadtest.Config{Duration: duration, Rate: 10, Clients: 1, Check: 10, EventsPerSecond: eventsPerSecond})
	if err != nil {
		return err
	}
	for i, role := range []string{"the replica that leads", "the other"} {
		after, err := cpuOf(replicas[i])
		if err != nil {
			return err
		}
		fmt.Printf("%d events a second: %s takes %.2f of a core\n", eventsPerSecond, role, (after-before[i]).Seconds()/duration.Seconds())
	}
	fmt.Printf("freshness: p50 %.1f ms, p99 %.1f ms\n", report.Freshness.Millis(50), report.Freshness.Millis(99))
	return nil
}
