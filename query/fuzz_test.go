package query_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

// FuzzQuery checks that no statement of a tenant makes Gamay fail inside. It also reaches the
// parsers of patterns, paths and intervals.
func FuzzQuery(f *testing.F) {
	bed := testbed.Single(f)
	for _, name := range []string{"t", "usage", "prices"} {
		bed.Exec(`CREATE TABLE %s (ts TIMESTAMP, tenant VARCHAR, item VARCHAR, s VARCHAR, n BIGINT, i INT, x INT, d DOUBLE, b BOOLEAN, price DECIMAL(10,2),
			big DECIMAL(38,10), doc JSON, raw BYTES, day DATE, tags VARCHAR[], sizes INT[]) WITH (time_column = 'ts', tenant_column = 'tenant')`, name)
		bed.ImportLines(name, `{"ts": 0, "tenant": "a"}`, `{"ts": "2027-01-01", "tenant": "a", "item": "é", "s": "", "n": -9223372036854775808, "i": 0, "x": 3,`+
			`"d": "NaN", "b": true, "price": -1.5, "big": 1e27, "doc": {"a": [1]}, "raw": "00", "day": "0001-01-01", "tags": ["a", null], "sizes": []}`)
	}
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		testbed.Must(f, err)
		for line := range strings.Lines(string(text)) {
			if sql, _, ok := strings.Cut(line, " =>"); ok {
				f.Add(sql)
			}
		}
	}
	tenant := bed.Tenant("a")
	f.Fuzz(func(t *testing.T, sql string) {
		_, err := tenant.Query(t.Context(), client.Query{SQL: sql, Options: map[string]any{"timeout_ms": 200}})
		if failure, ok := errors.AsType[*client.Error](err); err != nil && (!ok || failure.Status == 500) {
			t.Fatal(err)
		}
	})
}
