package referee

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/internal/testbed"
)

// A class is a letter for a kind of value, chosen so that generated queries have one right answer.
//
//	i small integers    x extreme integers       f doubles that add up exactly   o NaN, infinities and the like
//	d small decimals    w decimals of 38 digits  s text                          b booleans
//	t timestamps        a dates                  j JSON                          y bytes
//	I, S arrays of i and s                       n doubles that carry rounding, only ever shown
type class = byte

type column struct {
	name, typ string
	class     class
	value     func(row int) any
}

type table struct {
	name    string
	columns []column
	shared  bool
}

// world is some tables, in Gamay and in DuckDB.
type world struct {
	events, dimension, shared table
	tenants                   []string
	start, span               int64
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

var words = []string{"", "a", "A", "ab", "abc", "b", "a b", " pad ", "é", "Éa", "naïve", "日本語", "😀x", "x_1", "50%", "it's", "a,b,c", "12", "Zz", "line\nbreak"}

func document(r *rand.Rand) any {
	return pick[any](r, map[string]any{"k": r.IntN(9), "s": pick(r, words...)}, map[string]any{"o": map[string]any{"l": []int{1, r.IntN(9)}}, "k": nil},
		[]any{r.IntN(9), pick(r, words...)}, map[string]any{})
}

// randomColumns returns a column or two of each class, with their own share of NULLs.
func (w *world) randomColumns(r *rand.Rand, prefix string) []column {
	small := func() func(int) any {
		size := pick(r, 2, 5, 30, 1000)
		return func(int) any { return r.IntN(size) - size/4 }
	}
	decimal := func(precision, scale int) (string, func(int) any) {
		return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), func(int) any { return json.Number(fmt.Sprintf("%de-%d", r.IntN(20000)-3000, scale)) }
	}
	list := func(element func() any) func(int) any {
		return func(int) any {
			elements := make([]any, r.IntN(4))
			for i := range elements {
				elements[i] = pick(r, element(), element(), element(), element(), element(), nil)
			}
			return elements
		}
	}
	narrowType, narrow := decimal(pick(r, 9, 12, 18), pick(r, 0, 2, 4))
	wideType, wide := decimal(pick(r, 19, 24), pick(r, 1, 3))
	few := words[r.IntN(10):][:2+r.IntN(8)]
	columns := []column{
		{"i1", pick(r, "INT", "BIGINT"), 'i', small()}, {"i2", pick(r, "INT", "BIGINT"), 'i', small()},
		{"x1", "BIGINT", 'x', func(int) any {
			return pick(r, math.MaxInt64, math.MinInt64, math.MaxInt64-1, 1<<53+1, 1<<53, -1, 0, r.Int64())
		}},
		{"f1", "DOUBLE", 'f', func(int) any { return float64(r.IntN(4000)-1000) / 8 }},
		{"o1", pick(r, "DOUBLE", "DOUBLE", "FLOAT"), 'o', func(int) any {
			return pick[any](r, "NaN", "Infinity", "-Infinity", math.Copysign(0, -1), 0, 1.1, -2.5, 1e30, 1e-30, float32(r.NormFloat64()))
		}},
		{"d1", narrowType, 'd', narrow}, {"d2", wideType, 'd', wide},
		{"w1", "DECIMAL(38,10)", 'w', func(int) any {
			return fmt.Sprintf("%s%d%d.%010d", pick(r, "", "-"), r.IntN(1000), r.Int64(), r.IntN(1e10))
		}},
		{"s1", "VARCHAR", 's', func(int) any { return pick(r, few...) }},
		{"s2", "VARCHAR", 's', func(int) any { return pick(r, words...) + pick(r, words...) + pick(r, "", fmt.Sprint(r.IntN(5000))) }},
		{"b1", "BOOLEAN", 'b', func(int) any { return r.IntN(3) == 0 }},
		{"t1", "TIMESTAMP", 't', func(int) any { return calendar.Format(w.start + r.Int64N(900*calendar.Day) - 450*calendar.Day) }},
		{"a1", "DATE", 'a', func(int) any { return calendar.Format(w.start + r.Int64N(70*calendar.Day))[:10] }},
		{"j1", "JSON", 'j', func(int) any { return document(r) }},
		{"y1", "BYTEA", 'y', func(int) any { return pick(r, "", "00", "0001", "ff", "6162") }},
		{"li", "INT[]", 'I', list(func() any { return r.IntN(12) - 2 })},
		{"ls", "VARCHAR[]", 'S', list(func() any { return pick(r, words...) })},
	}
	for i, c := range columns {
		nulls := pick(r, 0, 0, 5, 30, 90)
		columns[i].name, columns[i].value = prefix+c.name, func(row int) any {
			if r.IntN(100) < nulls {
				return nil
			}
			return c.value(row)
		}
	}
	r.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns
}

