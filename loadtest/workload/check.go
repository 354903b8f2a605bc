package workload

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/calendar"
)

// layouts say how each kind's rows are told apart, ordered and cut.
var layouts = [...]struct {
	keys, orderBy int
	direction     int64
	limit         int
}{
	Totals:    {},
	Series:    {keys: 1, direction: 1},
	P95:       {keys: 1, orderBy: 1, direction: -1, limit: 10},
	Breakdown: {keys: 2, orderBy: 2, direction: -1, limit: 20},
	Statuses:  {keys: 1, direction: 1},
	Errors:    {keys: 1, orderBy: 2, direction: -1, limit: 20},
	ScanMean:  {keys: 1},
	ScanCount: {},
	ScanP95:   {keys: 1},
	ScanTop:   {keys: 2, orderBy: 2, direction: -1, limit: 10},
}

// Strictness says how closely an answer must agree.
type Strictness int

const (
	// Strict is Gamay's contract: a percentile is within 1%, and an aggregate of no rows is NULL.
	Strict Strictness = iota
	// Lenient checks all but those two, in which other systems promise something else.
	Lenient
)

// Check compares the rows of an answer, decoded from JSON, with the right ones. Rows that tie
// under ORDER BY may come in any order, and any of them may be cut by LIMIT.
func (o *Oracle) Check(q Query, got [][]any, strictness Strictness) error {
	all, layout := o.byQuery[q].expected(), layouts[q.Kind]
	byKey := make(map[string][]any, len(all))
	for _, row := range all {
		byKey[fmt.Sprint(row[:layout.keys])] = row
	}
	count := len(all)
	if layout.limit != 0 {
		count = min(count, layout.limit)
	}
	if len(got) != count {
		return fmt.Errorf("%d rows, want %d", len(got), count)
	}
	for i, row := range got {
		if len(row) != len(all[i]) {
			return fmt.Errorf("row %d is %v, want one like %v", i+1, row, all[i])
		}
		if _, isTime := all[i][0].(instant); isTime {
			row = append([]any{instantOf(row[0])}, row[1:]...)
		}
		key := fmt.Sprint(row[:layout.keys])
		want, ok := byKey[key]
		for column := 0; ok && column < len(row); column++ {
			ok = agrees(row[column], want[column], strictness)
		}
		if !ok || layout.direction != 0 && want[layout.orderBy] != all[i][layout.orderBy] {
			return fmt.Errorf("row %d is %v, want %v or one that ties with it", i+1, row, all[i])
		}
		delete(byKey, key)
	}
	return nil
}

func instantOf(cell any) instant {
	text := fmt.Sprint(cell)
	t, ok := calendar.Parse(text, time.UTC)
	if !ok {
		t, _ = strconv.ParseInt(text, 10, 64)
	}
	return instant(t)
}

func agrees(got, want any, strictness Strictness) bool {
	number, err := strconv.ParseFloat(fmt.Sprint(got), 64)
	switch want := want.(type) {
	case nil:
		return got == nil || strictness == Lenient
	case instant:
		return instantOf(got) == want
	case mean:
		return err == nil && math.Abs(number-float64(want)) <= 1e-9*float64(want)
	case percentile:
		return err == nil && (strictness == Lenient || math.Abs(number-float64(want)) <= 0.01*float64(want))
	case int64:
		return fmt.Sprint(got) == fmt.Sprint(want) || strictness == Lenient && number == float64(want)
	}
	return got == want
}
