package api_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

func both(t *testing.T) map[string]*testbed.Bed {
	cluster, _ := testbed.Cluster(t, 3)
	return map[string]*testbed.Bed{"single": testbed.Single(t), "cluster": cluster}
}

func TestNamedQueries(t *testing.T) {
	for name, bed := range both(t) {
		bed.Exec("CREATE TABLE t (ts TIMESTAMP, tenant VARCHAR, svc VARCHAR, n INT, f FLOAT, cost INT) WITH (time_column = 'ts', tenant_column = 'tenant', hidden_columns = 'cost')")
		bed.ImportLines("t", `{"ts": "2027-01-01T00:30:00Z", "tenant": "a", "svc": "x", "n": 1, "f": 1.1}`, `{"ts": "2027-01-01T01:30:00Z", "tenant": "a", "svc": "y", "n": 2}`,
			`{"ts": "2027-01-01T01:30:00Z", "tenant": "b", "svc": "x", "n": 4}`)
		bed.Exec("CREATE QUERY total AS SELECT 0")
		bed.Exec("CREATE OR REPLACE QUERY Total(since TIMESTAMP, svc VARCHAR DEFAULT NULL) AS SELECT SUM(n) FROM t WHERE ts >= :since AND (:svc IS NULL OR svc = :svc);")
		bed.Exec(`CREATE QUERY typed(i INT DEFAULT -2, b BIGINT DEFAULT 1, f DOUBLE DEFAULT 0.5, yes BOOLEAN DEFAULT TRUE, d DATE DEFAULT '2027-01-01', grain VARCHAR DEFAULT 'hour')
			AS SELECT :i + n, :f, :yes, :d, DATE_TRUNC(:grain, ts) FROM t WHERE ts >= :d AND n > :i ORDER BY n LIMIT :b`)
		bed.Exec("CREATE QUERY places(k INT) AS SELECT n FROM t WHERE ts + INTERVAL :k DAY > '2027-01-02' ORDER BY :k DESC LIMIT :k")
		bed.Exec("CREATE QUERY exact(k DOUBLE) AS SELECT COUNT(*) FROM t WHERE f = :k")
		bed.Exec("CREATE QUERY costs AS SELECT SUM(cost) FROM t")
		nothing, err := bed.Mint(t.Context(), client.Grant{Tenant: "a", Queries: []string{}})
		testbed.Must(t, err)
		slow := `{"sql": "SELECT COUNT(DISTINCT CAST(range AS VARCHAR)) FROM RANGE(0, 4000)"}`
		limited, err := bed.Mint(t.Context(), client.Grant{Tenant: "a", Queries: []string{"TOTAL"}})
		testbed.Must(t, err)
		a, only := "Bearer "+bed.Tenant("a").Token, "Bearer "+limited
		const get, batch = "GET /v1/queries/", "POST /v1/batch"
		for _, c := range []struct{ token, route, body, want string }{
			{a, get + "total?since=2027-01-01", "", `"rows":[[3]]`},
			{admin, get + "total?since=0&svc=x", "", `"rows":[[5]]`},
			{a, get + "total?since=2027-01-01T01:00:00", "", `"rows":[[2]]`},
			{a, get + "total?since=2027-01-01T01:00:00&_time_zone=Europe/Paris&_use_indexes=false&_timeout_ms=5000", "", `"rows":[[3]]`},
			{a, get + "total?since=0&svc=x'%20OR%201=1", "", `"rows":[[null]]`},
			{a, get + "typed", "", `"rows":[[-1,0.5,true,"2027-01-01","2027-01-01T00:00:00.000Z"]]`},
			{a, get + "typed?i=1&f=1e3&yes=false&b=5&grain=minute&d=2026-12-31", "", `"rows":[[3,1000.0,false,"2026-12-31","2027-01-01T01:30:00.000Z"]]`},
			{a, get + "typed?i=3000000000", "", `parameter \"i\" is INT, and cannot be \"3000000000\"`},
			{a, get + "total?since=2027-01-01T01:00:00+01:00", "", "%2B"},
			{a, get + "total", "", `needs a value for \"since\"`},
			{a, get + "total?since=0&tenant=b", "", `has no parameter \"tenant\"`},
			{a, get + "total?since=0&since=1", "", "twice"},
			{a, get + "total?since=0&_zone=UTC", "", "unknown option"},
			{a, get + "places?k=1", "", `"rows":[[2]]`},
			{a, get + "exact?k=1.1", "", `"rows":[[1]]`},
			{a, get + "exact?k=2", "", `"rows":[[0]]`},
			{a, get + "costs", "", `403 {"error":{"code":"forbidden","message":"query \"costs\" uses a column that this token may not read"}}`},
			{"Bearer " + nothing, get + "costs", "", "does not list"},
			{a, batch, `{"options": {"timeout_ms": 1}, "queries": [` + strings.Repeat(slow+",", 63) + slow + "]}", "504 "},
			{a, get + "missing", "", "404 "},
			{a, "POST /v1/queries/total", "", "405 "},
			{"", get + "total?since=0", "", "401 "},
			{only, get + "total?since=0", "", `"rows":[[3]]`},
			{only, get + "typed", "", "403 "},
			{only, get + "missing", "", "403 "},
			{only, "POST /v1/query", `{"sql": "SHOW TABLES"}`, "403 "},
			{only, "POST /v1/query", `{"name": "total", "sql": "SELECT 1"}`, "400 "},
			{only, batch, `{"queries": [{"name": "total", "params": {"since": 0}}, {"sql": "SELECT 1"}]}`, `403 {"error":{"code":"forbidden","message":"query 2: `},
			{only, batch, `{"queries": [{"name": "total", "params": {"since": 0, "svc": null}}]}`, `200 {"results":[{"columns":[{"name":"sum(n)"`},
			{a, batch, `{"queries": [{"name": "typed", "params": {"f": 100000000000000000000, "i": 1.5}}]}`, `cannot be \"1.5\"`},
			{a, batch, `{"queries": [{"name": "typed", "params": {"f": 100000000000000000000}}]}`, `[[-1,1e+20,`},
			{a, batch, `{"queries": []}`, `200 {"results":[]}`},
			{a, batch, `{"queries": [{"sql": "SELECT 1"}, {"sql": "SELECT nothing FROM t"}]}`, `"code":"unknown_column","message":"query 2: `},
			{a, batch, `{"queries": [{}]}`, `query 1 must have either`},
			{a, batch, `{"sql": "SELECT 1"}`, `the body has the list`},
			{a, batch, `{"queries": [` + strings.Repeat(`{"sql": "SELECT 1"},`, 64) + `{}]}`, "limit of 64 queries"},
			{admin, batch, `{"queries": [{"sql": "DROP TABLE t"}]}`, "not a query"},
			{a, "POST /v1/query", `{"sql": "DROP QUERY total"}`, "403 "},
		} {
			if _, got := send(t, bed, c.route, c.body, "Authorization", c.token); !strings.Contains(got, c.want) {
				t.Errorf("%s: %s %.100s\n got: %s\nwant: %s", name, c.route, c.body, got, c.want)
			}
		}
		for _, row := range bed.Exec("SHOW QUERIES").Rows {
			bed.WantError(row[1].(string), "bad_request", "already exists")
			bed.Exec("DROP QUERY %s", row[0])
			bed.Exec("%s", row[1])
		}
		bed.WantError("CREATE QUERY q(a INT) AS SELECT :b", "bad_request", `":b"`)
		bed.WantError("CREATE QUERY q(a INT) AS SELECT nothing FROM t LIMIT :a", "unknown_column", "nothing")
		bed.WantError("CREATE QUERY q(k INT) AS SELECT n, COUNT(*) FROM t WHERE n > :k", "invalid_query", "GROUP BY")
		bed.WantError("CREATE QUERY q(_a INT) AS SELECT 1", "invalid_query", "marks an option")
		bed.WantError("CREATE QUERY q(a INT DEFAULT 'x') AS SELECT 1", "invalid_value", "is INT")
		bed.WantError("CREATE QUERY q(a JSON) AS SELECT 1", "unsupported", "CAST it")
		bed.WantError("CREATE QUERY q AS DROP TABLE t", "syntax_error", "expected")
		bed.WantError("DROP QUERY q", "not_found", "no query")
		bed.Exec("DROP QUERY IF EXISTS q")
	}
}

