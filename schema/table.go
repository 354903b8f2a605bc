package schema

import (
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/errcode"
)

// Limits on a table's definition.
const (
	MaxColumns    = 1000
	MaxNameLength = 128
	MaxShards     = 64
	MaxReplicas   = 9
	MaxSealRows   = 50_000_000
	MaxDimensions = 12
)

// NoColumn stands for the position of a column that a table does not have.
const NoColumn = -1

// Column describes one column of a table or a result.
type Column struct {
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	NotNull bool   `json:"not_null,omitempty"`
}

// Names returns the name of each column.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

// Definition is a table as its owner declared it, and the form in which it is stored.
type Definition struct {
	// ID tells apart tables that had the same name. It is never reused.
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
	Options []Option `json:"options,omitempty"`
}

// Table is a checked Definition with its options resolved. Columns are given by position.
type Table struct {
	Definition

	Time, Tenant  int // or NoColumn
	Shared        bool
	SortKey       []int
	HiddenColumns []int // from tenants

	Inverted, Bloom []int
	TreeDimensions  []int
	TreeMetrics     string // SQL; the star-tree binds it

	KafkaBrokers []string
	KafkaTopic   string
	KafkaStart   string
	KafkaLogin   KafkaLogin

	SealRows int
	SealAge  time.Duration
	Shards   int
	Replicas int // of each shard, as far as there are servers

	positions map[string]int
}

// NewTable checks def and resolves its options.
func NewTable(def Definition) (*Table, error) {
	def.Columns = slices.Clone(def.Columns)
	t := &Table{
		Definition: def,
		Time:       NoColumn, Tenant: NoColumn,
		KafkaStart: "earliest",
		SealRows:   1_000_000, SealAge: time.Hour, Shards: 1, Replicas: 2,
		positions: make(map[string]int, len(def.Columns)),
	}
	for _, step := range []func() error{t.indexColumns, t.applyOptions, t.checkOptions, t.checkKafka} {
		if err := step(); err != nil {
			return nil, errcode.InvalidTable.Errorf("table %s: %w", errcode.Quote(def.Name), err)
		}
	}
	return t, nil
}

// Position returns where the named column stands, ignoring case, or NoColumn.
func (t *Table) Position(name string) int {
	if i, ok := t.positions[strings.ToLower(name)]; ok {
		return i
	}
	return NoColumn
}

// IsSystem reports whether it is one of the system views.
func (t *Table) IsSystem() bool { return strings.HasPrefix(t.ID, "system.") }

// HasTree reports whether the table declares a star-tree.
func (t *Table) HasTree() bool { return len(t.TreeDimensions) > 0 || t.TreeMetrics != "" }

// TimeOrdered reports whether each tenant's sealed rows lie in order of time.
func (t *Table) TimeOrdered() bool { return t.Time != NoColumn && len(t.SortKey) == 0 }

// SystemTable returns the table system.name, which only the admin can read. Columns are
// declared as in "name TYPE, name TYPE". It panics if they are not, being for package variables.
func SystemTable(name, columns string) *Table {
	def := Definition{ID: "system." + name, Name: "system." + name}
	for column := range strings.SplitSeq(columns, ", ") {
		name, typeName, _ := strings.Cut(column, " ")
		c := Column{ID: len(def.Columns) + 1, Name: name}
		_ = c.Type.UnmarshalText([]byte(typeName)) // an error leaves it Null
		def.Columns = append(def.Columns, c)
	}
	t, err := NewTable(def)
	if err != nil || slices.ContainsFunc(def.Columns, func(c Column) bool { return c.Type == Null }) {
		panic("bad definition of " + def.Name)
	}
	return t
}

// Find returns the one of tables that has the given name, in any case, or nil.
func Find(name string, tables ...*Table) *Table {
	for _, t := range tables {
		if strings.EqualFold(t.Name, name) {
			return t
		}
	}
	return nil
}
