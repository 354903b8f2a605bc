package realtime

import (
	"log/slog"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Rejects and gaps are rows of these tables. They are stored, sealed and committed with the rows
// that they came with, which is what makes them exactly-once too. Their column ids are stored.
var (
	RejectsTable = schema.SystemTable("rejects",
		"ts TIMESTAMP, table VARCHAR, partition INT, offset BIGINT, reason VARCHAR, payload VARCHAR")
	GapsTable = schema.SystemTable("gaps",
		"ts TIMESTAMP, table VARCHAR, partition INT, first_offset BIGINT, last_offset BIGINT, reason VARCHAR")
)

// FindTable returns anything that a query can name, or nil.
func FindTable(state *catalog.State, name string) *schema.Table {
	if t := state.Spec(name); t != nil {
		return t
	}
	return schema.Find(name, RejectsTable, GapsTable)
}

// StreamTable returns the table that describes the rows of one of t's streams.
func StreamTable(t *schema.Table, stream catalog.Stream) *schema.Table {
	return [...]*schema.Table{catalog.Rows: t, catalog.Rejects: RejectsTable, catalog.Gaps: GapsTable}[stream]
}

// StreamOf is the inverse of StreamTable.
func StreamOf(t *schema.Table) catalog.Stream {
	switch t {
	case RejectsTable:
		return catalog.Rejects
	case GapsTable:
		return catalog.Gaps
	}
	return catalog.Rows
}

// Reasons for a gap.
const (
	gapExpired   = "Kafka deleted these records before they were read"
	gapTruncated = "Kafka lost these offsets after they were read; their rows are kept, and the offsets are read again"
	gapRecreated = "the topic was recreated; any records of the old one from this offset on were not read"
)

// noOffset stands for an unknown last offset.
const noOffset = -1

// skipTo records a gap over [first, last] and resumes the partition at position. It needs c.mu.
func (c *Consumer) skipTo(partition int32, position catalog.Position, first, last int64, reason string) {
	name := c.config.Table.Name
	slog.Warn(reason, "table", name, "partition", partition, "first_offset", first, "last_offset", last)
	batch := vector.NewBatch(GapsTable.Columns)
	batch.AppendRow(vector.Value{Int: time.Now().UnixMilli()}, vector.Value{Str: name}, vector.Value{Int: int64(partition)},
		vector.Value{Int: first}, vector.Value{Int: last, Null: last == noOffset}, vector.Value{Str: reason})
	c.store(catalog.Gaps, batch)
	c.moveTo(partition, position)
}
