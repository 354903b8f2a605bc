package exec

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func seal(family *segment.Family, draft *segment.Draft) *segment.Sealed {
	var file bytes.Buffer
	must(draft.Write(&file, segment.FullSpeed))
	return must(family.Load(must(pagefile.FromBytes("test", file.Bytes()))))
}

func answer(tables plan.Tables, text string, call Call, snapshot segment.Snapshot) (string, Stats) {
	var shape sql.Shape
	statement := must(plan.NewCache().Plan(text, nil, &shape, tables, call.Scope))
	call.Literals, call.Zone, call.Deadline = shape.Literals, time.UTC, time.Now().Add(time.Minute)
	run := must(Start(statement.Stages[0], call))
	must(0, run.Scan(snapshot))
	var out strings.Builder
	for rows, row := must(run.Finish()).Rows, 0; row < rows.Len(); row++ {
		for i := range rows {
			fmt.Fprint(&out, rows[i].Value(row))
		}
	}
	return out.String(), run.Stats
}

// Whole nodes need millions of rows for a merge with several outputs, and time for several digests.
func TestMergedAndDigestedRowsGiveThePlainScansAnswers(t *testing.T) {
	const rows, parts, span = 90_000, 9, 3 * calendar.Hour
	for _, options := range []string{"time_column = 'ts', tenant_column = 'who'", "time_column = 'ts', tenant_column = 'who', sort_key = 'id'",
		"tenant_column = 'who'", "time_column = 'ts', shared = true"} {
		table := must(schema.NewTable(must(sql.Parse(`CREATE TABLE t (ts TIMESTAMP, who BIGINT, k VARCHAR, n BIGINT, id VARCHAR) WITH (`+options+`,
			inverted_index = 'k', star_tree_dimensions = 'k', star_tree_metrics = 'SUM(n), APPROX_PERCENTILE(n)')`, nil)).(*sql.CreateTable).Definition))
		r, family, all := rand.New(rand.NewPCG(1, 1)), segment.NewFamily(table), segment.NewMutable(table)
		var sealed, merged []*segment.Sealed
		for part := range parts {
			batch, some := vector.NewBatch(table.Columns), segment.NewMutable(table)
			for row := part * rows / parts; row < (part+1)*rows/parts; row++ {
				late := r.Int64N([]int64{5000, calendar.Hour}[vector.Bit(r.IntN(100) == 0)])
				batch.AppendRow(vector.Value{Int: int64(row)*span/rows - late}, vector.Value{Int: int64(math.Pow(100, math.Pow(r.Float64(), 2)))},
					vector.Value{Str: fmt.Sprint("k", r.IntN(3+part%2)), Null: r.IntN(20) == 0}, vector.Value{Int: r.Int64N(1000), Null: r.IntN(20) == 0},
					vector.Value{Str: fmt.Sprintf("%x", r.Uint64()), Null: row == rows-1})
			}
			some.Append(batch)
			must(family.Digest(all.View()))
			all.Append(batch)
			sealed = append(sealed, seal(family, some.View().Draft()))
		}
		for _, draft := range must(segment.Merge(sealed, rows/7)) {
			if merged = append(merged, seal(family, draft)); merged[len(merged)-1].Rows > rows/7 {
				t.Fatalf("%s: a merged segment has %d rows", options, merged[len(merged)-1].Rows)
			}
		}
		consuming := segment.Snapshot{Consuming: []segment.View{all.View()}}
		layouts := map[string]segment.Snapshot{"digested": consuming, "sealed": {Sealed: segment.NewSet(sealed)}, "merged": {Sealed: segment.NewSet(merged)}}
		if runs, digests := len(layouts["merged"].Sealed.Runs()), len(all.View().Digests()); runs != 1 || digests < 2 || digests > 3 {
			t.Fatalf("%s: %d runs and %d digests", options, runs, digests)
		}
		withTree := map[string]int{}
		for range 150 {
			from := r.Int64N(span) - calendar.Hour
			where := fmt.Sprintf(" FROM t WHERE ts >= %d AND ts < %d", from, from+r.Int64N(2*span))
			text := []string{
				"SELECT COUNT(*), SUM(n), APPROX_PERCENTILE(n, 0.9) FROM t",
				"SELECT k, COUNT(*), APPROX_PERCENTILE(n, 0.9)" + where + " GROUP BY k ORDER BY k LIMIT 3",
				"SELECT DATE_TRUNC('hour', ts), SUM(n), COUNT(*) FILTER (WHERE k = 'k3')" + where + " GROUP BY 1 ORDER BY 1",
				"SELECT who, COUNT(*)" + where + " AND k > 'k0' GROUP BY who ORDER BY who",
				"SELECT id, ts, n" + where + " AND n >= 900 ORDER BY ts DESC, id LIMIT 9",
			}[r.IntN(5)]
			scope := []tenancy.Scope{tenancy.Admin(), tenancy.OfClaims(tenancy.Claims{Tenants: []string{"1"}, Tables: nil}), tenancy.OfClaims(tenancy.Claims{Tenants: []string{fmt.Sprint(r.IntN(105))}})}[r.IntN(3)]
			want, _ := answer(&sample{table: table}, text, Call{Scope: scope, PlainScan: true}, consuming)
			for name, snapshot := range layouts {
				got, stats := answer(&sample{table: table}, text, Call{Scope: scope}, snapshot)
				if withTree[name] += vector.Bit(stats.TreeNodes > 0); got != want {
					t.Fatalf("%s, %s, as %v: %s\n got: %s\nwant: %s", options, name, scope, text, got, want)
				}
			}
		}
		if min(withTree["digested"], withTree["merged"]) < 15 {
			t.Errorf("%s: queries that used a star-tree: %v", options, withTree)
		}
	}
}
