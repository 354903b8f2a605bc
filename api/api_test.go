package api_test

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/loadtest/workload"
)

const admin = "Bearer " + testbed.AdminToken

func withTable(t *testing.T) *testbed.Bed {
	bed := testbed.Single(t)
	bed.Exec("CREATE TABLE t (tenant VARCHAR, n INT, s VARCHAR) WITH (tenant_column = 'tenant')")
	bed.ImportLines("t", `{"tenant": "a", "n": 1, "s": "it's"}`, `{"tenant": "b", "n": 2}`)
	return bed
}

func send(t *testing.T, bed *testbed.Bed, route, body string, header ...string) (http.Header, string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, bed.URL+path, strings.NewReader(body))
	testbed.Must(t, err)
	for ; len(header) > 0; header = header[2:] {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	return response.Header, fmt.Sprint(response.StatusCode, " ", string(text))
}

func signed(t *testing.T, method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	testbed.Must(t, err)
	return "Bearer " + token
}

func TestTokens(t *testing.T) {
	bed := withTable(t)
	later, secret := time.Now().Add(time.Hour).Unix(), []byte(testbed.JWTSecret)
	own := func(claims jwt.MapClaims) string { return signed(t, jwt.SigningMethodHS256, secret, claims) }
	for name, c := range map[string]struct{ authorization, want string }{
		"admin":            {admin, `"rows":[[3]]`},
		"Basic":            {"Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+testbed.AdminToken)), `"rows":[[3]]`},
		"minted":           {"bearer " + bed.Tenant("b").Token, `"rows":[[2]]`},
		"from a backend":   {own(jwt.MapClaims{"tenant": "a", "exp": later}), `"rows":[[1]]`},
		"claims admin":     {own(jwt.MapClaims{"tenant": "a", "exp": later, "admin": true}), `"rows":[[1]]`},
		"lists the table":  {own(jwt.MapClaims{"tenant": "a", "exp": later, "tables": []string{"T"}}), `"rows":[[1]]`},
		"lists no table":   {own(jwt.MapClaims{"tenant": "a", "exp": later, "tables": []string{}}), "403 "},
		"lists queries":    {own(jwt.MapClaims{"tenant": "a", "exp": later, "queries": []string{"q"}}), "403 "},
		"none":             {"", "401 "},
		"prefix of admin":  {admin[:len(admin)-1], "401 "},
		"no tenant":        {own(jwt.MapClaims{"exp": later}), "401 "},
		"empty tenant":     {own(jwt.MapClaims{"tenant": "", "exp": later}), "401 "},
		"null tenant":      {own(jwt.MapClaims{"tenant": nil, "exp": later}), "401 "},
		"no expiry":        {own(jwt.MapClaims{"tenant": "a"}), "401 "},
		"expired":          {own(jwt.MapClaims{"tenant": "a", "exp": later - 7200}), "401 "},
		"another secret":   {signed(t, jwt.SigningMethodHS256, []byte("other"), jwt.MapClaims{"tenant": "a", "exp": later}), "401 "},
		"algorithm `none`": {signed(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, jwt.MapClaims{"tenant": "a", "exp": later}), "401 "},
	} {
		if _, got := send(t, bed, "POST /v1/query", `{"sql": "SELECT SUM(n) FROM t"}`, "Authorization", c.authorization); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	for _, route := range []string{"POST /v1/tokens", "POST /v1/tables/t/import?format=json"} {
		if _, got := send(t, bed, route, `{"tenant": "b"}`, "Authorization", "Bearer "+bed.Tenant("a").Token); !strings.HasPrefix(got, "403 ") {
			t.Errorf("%s as a tenant: %s", route, got)
		}
	}
}

func TestACachedTokenExpires(t *testing.T) {
	bed := withTable(t)
	token, err := bed.Mint(t.Context(), client.Grant{Tenant: "a", TTL: "2s"})
	testbed.Must(t, err)
	_, err = bed.As(token).SQL(t.Context(), "SELECT 1")
	testbed.Must(t, err)
	testbed.Eventually(t, func() error {
		if got := testbed.Text(bed.As(token).SQL(t.Context(), "SELECT 1")); !strings.Contains(got, "expired") {
			return fmt.Errorf("the answer is still %s", got)
		}
		return nil
	})
}

func TestRequestsAndReplies(t *testing.T) {
	bed := withTable(t)
	const query = "POST /v1/query"
	for _, c := range []struct{ route, body, want string }{
		{query, `{"sql": "SELECT n AS \"a\"\"b\", 0/0 x, TRUE t FROM t WHERE s = :s", "params": {"s": "it's"}}`,
			`200 {"columns":[{"name":"a\"b","type":"INT"},{"name":"x","type":"DOUBLE"},{"name":"t","type":"BOOLEAN"}],"rows":[[1,"NaN",true]],"stats":{"elapsed_us":`},
		{query, `{"sql": "SELECT n FROM t WHERE s = :s", "params": {"s": "' OR 1=1 --"}}`, `"rows":[]`},
		{query, `{"sql": "SELECT :n, :f, :b, :z", "params": {"n": 9007199254740993, "f": 1e2, "b": false, "z": null}}`, `[[9007199254740993,100.0,false,null]]`},
		{query, `{"sql": "SELECT :n"}`, `400 {"error":{"code":"bad_request","message":"params has no value for \":n\" (line 1, column 8)"}}`},
		{query, `{"sql": "SELECT :n", "params": {"n": 1e999}}`, `parameter \"n\" must be`},
		{query, `{"sql": "SELECT 1", "options": {"time_zone": "Mars/Olympus"}}`, "unknown time zone"},
		{query, `{"sql": "SELECT 1", "options": {"timeout": 1}}`, `unknown option \"timeout\"`},
		{query, `{"sql": "SELECT 1", "options": {"use_indexes": "no"}}`, "use_indexes takes true or false"},
		{query, `{"sql": "SELECT 1", "options": {"timeout_ms": null}, "params": null}`, `"rows":[[1]]`},
		{query, `{"query": "SELECT 1"}`, `cannot have the string \"query\"`},
		{query, `{"sql": "SELECT 1"`, "not valid JSON"},
		{query, `{"sql": "SELECT 1"} {}`, "more after the object"},
		{query, `SELECT 1`, "must be a JSON object"},
		{query, ``, "must be a JSON object"},
		{query, `{"sql": "SELECT ` + strings.Repeat("(", 300) + `1"}`, "limit on nesting"},
		{query, `{"sql": "SELECT 1` + strings.Repeat(" ", 1<<20) + `"}`, `413 {"error":{"code":"too_large"`},
		{query, strings.Repeat(" ", 9<<20), "limit of 8 MiB"},
		{query, `{"sql": "SELECT * FROM missing"}`, "404 "},
		{"GET /v1/query", "", "405 "},
		{"GET /elsewhere", "", "404 "},
		{"GET /" + strings.Repeat("x", 20_000), "", "413 "},
		{"POST /v1/tokens", `{"tenant": 7, "ttl": "30d"}`, `"token":"ey`},
		{"POST /v1/tokens", `{"tenant": "a", "table": ["t"]}`, `unknown field \"table\"`},
		{"POST /v1/tokens", `{"tenant": null}`, "missing or empty"},
		{"POST /v1/tokens", `{"tenant": "a", "ttl": "-1h"}`, "is not a duration"},
	} {
		if _, got := send(t, bed, c.route, c.body, "Authorization", admin); !strings.Contains(got, c.want) {
			t.Errorf("%.40s %.100s\n got: %s\nwant: %s", c.route, c.body, got, c.want)
		}
	}
	if _, got := send(t, bed, "GET /health", ""); got != "200 OK" {
		t.Errorf("health: %s", got)
	}
}

func TestTableDefinitions(t *testing.T) {
	bed := withTable(t)
	for ddl, want := range map[string]string{
		"t (a INT)":                                               "table_exists: ",
		"u (a INT, A INT)":                                        "declared twice",
		"u (a INT) WITH (colour = 'red')":                         `unknown option "colour"`,
		"u (a INT) WITH (time_column = 'a')":                      "must be TIMESTAMP",
		"u (a DOUBLE) WITH (inverted_index = 'a')":                "cannot be indexed",
		"u (a INT) WITH (bloom_filter = 'b')":                     `there is no column "b"`,
		"u (a VARCHAR) WITH (star_tree_metrics = 'SUM(a)')":       "expected a number",
		"u (a INT) WITH (kafka_topic = 'x')":                      "go together",
		"u (a INT) WITH (shared = true, tenant_column = 'a')":     "cannot have a tenant_column",
		"u (a INT) WITH (seal_rows = 0)":                          "from 1 to",
		"system.u (a INT)":                                        "cannot have a dot",
		"u (a TIMESTAMP) WITH (star_tree_metrics = 'MAX(NOW())')": "depends on when",
	} {
		if got := testbed.Text(bed.SQL(t.Context(), "CREATE TABLE "+ddl)); !strings.Contains(got, want) {
			t.Errorf("CREATE TABLE %s\n got: %s\nwant: %s", ddl, got, want)
		}
	}
	bed.Exec("CREATE TABLE IF NOT EXISTS t (a INT)")
	ddl := bed.Exec("SHOW CREATE TABLE t").Rows[0][0]
	bed.Want("SELECT SUM(n) FROM t", "3")
	bed.Exec("DROP TABLE t")
	bed.Exec("DROP TABLE IF EXISTS t")
	bed.Exec("%s", ddl)
	bed.Want("SELECT SUM(n) FROM t", "NULL")
	bed.Want("DESCRIBE t", "tenant VARCHAR false | n INT true | s VARCHAR true")
}

func TestImportIsAllOrNothing(t *testing.T) {
	bed := withTable(t)
	good := strings.Repeat(`{"tenant": "a", "n": 1}`+"\n", 250_000)
	if _, got := send(t, bed, "POST /v1/tables/t/import?format=json", good+`{"tenant": "a", "n": 1.5}`+"\n"+good, "Authorization", admin); !strings.Contains(got, `line 250001: column \"n\"`) {
		t.Errorf("a bad line: %s", got)
	}
	if _, got := send(t, bed, "POST /v1/tables/t/import?format=parquet", good, "Authorization", admin); !strings.Contains(got, "cannot be read as Parquet") {
		t.Errorf("not Parquet: %s", got)
	}
	// The connection ends at the end of a line, before the end of the body.
	for _, framing := range []string{fmt.Sprintf("Content-Length: %d\r\n\r\n%s", 2*len(good), good),
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(good), good)} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(bed.URL, "http://"))
		testbed.Must(t, err)
		fmt.Fprintf(conn, "POST /v1/tables/t/import?format=json HTTP/1.1\r\nHost: x\r\nAuthorization: %s\r\n%s", admin, framing)
		testbed.Must(t, conn.(*net.TCPConn).CloseWrite())
		if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, " 400 ") {
			t.Errorf("%.16s cut short: %q", framing, status)
		}
		conn.Close()
	}
	bed.Want("SELECT COUNT(*) FROM t", "2")

	for _, want := range []string{`"repeated":false,"rows":250000`, `"repeated":true,"rows":250000`} {
		if _, got := send(t, bed, "POST /v1/tables/t/import?format=json", good, "Authorization", admin, "Idempotency-Key", "k"); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	bed.Want("SELECT COUNT(*) FROM t", "250002")
}

