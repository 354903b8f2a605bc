// Package workload defines the dashboard benchmark: its rows, its queries and their right answers.
//
// Invariants:
//   - A row is a function of the seed and its number, so any part can be made again for checking.
//   - Answers are worked out row by row, and share no code with the engine.
//   - Nothing in the engine imports this package.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/sql"
)

// The shape of the data.
const (
	DefaultTenants = 2000
	endpoints      = 200
	services       = 20
)

// DefaultEnd ends the day on no boundary of hours or minutes: at 2027-01-01T13:37:21.500Z.
const DefaultEnd = 1798810641500

// Dataset is one day of events, in order of time.
type Dataset struct {
	Rows    int64
	Tenants int
	Seed    uint64
	End     int64 // in epoch milliseconds
}

// Event is a row. Tenants are numbered from 1.
type Event struct {
	Time          int64
	Tenant        int
	Endpoint      int
	Status        int
	LatencyTenths int64
	Bytes         int64
	Trace         [16]byte
}

// CreateTable returns the DDL of the table, fed by the topic of the same name if kafka is not empty.
func CreateTable(name, kafka string) string {
	source := ""
	if kafka != "" {
		source = fmt.Sprintf(",\n  kafka_brokers = %s, kafka_topic = %s", sql.QuoteString(kafka), sql.QuoteString(name))
	}
	return fmt.Sprintf(`CREATE TABLE %s (
  ts TIMESTAMP NOT NULL, customer_id VARCHAR NOT NULL, service VARCHAR, endpoint VARCHAR,
  status_code INT, latency_ms DOUBLE, bytes BIGINT, trace_id VARCHAR
) WITH (
  time_column = 'ts', tenant_column = 'customer_id',
  inverted_index = 'service, status_code', bloom_filter = 'trace_id',
  star_tree_dimensions = 'service, endpoint, status_code',
  star_tree_metrics = 'COUNT(*), SUM(bytes), AVG(latency_ms), APPROX_PERCENTILE(latency_ms)'%s
)`, sql.QuoteName(name), source)
}

// random is SplitMix64, which can start anywhere at no cost.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) uniform() float64 { return float64(r.next()>>11) / (1 << 53) }

// normals returns two independent standard normal numbers.
func (r *random) normals() (float64, float64) {
	radius := math.Sqrt(-2 * math.Log(1-r.uniform()))
	sin, cos := math.Sincos(2 * math.Pi * r.uniform())
	return radius * sin, radius * cos
}

// Skewed turns a uniform u into floor((n+1)^u), a number from 1 to n.
func Skewed(n int, u float64) int { return min(int(math.Exp(u*math.Log(float64(n+1)))), n) }

func (d *Dataset) random(row int64) random {
	const drawsPerRow = 16
	start := random(d.Seed)
	return random(start.next() + uint64(row)*drawsPerRow*0x9e3779b97f4a7c15)
}

// statusShares are in thousandths.
var statusShares = []struct{ status, share int }{{200, 900}, {201, 30}, {204, 20}, {304, 20}, {400, 8}, {404, 12}, {500, 7}, {503, 3}}

// Time returns the time of a row of the day.
func (d *Dataset) Time(row int64) int64 { return d.End - calendar.Day + row*calendar.Day/d.Rows }

// Tenant returns the tenant of a row, for a fraction of the cost of its Event.
func (d *Dataset) Tenant(row int64) int {
	r := d.random(row)
	return Skewed(d.Tenants, r.uniform())
}

// Event returns a row with the given time. Rows from d.Rows on belong to the live stream.
func (d *Dataset) Event(row, time int64) Event {
	r := d.random(row)
	e := Event{Time: time, Tenant: Skewed(d.Tenants, r.uniform()), Endpoint: Skewed(endpoints, r.uniform()) - 1}
	for i, rest := 0, int(r.next()%1000); rest >= 0; i++ {
		e.Status, rest = statusShares[i].status, rest-statusShares[i].share
	}
	z1, z2 := r.normals()
	e.LatencyTenths = int64(math.Round(10 * 40 * float64(1+e.Endpoint%7) * math.Exp(0.9*z1)))
	e.Bytes = int64(2000 * math.Exp(1.2*z2))
	binary.LittleEndian.PutUint64(e.Trace[:], r.next())
	binary.LittleEndian.PutUint64(e.Trace[8:], r.next())
	return e
}

// Lateness returns how long before its arrival a row of the live stream happened: up to 5
// seconds, or for one in a thousand up to an hour.
func (d *Dataset) Lateness(row int64) int64 {
	r := d.random(-row)
	if r.next()%1000 == 0 {
		return int64(r.next() % calendar.Hour)
	}
	return int64(r.next() % (5 * calendar.Second))
}

// TenantName returns a tenant's customer_id.
func TenantName(tenant int) string { return fmt.Sprintf("c%04d", tenant) }

var endpointNames, serviceNames = names("/api/v1/resource/%d", endpoints), names("service-%02d", services)

func names(pattern string, n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf(pattern, i)
	}
	return list
}

func (e *Event) service() int     { return e.Endpoint % services }
func (e *Event) latency() float64 { return float64(e.LatencyTenths) / 10 }

// AppendJSON appends the event as a producer would send it.
func (e *Event) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"ts":`...), e.Time, 10)
	dst = append(append(dst, `,"customer_id":"`...), TenantName(e.Tenant)...)
	dst = append(append(dst, `","service":"`...), serviceNames[e.service()]...)
	dst = append(append(dst, `","endpoint":"`...), endpointNames[e.Endpoint]...)
	dst = strconv.AppendInt(append(dst, `","status_code":`...), int64(e.Status), 10)
	dst = strconv.AppendFloat(append(dst, `,"latency_ms":`...), e.latency(), 'f', 1, 64)
	dst = strconv.AppendInt(append(dst, `,"bytes":`...), e.Bytes, 10)
	return append(hex.AppendEncode(append(dst, `,"trace_id":"`...), e.Trace[:]), `"}`...)
}
