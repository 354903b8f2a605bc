package exec

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

func TestHelpersChangeNoAnswer(t *testing.T) {
	const segments, rows = 4, 4 * soloTurns * batchesPerTurn * vector.BatchRows
	table := schema.SystemTable("t", "few VARCHAR, many VARCHAR, n BIGINT, d DOUBLE")
	r, family := rand.New(rand.NewPCG(1, 1)), segment.NewFamily(table)
	var sealed []*segment.Sealed
	for part := range segments {
		batch, some := vector.NewBatch(table.Columns), segment.NewMutable(table)
		for range rows / segments {
			batch.AppendRow(vector.Value{Str: fmt.Sprint(part + r.IntN(9)), Null: part == 2 && r.IntN(50_000) == 0}, vector.Value{Str: fmt.Sprint(r.IntN(20_000))},
				vector.Value{Int: r.Int64N(1000), Null: r.IntN(99) == 0}, vector.Value{Float: float64(r.IntN(300)) / 4})
		}
		some.Append(batch)
		sealed = append(sealed, seal(family, some.View().Draft()))
	}
	snapshot := segment.Snapshot{Sealed: segment.NewSet(sealed)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, query := range []string{
		"SELECT COUNT(*), SUM(n), COUNT(DISTINCT many), APPROX_PERCENTILE(d, 0.9) FROM %s",
		"SELECT few, COUNT(*), MAX(many), APPROX_PERCENTILE(d, 0.5) FROM %s GROUP BY 1 ORDER BY 1 LIMIT 99",
		"SELECT few || 'x', many, SUM(n) FROM %s GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 99",
		"SELECT d, n %% 3, COUNT(*) FROM %s WHERE few > '8' GROUP BY 1, 2 ORDER BY 1, 2",
		"SELECT n, d FROM %s ORDER BY n, d DESC LIMIT 99",
	} {
		text, answers := fmt.Sprintf(query, table.Name), map[string]bool{}
		for _, cores := range []int{1, 2, 5} {
			runtime.GOMAXPROCS(cores)
			got, _ := answer(&sample{table: table}, text, Call{Scope: tenancy.Admin()}, snapshot)
			answers[got] = true
		}
		if len(answers) != 1 {
			t.Errorf("%s has %d answers", text, len(answers))
		}
	}
}
