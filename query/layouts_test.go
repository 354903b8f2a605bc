package query_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

// The rows span the night on which Europe's clocks go back.
const firstTime, timeSpan = 1792850000000, 30 * calendar.Hour

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// orders makes rows for a few big tenants and many small ones, with NULLs, NaN and late rows.
// The rows of tenant t1 do not depend on otherSeed.
func orders(rows int, otherSeed uint64) testbed.Table {
	table := testbed.Table{Name: "orders", SortKey: "shop",
		Columns: "ts TIMESTAMP, tenant VARCHAR, id BIGINT, shop VARCHAR, code INT, paid BOOLEAN, price DOUBLE, units BIGINT, note VARCHAR",
		Options: "time_column = 'ts', tenant_column = 'tenant'",
		Indexes: "inverted_index = 'shop, code', bloom_filter = 'note, id', star_tree_dimensions = 'shop, code, paid', star_tree_metrics = " +
			"'COUNT(price), SUM(units), AVG(price), MIN(price), MAX(units), MAX(note), SUM(units * 2), APPROX_PERCENTILE(price)'"}
	own, others := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, otherSeed))
	for id := range rows {
		r, tenant := own, 1
		if id%2 == 1 {
			r, tenant = others, 2+int(math.Pow(60, others.Float64()))/2
		}
		ts := firstTime + int64(id)*timeSpan/int64(rows) - r.Int64N(pick[int64](r, 5000, 5000, 5000, calendar.Hour))
		row := map[string]any{"ts": ts, "tenant": fmt.Sprint("t", tenant), "id": id, "shop": pick(r, "a", "a", "a", "b", "c", "é"),
			"code": pick(r, 1, 1, 1, 1, 1, 1, 2, 3), "paid": r.IntN(4) > 0, "price": float64(r.IntN(20000)-500) / 100,
			"units": r.Int64N(1<<40) - 1<<20, "note": fmt.Sprint("n", r.IntN(rows))}
		if r.IntN(300) == 0 {
			row["code"], row["shop"] = 500+r.IntN(3), fmt.Sprint("rare", r.IntN(4))
		}
		if tenant == 3 && r.IntN(500) == 0 {
			row["price"] = "NaN"
		}
		if r.IntN(6) == 0 {
			delete(row, pick(r, "shop", "code", "paid", "price", "units", "note"))
		}
		record, _ := json.Marshal(row)
		table.Records = append(table.Records, string(record))
	}
	return table
}

func randomCondition(r *rand.Rand, rows int) string {
	return pick(r, "shop = 'b'", "shop = 'rare1'", "shop IN ('c', 'rare2', 'none')", "shop <> 'a'", "shop > 'b'", "shop IS NULL",
		"code >= 500", "code = 501", "code NOT IN (1, 2)", "NOT paid", "paid OR code = 2", "shop = 'y' OR shop = 'z'", "shop LIKE 'r%'",
		"price > 190", "price <> 2.0", "units < 0", "tenant = 't2'", "tenant IN ('t1', 't4')",
		fmt.Sprint("id = ", r.IntN(rows)), fmt.Sprintf("note = 'n%d'", r.IntN(rows)))
}

