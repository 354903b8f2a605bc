package referee

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

var (
	queries   = flag.Int("queries", 3000, "how many queries to generate")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first tables; each next set has the next")
)

const queriesPerWorld = 500

func TestGeneratedQueries(t *testing.T) {
	db, layouts := openDuck(t), testbed.EveryLayout(t)
	db.exec("SET order_by_non_integer_literal = true")
	db.exec("CREATE MACRO any_of(l) AS CASE WHEN list_contains(l, true) THEN true WHEN list_count(l) = len(l) THEN false END")
	var withRows, withTree, failures int
	for done, seed := 0, *firstSeed; done < *queries; seed++ {
		r := rand.New(rand.NewPCG(seed, 0))
		g := &generator{Rand: r, world: newWorld(r, db, layouts)}
		for end := min(done+queriesPerWorld, *queries); done < end; done++ {
			tenant, zone := pick(r, "", "", "1", "1", "1", "2", "3"), pick(r, "", "", "", "", "", "", "Europe/Paris", "America/New_York", "Asia/Kathmandu")
			g.zoned = zone != ""
			statement, ordered := g.statement()
			q := client.Query{SQL: statement.gamay, Options: map[string]any{"time_zone": zone}}
			db.exec("SET search_path = '%s,main'; SET TimeZone = '%s'", schemaOf(tenant, g.zoned), cmp.Or(zone, "UTC"))
			want, err := db.rows(statement.duck)
			answered := err == nil
			if answered {
				err = compare(layouts, tenant, q, want, ordered, &withTree)
			}
			if err != nil {
				if plain, failure := db.withoutOptimizer(statement.duck, ordered); failure == nil && (!answered || testbed.SameRows(plain, want) != nil) {
					t.Logf("seed %d: DuckDB disagrees with itself (%.200s) on %q", seed, strings.Split(err.Error(), "\n")[0], statement.duck)
					err = compare(layouts, tenant, q, plain, ordered, &withTree)
				}
			}
			if withRows += min(len(want), 1); err != nil {
				t.Errorf("seed %d, as %q in %q: %.300s\n%q", seed, tenant, zone, strings.Split(err.Error(), "\n")[0], statement.gamay)
				if failures++; failures == 40 {
					t.FailNow()
				}
			}
		}
	}
	t.Logf("%d queries on %d layouts: %d have rows, and a star-tree served %d answers", *queries, len(layouts.All), withRows, withTree)
	if withRows < *queries/2 {
		t.Error("too few answers have rows")
	}
}

// withoutOptimizer is the second opinion, which counts only where DuckDB disagrees with itself. The
// optimizer of DuckDB 2.0 gets some LEFT JOINs and comparisons with NaN wrong.
func (d duck) withoutOptimizer(query string, ordered bool) ([][]any, error) {
	d.exec("PRAGMA disable_optimizer")
	defer d.exec("PRAGMA enable_optimizer")
	rows, err := d.rows(query)
	if !ordered {
		sortRows(rows)
	}
	return rows, err
}

func compare(layouts *testbed.Layouts, tenant string, q client.Query, want [][]any, ordered bool, withTree *int) error {
	if !ordered {
		sortRows(want)
	}
	for _, layout := range layouts.All {
		got, err := layout.Ask(tenant, q)
		if err == nil {
			if *withTree += int(min(got.Stats.StarTreeNodes, 1)); !ordered {
				sortRows(got.Rows)
			}
			err = testbed.SameRows(got.Rows, want)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", layout.Name, err)
		}
	}
	return nil
}
