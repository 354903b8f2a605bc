package broker_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

const (
	summary  = "SELECT COUNT(*), COUNT(DISTINCT id), MAX(id) FROM t"
	allReady = "SELECT COUNT(*) FROM system.replicas WHERE NOT ready OR leaving"
)

// feed is a topic of rows that are numbered from 1.
type feed struct {
	*testbed.Kafka
	rows int
}

func newFeed(t *testing.T, bed *testbed.Bed, options string) *feed {
	f := &feed{Kafka: testbed.FakeKafka(t)}
	bed.Exec("CREATE TABLE t (who VARCHAR, id BIGINT, text VARCHAR) WITH (tenant_column = 'who', %s, %s)", f.NewTopic("t", 4), options)
	return f
}

// add returns the summary of all rows so far.
func (f *feed) add(rows int) string {
	var records []string
	for range rows {
		f.rows++
		records = append(records, fmt.Sprintf(`{"who": "w%d", "id": %d, "text": "%s"}`, f.rows%10, f.rows, rand.Text()))
	}
	f.Produce("t", []int32{0, 1, 2, 3}, records...)
	return fmt.Sprint(f.rows, f.rows, f.rows)
}

// wantForEachTenant asks at once, with no wait. Each server is some tenant's first choice.
func wantForEachTenant(t *testing.T, bed *testbed.Bed, rows int) {
	t.Helper()
	for who := range 10 {
		if got := testbed.Text(bed.Tenant(fmt.Sprint("w", who)).SQL(t.Context(), "SELECT COUNT(*) FROM t")); got != fmt.Sprint(rows/10) {
			t.Errorf("tenant %d gets %s, want %d", who, got, rows/10)
		}
	}
}

func TestAServerThatHangsIsPassedOverAndTwoGive503(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 2)
	bed.Want(summary, newFeed(t, bed, "shards = 2").add(100))
	for _, server := range cluster.Servers {
		bed.Await(allReady, "0")
		server.FromBrokers.Cut()
		wantForEachTenant(t, bed, 100)
		server.FromBrokers.Mend()
	}
	for _, server := range cluster.Servers {
		server.FromBrokers.Cut()
	}
	bed.WantError(summary, "unavailable", "cannot reach server")
	cluster.Servers[1].FromBrokers.Mend()
	bed.Await(summary, "100 100 100")
}

func TestALaggingReplicaIsAvoided(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 2)
	f := newFeed(t, bed, "shards = 1, seal_rows = 10")
	bed.Want(summary, f.add(100))
	// Where its files cannot be written, a replica soon stops consuming.
	folder := cluster.Servers[0].Config.DataDir
	testbed.Must(t, errors.Join(os.RemoveAll(filepath.Join(folder, "work")), os.RemoveAll(filepath.Join(folder, "segments"))))
	f.add(200)
	bed.Await("SELECT COUNT(*) FROM system.replicas WHERE error LIKE '%consumption waits%'", "1")
	bed.Want(summary, "300 300 300")
	wantForEachTenant(t, bed, 300)
}

func TestWithoutEtcdQueriesAndConsumptionGoOnUntilTheBudgetsFill(t *testing.T) {
	t.Parallel()
	first, cluster := testbed.Cluster(t, 1)
	server := cluster.Servers[0]
	server.Stop()
	server.Config.PendingDisk = 1
	server.Start()
	first.Stop()
	bed, toEtcd := cluster.AddBroker()
	f := newFeed(t, bed, "seal_rows = 2000")
	bed.Want(summary, f.add(100))
	bed.Exec("ALTER TABLE t SEAL")
	toEtcd.Cut()
	server.ToEtcd.Cut()
	bed.Want(summary, f.add(20_000))
	all := f.add(100_000)
	bed.Await("SELECT MIN(error LIKE '%consumption waits%--pending-disk%etcd%'), SUM(lag) > 0 FROM system.partitions", "true true")
	bed.Await("SELECT COUNT(*) = COUNT(DISTINCT id), COUNT(*) > 20100 FROM t", "true true")
	toEtcd.Mend()
	server.ToEtcd.Mend()
	bed.Want(summary, all)
}