func TestADamagedSegmentIsAnError(t *testing.T) {
	bed, data := testbed.Single(t), workload.Dataset{Rows: 50_000, Tenants: 1, End: workload.DefaultEnd}
	var file bytes.Buffer
	testbed.Must(t, data.WriteParquet(&file, workload.Part{To: data.Rows}))
	bed.Exec("%s", workload.CreateTable("events", ""))
	_, err := bed.Import(t.Context(), "events", "parquet", "", &file)
	testbed.Must(t, err)
	bed.Stop()
	paths, _ := filepath.Glob(filepath.Join(bed.Config.DataDir, "segments", "*.seg"))
	stored, err := os.ReadFile(paths[0])
	testbed.Must(t, err)
	stored[len(stored)/2] ^= 1
	testbed.Must(t, os.WriteFile(paths[0], stored, 0o600))
	bed.Start()
	if got := testbed.Text(bed.SQL(t.Context(), "SELECT MAX(trace_id) FROM events")); !strings.Contains(got, "corrupt_data: segment ") {
		t.Errorf("the admin gets %s", got)
	}
	if got := testbed.Text(bed.Tenant("c0001").SQL(t.Context(), "SELECT MAX(trace_id) FROM events")); !strings.Contains(got, "corrupt_data: the query failed") {
		t.Errorf("a tenant gets %s", got)
	}
}

func TestCORS(t *testing.T) {
	bed := testbed.Single(t)
	bed.Stop()
	bed.Config.CORSOrigins = []string{"https://app.example"}
	bed.Start()
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "https://app.example.org": ""} {
		for _, route := range []string{"OPTIONS /v1/query", "POST /v1/query"} {
			if header, _ := send(t, bed, route, "", "Origin", origin); header.Get("Access-Control-Allow-Origin") != want {
				t.Errorf("%s from %s: %v", route, origin, header)
			}
		}
	}
}
