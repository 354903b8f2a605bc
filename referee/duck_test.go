package referee

import (
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/gamaydb/gamay/internal/testbed"
)

// duck is DuckDB with one connection, so that settings last.
type duck struct {
	*sql.DB
	t *testing.T
}

func openDuck(t *testing.T) duck {
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false")
	testbed.Must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return duck{db, t}
}

func (d duck) exec(format string, args ...any) {
	d.t.Helper()
	_, err := d.Exec(fmt.Sprintf(format, args...))
	testbed.Must(d.t, err)
}

// rows returns an answer with its cells as Gamay's client has them.
func (d duck) rows(query string) (all [][]any, err error) {
	rows, err := d.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, _ := rows.ColumnTypes()
	for rows.Next() {
		row, places := make([]any, len(types)), make([]any, len(types))
		for i := range row {
			places[i] = &row[i]
		}
		if err := rows.Scan(places...); err != nil {
			return nil, err
		}
		for i := range row {
			row[i] = cell(row[i], types[i].DatabaseTypeName())
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func cell(value any, typeName string) any {
	switch v := value.(type) {
	case nil, bool, string:
		return v
	case float32:
		f, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return cell(f, typeName)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(fmt.Sprint(v))
		}
		return json.Number(strconv.FormatFloat(v, 'e', -1, 64))
	case duckdb.Decimal:
		return new(big.Rat).SetFrac(v.Value, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)).FloatString(int(v.Scale))
	case time.Time:
		if typeName == "DATE" {
			return v.Format(time.DateOnly)
		}
		return v.UTC().Format("2006-01-02T15:04:05.000Z")
	case []byte:
		return hex.EncodeToString(v)
	case []any:
		for i := range v {
			v[i] = cell(v[i], typeName)
		}
		return v
	}
	return json.Number(fmt.Sprint(value))
}

// rowKey is the same for rows that differ only by rounding, but for rare luck.
func rowKey(row []any) string {
	var key strings.Builder
	for _, cell := range row {
		if number, ok := cell.(json.Number); ok && strings.ContainsAny(string(number), ".eE") {
			f, _ := number.Float64()
			cell = json.Number(strconv.FormatFloat(f+0, 'e', 12, 64))
		}
		fmt.Fprintf(&key, "%#v\x00", cell)
	}
	return key.String()
}

func sortRows(rows [][]any) {
	type keyed struct {
		key string
		row []any
	}
	list := make([]keyed, len(rows))
	for i, row := range rows {
		list[i] = keyed{rowKey(row), row}
	}
	slices.SortFunc(list, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	for i := range list {
		rows[i] = list[i].row
	}
}
