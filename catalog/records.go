// Package catalog keeps the cluster's state in etcd, and a copy of it in each process.
//
//	/gamay/cluster                        format version and cluster id
//	/gamay/touch                          empty; written so that a transaction has a revision to wait for
//	/gamay/names/NAME                     the id of the table with that name, in lower case
//	/gamay/ids/ID                         empty; a table has had this id
//	/gamay/restoring/ID                   the attempt that is restoring that table
//	/gamay/tables/ID/definition Definition
//	/gamay/tables/ID/epoch                empty; its revision is the table's epoch
//	/gamay/tables/ID/placement            Placement
//	/gamay/tables/ID/paused               empty, and there while consumption is paused
//	/gamay/tables/ID/checkpoint/SHARD     Checkpoint
//	/gamay/tables/ID/segment/NAME         a list of one Segment, sealed or imported
//	/gamay/tables/ID/merged/ATTEMPT       the list of Segments that a merge wrote
//	/gamay/tables/ID/import/ID            Import
//	/gamay/queries/NAME                   schema.Query; the name is in lower case
//	/gamay/keys/NAME                      Key, likewise
//	/gamay/servers/ID Server, under a lease
//	/gamay/draining/ID                    empty; that server is to have no shards
//	/gamay/uploads/ATTEMPT empty, under a lease
//	/gamay/leader/                        the election among brokers
//
// Invariants:
//   - A State is immutable, and is the catalog as of one revision.
//   - A table exists once its definition does. But for a restore's, every write below a table first checks that.
//   - A table's id is used once, so nothing that was meant for a dropped table reaches another.
//   - Segments and the checkpoint that they lead to are written in one transaction.
package catalog

import (
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"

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

// Definition is a table as it was declared.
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

// Of returns a copy that has only the partitions of one of t's shards.
func (o Offsets) Of(t *schema.Table, shard int) Offsets {
	o.Partitions = cloned(o.Partitions)
	maps.DeleteFunc(o.Partitions, func(partition int32, _ Position) bool { return t.ShardOf(partition) != shard })
	return o
}

// Covers reports whether o is at or past other in every partition.
func (o Offsets) Covers(other Offsets) bool {
	for partition, position := range other.Partitions {
		if o.TopicID != other.TopicID || o.Partitions[partition].Offset < position.Offset {
			return false
		}
	}
	return true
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
	// AtRest says that the table was paused, and no answer had had more than this.
	AtRest bool `json:"at_rest,omitempty"`
	// Sequence counts the shard's commits. It is etcd's version of the key.
	Sequence int64 `json:"-"`

	revision int64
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
	// Checksum is the CRC-32C of the whole file.
	Checksum uint32 `json:"checksum"`
	MinTime  int64  `json:"min_time"`
	MaxTime  int64  `json:"max_time"`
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
	ID      string `json:"id"`
	Attempt string `json:"attempt"`
	Rows    int    `json:"rows"`
	At      int64  `json:"at"`
}

// Server is a live server.
type Server struct {
	ID      string `json:"-"`
	Address string `json:"address"`
	TLS     bool   `json:"tls,omitempty"`
	// Zone names the servers that may fail together.
	Zone string `json:"zone,omitempty"`
}

// Placement has the replicas of each of a table's shards.
type Placement [][]Replica

// Replica says that a server keeps a shard.
type Replica struct {
	Server string `json:"server"`
	// Leaving says that it is dropped once the others are ready.
	Leaving bool `json:"leaving,omitempty"`
}

// Has reports whether a server keeps a shard.
func (p Placement) Has(shard int, server string) bool {
	return shard < len(p) && slices.ContainsFunc(p[shard], func(r Replica) bool { return r.Server == server })
}
