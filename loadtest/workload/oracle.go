package workload

import (
	"encoding/hex"
	"maps"
	"slices"
	"sort"

	"github.com/gamaydb/gamay/calendar"
)

// Oracle works out the right answers to some queries, in one pass over the rows.
type Oracle struct {
	byTenant [][]*tally
	byQuery  map[Query]*tally
}

// tally is one query's groups.
type tally struct {
	Query
	groups map[[2]int64]*group
	events []Event // for the tile of errors
}

type group struct {
	count, failed, latencyTenths, bytes int64
	latencies                           map[int64]int64
}

// NewOracle makes the day's rows again, and those of the live stream, whose times are given.
func NewOracle(d *Dataset, liveTimes []int64, queries []Query) *Oracle {
	o := &Oracle{byTenant: make([][]*tally, d.Tenants+1), byQuery: map[Query]*tally{}}
	for _, q := range queries {
		if o.byQuery[q] == nil {
			o.byQuery[q] = &tally{Query: q, groups: map[[2]int64]*group{}}
			o.byTenant[q.Tenant] = append(o.byTenant[q.Tenant], o.byQuery[q])
		}
	}
	for row := range d.Rows {
		o.add(d, row, d.Time(row))
	}
	for i, time := range liveTimes {
		o.add(d, d.Rows+int64(i), time)
	}
	return o
}

func (o *Oracle) add(d *Dataset, row, time int64) {
	var e Event
	for _, tallies := range [...][]*tally{o.byTenant[d.Tenant(row)], o.byTenant[AllTenants]} {
		for _, t := range tallies {
			if t.Kind < ScanMean && (time < t.From || time >= t.To) {
				continue
			}
			if e.Tenant == 0 {
				e = d.Event(row, time)
			}
			t.add(&e)
		}
	}
}

// key returns the event's group, or false if the query filters it out.
func (t *tally) key(e *Event) (key [2]int64, ok bool) {
	switch t.Kind {
	case Totals:
		return key, true
	case Series:
		_, width := t.bucket()
		return [2]int64{e.Time / width * width}, true
	case Statuses:
		return [2]int64{int64(e.Status)}, e.service() == t.Service
	case Errors:
		return key, e.Status >= 500
	case ScanCount:
		return key, e.latency() > 1000 && e.Bytes > 5000
	case ScanTop:
		return [2]int64{int64(e.Endpoint), int64(e.Tenant)}, true
	default:
		return [2]int64{int64(e.Endpoint)}, true
	}
}

func (t *tally) add(e *Event) {
	key, ok := t.key(e)
	if !ok {
		return
	} else if t.Kind == Errors {
		t.events = append(t.events, *e)
		return
	}
	g := t.groups[key]
	if g == nil {
		g = &group{}
		if t.groups[key] = g; t.Kind == P95 || t.Kind == ScanP95 {
			g.latencies = map[int64]int64{}
		}
	}
	g.count, g.latencyTenths, g.bytes = g.count+1, g.latencyTenths+e.LatencyTenths, g.bytes+e.Bytes
	if e.Status >= 500 {
		g.failed++
	}
	if g.latencies != nil {
		g.latencies[e.LatencyTenths]++
	}
}

func (g *group) mean() mean { return mean(float64(g.latencyTenths) / 10 / float64(g.count)) }

func (g *group) p95() percentile {
	rank := (g.count*95 + 99) / 100
	for _, tenths := range slices.Sorted(maps.Keys(g.latencies)) {
		if rank -= g.latencies[tenths]; rank <= 0 {
			return percentile(float64(tenths) / 10)
		}
	}
	return 0
}

// row returns the cells of a group.
func (t *tally) row(key [2]int64, g *group) []any {
	endpoint := func() string { return endpointNames[key[0]] }
	switch t.Kind {
	case Totals:
		return []any{g.count, g.failed, g.mean(), g.bytes}
	case Series:
		return []any{instant(key[0]), g.count, g.mean()}
	case P95:
		return []any{endpoint(), g.count, g.p95()}
	case Breakdown:
		return []any{serviceNames[key[0]%services], endpoint(), g.count, g.mean()}
	case Statuses:
		return []any{key[0], g.count}
	case ScanMean:
		return []any{endpoint(), g.mean()}
	case ScanP95:
		return []any{endpoint(), g.p95()}
	case ScanTop:
		return []any{TenantName(int(key[1])), endpoint(), g.bytes}
	default:
		return []any{g.count}
	}
}

// expected returns every row that the query would give without its LIMIT, in its order.
func (t *tally) expected() (rows [][]any) {
	for _, e := range t.events {
		rows = append(rows, []any{hex.EncodeToString(e.Trace[:]), endpointNames[e.Endpoint], instant(e.Time), int64(e.Status), mean(e.latency())})
	}
	for key, g := range t.groups {
		rows = append(rows, t.row(key, g))
	}
	switch layout := layouts[t.Kind]; {
	case len(rows) == 0 && t.Kind == Totals:
		rows = [][]any{{int64(0), int64(0), nil, nil}}
	case len(rows) == 0 && t.Kind == ScanCount:
		rows = [][]any{{int64(0)}}
	case layout.direction != 0:
		sort.Slice(rows, func(a, b int) bool {
			return layout.direction*(integer(rows[a][layout.orderBy])-integer(rows[b][layout.orderBy])) < 0
		})
	}
	return rows
}

func integer(cell any) int64 {
	if t, ok := cell.(instant); ok {
		return int64(t)
	}
	return cell.(int64)
}

// The kinds of expected cell that are not compared as written.
type (
	mean       float64
	percentile float64
	instant    int64
)

func (t instant) String() string { return calendar.Format(int64(t)) }