// randomQuery returns a tenant and a query whose rows have only one right order.
func randomQuery(r *rand.Rand, rows int) (string, client.Query) {
	where := []string{"TRUE"}
	if r.IntN(5) > 0 {
		from := firstTime - calendar.Hour + r.Int64N(timeSpan)
		to := from + r.Int64N(pick[int64](r, 20*calendar.Minute, 3*calendar.Hour, timeSpan))
		where = []string{fmt.Sprintf("ts %s %d AND ts %s '%s'", pick(r, ">", ">="), from, pick(r, "<", "<="), calendar.Format(to))}
	}
	for range pick(r, 0, 0, 1, 1, 2) {
		where = append(where, "("+randomCondition(r, rows)+")")
	}
	from := " FROM orders WHERE " + strings.Join(where, " AND ")
	text := "SELECT id, ts, shop, price, note" + from + " ORDER BY " + pick(r, "ts DESC", "ts", "price DESC", "shop NULLS FIRST") +
		", id LIMIT " + pick(r, "1", "20", "30 OFFSET 1500")
	if r.IntN(5) > 0 {
		var keys, order []string
		for i := range r.IntN(3) {
			keys = append(keys, pick(r, "shop", "code", "paid", "tenant", "code / 100", "DATE_TRUNC('"+pick(r, "minute", "hour", "day")+"', ts)"))
			order = append(order, fmt.Sprint(i+1))
		}
		items := keys
		for range 1 + r.IntN(3) {
			items = append(items, pick(r, "COUNT(*)", "COUNT(price)", "SUM(units)", "AVG(price)", "SUM(price)", "MIN(price)", "MAX(units)",
				"MAX(note)", "SUM(units * 2)", "APPROX_PERCENTILE(price, 0.95)", "MIN(ts)", "COUNT(*) FILTER (WHERE "+randomCondition(r, rows)+")"))
		}
		if text = "SELECT " + strings.Join(items, ", ") + from; len(keys) > 0 {
			text += " GROUP BY " + strings.Join(order, ", ") + pick(r, "", " HAVING COUNT(*) > 3") +
				" ORDER BY " + pick(r, "", "COUNT(*) DESC, ") + strings.Join(order, ", ") + pick(r, "", " LIMIT 5")
		}
	}
	zone := pick(r, "UTC", "UTC", "Europe/Paris", "Asia/Kathmandu")
	return pick(r, "t1", "t1", "t1", "t2", "t3", "t25", "nobody", ""), client.Query{SQL: text, Options: map[string]any{"time_zone": zone}}
}

func TestEveryLayoutGivesTheSameAnswers(t *testing.T) {
	const rows, queries = 120_000, 800
	layouts := testbed.EveryLayout(t)
	layouts.Load(orders(rows, 1))
	r, withTree, withRows := rand.New(rand.NewPCG(3, 3)), map[string]int{}, 0
	for range queries {
		tenant, q := randomQuery(r, rows)
		var want *client.Result
		for _, layout := range layouts.All {
			got, err := layout.Ask(tenant, q)
			if err == nil && want != nil {
				err = testbed.SameRows(got.Rows, want.Rows)
			}
			if err != nil {
				t.Fatalf("%s, as %q: %v: %v", layout.Name, tenant, q, err)
			}
			if want = got; got.Stats.StarTreeNodes > 0 {
				withTree[layout.Name]++
			}
		}
		withRows += min(len(want.Rows), 1)
	}
	for _, name := range []string{"indexed", "split", "compacted", "cluster"} {
		if withTree[name] < queries/20 {
			t.Errorf("only %d queries used the star-tree of layout %s", withTree[name], name)
		}
	}
	if withTree["plain scan"]+withTree["sealed"] > 0 || withRows < queries/2 {
		t.Errorf("queries with a star-tree: %v; with rows: %d", withTree, withRows)
	}
}

