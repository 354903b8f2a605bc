package referee

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

var airlineQuery = regexp.MustCompile(`^SELECT (.*?) FROM (.*?)(?: +ORDER BY (.*?))?(?: +LIMIT (\d+))? *$`)

// TestAirline runs the queries of Apache Pinot's integration tests on its flights of January 2014.
func TestAirline(t *testing.T) {
	if os.Getenv("GAMAY_TEST_DATA") == "" {
		t.Skip("GAMAY_TEST_DATA is not set")
	}
	folder := filepath.Join(os.Getenv("GAMAY_TEST_DATA"), "airline")
	db, layouts := openDuck(t), testbed.EveryLayout(t)
	arrays := loadAirline(t, db, layouts, filepath.Join(folder, "airlineStats.parquet"))
	const literal = `(?:'(?:[^']|'')*'|[-\d.]+)`
	anyElement := regexp.MustCompile(fmt.Sprintf(`\b(%s) +(BETWEEN %[2]s AND %[2]s|IN \(%[2]s(?:, %[2]s)*\)|[<>=]+ %[2]s)`, strings.Join(arrays, "|"), literal))

	text, err := os.ReadFile(filepath.Join(folder, "queries.jsonl"))
	testbed.Must(t, err)
	count := 0
	for line := range strings.Lines(string(text)) {
		var q client.Query
		testbed.Must(t, json.Unmarshal([]byte(line), &q))
		parts := airlineQuery.FindStringSubmatch(q.SQL)
		items, from, order := parts[1], anyElement.ReplaceAllString(parts[2], "len(list_filter($1, lambda e: e $2)) > 0"), ""
		if parts[3] != "" {
			order = "ORDER BY " + parts[3]
		}
		limit, err := strconv.Atoi(parts[4])
		if err != nil {
			limit = 1 << 30
		}
		// Every row that may be in the answer, with its rank and how often it occurs.
		candidates, err := db.rows(fmt.Sprintf("SELECT *, count(*) FROM (SELECT %s, rank() OVER (%s) AS place FROM %s QUALIFY place <= %d) GROUP BY ALL",
			items, order, from, limit))
		testbed.Must(t, err)
		counts, ranks, total := tally(candidates)
		for _, layout := range layouts.All {
			result, err := layout.Ask("", q)
			if err == nil {
				err = checkWithTies(result.Rows, counts, ranks, min(total, limit))
			}
			if err != nil {
				t.Fatalf("%s: %s: %v", layout.Name, q.SQL, err)
			}
		}
		count++
	}
	if t.Logf("%d queries agree on %d layouts", count, len(layouts.All)); count != 5003 {
		t.Error("want 5003")
	}
}

// loadAirline returns the names of the arrays.
func loadAirline(t *testing.T, db duck, layouts *testbed.Layouts, path string) (arrays []string) {
	db.exec("CREATE TABLE mytable AS FROM '%s'", path)
	described, err := db.rows("DESCRIBE mytable")
	testbed.Must(t, err)
	var columns []string
	for _, row := range described {
		if columns = append(columns, fmt.Sprint(row[0], " ", row[1])); strings.HasSuffix(row[1].(string), "[]") {
			arrays = append(arrays, row[0].(string))
		}
	}
	table := testbed.Table{Name: "mytable", Columns: strings.Join(columns, ", "), SortKey: "Carrier",
		Indexes: "inverted_index = 'Origin, Dest, DayOfWeek, DivAirports, DivAirportIDs, RandomAirports', bloom_filter = 'TailNum', " +
			"star_tree_dimensions = 'Carrier, DayOfWeek, Cancelled', star_tree_metrics = 'SUM(ArrDelay), MAX(ArrDelay), MIN(Distance)'"}
	records, err := db.rows("SELECT CAST(to_json(mytable) AS VARCHAR) FROM mytable")
	testbed.Must(t, err)
	for _, record := range records {
		table.Records = append(table.Records, record[0].(string))
	}
	layouts.Load(table)

	// One layout gets the file itself.
	sealed := layouts.All[1]
	sealed.Exec("DROP TABLE mytable")
	sealed.Exec("CREATE TABLE mytable (%s)", table.Columns)
	file, err := os.Open(path)
	testbed.Must(t, err)
	defer file.Close()
	_, err = sealed.Import(t.Context(), "mytable", "parquet", "", file)
	testbed.Must(t, err)
	return arrays
}

type rankedRow struct {
	rank int64
	key  string
}

func tally(candidates [][]any) (counts map[rankedRow]int64, ranks map[int64]bool, total int) {
	counts, ranks = map[rankedRow]int64{}, map[int64]bool{}
	for _, row := range candidates {
		rank, _ := row[len(row)-2].(json.Number).Int64()
		count, _ := row[len(row)-1].(json.Number).Int64()
		counts[rankedRow{rank, rowKey(row[:len(row)-2])}] += count
		ranks[rank], total = true, total+int(count)
	}
	return counts, ranks, total
}

func checkWithTies(got [][]any, counts map[rankedRow]int64, ranks map[int64]bool, want int) error {
	if len(got) != want {
		return fmt.Errorf("%d rows, want %d", len(got), want)
	}
	used, rank := map[rankedRow]int64{}, int64(0)
	for i, row := range got {
		if ranks[int64(i+1)] {
			rank = int64(i + 1)
		}
		key := rankedRow{rank, rowKey(row)}
		if used[key]++; used[key] > counts[key] {
			return fmt.Errorf("row %d, %v, is not among DuckDB's of rank %d", i+1, row, rank)
		}
	}
	return nil
}
