package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gamaydb/gamay/calendar"
)

// Kind is one of the six tiles of the dashboard, or one of the four scans.
type Kind int

// The tiles, and then the scans.
const (
	Totals Kind = iota
	Series
	P95
	Breakdown
	Statuses
	Errors
	ScanMean
	ScanCount
	ScanP95
	ScanTop
)

// Tiles is the number of tiles.
const Tiles = int(ScanMean)

// Scans lists the scans.
var Scans = []Query{{Kind: ScanMean}, {Kind: ScanCount}, {Kind: ScanP95}, {Kind: ScanTop}}

// texts have in braces what a Dialect or a Query fills in.
var texts = [...]struct{ name, sql string }{
	Totals: {"totals", "SELECT COUNT(*) AS n, {failures} AS failed, {mean} AS latency, SUM(bytes) AS volume FROM {table} WHERE {scope}"},
	Series: {"series", "SELECT {bucket} AS bucket, COUNT(*) AS n, {mean} AS latency FROM {table} WHERE {scope} " +
		"GROUP BY bucket ORDER BY bucket{all}"},
	P95: {"p95", "SELECT endpoint, COUNT(*) AS n, {p95} AS p95 FROM {table} WHERE {scope} GROUP BY endpoint ORDER BY n DESC LIMIT 10"},
	Breakdown: {"breakdown", "SELECT service, endpoint, COUNT(*) AS n, {mean} AS latency FROM {table} WHERE {scope} " +
		"GROUP BY service, endpoint ORDER BY n DESC LIMIT 20"},
	Statuses: {"statuses", "SELECT status_code, COUNT(*) AS n FROM {table} WHERE {scope} AND service = '{service}' " +
		"GROUP BY status_code ORDER BY status_code{all}"},
	Errors: {"errors", "SELECT trace_id, endpoint, ts, status_code, latency_ms FROM {table} WHERE {scope} AND {failed} " +
		"ORDER BY ts DESC LIMIT 20"},

	ScanMean:  {"mean latency by endpoint", "SELECT endpoint, {mean} AS latency FROM {table} GROUP BY endpoint{all}"},
	ScanCount: {"count by two ranges", "SELECT COUNT(*) AS n FROM {table} WHERE latency_ms > 1000 AND bytes > 5000"},
	ScanP95:   {"p95 by endpoint", "SELECT endpoint, {p95} AS p95 FROM {table} GROUP BY endpoint{all}"},
	ScanTop: {"top (customer, endpoint)", "SELECT customer_id, endpoint, SUM(bytes) AS volume FROM {table} " +
		"GROUP BY customer_id, endpoint ORDER BY volume DESC LIMIT 10"},
}

func (k Kind) String() string { return texts[k].name }

// AllTenants is the Tenant of a query by the admin.
const AllTenants = 0

// Query is one request of the workload.
type Query struct {
	Kind     Kind
	Tenant   int
	From, To int64 // To is excluded; a scan has neither
	Service  int
}

// NextTile draws a tenant's query whose window ends in the ten minutes before now.
func (d *Dataset) NextTile(r *rand.Rand, now int64) Query {
	q := Query{Kind: Kind(r.IntN(Tiles)), Tenant: 1 + r.IntN(d.Tenants), Service: r.IntN(services), To: now - r.Int64N(10*calendar.Minute)}
	if r.IntN(2) == 0 {
		q.Tenant = Skewed(d.Tenants, r.Float64())
	}
	switch tenth := r.IntN(10); {
	case tenth < 5:
		q.From = q.To - 15*calendar.Minute
	case tenth < 8:
		q.From = q.To - calendar.Hour
	default:
		q.From = q.To - calendar.Day
	}
	return q
}

// NextInternal draws a tile over all tenants, for the last 15 minutes or the last hour.
func (d *Dataset) NextInternal(r *rand.Rand, now int64) Query {
	for {
		if q := d.NextTile(r, now); q.To-q.From < calendar.Day {
			q.Tenant = AllTenants
			return q
		}
	}
}

// bucket returns the unit of the series tile, by name and in milliseconds.
func (q *Query) bucket() (string, int64) {
	if q.To-q.From >= calendar.Day {
		return "hour", calendar.Hour
	}
	return "minute", calendar.Minute
}

// Dialect is how one system spells the queries.
type Dialect struct {
	Table string
	// FilterTenant says that the system has no tenant tokens, so the query must name the tenant.
	FilterTenant bool
	// Time returns the literal for a time. Bucket has %s for the unit.
	Time        func(int64) string
	Bucket, P95 string
	// Mean, Failed and Failures replace the usual mean latency, test for an error and count of errors.
	Mean, Failed, Failures string
	// All follows a query that wants every row.
	All string
}

// QuotedTime writes a time as '2027-01-01 08:30:00.000', in UTC.
func QuotedTime(t int64) string {
	text := calendar.Append(append(make([]byte, 0, 32), '\''), t)
	text[11], text[len(text)-1] = ' ', '\''
	return string(text)
}

// Gamay returns Gamay's dialect for the named table.
func Gamay(table string) Dialect {
	return Dialect{Table: table, Time: QuotedTime, Bucket: "DATE_TRUNC('%s', ts)", P95: "APPROX_PERCENTILE(latency_ms, 0.95)"}
}

// AppendSQL appends the text of q.
func (d *Dialect) AppendSQL(dst []byte, q Query) []byte {
	return d.AppendText(dst, texts[q.Kind].sql, q)
}

// AppendText appends another text for q, which may have the same slots.
func (d *Dialect) AppendText(dst []byte, text string, q Query) []byte {
	for rest := text; rest != ""; {
		var plain, slot string
		plain, rest, _ = strings.Cut(rest, "{")
		slot, rest, _ = strings.Cut(rest, "}")
		switch dst = append(dst, plain...); slot {
		case "table":
			dst = append(dst, d.Table...)
		case "scope":
			if d.FilterTenant && q.Tenant != AllTenants {
				dst = fmt.Appendf(dst, "customer_id = '%s' AND ", TenantName(q.Tenant))
			}
			dst = append(append(dst, "ts >= "...), d.Time(q.From)...)
			dst = append(append(dst, " AND ts < "...), d.Time(q.To)...)
		case "bucket":
			unit, _ := q.bucket()
			dst = fmt.Appendf(dst, d.Bucket, unit)
		case "p95":
			dst = append(dst, d.P95...)
		case "mean":
			dst = append(dst, cmp.Or(d.Mean, "AVG(latency_ms)")...)
		case "failed":
			dst = append(dst, cmp.Or(d.Failed, "status_code >= 500")...)
		case "failures":
			dst = append(dst, cmp.Or(d.Failures, "COUNT(*) FILTER (WHERE status_code >= 500)")...)
		case "service":
			dst = append(dst, serviceNames[q.Service]...)
		case "all":
			dst = append(dst, d.All...)
		}
	}
	return dst
}
