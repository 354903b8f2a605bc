package broker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testbed"
)

func TestALostServerGivesErrorsUntilItsShardsHaveMoved(t *testing.T) {
	kafka := testbed.FakeKafka(t)
	bed, cluster := testbed.Cluster(t, 2)
	bed.Exec("CREATE TABLE t (n INT) WITH (%s, replicas = 1)", kafka.NewTopic("t", 2))
	kafka.Produce("t", []int32{0, 1}, `{"n": 1}`, `{"n": 2}`)
	bed.Exec("ALTER TABLE t SEAL")
	kafka.Produce("t", []int32{0, 1}, `{"n": 4}`, `{"n": 8}`)
	bed.Want("SELECT SUM(n) FROM t", "15")
	cluster.Servers[0].Stop()
	testbed.Eventually(t, func() error {
		got := testbed.Text(bed.SQL(t.Context(), "SELECT SUM(n) FROM t"))
		if strings.HasPrefix(got, "unavailable: ") {
			return fmt.Errorf("the answer is still %s", got)
		} else if got != "15" {
			t.Fatalf("the answer is %s", got)
		}
		return nil
	})
	bed.Want("SELECT shards, (SELECT COUNT(*) FROM t) FROM system.servers", "2 4")
}

func TestImportsAppearWholeAcrossShards(t *testing.T) {
	const rows, imports = 250_000, 4
	bed, _ := testbed.Cluster(t, 2)
	bed.Exec("CREATE TABLE t (n INT) WITH (seal_rows = 1000, replicas = 1)")
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range imports {
			bed.ImportLines("t", strings.Repeat("{\"n\": 1}\n", rows))
		}
	}()
	defer func() { <-done }()
	for count := 0; count < rows*imports; {
		got := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*) FROM t"))
		if _, err := fmt.Sscan(got, &count); err != nil || count%rows != 0 {
			t.Fatalf("the count is %s", got)
		}
	}
	bed.Want("SELECT shard FROM system.segments GROUP BY shard ORDER BY shard", "0 | 1")
}
