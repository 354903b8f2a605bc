package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/errcode"
)

// Option is one entry of a WITH clause. Bare marks a number or boolean, written without quotes.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Bare  bool   `json:"bare,omitempty"`
}

var tablePattern = regexp.MustCompile(`^(system\.)?[\pL_][\pL\pN_-]*$`)

var optionSetters = map[string]func(t *Table, value string) error{
	"time_column":          func(t *Table, v string) (err error) { t.Time, err = t.column(v); return },
	"tenant_column":        func(t *Table, v string) (err error) { t.Tenant, err = t.column(v); return },
	"shared":               func(t *Table, v string) (err error) { t.Shared, err = parseFlag(v); return },
	"hidden_columns":       func(t *Table, v string) (err error) { t.HiddenColumns, err = t.columnList(v); return },
	"sort_key":             func(t *Table, v string) (err error) { t.SortKey, err = t.columnList(v); return },
	"inverted_index":       func(t *Table, v string) (err error) { t.Inverted, err = t.indexable(v); return },
	"bloom_filter":         func(t *Table, v string) (err error) { t.Bloom, err = t.indexable(v); return },
	"star_tree_dimensions": func(t *Table, v string) (err error) { t.TreeDimensions, err = t.indexable(v); return },
	"star_tree_metrics":    func(t *Table, v string) error { t.TreeMetrics = v; return nil },
	"kafka_brokers":        func(t *Table, v string) (err error) { t.KafkaBrokers, err = parseAddresses(v); return },
	"kafka_start":          func(t *Table, v string) error { t.KafkaStart = v; return nil },
	"seal_rows":            func(t *Table, v string) (err error) { t.SealRows, err = parseCount(v, MaxSealRows); return },
	"seal_age":             func(t *Table, v string) (err error) { t.SealAge, err = ParseDuration(v); return },
	"shards":               func(t *Table, v string) (err error) { t.Shards, err = parseCount(v, MaxShards); return },
	"replicas":             func(t *Table, v string) (err error) { t.Replicas, err = parseCount(v, MaxReplicas); return },
	"kafka_topic":          func(t *Table, v string) (err error) { t.KafkaTopic, err = parseTopic(v); return },
	"kafka_tls":            func(t *Table, v string) (err error) { t.KafkaLogin.TLS, err = parseFlag(v); return },
	"kafka_tls_ca":         func(t *Table, v string) error { t.KafkaLogin.CA = v; return nil },
	"kafka_tls_cert":       func(t *Table, v string) error { t.KafkaLogin.Cert = v; return nil },
	"kafka_tls_key":        func(t *Table, v string) error { t.KafkaLogin.Key = Secret(v); return nil },
	"kafka_sasl":           func(t *Table, v string) (err error) { t.KafkaLogin.SASL, err = parseMechanism(v); return },
	"kafka_username":       func(t *Table, v string) error { t.KafkaLogin.Username = v; return nil },
	"kafka_password":       func(t *Table, v string) error { t.KafkaLogin.Password = Secret(v); return nil },
	"format": func(_ *Table, v string) error {
		if !strings.EqualFold(v, "json") {
			return fmt.Errorf("%s is not supported; the only format is 'json'", errcode.Quote(v))
		}
		return nil
	},
}

// HasOption reports whether the definition sets the named option.
func (d *Definition) HasOption(name string) bool {
	return slices.ContainsFunc(d.Options, func(o Option) bool { return o.Name == name })
}

// alterable are the options that stored rows do not depend on.
var alterable = []string{"shards", "replicas", "seal_rows", "seal_age", "kafka_brokers",
	"kafka_tls", "kafka_tls_ca", "kafka_tls_cert", "kafka_tls_key", "kafka_sasl", "kafka_username", "kafka_password"}

// With returns the table with some options changed. An empty value removes an option,
// and an empty kafka_topic all of Kafka's.
func (t *Table) With(changes []Option) (*Table, error) {
	def, detach := t.Definition, Option{Name: "kafka_topic"}
	def.Options = slices.DeleteFunc(slices.Clone(def.Options), func(o Option) bool {
		return (&Definition{Options: changes}).HasOption(o.Name) || slices.Contains(changes, detach) && strings.HasPrefix(o.Name, "kafka_")
	})
	for _, o := range changes {
		if o != detach && !slices.Contains(alterable, o.Name) {
			return nil, errcode.InvalidTable.Errorf("SET cannot change %s; it can change %s, and empty kafka_topic", errcode.Quote(o.Name), strings.Join(alterable, ", "))
		} else if o.Value != "" {
			def.Options = append(def.Options, o)
		}
	}
	next, err := NewTable(def)
	if err == nil && next.Shards < t.Shards {
		err = errcode.InvalidTable.Errorf("table %q has %d shards, and their number can only grow", t.Name, t.Shards)
	}
	return next, err
}