func TestExplainShowsTheAccessPath(t *testing.T) {
	bed, table := testbed.Single(t), orders(120_000, 1)
	bed.Exec("CREATE TABLE orders (%s) WITH (%s, %s)", table.Columns, table.Options, table.Indexes)
	bed.ImportLines("orders", table.Records...)
	unaligned := fmt.Sprintf("ts >= %d AND ts < %d", firstTime+1234567, firstTime+20*calendar.Hour+7654321)
	const mostlyTree = `star-tree: \d+ nodes stand for [34]\d{4} rows.*scan: \d{1,4} rows`
	for _, c := range []struct{ tenant, sql, want string }{
		{"t1", "SELECT shop, COUNT(*), AVG(price) FROM orders WHERE " + unaligned + " GROUP BY shop", mostlyTree},
		{"t1", "SELECT APPROX_PERCENTILE(price, 0.95) FROM orders WHERE " + unaligned, mostlyTree},
		{"", "SELECT COUNT(*) FROM orders", `star-tree: 1 nodes stand for 120000 rows.*scan: 0 rows`},
		{"t1", "SELECT note, COUNT(*) FROM orders GROUP BY note", "note is not among its dimensions"},
		{"t1", "SELECT SUM(id) FROM orders WHERE code = 501", `inverted index: code.*scan: \d{1,3} rows`},
		{"", "SELECT id FROM orders WHERE note = 'n5x'", `bloom filter: note.*scan: 0 rows`},
		{"", "ANALYZE SELECT SUM(price) FROM orders WHERE id < 100",
			`result: 1 rows . time: scatter .*, merge .*1 read, 0 skipped . +blocks skipped: [1-9].*star-tree not used: id is not.*min/max: id.*bytes read: [1-9]`},
		{"t1", "SELECT id FROM orders WHERE CAST(ts AS DATE) = '2026-10-25'", "window: 2026-10-25T00:00:00.000Z to 2026-10-25T23:59:59.999Z"},
		{"t1", "SELECT id FROM orders WHERE DATE_TRUNC('hour', ts, 'Asia/Kathmandu') > '2026-10-25 01:00'", "window: 2026-10-25T01:15:00.000Z to 9999"},
		{"t1", "SELECT id FROM orders WHERE ts > (SELECT MAX(ts) FROM orders) - INTERVAL 1 MINUTE", `stage 2.*scan: \d\d rows`},
		{"t1", "SELECT HOUR(ts), COUNT(*) FROM orders WHERE " + unaligned + " GROUP BY 1", mostlyTree},
	} {
		who := bed.Client
		if c.tenant != "" {
			who = bed.Tenant(c.tenant)
		}
		if got := testbed.Text(who.SQL(t.Context(), "EXPLAIN "+c.sql)); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("EXPLAIN %s\n got: %s\nwant: %s", c.sql, got, c.want)
		}
	}
}

func TestConsumingRowsGetAStarTree(t *testing.T) {
	bed, kafka, table := testbed.Single(t), testbed.FakeKafka(t), orders(40_000, 1)
	bed.Exec("CREATE TABLE orders (%s) WITH (%s, %s, %s)", table.Columns, table.Options, table.Indexes, kafka.NewTopic("orders", 1))
	kafka.Produce("orders", []int32{0}, table.Records...)
	testbed.Eventually(t, func() error {
		got, err := bed.Tenant("t1").Query(t.Context(), testbed.Latest("SELECT COUNT(*) FROM orders"))
		if text := testbed.Text(got, err); text != "20000" {
			t.Fatal(text)
		} else if got.Stats.StarTreeNodes == 0 || got.Stats.RowsScanned > 4096 {
			return fmt.Errorf("the stats are %+v", got.Stats)
		}
		return nil
	})
	bed.Want("SELECT COUNT(*) FROM system.segments", "0")
}

func TestOtherTenantsRowsChangeNoAnswer(t *testing.T) {
	const rows = 30_000
	worlds := [2]*testbed.Layouts{testbed.EveryLayout(t), testbed.EveryLayout(t)}
	for i, world := range worlds {
		table := orders(rows, uint64(i))
		table.Records = append(table.Records, fmt.Sprintf(`{"ts": %d, "tenant": "t2", "shop": "secret%d", "units": %d}`, firstTime, i, math.MaxInt64))
		world.Load(table)
	}
	r := rand.New(rand.NewPCG(4, 4))
	queries := []client.Query{
		{SQL: "SELECT SUM(units * 2) FROM orders"},
		{SQL: "SELECT COUNT(*) FROM orders WHERE CAST(CASE WHEN shop LIKE 's%' THEN shop ELSE '1' END AS INT) = 1"},
	}
	for range 200 {
		_, q := randomQuery(r, rows)
		queries = append(queries, q)
	}
	for _, q := range queries {
		for i, layout := range worlds[0].All {
			want, err := layout.Ask("t1", q)
			testbed.Must(t, err)
			got, err := worlds[1].All[i].Ask("t1", q)
			testbed.Must(t, err)
			if err := testbed.SameRows(got.Rows, want.Rows); err != nil {
				t.Fatalf("%s: %v: %v", layout.Name, q, err)
			}
		}
	}
}
