package broker

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

const statusTimeout = 2 * time.Second

type emitter func(row ...vector.Value)

// views are the system tables that the broker makes up from the catalog, anew for each query.
var views = map[*schema.Table]func(context.Context, *routes, emitter){
	schema.SystemTable("tables", "name VARCHAR, id VARCHAR, shards INT, kafka_topic VARCHAR, "+
		"segments BIGINT, sealed_rows BIGINT, bytes BIGINT"): listTables,
	schema.SystemTable("segments", "table VARCHAR, name VARCHAR, shard INT, server VARCHAR, rows BIGINT, bytes BIGINT, "+
		"min_time TIMESTAMP, max_time TIMESTAMP, import_id VARCHAR"): listSegments,
	schema.SystemTable("partitions", "table VARCHAR, partition INT, shard INT, server VARCHAR, sealed_offset BIGINT, "+
		"offset BIGINT, end_offset BIGINT, lag BIGINT, error VARCHAR"): listPartitions,
	schema.SystemTable("imports", "table VARCHAR, import_id VARCHAR, ts TIMESTAMP, rows BIGINT"): listImports,
	schema.SystemTable("servers", "id VARCHAR, address VARCHAR, shards INT"):                     listServers,
}

func findView(name string) *schema.Table {
	for t := range views {
		if strings.EqualFold(t.Name, name) {
			return t
		}
	}
	return nil
}

// scanView puts a view's rows in a segment, so that it is queried like any table.
func scanView(ctx context.Context, t *schema.Table, r *routes, run *exec.Run) error {
	rows, batch := segment.NewMutable(t), vector.NewBatch(t.Columns)
	views[t](ctx, r, func(row ...vector.Value) { batch.AppendRow(row...) })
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

func listTables(_ context.Context, r *routes, emit emitter) {
	for _, t := range r.state.Sorted() {
		segments, rows, bytes := rowSegments(t), 0, int64(0)
		for _, s := range segments {
			rows, bytes = rows+s.Rows, bytes+s.Bytes
		}
		emit(text(t.Spec.Name), text(t.Spec.ID), number(t.Spec.Shards), text(t.Spec.KafkaTopic), number(len(segments)), number(rows), number(bytes))
	}
}

func listSegments(_ context.Context, r *routes, emit emitter) {
	for _, t := range r.state.Sorted() {
		for _, s := range rowSegments(t) {
			first, last := number(s.MinTime), number(s.MaxTime)
			if t.Spec.Time == schema.NoColumn {
				first, last = null, null
			}
			emit(text(t.Spec.Name), text(s.Name), number(s.Shard), text(t.Owners[s.Shard].Server),
				number(s.Rows), number(s.Bytes), first, last, text(s.Import))
		}
	}
}

func listImports(_ context.Context, r *routes, emit emitter) {
	for _, t := range r.state.Sorted() {
		for _, record := range t.Imports {
			emit(text(t.Spec.Name), text(record.ID), number(record.At), number(record.Rows))
		}
	}
}

func listServers(_ context.Context, r *routes, emit emitter) {
	load := loadOf(r.state)
	for _, id := range slices.Sorted(maps.Keys(load)) {
		emit(text(id), text(r.state.Servers[id].Address), number(load[id]))
	}
}

// listPartitions gives a shard whose partitions are unknown one row, which says why.
func listPartitions(ctx context.Context, r *routes, emit emitter) {
	consumers := r.consumers(ctx)
	for _, t := range r.state.Sorted() {
		for shard := 0; shard < t.Spec.Shards && t.Spec.KafkaTopic != ""; shard++ {
			server := t.Owners[shard].Server
			i := slices.IndexFunc(consumers[server], func(s rpc.ConsumerStatus) bool { return s.TableID == t.Spec.ID && s.Shard == shard })
			status := rpc.ConsumerStatus{Error: "the shard's server is down or has not started it"}
			if i >= 0 {
				status = consumers[server][i]
			}
			if len(status.Partitions) == 0 && status.Error != "" {
				emit(text(t.Spec.Name), null, number(shard), text(server), null, null, null, null, text(status.Error))
			}
			for _, p := range status.Partitions {
				emit(text(t.Spec.Name), number(p.Partition), number(shard), text(server), number(t.Checkpoint(shard).Partitions[p.Partition].Offset),
					number(p.Offset), number(p.End), number(p.End-p.Offset), text(status.Error))
			}
		}
	}
}

// consumers returns the status of the consumers on each server that answers.
func (r *routes) consumers(ctx context.Context) map[string][]rpc.ConsumerStatus {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	servers := slices.Collect(maps.Keys(r.servers))
	statuses := make([][]rpc.ConsumerStatus, len(servers))
	_ = inParallel(len(servers), func(i int) (err error) {
		statuses[i], err = r.servers[servers[i]].Status(ctx)
		return err
	})
	byServer := map[string][]rpc.ConsumerStatus{}
	for i, server := range servers {
		byServer[server.ID] = statuses[i]
	}
	return byServer
}
