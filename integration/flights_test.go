//go:build integration

package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/rig"
	"github.com/gamaydb/gamay/sql"
)

const flightsTable = `CREATE TABLE %s (date TIMESTAMP, delay INT, distance INT, origin VARCHAR, destination VARCHAR) WITH (
	time_column = 'date', tenant_column = 'origin', inverted_index = 'destination', star_tree_dimensions = 'destination',
	star_tree_metrics = 'SUM(delay), SUM(distance), APPROX_PERCENTILE(delay)', %s)`

func newRig(t *testing.T) *rig.Rig {
	r, err := rig.New()
	testbed.Must(t, err)
	t.Cleanup(r.Close)
	return r
}

func dataFile(t *testing.T, name string) string {
	if os.Getenv("GAMAY_TEST_DATA") == "" {
		t.Skip("GAMAY_TEST_DATA is not set")
	}
	return filepath.Join(os.Getenv("GAMAY_TEST_DATA"), name)
}

func TestFlightsThroughKafkaSurviveAKilledServer(t *testing.T) {
	const flights = 3_000_000
	ctx, r, parquet := t.Context(), newRig(t), dataFile(t, "flights-3m.parquet")
	duck, err := peers.StartEmbedded(ctx, r, "duckdb")
	testbed.Must(t, err)
	defer duck.Close()
	_, err = duck.SQL("CREATE TABLE flights AS FROM "+sql.QuoteString(parquet), "COPY flights TO "+sql.QuoteString(r.Path("flights.json")))
	testbed.Must(t, err)
	broker, err := r.Kafka(ctx)
	testbed.Must(t, err)
	cluster, err := r.Cluster(ctx, 2)
	testbed.Must(t, err)
	admin, kafka := r.Admin(cluster.Brokers[0]), testbed.DialKafka(t, broker.Address)
	_, err = admin.SQL(ctx, fmt.Sprintf(flightsTable, "flights", kafka.NewTopic("flights", 4)+", seal_rows = 200000, replicas = 1"))
	testbed.Must(t, err)

	file, err := os.Open(r.Path("flights.json"))
	testbed.Must(t, err)
	defer file.Close()
	lines, producer, sent := bufio.NewScanner(file), kafka.Producer(), 0
	produceUpTo := func(total int) {
		for ; sent < total && lines.Scan(); sent++ {
			producer.Produce(ctx, &kgo.Record{Topic: "flights", Partition: int32(sent / 100 % 4), Value: []byte(lines.Text())}, func(_ *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	produceUpTo(flights * 2 / 5)
	testbed.Eventually(t, func() error {
		if got := testbed.Text(admin.SQL(ctx, "SELECT shard FROM system.segments GROUP BY shard ORDER BY shard")); got != "0 | 1" {
			return fmt.Errorf("the shards that have sealed are %q", got)
		}
		return nil
	})
	produceUpTo(flights / 2)
	cluster.Servers[0].Kill()
	if got := testbed.Text(admin.SQL(ctx, "SELECT COUNT(*) FROM flights")); !strings.HasPrefix(got, "unavailable: ") {
		t.Errorf("with a server dead the answer is %s", got)
	}
	produceUpTo(flights * 3 / 5)
	testbed.Must(t, cluster.Servers[0].Start(ctx))
	produceUpTo(flights)
	testbed.Must(t, producer.Flush(ctx))
	testbed.Eventually(t, func() error {
		_, err := admin.Query(ctx, testbed.Latest("SELECT COUNT(*) FROM flights"))
		return err
	})
	if got := testbed.Text(admin.SQL(ctx, "SELECT COUNT(*) FROM system.rejects")); got != "0" || sent != flights {
		t.Fatalf("%d flights were sent, and %s rejected", sent, got)
	}
	compareFlights(t, admin, duck, "flights")

	// The same file, imported.
	_, err = admin.SQL(ctx, fmt.Sprintf(flightsTable, "imported", "seal_rows = 1000000"))
	testbed.Must(t, err)
	run(t, r, admin, "", "import", "imported", parquet)
	compareFlights(t, admin, duck, "imported")
}

// compareFlights asks as each airport, with that airport's token.
func compareFlights(t *testing.T, admin client.Client, duck *peers.Embedded, table string) {
	origins, err := duck.SQL("SELECT origin, quantile_disc(delay, 0.95) FROM flights GROUP BY origin")
	if err != nil || len(origins) != 229 {
		t.Fatalf("%d origins, %v", len(origins), err)
	}
	for _, row := range origins {
		token, err := admin.Mint(t.Context(), client.Grant{Tenant: row[0].(string)})
		testbed.Must(t, err)
		for _, query := range []string{
			"SELECT COUNT(*), SUM(delay), SUM(distance) FROM %s",
			"SELECT destination, COUNT(*) AS n, SUM(delay) FROM %s GROUP BY destination ORDER BY n DESC, destination LIMIT 10",
			"SELECT COUNT(*), SUM(delay) FROM %s WHERE date >= '2001-02-03 04:05:06' AND date < '2001-05-06 07:08:09'",
		} {
			want, err := duck.SQL(fmt.Sprintf(query, fmt.Sprintf("(FROM flights WHERE origin = '%s')", row[0])))
			testbed.Must(t, err)
			got, err := admin.As(token).SQL(t.Context(), fmt.Sprintf(query, table))
			testbed.Must(t, err)
			if err := testbed.SameRows(got.Rows, want); err != nil {
				t.Errorf("as %s: %s: %v", row[0], fmt.Sprintf(query, table), err)
			}
		}
		result, err := admin.As(token).SQL(t.Context(), "SELECT APPROX_PERCENTILE(delay, 0.95) FROM "+table)
		testbed.Must(t, err)
		got, _ := result.Rows[0][0].(json.Number).Float64()
		if want, _ := row[1].(json.Number).Float64(); math.Abs(got-want) > 0.01*math.Abs(want) {
			t.Errorf("the p95 of %s in %s is %v, want %v", row[0], table, got, want)
		}
	}
}
