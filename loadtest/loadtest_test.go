package loadtest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
)

func TestGeneratedWorkloadWithAStream(t *testing.T) {
	bed := testbed.Single(t)
	report, err := loadtest.Run(t.Context(), bed.Client, loadtest.Config{Duration: time.Second, Rate: 200, InternalRate: 10, Check: 100,
		Rows: 100_000, Tenants: 20, Kafka: testbed.FakeKafka(t).Address, EventsPerSecond: 2000})
	testbed.Must(t, err)
	var text strings.Builder
	testbed.Must(t, report.Write(&text))
	for _, want := range []string{"breakdown", "internal", "freshness", "all agree"} {
		if !strings.Contains(text.String(), want) || report.Checked < 50 {
			t.Fatalf("the report lacks %q, or checked too little:\n%s", want, &text)
		}
	}
	bed.Want("SHOW TABLES", "")
}

func TestTheCheckFindsWrongAnswers(t *testing.T) {
	data := workload.Dataset{Rows: 50_000, Tenants: 3, End: workload.DefaultEnd}
	d, err := loadtest.OpenDashboard(t.Context(), testbed.Single(t).Client, data, "")
	testbed.Must(t, err)
	for kind := range workload.ScanTop + 1 {
		q := workload.Query{Kind: kind, Tenant: 1, From: data.End - 50_000_000, To: data.End}
		oracle := workload.NewOracle(&data, nil, []workload.Query{q})
		result, err := d.Ask(t.Context(), q, nil)
		testbed.Must(t, err)
		testbed.Must(t, oracle.Check(q, result.Rows, workload.Strict))
		if oracle.Check(q, result.Rows[1:], workload.Strict) == nil {
			t.Errorf("%s: a missing row passes", kind)
		}
		for i, cell := range result.Rows[0] {
			if result.Rows[0][i] = json.Number("7"); oracle.Check(q, result.Rows, workload.Strict) == nil {
				t.Errorf("%s: 7 passes for %v", kind, cell)
			}
			result.Rows[0][i] = cell
		}
	}
}

func TestOwnTableAndQueries(t *testing.T) {
	bed := testbed.Single(t)
	bed.Exec("CREATE TABLE sales (shop INT, price DOUBLE) WITH (tenant_column = 'shop')")
	bed.ImportLines("sales", `{"shop": 1, "price": 2.5}`, `{"shop": 2, "price": 4}`)
	config := loadtest.Config{Duration: 300 * time.Millisecond, Check: 10, Rows: 1, Tenants: 1, Table: "sales", Queries: filepath.Join(t.TempDir(), "q.sql")}
	for script, want := range map[string]string{
		"\ufeff-- tiles\r\nSELECT AVG(price) FROM sales;\r\nSELECT * FROM sales;": "",
		"SELECT 1; DROP TABLE sales": "statement 2 is not a query",
		"SELECT cost FROM sales":     `there is no column "cost"`,
	} {
		testbed.Must(t, os.WriteFile(config.Queries, []byte(script), 0o600))
		report, err := loadtest.Run(t.Context(), bed.Client, config)
		if want == "" && (err != nil || report.Checked == 0) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %+v, %v; want %q", script, report, err, want)
		}
	}
}
