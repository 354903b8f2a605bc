// Package catalog keeps the cluster's state in etcd, and a copy of it in each process.
//
//	/gamay/cluster                        format version and cluster id
//	/gamay/names/NAME                     the id of the table with that name, in lower case
//	/gamay/tables/ID/definition           Definition
//	/gamay/tables/ID/epoch                empty; its revision is the table's epoch
//	/gamay/tables/ID/owner/SHARD          the id of the server that has the shard
//	/gamay/tables/ID/checkpoint/SHARD     Checkpoint
//	/gamay/tables/ID/segment/NAME         a list of one Segment, sealed or imported
//	/gamay/tables/ID/merged/ATTEMPT       the list of Segments that a merge wrote
//	/gamay/tables/ID/import/ID            Import
//	/gamay/servers/ID                     Server, under a lease
//	/gamay/uploads/ATTEMPT                empty, under a lease
//	/gamay/leader/                        the election among brokers
//
// Invariants:
//   - A State is immutable, and is the catalog as of one revision.
//   - Every write below a table first checks that the table exists.
//   - Segments and the checkpoint that they lead to are written in one transaction.
package catalog

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/gamaydb/gamay/schema"
)

// FormatVersion is the version of the keys and of the JSON records below.
const FormatVersion = 1

// NewID returns a name that no one has used.
func NewID() string {
	var id [10]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

type cluster struct {
	FormatVersion int    `json:"format_version"`
	ID            string `json:"id"`
}

// Definition is a table as it was created.
type Definition struct {
	schema.Definition
	// Start is where consumption begins, if that is not the beginning of the topic.
	Start Offsets `json:"start,omitzero"`
}

// Offsets is a place in a topic.
type Offsets struct {
	// TopicID tells a recreated topic from the old one. It is empty until Kafka has been reached.
	TopicID    string             `json:"topic_id,omitempty"`
	Partitions map[int32]Position `json:"partitions,omitempty"`
}

// Position is the next offset to read in a partition, and the leader epoch of the record before it.
type Position struct {
	Offset      int64 `json:"offset"`
	LeaderEpoch int32 `json:"leader_epoch"`
}

// Checkpoint says that a shard's segments hold everything before its Offsets, and nothing after.
type Checkpoint struct {
	Offsets
	// Writer identifies the consumer that committed it.
	Writer string `json:"writer"`
	// FreshAsOf is a time at which the topic held no more than this.
	FreshAsOf int64 `json:"fresh_as_of"`
	// Sequence counts the shard's commits. It is etcd's version of the key.
	Sequence int64 `json:"-"`
}

// Stream is one of the kinds of row that consuming a topic yields.
type Stream int

// These numbers are stored.
const (
	Rows    Stream = 0
	Rejects Stream = 1
	Gaps    Stream = 2
	Streams        = 3
)

// Segment describes a file in the deep store.
type Segment struct {
	Name    string `json:"name"`
	Attempt string `json:"attempt"`
	Shard   int    `json:"shard"`
	Stream  Stream `json:"stream"`
	Rows    int    `json:"rows"`
	Bytes   int64  `json:"bytes"`
	MinTime int64  `json:"min_time"`
	MaxTime int64  `json:"max_time"`
	// MiddleTime is about the median time.
	MiddleTime int64 `json:"middle_time"`
	// Recent says that it has the larger star-tree of the latest rows.
	Recent bool `json:"recent,omitempty"`
	// From and To are the offsets that a segment from Kafka covers.
	From Offsets `json:"from,omitzero"`
	To   Offsets `json:"to,omitzero"`
	// Import is set for an imported segment, which counts only once that Import names its Attempt.
	Import string `json:"import,omitempty"`
}

// Import is a finished import.
type Import struct {
	ID      string `json:"-"`
	Attempt string `json:"attempt"`
	Rows    int    `json:"rows"`
	At      int64  `json:"at"`
}

// Server is a live server.
type Server struct {
	ID      string `json:"-"`
	Address string `json:"address"`
}
