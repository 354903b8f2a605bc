package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

// TestCases runs the files of testdata on every layout. Their lines are:
//
//	table NAME COLUMNS [; OPTIONS [; INDEXES]]   followed by its JSON records
//	as TENANT, or as admin                       who asks from here on
//	zone NAME                                    the time zone from here on
//	QUERY => ROWS                                as testbed.Text writes them; a last … stands for any rest
func TestCases(t *testing.T) {
	layouts := testbed.EveryLayout(t)
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		testbed.Must(t, err)
		var table *testbed.Table
		var tenant, zone string
		for i, line := range strings.Split(string(text), "\n") {
			if strings.HasPrefix(line, "{") {
				table.Records = append(table.Records, line)
				continue
			} else if table != nil {
				layouts.Load(*table)
				table = nil
			}
			switch word, rest, _ := strings.Cut(line, " "); word {
			case "", "#":
			case "table":
				name, rest, _ := strings.Cut(rest, " ")
				parts := strings.Split(rest+";;", ";")
				table = &testbed.Table{Name: name, Columns: parts[0], Options: strings.TrimSpace(parts[1]), Indexes: strings.TrimSpace(parts[2])}
			case "as":
				tenant = strings.TrimPrefix(rest, "admin")
			case "zone":
				zone = rest
			default:
				sql, want, _ := strings.Cut(line, " =>")
				want, isPrefix := strings.CutSuffix(strings.TrimPrefix(want, " "), "…")
				for _, layout := range layouts.All {
					got := testbed.Text(layout.Ask(tenant, client.Query{SQL: sql, Options: map[string]any{"time_zone": zone}}))
					if got != want && (!isPrefix || !strings.HasPrefix(got, want)) {
						t.Errorf("%s:%d, %s: %s\n got: %s\nwant: %s", file, i+1, layout.Name, sql, got, want)
						break
					}
				}
			}
		}
	}
}

func TestGroupsAreNotTrimmedOnEachServer(t *testing.T) {
	kafka := testbed.FakeKafka(t)
	bed, _ := testbed.Cluster(t, 2)
	bed.Exec("CREATE TABLE t (k VARCHAR, n INT) WITH (%s, replicas = 1)", kafka.NewTopic("t", 2))
	for partition, first := range []string{`{"k": "x", "n": 10}`, `{"k": "y", "n": 11}`} {
		records := []string{first, `{"k": "z", "n": 9}`}
		for i := range 6000 {
			records = append(records, fmt.Sprintf(`{"k": "own-%d-%d", "n": 10}`, partition, i))
		}
		kafka.Produce("t", []int32{int32(partition)}, records...)
	}
	bed.Want("SELECT k, SUM(n) FROM t GROUP BY k ORDER BY 2 DESC LIMIT 1", "z 18")
	bed.Want("SELECT shards FROM system.servers", "1 | 1")
}
