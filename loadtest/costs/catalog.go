package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
)

const (
	rowsPerDay  = 40_000_000_000
	bytesPerRow = 30
)

// catalog measures the records of a large table, which has no files behind them.
func (c *command) catalog(ctx context.Context, r *rig.Rig) error {
	members, err := r.Etcd(ctx, 1)
	if err != nil {
		return err
	}
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{members[0].Address}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer etcd.Close()
	s := commit.Storage{Store: deepstore.Linked(r.Path("deep"))}
	if s.Catalog, err = catalog.Open(ctx, etcd); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go s.Catalog.Follow(ctx)
	def := schema.Definition{ID: catalog.NewID(), Name: "t", Columns: []schema.Column{{ID: 1, Name: "n", Type: schema.Int}}}
	if _, err := s.Catalog.CreateTable(ctx, catalog.Definition{Definition: def}, make(catalog.Placement, schema.MaxShards)); err != nil {
		return err
	}
	empty := heap()
	for run := range c.Days * schema.MaxShards {
		if err := addRun(ctx, s.Catalog, def.ID, run, rowsPerDay/schema.MaxShards/segment.FullRows); err != nil {
			return err
		}
	}
	status, err := etcd.Status(ctx, members[0].Address)
	if err != nil {
		return err
	}
	fmt.Printf("%d segments: %d MB in etcd, %d MB in each process\n", len(s.Catalog.State().Named("t").Segments()), status.DbSize/1e6, (heap()-empty)/1e6)
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"a commit, until a process has it", func() error { return addRun(ctx, s.Catalog, def.ID, 0, 1) }},
		{"reading the catalog", func() error { _, err := s.Catalog.Load(ctx); return err }},
		{"a backup", func() error { return s.BackUp(ctx) }},
	} {
		began := time.Now()
		if err := step.do(); err != nil {
			return err
		}
		fmt.Printf("%s: %v\n", step.name, time.Since(began).Round(time.Millisecond))
	}
	return nil
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// addRun commits the records that the merge of one shard's day would.
func addRun(ctx context.Context, c *catalog.Catalog, tableID string, run, segments int) error {
	upload, err := c.BeginUpload(ctx, tableID)
	if err != nil {
		return err
	}
	defer upload.End()
	records, day := make([]catalog.Segment, segments), workload.DefaultEnd-int64(run/schema.MaxShards)*calendar.Day
	for i := range records {
		records[i] = catalog.Segment{Name: fmt.Sprintf("%s-%d.seg", upload.Attempt, i), Attempt: upload.Attempt, Shard: run % schema.MaxShards,
			Rows: segment.FullRows, Bytes: bytesPerRow * segment.FullRows, Checksum: rand.Uint32(), MinTime: day - calendar.Day, MaxTime: day, MiddleTime: day - calendar.Day/2}
	}
	return upload.CommitMerge(ctx, nil, records)
}
