package query_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

// A token must answer as the admin does on just the rows and columns that it allows.
func TestATokenSeesItsTenantsItsFilteredRowsAndNoHiddenColumn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	table := testbed.Table{Name: "t", Columns: "ts TIMESTAMP, org INT, cost INT, login VARCHAR, team INT, n INT, digits VARCHAR",
		Options: "time_column = 'ts', tenant_column = 'org', hidden_columns = 'cost, team'",
		Indexes: "star_tree_dimensions = 'login, team', star_tree_metrics = 'COUNT(*), SUM(n)', inverted_index = 'login'"}
	for i := range 30_000 {
		login, digits := r.IntN(4), fmt.Sprint(r.IntN(9))
		if login == 3 {
			digits = "a secret" // which no other user's CAST may meet
		}
		table.Records = append(table.Records, fmt.Sprintf(`{"ts": %d, "org": %d, "cost": 1, "login": "u%d", "team": %d, "n": %d, "digits": "%s"}`,
			1_800_000_000_000+i*1000, r.IntN(4), login, r.IntN(3), r.IntN(100), digits))
	}
	layouts := testbed.EveryLayout(t)
	layouts.Load(table)
	layouts.Load(testbed.Table{Name: "other", Columns: "org INT", Options: "tenant_column = 'org'", Records: []string{`{"org": 1}`}})
	layouts.Load(testbed.Table{Name: "names", Columns: "n INT", Options: "shared = true", Records: []string{`{"n": 1}`, `{"n": 2}`}})
	grants := []struct {
		client.Grant
		where string
	}{
		{client.Grant{Tenant: 1}, "org = 1"},
		{client.Grant{Tenant: []any{3, "1", 1, "02"}}, "org IN (1, 3)"},
		{client.Grant{Tenant: 1, Filters: map[string]any{"login": "u0"}}, "org = 1 AND login = 'u0'"},
		{client.Grant{Tenant: 1, Filters: map[string]any{"login": "u1"}}, "org = 1 AND login = 'u1'"},
		{client.Grant{Tenant: 2, Filters: map[string]any{"digits": 1}}, "org = 2 AND digits = '1'"},
		{client.Grant{Tenant: []int{0, 2}, Filters: map[string]any{"LOGIN": []string{"u1", "u2"}, "team": []any{0, "2", "01"}}}, "org IN (0, 2) AND login IN ('u1', 'u2') AND team IN (0, 2)"},
		{client.Grant{Tenant: 1, Filters: map[string]any{"team": "x"}}, "FALSE"},
		{client.Grant{Tenant: 1, Filters: map[string]any{"team": 1 << 32}}, "FALSE"},
	}
	queries := []string{
		"SELECT COUNT(*), SUM(n) FROM {t}",
		"SELECT org, login, COUNT(*), SUM(n) FROM {t} WHERE ts >= 1800000500000 GROUP BY ALL ORDER BY 1, 2",
		"SELECT * FROM {t} ORDER BY ts DESC LIMIT 5",
		"SELECT COUNT(*) FROM {t} WHERE login = 'u3' OR org = 2 OR n < 0",
		"SELECT COUNT(*) FROM {t} WHERE org = 3",
		"SELECT SUM(n) FROM {t} WHERE CAST(digits AS INT) > 3",
		"SELECT COUNT(*), COUNT(b.login) FROM names LEFT JOIN {t} b ON b.n = names.n",
		"SELECT COUNT(*) FROM {t} a JOIN {t} b ON b.ts = a.ts + INTERVAL 1 SECOND",
		"WITH x AS (SELECT n FROM {t}) SELECT COUNT(*), (SELECT MAX(login) FROM {t}) FROM (SELECT * FROM x UNION ALL SELECT n FROM {t})",
	}
	for _, layout := range layouts.All {
		for _, g := range grants {
			token, err := layout.Mint(t.Context(), g.Grant)
			testbed.Must(t, err)
			holder := layout.As(token)
			for _, q := range queries {
				want := testbed.Text(layout.SQL(t.Context(), strings.ReplaceAll(q, "{t}", "(SELECT ts, org, login, n, digits FROM t WHERE "+g.where+")")))
				if got := testbed.Text(holder.SQL(t.Context(), strings.ReplaceAll(q, "{t}", "t"))); got != want {
					t.Errorf("%s: %+v: %s\n got: %s\nwant: %s", layout.Name, g.Grant, q, got, want)
				}
			}
			refusals := map[string]string{"SELECT cost FROM t": "unknown_column", "SELECT n FROM t WHERE t.team = 1": "unknown_column", "SELECT cots FROM t": "unknown_column"}
			if g.Filters != nil {
				refusals["SELECT * FROM other"], refusals["EXPLAIN SELECT n FROM t"] = "forbidden", "forbidden"
			}
			for q, code := range refusals {
				_, _ = layout.SQL(t.Context(), q) // so that the admin's plan is in the cache
				if got := testbed.Text(holder.SQL(t.Context(), q)); !strings.HasPrefix(got, code+": ") || strings.Contains(got, "cots") && strings.Contains(got, "cost") {
					t.Errorf("%s: %+v: %s: %.200s", layout.Name, g.Grant, q, got)
				}
			}
			if result, err := holder.SQL(t.Context(), "SELECT MAX(n) FROM t"); err != nil || (result.Stats.RowsScanned == 0) != (g.Filters != nil) {
				t.Errorf("%s: %+v: %+v, %v", layout.Name, g.Grant, result, err)
			}
			if got := testbed.Text(holder.SQL(t.Context(), "DESCRIBE t")); strings.Contains(got, "cost") || !strings.Contains(got, "login") {
				t.Errorf("%s: DESCRIBE gives %s", layout.Name, got)
			}
		}
	}
}
