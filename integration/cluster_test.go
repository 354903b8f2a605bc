//go:build integration

package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

func TestServersComeAndGoWithNoFailedQueryAndAllCanBeRestored(t *testing.T) {
	s := newStack(t)
	tr := startTraffic(s, true)
	step := func(name string, do func()) {
		t.Helper()
		time.Sleep(time.Second) // of traffic
		start := time.Now()
		tr.slowest.Store(0)
		do()
		s.awaitSettled()
		t.Logf("%s: settled after %v; the slowest query took %v", name, time.Since(start).Round(time.Millisecond), time.Duration(tr.slowest.Load()).Round(time.Millisecond))
	}
	for i, server := range s.Servers {
		step(fmt.Sprint("SIGKILL of server ", i), func() {
			server.Kill()
			time.Sleep(2 * time.Second)
			testbed.Must(t, server.Start(t.Context()))
		})
	}
	step("SIGSTOP of a server", func() {
		defer suspend(s.Servers[0])()
		time.Sleep(pastLease)
	})
	step("a rolling restart", func() {
		for _, server := range s.Servers {
			if code := server.Stop(); code != 0 {
				t.Errorf("the exit code is %d", code)
			}
			testbed.Must(t, server.Start(t.Context()))
			awaitHealth(t, server)
		}
	})
	step("a join", func() {
		s.addServer()
		testbed.Await(t, s.admins()[0], "SELECT shards FROM system.servers ORDER BY shards", "1 | 1 | 2 | 2")
	})
	step("more shards", func() { s.exec("ALTER TABLE t SET (shards = 6)") })
	step("a drain", func() {
		s.exec("ALTER SERVER '%s' DRAIN", s.toServers[0].Address)
		s.Servers[0].Kill()
	})
	step("the loss of a server", s.Servers[1].Kill)
	testbed.Await(t, s.admins()[0], "SELECT shards FROM system.servers", "6 | 6")
	tr.stop()
	tr.report()
	tr.auditAll(tr.brokers...)

	const query = "SELECT who, part, COUNT(*), MIN(ts), MAX(ts), SUM(mark), APPROX_PERCENTILE(seq, 0.9) FROM t GROUP BY who, part ORDER BY who, part"
	before := testbed.Text(s.exec(query), nil)
	wantTheSame := func(admin client.Client) {
		t.Helper()
		tr.auditAll(admin)
		if after := testbed.Text(admin.SQL(t.Context(), query)); after != before {
			t.Errorf("before the restore: %s\nafter it: %s", before, after)
		}
	}
	original := s.exec("SELECT cluster FROM system.backups").Rows[0][0]
	s.loseCluster()
	s.startCluster()
	s.exec("RESTORE")
	wantTheSame(s.admins()[1])

	single := s.rig.Admin(must(s.rig.Gamay(t.Context(), "gamay", "serve", "--data-dir", s.rig.Path("single")))(t))
	must(single.SQL(t.Context(), fmt.Sprintf("RESTORE FROM '%s' WITH (cluster = '%s')", rig.Bucket(s.s3.Address), original)))(t)
	wantTheSame(single)
}