func (t *Table) indexColumns() error {
	if len(t.Name) > MaxNameLength || !tablePattern.MatchString(t.Name) {
		return fmt.Errorf("a table's name is up to %d letters, digits, '_' and '-', and starts with a letter", MaxNameLength)
	}
	if len(t.Columns) > MaxColumns {
		return fmt.Errorf("%d columns, and the limit is %d", len(t.Columns), MaxColumns)
	}
	for i, c := range t.Columns {
		if c.Name == "" || len(c.Name) > MaxNameLength {
			return fmt.Errorf("the name of column %d must be 1 to %d bytes long", i+1, MaxNameLength)
		}
		if t.Position(c.Name) != NoColumn {
			return fmt.Errorf("column %q is declared twice", c.Name)
		}
		t.positions[strings.ToLower(c.Name)] = i
	}
	return nil
}

func (t *Table) applyOptions() error {
	seen := map[string]bool{}
	for _, o := range t.Options {
		set, ok := optionSetters[o.Name]
		if !ok {
			known := strings.Join(slices.Sorted(maps.Keys(optionSetters)), ", ")
			return fmt.Errorf("unknown option %s; the options are %s", errcode.Quote(o.Name), known)
		}
		if seen[o.Name] {
			return fmt.Errorf("option %s is given twice", o.Name)
		}
		seen[o.Name] = true
		if !o.IsSecret() {
			o.Value = strings.TrimSpace(o.Value)
		} else if o.Value == Hidden {
			return fmt.Errorf("option %s: SHOW CREATE TABLE hides it; put its value in place of %s", o.Name, Hidden)
		}
		if err := set(t, o.Value); err != nil {
			return fmt.Errorf("option %s: %w", o.Name, err)
		}
	}
	return nil
}

// checkOptions holds the rules that span options.
func (t *Table) checkOptions() error {
	if t.Time != NoColumn {
		c := &t.Columns[t.Time]
		if c.NotNull = true; c.Type != Timestamp {
			return fmt.Errorf("time_column %q is %s, and must be TIMESTAMP", c.Name, c.Type)
		}
	}
	if t.Tenant != NoColumn {
		c := &t.Columns[t.Tenant]
		if c.NotNull = true; c.Type != Varchar && !c.Type.IsInteger() {
			return fmt.Errorf("tenant_column %q is %s, and must be VARCHAR, INT or BIGINT", c.Name, c.Type)
		}
	}
	// Rows are always ordered and pre-aggregated by tenant and time, so naming them adds nothing.
	implied := func(c int) bool { return c == t.Tenant || c == t.Time }
	for _, list := range []*[]int{&t.SortKey, &t.TreeDimensions, &t.Inverted, &t.Bloom} {
		*list = slices.DeleteFunc(*list, implied)
	}
	switch {
	case t.Shared && t.Tenant != NoColumn:
		return errors.New("a shared table shows every row to every tenant, so it cannot have a tenant_column")
	case slices.ContainsFunc(slices.Concat(t.Bloom, t.SortKey), func(c int) bool { return t.Columns[c].Type.IsArray() }):
		return errors.New("an array cannot have a bloom_filter or be part of the sort_key")
	case len(t.HiddenColumns) > 0 && len(t.HiddenColumns) == len(t.Columns):
		return errors.New("hidden_columns must leave a column")
	case len(t.TreeDimensions) > MaxDimensions:
		return fmt.Errorf("%d star_tree_dimensions, and the limit is %d", len(t.TreeDimensions), MaxDimensions)
	}
	return nil
}

func (t *Table) column(name string) (int, error) {
	i := t.Position(name)
	if i == NoColumn {
		return i, fmt.Errorf("there is no column %s%s", errcode.Quote(name), errcode.Suggest(name, Names(t.Columns)))
	}
	return i, nil
}

func (t *Table) columnList(names string) ([]int, error) {
	var list []int
	for name := range strings.SplitSeq(names, ",") {
		i, err := t.column(strings.Trim(name, " \t\r\n\""))
		if err != nil {
			return nil, err
		}
		if slices.Contains(list, i) {
			return nil, fmt.Errorf("column %q is listed twice", t.Columns[i].Name)
		}
		list = append(list, i)
	}
	return list, nil
}

func (t *Table) indexable(names string) ([]int, error) {
	list, err := t.columnList(names)
	for _, i := range list {
		if c := t.Columns[i]; c.Type.Element().IsFloating() || c.Type.Element() == JSON {
			return nil, fmt.Errorf("column %q is %s, which cannot be indexed by value", c.Name, c.Type)
		}
	}
	return list, err
}

func parseFlag(text string) (bool, error) {
	flag, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%s is neither true nor false", errcode.Quote(text))
	}
	return flag, nil
}

func parseCount(text string, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%s is not a whole number from 1 to %d", errcode.Quote(text), most)
	}
	return n, nil
}

// ParseDuration reads a positive duration in Go's notation, or a number of days such as "30d".
func ParseDuration(text string) (time.Duration, error) {
	const day, mostDays = 24 * time.Hour, 100_000
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := parseCount(days, mostDays); err == nil {
			return time.Duration(n) * day, nil
		}
	} else if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%s is not a duration such as '90s', '15m', '1h' or '30d'", errcode.Quote(text))
}
