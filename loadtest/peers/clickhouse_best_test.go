//go:build integration

package peers

import (
	"testing"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

// A run of the benchmark samples few of the rewritten tiles, and none whose window ends on an hour.
func TestViewsAreExactAtAnyEnd(t *testing.T) {
	r, err := rig.New()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	// With one tenant and a row each second from a whole hour on, every hour has a row on its edge.
	const end = workload.DefaultEnd / calendar.Hour * calendar.Hour
	in := Input{r, workload.Dataset{Rows: calendar.Day / calendar.Second, Tenants: 1, Seed: 1, End: end}}
	s, err := clickHouseBest(t.Context(), in, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var queries []workload.Query
	for kind := range workload.Kind(workload.Tiles) {
		for _, hour := range []int64{end - 2*calendar.Hour, end + 2*calendar.Hour} {
			for _, to := range []int64{hour - 1, hour, hour + 1, hour + 1234567} {
				queries = append(queries, workload.Query{Kind: kind, Tenant: 1, From: to - calendar.Day, To: to})
			}
		}
	}
	oracle := workload.NewOracle(&in.Data, nil, queries)
	for _, q := range queries {
		rows, _, err := s.Scan(t.Context(), q)
		if err == nil {
			err = oracle.Check(q, rows, workload.Lenient)
		}
		if err != nil {
			t.Errorf("%s until %s: %v", q.Kind, calendar.Format(q.To), err)
		}
	}
}