func newWorld(r *rand.Rand, db duck, layouts *testbed.Layouts) *world {
	// The clocks change in Europe or in America within a day or two of each start.
	w := &world{tenants: []string{"1", "2", "3"}, start: pick[int64](r, 1792800000000, 1805000000000, 1793400000000),
		span: pick[int64](r, 20*calendar.Minute, 30*calendar.Hour, 3*calendar.Day, 100*calendar.Day)}
	rows := pick(r, 1, 40, 400, 400, 2000, 2000, 12000)
	tenant := column{"tenant", pick(r, "VARCHAR", "INT"), 0, func(int) any { return pick(r, "1", "1", "1", "1", "1", "1", "2", fmt.Sprint(2+r.IntN(9))) }}
	w.events = table{name: "events", columns: append(w.randomColumns(r, ""), tenant,
		column{"id", "BIGINT", 'i', func(row int) any { return row }},
		column{"ts", "TIMESTAMP", 't', func(row int) any {
			return calendar.Format(w.start + int64(row)*w.span/int64(rows) - r.Int64N(pick(r, 1, 5000, 5000, w.span)))
		}})}
	w.dimension = table{name: "dimension", columns: append(w.randomColumns(r, "d_"), tenant)}
	w.shared = table{name: "shared", columns: w.randomColumns(r, "s_"), shared: true}

	some := func(option string, names ...string) string {
		r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		return fmt.Sprintf("%s = '%s'", option, strings.Join(names[:1+r.IntN(len(names))], ", "))
	}
	w.load(db, layouts, w.events, rows, testbed.Table{Options: "time_column = 'ts', tenant_column = 'tenant'", SortKey: pick(r, "", "s1", "i1, d2"),
		Indexes: strings.Join([]string{some("inverted_index", "i1", "i2", "s1", "s2", "b1", "d1", "d2", "a1", "li", "ls"), some("bloom_filter", "s2", "x1", "id", "w1"),
			some("star_tree_dimensions", "i1", "s1", "b1"),
			"star_tree_metrics = 'SUM(i1), SUM(i2), SUM(f1), SUM(d1), SUM(d2), SUM(w1), MIN(o1), MAX(o1), MAX(s2), MIN(x1), COUNT(s1), COUNT(i2), VAR_POP(f1)'"}, ", ")})
	w.load(db, layouts, w.dimension, pick(r, 0, 10, 30), testbed.Table{Options: "tenant_column = 'tenant'"})
	w.load(db, layouts, w.shared, pick(r, 1, 8), testbed.Table{Options: "shared = true"})
	return w
}

// load fills a table. DuckDB has a schema for each caller, with and without zones, that holds what the caller may see.
func (w *world) load(db duck, layouts *testbed.Layouts, t table, rows int, stored testbed.Table) {
	var declared, extracted []string
	for _, c := range t.columns {
		declared = append(declared, c.name+" "+c.typ)
		value := fmt.Sprintf("CAST(json->>'%s' AS %s)", c.name, c.typ)
		if c.class == 'y' {
			value = fmt.Sprintf("unhex(json->>'%s')", c.name)
		} else if strings.HasSuffix(c.typ, "[]") {
			value = fmt.Sprintf("CAST(json->'%s' AS %s)", c.name, c.typ)
		}
		extracted = append(extracted, value+" AS "+c.name)
	}
	for row := range rows {
		record := map[string]any{}
		for _, c := range t.columns {
			record[c.name] = c.value(row)
		}
		text, _ := json.Marshal(record)
		stored.Records = append(stored.Records, string(text))
	}
	stored.Name, stored.Columns = t.name, strings.Join(declared, ", ")
	layouts.Load(stored)

	path := filepath.Join(db.t.TempDir(), "rows.json")
	testbed.Must(db.t, os.WriteFile(path, []byte(strings.Join(stored.Records, "\n")), 0o600))
	for _, tenant := range slices.Concat(w.tenants, []string{""}) {
		for _, zoned := range []bool{false, true} {
			list, where := strings.Join(extracted, ", "), ""
			if zoned {
				list = strings.ReplaceAll(list, "AS TIMESTAMP)", "AS TIMESTAMPTZ)")
			}
			if tenant != "" && !t.shared {
				where = fmt.Sprintf("WHERE (json->>'tenant') = '%s'", tenant)
			}
			db.exec("CREATE SCHEMA IF NOT EXISTS %[1]s; CREATE OR REPLACE TABLE %[1]s.%s AS SELECT %s FROM read_ndjson_objects('%s') %s",
				schemaOf(tenant, zoned), t.name, list, path, where)
		}
	}
}

func schemaOf(tenant string, zoned bool) string { return fmt.Sprintf("as_%s_%t", tenant, zoned) }
