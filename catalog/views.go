package catalog

import "github.com/gamaydb/gamay/schema"

// The system views, which a broker fills. A server needs their columns to plan a statement that also reads its shards.
var (
	TablesView = schema.SystemTable("tables",
		"name VARCHAR, id VARCHAR, shards INT, kafka_topic VARCHAR, segments BIGINT, sealed_rows BIGINT, bytes BIGINT")
	SegmentsView = schema.SystemTable("segments",
		"table VARCHAR, name VARCHAR, shard INT, server VARCHAR, rows BIGINT, bytes BIGINT, min_time TIMESTAMP, max_time TIMESTAMP, import_id VARCHAR")
	PartitionsView = schema.SystemTable("partitions",
		"table VARCHAR, partition INT, shard INT, server VARCHAR, sealed_offset BIGINT, offset BIGINT, end_offset BIGINT, lag BIGINT, error VARCHAR")
	ReplicasView = schema.SystemTable("replicas",
		"table VARCHAR, shard INT, server VARCHAR, leads BOOLEAN, leaving BOOLEAN, ready BOOLEAN, staleness_ms BIGINT, error VARCHAR")
	ImportsView = schema.SystemTable("imports", "table VARCHAR, import_id VARCHAR, ts TIMESTAMP, rows BIGINT")
	ServersView = schema.SystemTable("servers", "id VARCHAR, address VARCHAR, zone VARCHAR, shards INT, draining BOOLEAN")
	KeysView    = schema.SystemTable("keys", "name VARCHAR, role VARCHAR, created_at TIMESTAMP")
	BackupsView = schema.SystemTable("backups", "cluster VARCHAR, ts TIMESTAMP, revision BIGINT")
)

// Spec returns the table or the view with the given name, in any case, or nil.
func (s *State) Spec(name string) *schema.Table {
	if t := s.Named(name); t != nil {
		return t.Spec
	}
	return schema.Find(name, TablesView, SegmentsView, PartitionsView, ReplicasView, ImportsView, ServersView, KeysView, BackupsView)
}