func TestABrokerThatMissedTheGrowthOfShardsGivesNoSmallerNumber(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 2)
	f := newFeed(t, bed, "shards = 1")
	bed.Want(summary, f.add(100))
	stale, toEtcd := cluster.AddBroker()
	toEtcd.Cut()
	bed.Exec("ALTER TABLE t SET (shards = 2)")
	all := f.add(100)
	bed.Want(summary, all)
	stale.WantError(summary, "unavailable", "has changed")
	toEtcd.Mend()
	stale.Await(summary, all)
	toEtcd.Close()
	stale.Stop() // which must not wait for etcd
}

func TestReplicasOfAPausedTableAgree(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 2)
	f := newFeed(t, bed, "shards = 2")
	f.add(5000)
	bed.Exec("ALTER TABLE t PAUSE")
	all, paused := f.add(100), testbed.Text(bed.Exec(summary), nil)
	for _, server := range cluster.Servers {
		server.Stop()
		if got := testbed.Text(bed.SQL(t.Context(), summary)); got != paused {
			t.Errorf("one replica says %s, and the other %s", paused, got)
		}
		server.Start()
	}
	bed.Exec("ALTER TABLE t RESUME")
	bed.Want(summary, all)
}

// One replica each, so that only warming the new one first can keep the table answering.
func TestShardsMoveWithNoFailedQueryAndEachRowOnce(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 1)
	f := newFeed(t, bed, "shards = 4, replicas = 1, seal_rows = 20")
	bed.WantError(fmt.Sprintf("ALTER SERVER '%s' DRAIN", cluster.Servers[0].Config.Advertise), "bad_request", "no other server")
	bed.WantError("ALTER SERVER 'nobody' DRAIN", "not_found", "system.servers")
	done := make(chan struct{})
	var load sync.WaitGroup
	load.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				bed.Want(summary, f.add(10))
			}
		}
	})
	defer load.Wait()
	defer close(done)
	cluster.AddServer()
	bed.Await("SELECT shards FROM system.servers", "2 | 2")
	bed.Exec("ALTER SERVER '%s' DRAIN", cluster.Servers[0].Config.Advertise)
	bed.Await("SELECT shards, draining FROM system.servers ORDER BY 1", "0 true | 4 false")
	bed.Exec("ALTER SERVER '%s' RESUME", cluster.Servers[0].Config.Advertise)
	bed.Exec("ALTER TABLE t SET (replicas = 2)")
	bed.Await("SELECT COUNT(*) FROM system.replicas WHERE ready", "8")
	cluster.Servers[1].Stop()
}

func TestAServerRefusesABrokerWithAnotherSecret(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 1)
	newFeed(t, bed, "shards = 1")
	server := cluster.Servers[0]
	server.Stop()
	server.Config.ClusterSecret = "another"
	server.Start()
	bed.WantError(summary, "unavailable", "GAMAY_CLUSTER_SECRET")
}

func TestRestoreTakesASingleNodeToAClusterAndLeavesItAlone(t *testing.T) {
	t.Parallel()
	single := testbed.Single(t)
	f := newFeed(t, single, "seal_rows = 30")
	f.add(100)
	single.Exec("ALTER TABLE t SEAL")
	single.Exec("ALTER TABLE t COMPACT")
	single.Exec("CREATE TABLE files (n INT)")
	load := func(bed *testbed.Bed) client.Imported {
		imported, err := bed.Import(t.Context(), "files", "json", "key", strings.NewReader(`{"n": 7}`))
		testbed.Must(t, err)
		return imported
	}
	load(single)
	all, restore := f.add(20), fmt.Sprintf("RESTORE FROM 'file://%s/deep'", single.Config.DataDir)

	bed, _ := testbed.Cluster(t, 2)
	bed.WantError("RESTORE", "not_found", "no such backup")
	bed.WantError(restore+" WITH (as_of = '2001-01-01')", "not_found", "no such backup")
	bed.WantError("RESTORE FROM 's3://key:secret@bucket'", "bad_request", "takes no credentials")
	bed.Exec("CREATE TABLE files (other INT)")
	bed.WantError(restore, "table_exists", `"files"`)
	bed.Exec("DROP TABLE files")
	for range 2 {
		if got := bed.Exec("%s", restore).Rows; len(got) != 2 || fmt.Sprint(got[1][:2]) != "[t 100]" {
			t.Errorf("RESTORE returns %v", got)
		}
		bed.Want(summary, all)
	}
	if !load(bed).Repeated {
		t.Error("the import's key was not restored")
	}
	bed.Want("SELECT n FROM files", "7")
	bed.Want("SELECT COUNT(*) FROM system.replicas", "4")
	bed.Exec("DROP TABLE t")
	bed.WantError(restore, "invalid_table", "restore it into a new one")
	single.Want(summary, all)
}

