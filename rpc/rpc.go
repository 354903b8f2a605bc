// Package rpc is how a broker reaches a server: the interface, and its transport over HTTP.
//
// Invariants:
//   - A server does nothing for a caller that lacks the cluster's secret.
//   - A reply covers every shard that was asked for, or it is an error.
//   - An error keeps its code across the wire, and a deadline travels with every call.
package rpc

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/sql"
)

// Control is what a broker asks of a server besides queries, in this process or another.
type Control interface {
	// Seal seals what Kafka holds for a shard, and returns the catalog's revision after that.
	Seal(ctx context.Context, shard Shard) (revision int64, err error)
	// Compact merges a shard's sealed segments, and returns the catalog's revision after that.
	Compact(ctx context.Context, shard Shard) (revision int64, err error)
	// CatchUp returns once no answer from these shards can lack what the catalog and Kafka hold now.
	CatchUp(ctx context.Context, shards []Shard) error
	// Prefetch gets the files of an import before its commit, so that queries do not wait for them after it.
	Prefetch(ctx context.Context, shard Shard, segments []catalog.Segment) error
	// Status describes the server's shards, and if asked their partitions too.
	Status(ctx context.Context, partitions bool) ([]ShardStatus, error)
}

// Server is a server in this process.
type Server interface {
	Control
	// Query runs a query on some shards, and appends the partial result to reply.Partial.
	Query(request *Request, reply *Reply) error
	// Scan adds the shards' rows straight to the caller's run.
	Scan(request *Request, run *exec.Run, reply *Reply) error
	// Ready reports whether all of its shards have been ready at some time since it started.
	Ready() bool
}

// ShardID names a shard.
type ShardID struct {
	TableID string
	Number  int
}

// Shard is a shard as the broker knows it.
type Shard struct {
	ShardID
	// Of is the number of the table's shards. With more, this one would no longer have all its partitions.
	Of int
	// Epoch is the least at which it must be read.
	Epoch int64
	// Revision is the table's.
	Revision int64
}

// NoStalenessLimit is the MaxStaleness of a query that sets none.
const NoStalenessLimit = -1

// Request is a query. The server plans the text for itself, through its own cache.
type Request struct {
	SQL    string
	Params sql.Params
	Call   exec.Call // but for its Literals, which follow from the text
	// Stage is the one to run. Needs lists the Inputs of Call that it reads.
	Stage int
	Needs []int
	// Statement tells this run of a statement or a batch from all others. EarlierScan and LaterScan say that
	// it has other scans of the same table, which must see the same rows.
	Statement              uint64
	EarlierScan, LaterScan bool

	Part
	// ExactEpoch refuses a newer epoch too, because the answer is merged with others.
	ExactEpoch bool

	// WaitForLatest waits for all that Kafka holds when the request arrives.
	WaitForLatest bool
	MaxStaleness  time.Duration
}

// Part is one server's share of a Request.
type Part struct {
	Shards []Shard
	// Finish says that these are all the shards, so the server may finish the query.
	Finish bool
}

// Reply is what a server knows besides the rows.
type Reply struct {
	// FreshAsOf is the earliest among the shards, in epoch milliseconds; 0 if never.
	FreshAsOf int64
	HasGaps   bool
	Partial   []byte
}

// Include accounts for another shard or server.
func (r *Reply) Include(freshAsOf int64, hasGaps bool) {
	r.FreshAsOf, r.HasGaps = min(r.FreshAsOf, freshAsOf), r.HasGaps || hasGaps
}

// Outdated is the code of an error that a broker cures by trying again with a newer catalog.
const Outdated errcode.Code = "outdated_catalog"

// ShardStatus describes one replica.
type ShardStatus struct {
	ShardID
	// Ready says that it has all its segments, undamaged, and is not catching up after a start.
	Ready bool
	// Staleness is the time since it was known to be at the end of its topic.
	Staleness  time.Duration
	Partitions []PartitionStatus `json:",omitempty"`
	Error      string            `json:",omitempty"`
}

// PartitionStatus has the next offset to read, and the end of the log.
type PartitionStatus struct {
	Partition   int32
	Offset, End int64
}
