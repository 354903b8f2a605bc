// Package rpc is how a broker reaches a server: the interface, and its transport over HTTP.
//
// Invariants:
//   - A server does nothing for a caller that lacks the cluster's secret.
//   - A reply covers every shard that was asked for, or it is an error.
//   - An error keeps its code across the wire.
package rpc

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/sql"
)

// Server is a server, in this process or another.
type Server interface {
	// Query runs a query on some shards, and appends the partial result to reply.Partial.
	Query(request *Request, reply *Reply) error
	// Seal seals what a shard has consumed, and returns the catalog's revision after that.
	Seal(ctx context.Context, shard Shard) (revision int64, err error)
	// Compact merges a shard's sealed segments, and returns the catalog's revision after that.
	Compact(ctx context.Context, shard Shard) (revision int64, err error)
	// Status describes the server's consumers.
	Status(ctx context.Context) ([]ConsumerStatus, error)
}

// Scanner is a Server in this process, which can add its rows straight to the caller's run.
type Scanner interface {
	Scan(request *Request, run *exec.Run, reply *Reply) error
}

// Shard names a shard, and the least epoch at which it must be read.
type Shard struct {
	TableID string
	Number  int
	Epoch   int64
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
	// Statement tells this run of the statement from all others, if it scans a table more than once.
	Statement uint64

	Shards []Shard
	// ExactEpoch refuses a newer epoch too, because the answer is merged with others.
	ExactEpoch bool
	// Finish says that these are all the shards, so the server may finish the query.
	Finish bool

	// WaitForLatest waits for all that Kafka holds when the request arrives.
	WaitForLatest bool
	MaxStaleness  time.Duration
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

// ConsumerStatus describes the consumer of one shard.
type ConsumerStatus struct {
	TableID    string
	Shard      int
	Partitions []PartitionStatus
	Error      string
}

// PartitionStatus has the next offset to read, and the end of the log.
type PartitionStatus struct {
	Partition   int32
	Offset, End int64
}