func TestAServerWithAnEmptyDiskRebuildsItself(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 1)
	f, server := newFeed(t, bed, "shards = 2, seal_rows = 30"), cluster.Servers[0]
	bed.Want(summary, f.add(100))
	for _, name := range []string{"", "named", "named"} {
		server.Stop()
		server.Config.DataDir, server.Config.ServerID = t.TempDir(), name
		all := f.add(50)
		server.Start()
		testbed.Eventually(t, func() error {
			got, err := bed.SQL(t.Context(), summary)
			if err == nil && testbed.Text(got, nil) != all {
				t.Errorf("the first answer is %v", got.Rows)
			}
			return err
		})
	}
}

func TestMembersOfALostClusterLeaveAnEmptyEtcdAlone(t *testing.T) {
	t.Parallel()
	first, cluster := testbed.Cluster(t, 1)
	first.Stop()
	bed, toEtcd := cluster.AddBroker()
	f := newFeed(t, bed, "seal_rows = 30")
	bed.Want(summary, f.add(100))
	empty := testbed.Etcd(t)
	for _, link := range []*rig.Link{toEtcd, cluster.Servers[0].ToEtcd} {
		link.Aim(empty)
		link.Reset()
	}
	testbed.Eventually(t, func() error {
		if got := testbed.Text(bed.SQL(t.Context(), "CREATE TABLE other (n INT)")); !strings.Contains(got, "RESTORE into a new cluster") {
			return errors.New(got)
		}
		return nil
	})
	bed.Want(summary, f.add(100))
}

func TestAnImportThatNoServerCanFetchChangesNothing(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 2)
	bed.Exec("CREATE TABLE t (n INT)")
	for _, server := range cluster.Servers {
		bed.ImportLines("t", `{"n": 1}`)
		testbed.Must(t, os.RemoveAll(filepath.Join(server.Config.DataDir, "segments")))
	}
	if _, err := bed.Import(t.Context(), "t", "json", "", strings.NewReader(`{"n": 1}`)); err == nil || !strings.Contains(err.Error(), "can take the import") {
		t.Errorf("the import: %v", err)
	}
	bed.Want("SELECT SUM(n) FROM t", "2")
}

func TestStatementsPassOverAReplicaThatIsCutOffFromEtcd(t *testing.T) {
	t.Parallel()
	bed, cluster := testbed.Cluster(t, 2)
	f := newFeed(t, bed, "shards = 2")
	bed.Want(summary, f.add(100))
	cluster.Servers[0].ToEtcd.Cut()
	bed.Exec("ALTER TABLE t SEAL")
	bed.Want("SELECT SUM(rows) FROM system.segments", "100")
	bed.Exec("CREATE TABLE later (n INT) WITH (shared = true)") // which that server does not hear of
	for who := range 10 {
		if got := testbed.Text(bed.Tenant(fmt.Sprint("w", who)).SQL(t.Context(), "SELECT COUNT(*) FROM t WHERE id NOT IN (SELECT n FROM later)")); got != "10" {
			t.Errorf("tenant %d gets %s", who, got)
		}
	}
}
