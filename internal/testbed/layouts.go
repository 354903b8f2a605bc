package testbed

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
)

// Table is what Layouts store.
type Table struct {
	Name, Columns string
	// Options are for every layout, Indexes for those with indexes, and SortKey for one of these.
	Options, Indexes, SortKey string
	Records                   []string
}

// Layout is one way to hold the same rows.
type Layout struct {
	Name string
	*Bed
	plainScan bool
	tenants   map[string]client.Client
}

// Layouts is a Gamay for each way in which rows can be held. All must give the same answers.
type Layouts struct {
	All []*Layout

	kafka  *Kafka
	topics int
}

// EveryLayout starts the nodes.
func EveryLayout(t testing.TB) *Layouts {
	l := &Layouts{kafka: FakeKafka(t)}
	cluster, _ := Cluster(t, 3) // so that no server has every shard
	indexed := Single(t)
	l.All = []*Layout{
		{Name: "consuming", Bed: Single(t)}, {Name: "sealed", Bed: Single(t)}, {Name: "indexed", Bed: indexed},
		{Name: "split", Bed: Single(t)}, {Name: "compacted", Bed: Single(t)},
		{Name: "cluster", Bed: cluster}, {Name: "plain scan", Bed: indexed, plainScan: true},
	}
	return l
}

// Load creates or replaces a table in every layout.
func (l *Layouts) Load(table Table) {
	l.topics++
	topic := fmt.Sprint("topic", l.topics)
	source := l.kafka.NewTopic(topic, 3)
	l.kafka.Produce(topic, []int32{0, 1, 2}, table.Records...)
	small := fmt.Sprint("seal_rows = ", len(table.Records)/5+1)
	if table.SortKey != "" {
		table.SortKey = fmt.Sprintf("sort_key = '%s'", table.SortKey)
	}
	options := map[string][]string{
		"consuming": {source, table.Indexes},
		"sealed":    {"shards = 1"},
		"indexed":   {"shards = 1", table.Indexes},
		"split":     {source, table.Indexes, table.SortKey, small},
		"compacted": {source, table.Indexes, small},
		"cluster":   {source, table.Indexes, small, "shards = 3"},
	}
	for _, layout := range l.All {
		if layout.plainScan {
			continue
		}
		with := slices.DeleteFunc(append(options[layout.Name], table.Options), func(option string) bool { return option == "" })
		layout.Exec("DROP TABLE IF EXISTS %s", table.Name)
		layout.Exec("CREATE TABLE %s (%s) WITH (%s)", table.Name, table.Columns, strings.Join(with, ", "))
		if with[0] != source {
			layout.ImportLines(table.Name, table.Records...)
		}
		if layout.Name == "compacted" {
			layout.Exec("ALTER TABLE %s SEAL", table.Name)
			layout.Exec("ALTER TABLE %s COMPACT", table.Name)
		}
		layout.Want("SELECT COUNT(*) FROM "+table.Name, fmt.Sprint(len(table.Records)))
	}
}

// Ask runs a query as a tenant, or as the admin if tenant is empty.
func (l *Layout) Ask(tenant string, q client.Query) (*client.Result, error) {
	if l.tenants == nil {
		l.tenants = map[string]client.Client{"": l.Client}
	}
	if _, ok := l.tenants[tenant]; !ok {
		l.tenants[tenant] = l.Tenant(tenant)
	}
	options := map[string]any{"use_indexes": !l.plainScan}
	for name, value := range q.Options {
		options[name] = value
	}
	q.Options = options
	return l.tenants[tenant].Query(l.t.Context(), q)
}
