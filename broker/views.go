package broker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

const statusTimeout = 2 * time.Second

type emitter func(row ...vector.Value)

// source is what the views are made from.
type source struct {
	*routes
	storage commit.Storage
}

// views are the system tables that the broker makes up from the catalog, anew for each query.
var views = map[*schema.Table]func(context.Context, source, emitter) error{
	catalog.TablesView: listTables, catalog.SegmentsView: listSegments, catalog.PartitionsView: listPartitions,
	catalog.ReplicasView: listReplicas, catalog.ImportsView: listImports, catalog.ServersView: listServers,
	catalog.KeysView: listKeys, catalog.BackupsView: listBackups,
}

// scanView puts a view's rows in a segment, so that it is queried like any table.
func (b *Broker) scanView(ctx context.Context, t *schema.Table, r *routes, run *exec.Run) error {
	rows, batch := segment.NewMutable(t), vector.NewBatch(t.Columns)
	if err := views[t](ctx, source{r, b.Storage}, func(row ...vector.Value) { batch.AppendRow(row...) }); err != nil {
		return err
	}
	rows.Append(batch)
	return run.Scan(segment.Snapshot{Consuming: []segment.View{rows.View()}})
}

var null = vector.Value{Null: true}

// text returns s as a value, or NULL if it is empty.
func text(s string) vector.Value { return vector.Value{Str: s, Null: s == ""} }

func number[T int | int32 | int64](n T) vector.Value { return vector.Value{Int: int64(n)} }

func rowSegments(t *catalog.Table) []catalog.Segment {
	return slices.DeleteFunc(t.Segments(), func(s catalog.Segment) bool { return s.Stream != catalog.Rows })
}

func listTables(_ context.Context, r source, emit emitter) error {
	for _, t := range r.state.Sorted() {
		segments, rows, bytes := rowSegments(t), 0, int64(0)
		for _, s := range segments {
			rows, bytes = rows+s.Rows, bytes+s.Bytes
		}
		emit(text(t.Spec.Name), text(t.Spec.ID), number(t.Spec.Shards), text(t.Spec.KafkaTopic), number(len(segments)), number(rows), number(bytes))
	}
	return nil
}

func listSegments(_ context.Context, r source, emit emitter) error {
	for _, t := range r.state.Sorted() {
		for _, s := range rowSegments(t) {
			first, last := number(s.MinTime), number(s.MaxTime)
			if t.Spec.Time == schema.NoColumn {
				first, last = null, null
			}
			emit(text(t.Spec.Name), text(s.Name), number(s.Shard), text(r.state.Lead(t, s.Shard)),
				number(s.Rows), number(s.Bytes), first, last, text(s.Import))
		}
	}
	return nil
}

func listImports(_ context.Context, r source, emit emitter) error {
	for _, t := range r.state.Sorted() {
		for _, record := range t.Imports {
			emit(text(t.Spec.Name), text(record.ID), number(record.At), number(record.Rows))
		}
	}
	return nil
}

func listServers(_ context.Context, r source, emit emitter) error {
	for _, id := range slices.Sorted(maps.Keys(r.state.Servers)) {
		server := r.state.Servers[id]
		emit(text(id), text(server.Address), text(server.Zone), number(shardsOn(r.state, id)), vector.Bool(r.state.Draining[id]))
	}
	return nil
}

func listBackups(ctx context.Context, r source, emit emitter) error {
	backups, err := r.storage.Own().Backups(ctx)
	for _, b := range backups {
		emit(text(b.Cluster), number(b.At.UnixMilli()), number(b.Revision))
	}
	return err
}

func listReplicas(ctx context.Context, r source, emit emitter) error {
	statusOf := r.askAll(ctx)
	for _, t := range r.state.Sorted() {
		for shard, replicas := range t.Placement {
			for _, replica := range replicas {
				status, staleness := statusOf(replica.Server, t, shard), null
				if status.Ready {
					staleness = number(status.Staleness.Milliseconds())
				}
				emit(text(t.Spec.Name), number(shard), text(replica.Server), vector.Bool(r.state.Lead(t, shard) == replica.Server),
					vector.Bool(replica.Leaving), vector.Bool(status.Ready), staleness, text(status.Error))
			}
		}
	}
	return nil
}

// listPartitions describes the replica that leads each shard. If its partitions are unknown, one row says why.
func listPartitions(ctx context.Context, r source, emit emitter) error {
	statusOf := r.askAll(ctx)
	for _, t := range r.state.Sorted() {
		for shard := 0; shard < t.Spec.Shards && t.Spec.KafkaTopic != ""; shard++ {
			server := r.state.Lead(t, shard)
			status := statusOf(server, t, shard)
			if len(status.Partitions) == 0 && status.Error != "" {
				emit(text(t.Spec.Name), null, number(shard), text(server), null, null, null, null, text(status.Error))
			}
			for _, p := range status.Partitions {
				emit(text(t.Spec.Name), number(p.Partition), number(shard), text(server), number(t.Checkpoint(shard).Partitions[p.Partition].Offset),
					number(p.Offset), number(p.End), number(p.End-p.Offset), text(status.Error))
			}
		}
	}
	return nil
}

// askAll gets the status of every server, and returns the way to look up a replica's.
func (r *routes) askAll(ctx context.Context) func(server string, t *catalog.Table, shard int) rpc.ShardStatus {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	ids := slices.Sorted(maps.Keys(r.peers))
	reports, errs := make([]report, len(ids)), make([]error, len(ids))
	_ = inParallel(len(ids), func(i int) error {
		reports[i], errs[i] = r.peers[ids[i]].report(ctx, true)
		return nil
	})
	return func(server string, t *catalog.Table, shard int) rpc.ShardStatus {
		i, found := slices.BinarySearch(ids, server)
		if !found {
			return rpc.ShardStatus{Error: "its server is down"}
		} else if errs[i] != nil {
			return rpc.ShardStatus{Error: errs[i].Error()}
		} else if status, ok := reports[i][rpc.ShardID{TableID: t.Spec.ID, Number: shard}]; ok {
			return status
		}
		return rpc.ShardStatus{Error: "its server has not started it"}
	}
}
