package query_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

func TestOneStatementSeesOneSnapshot(t *testing.T) {
	const rounds, step = 150, 20
	kafka := testbed.FakeKafka(t)
	cluster, _ := testbed.Cluster(t, 3)
	beds, source := []*testbed.Bed{testbed.Single(t), cluster}, kafka.NewTopic("t", 2)
	for _, bed := range beds {
		bed.Exec("CREATE TABLE t (n INT) WITH (%s, seal_rows = 500)", source)
	}
	var producer sync.WaitGroup
	defer producer.Wait()
	producer.Go(func() {
		for range rounds {
			kafka.Produce("t", []int32{0, 1}, slices.Repeat([]string{`{"n": 1}`}, step)...)
		}
	})
	// The series keeps the two scans apart for a while.
	const query = "SELECT (SELECT COUNT(*) FROM t), (SELECT COUNT(*) FROM RANGE(0, 300000)) * 0 + COUNT(*) FROM t"
	for seen := 0; seen < rounds*step; {
		for _, bed := range beds {
			var again int
			answer := testbed.Text(bed.SQL(t.Context(), query))
			if _, err := fmt.Sscan(answer, &seen, &again); err != nil || seen != again {
				t.Fatalf("two counts in one statement are %s", answer)
			}
		}
	}
}

func TestDistinctCountsAreCloseAndServedByTheTree(t *testing.T) {
	const rows = 200_000
	table := testbed.Table{Name: "visits", Columns: "page INT, visitor BIGINT, name VARCHAR",
		Indexes: "star_tree_dimensions = 'page', star_tree_metrics = 'APPROX_COUNT_DISTINCT(visitor)'"}
	for i := range rows {
		page := i % 4
		visitor := i / 4 % []int{3, 200, 3000, rows}[page]
		table.Records = append(table.Records, fmt.Sprintf(`{"page": %d, "visitor": %d, "name": "v%[2]d"}`, page, visitor))
	}
	layouts := testbed.EveryLayout(t)
	layouts.Load(table)
	var first string
	for _, layout := range layouts.All {
		for _, column := range []string{"visitor", "name"} {
			result, err := layout.Ask("", client.Query{SQL: "SELECT APPROX_COUNT_DISTINCT(" + column + ") / COUNT(DISTINCT visitor) FROM visits GROUP BY page"})
			testbed.Must(t, err)
			for ratio := range strings.SplitSeq(testbed.Text(result, nil), " | ") {
				var f float64
				if _, err := fmt.Sscan(ratio, &f); err != nil || math.Abs(f-1) > 0.025 {
					t.Errorf("%s: an estimate of %s is %s times the count", layout.Name, column, ratio)
				}
			}
		}
		result, err := layout.Ask("", client.Query{SQL: "SELECT APPROX_COUNT_DISTINCT(visitor) FROM visits"})
		if got := testbed.Text(result, err); first != "" && got != first || layout.Name == "indexed" && result.Stats.StarTreeNodes == 0 {
			t.Errorf("%s gives %s from %d nodes, and the first layout %s", layout.Name, got, result.Stats.StarTreeNodes, first)
		} else {
			first = got
		}
	}
}

func TestLargeScansAreSharedOutWithoutLoss(t *testing.T) {
	const rows = 700_000
	bed := testbed.Single(t)
	bed.Exec("CREATE TABLE t (n INT, k INT) WITH (seal_rows = 300000)")
	records := make([]string, rows)
	for i := range records {
		records[i] = fmt.Sprintf(`{"n": %d, "k": %d}`, i, i%3)
	}
	bed.ImportLines("t", records...)
	for range 5 {
		bed.Want("SELECT COUNT(DISTINCT n), SUM(n), MEDIAN(n) FROM t JOIN RANGE(0, 3) r(k) USING (k)", fmt.Sprint(rows, rows*(rows-1)/2, " 349999.5"))
		bed.Want("SELECT n FROM t ORDER BY k DESC, n DESC LIMIT 2", "699998 | 699995")
		bed.Want("SELECT SUM(1 % (n - 650000)) FROM t", "invalid_value: 1 % 0 divides by zero")
	}
}
