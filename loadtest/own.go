package loadtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

const mostOwnTenants = 10_000

// runOwn sends a user's queries as the tenants of the user's table: half of them as a tenant drawn
// uniformly, and half as one drawn by its share of the rows.
func runOwn(ctx context.Context, admin client.Client, config Config) (*Report, error) {
	queries, err := readQueries(config.Queries)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.Queries, err)
	}
	tokens, rowsUpTo, err := tenantsOf(ctx, admin, config.Table)
	if err != nil {
		return nil, err
	}
	mix := Mix[struct{}]{Next: func(r *rand.Rand, request *Request[struct{}]) {
		tenant := r.IntN(len(tokens))
		if r.IntN(2) == 0 {
			tenant = sort.SearchFloat64s(rowsUpTo, r.Float64()*rowsUpTo[len(rowsUpTo)-1])
		}
		request.Label, request.Token = r.IntN(len(queries)), tokens[tenant]
		request.SQL = append(request.SQL, queries[request.Label]...)
	}}
	for i := range queries {
		mix.Labels = append(mix.Labels, fmt.Sprintf("query %d", i+1))
	}
	latencies, samples, err := measure(ctx, admin.URL, mix, config)
	if err != nil {
		return nil, err
	}
	report := &Report{Queries: latencies, Referee: "a scan without indexes"}
	for _, s := range samples {
		checked, err := checkByScan(ctx, admin.As(s.Token), string(s.SQL))
		if err != nil {
			return nil, err
		} else if checked {
			report.Checked++
		}
	}
	return report, nil
}

func readQueries(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(format.Text(file))
	if err != nil {
		return nil, err
	}
	queries, err := sql.Split(string(text))
	if err == nil && len(queries) == 0 {
		err = fmt.Errorf("there is no query in it")
	} else if i := slices.IndexFunc(queries, func(q string) bool { return !sql.IsQuery(q) }); i >= 0 {
		err = fmt.Errorf("statement %d is not a query", i+1)
	}
	return queries, err
}

// tenantsOf returns tokens for a table's largest tenants, and the running total of their rows.
// A table without tenants is queried as the admin.
func tenantsOf(ctx context.Context, admin client.Client, name string) (tokens []string, rowsUpTo []float64, err error) {
	ddl, err := admin.SQL(ctx, "SHOW CREATE TABLE "+sql.QuoteName(name))
	if err != nil {
		return nil, nil, err
	}
	statement, err := sql.Parse(fmt.Sprint(ddl.Rows[0][0]), nil)
	if err != nil {
		return nil, nil, err
	}
	table, err := schema.NewTable(statement.(*sql.CreateTable).Definition)
	if err != nil || table.Tenant == schema.NoColumn {
		return []string{admin.Token}, []float64{1}, err
	}
	counts, err := admin.SQL(ctx, fmt.Sprintf("SELECT %s, COUNT(*) FROM %s GROUP BY 1 ORDER BY 2 DESC LIMIT %d",
		sql.QuoteName(table.Columns[table.Tenant].Name), sql.QuoteName(name), mostOwnTenants))
	if err != nil {
		return nil, nil, err
	} else if len(counts.Rows) == 0 {
		return nil, nil, fmt.Errorf("table %q has no rows, and so no tenants", name)
	}
	var tenants []string
	var total float64
	for _, row := range counts.Rows {
		rows, _ := row[1].(json.Number).Float64()
		total += rows
		tenants, rowsUpTo = append(tenants, fmt.Sprint(row[0])), append(rowsUpTo, total)
	}
	tokens, err = mint(ctx, admin, tenants)
	return tokens, rowsUpTo, err
}

// checkByScan asks a query between two plain scans. It cannot check an answer that changed in
// that time. Rows are compared in any order, since a query need not fix theirs.
func checkByScan(ctx context.Context, tenant client.Client, text string) (checked bool, err error) {
	var answers [3][][]any
	for i := range answers {
		result, err := tenant.Query(ctx, client.Query{SQL: text, Options: map[string]any{"use_indexes": i == 1}})
		if err != nil {
			return false, fmt.Errorf("%s: %w", text, err)
		}
		answers[i] = result.Rows
		slices.SortFunc(answers[i], CompareRows)
	}
	same := func(a, b [][]any) bool { return slices.CompareFunc(a, b, CompareRows) == 0 }
	if !same(answers[0], answers[2]) {
		return false, nil
	} else if !same(answers[0], answers[1]) {
		return false, fmt.Errorf("%s gives other rows with indexes than without; if it has a LIMIT, does its ORDER BY break all ties?", text)
	}
	return true, nil
}

// CompareRows orders rows that were decoded from JSON. Floats that differ only by rounding are equal,
// and so are two spellings of a time.
func CompareRows(a, b []any) int {
	return slices.CompareFunc(a, b, func(x, y any) int {
		xText, yText := fmt.Sprint(x), fmt.Sprint(y)
		if t, ok := calendar.Parse(xText, time.UTC); ok {
			if u, ok := calendar.Parse(yText, time.UTC); ok {
				return cmp.Compare(t, u)
			}
		} else if number, ok := x.(json.Number); ok {
			_, notInteger := number.Int64()
			f, _ := number.Float64()
			if g, err := json.Number(yText).Float64(); notInteger != nil && err == nil && math.Abs(f-g) <= 1e-9*math.Abs(f) {
				return 0
			}
		}
		return slices.Compare([]byte(xText), []byte(yText))
	})
}