func TestABatchSeesOneSnapshot(t *testing.T) {
	const rounds, step = 100, 20
	// The series keeps the two scans apart for a while.
	const batch = `{"queries": [{"sql": "SELECT COUNT(*) FROM t"}, {"sql": "SELECT COUNT(*) FROM RANGE(0, 300000)"}, {"sql": "SELECT COALESCE(SUM(n), 0) FROM t"}]}`
	for name, bed := range both(t) {
		kafka := testbed.FakeKafka(t)
		bed.Exec("CREATE TABLE t (n INT) WITH (%s, seal_rows = 300)", kafka.NewTopic("t", 3))
		var producer sync.WaitGroup
		producer.Go(func() {
			for range rounds {
				kafka.Produce("t", []int32{0, 1, 2}, slices.Repeat([]string{`{"n": 1}`}, step)...)
			}
		})
		for seen := ""; seen != fmt.Sprint(rounds*step) && !t.Failed(); {
			var reply struct{ Results []client.Result }
			_, got := send(t, bed, "POST /v1/batch", batch, "Authorization", admin)
			if json.Unmarshal([]byte(got[len("200 "):]), &reply) != nil || len(reply.Results) != 3 || reply.Results[0].Rows[0][0] != reply.Results[2].Rows[0][0] {
				t.Errorf("%s: %s", name, got)
			} else {
				seen = fmt.Sprint(reply.Results[0].Rows[0][0])
			}
		}
		producer.Wait()
	}
}

func TestLargeRepliesAreCompressed(t *testing.T) {
	bed := testbed.Single(t)
	const large = `{"sql": "SELECT * FROM RANGE(0, 5000)"}`
	header, got := send(t, bed, "POST /v1/query", large, "Authorization", admin, "Accept-Encoding", "br, gzip")
	reader, err := gzip.NewReader(strings.NewReader(got[len("200 "):]))
	testbed.Must(t, err)
	if text, err := io.ReadAll(reader); err != nil || !strings.Contains(string(text), ",[4999]]") || header.Get("Content-Encoding") != "gzip" || header.Get("Vary") != "Accept-Encoding" {
		t.Errorf("%v: %.100s: %v", header, text, err)
	}
	if _, got := send(t, bed, "POST /v1/query", large, "Authorization", admin, "Accept-Encoding", "identity"); !strings.Contains(got, ",[4999]]") {
		t.Errorf("without gzip: %.100s", got)
	}
}
