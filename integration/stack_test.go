//go:build integration

package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

// stack is 3 servers and 2 brokers over three members of etcd, Apache Kafka and S3.
// They reach all of these, and each other, through links that can be cut.
type stack struct {
	*rig.Cluster
	t         *testing.T
	rig       *rig.Rig
	kafka, s3 *rig.Process
	etcd      []*rig.Process

	toKafka, toS3     *rig.Link
	toEtcd, toServers []*rig.Link
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		testbed.Must(t, err)
		return value
	}
}

func newStack(t *testing.T) *stack {
	s := &stack{t: t, rig: newRig(t)}
	t.Cleanup(s.keepLogs)
	address := s.rig.Address()
	s.toKafka = s.rig.Link(address)
	s.kafka = must(s.rig.KafkaAt(t.Context(), address, "advertised.listeners=PLAINTEXT://"+s.toKafka.Address))(t)
	s.s3 = must(s.rig.S3(t.Context()))(t)
	s.toS3 = s.rig.Link(s.s3.Address)
	s.startCluster()
	return s
}

// keepLogs saves those of a failed test.
func (s *stack) keepLogs() {
	if !s.t.Failed() {
		return
	}
	kept := must(os.MkdirTemp("", "gamay-logs-"))(s.t)
	for _, log := range must(filepath.Glob(s.rig.Path("*.log")))(s.t) {
		testbed.Must(s.t, os.Rename(log, filepath.Join(kept, filepath.Base(log))))
	}
	s.t.Log("the logs are in", kept)
}

// startCluster starts a new etcd and new members.
func (s *stack) startCluster() {
	s.etcd, s.toEtcd, s.toServers = must(s.rig.Etcd(s.t.Context(), 3))(s.t), nil, nil
	var members []string
	for i, p := range s.etcd {
		s.toEtcd = append(s.toEtcd, s.rig.Link(p.Address))
		members = append(members, s.toEtcd[i].Address)
	}
	s.Cluster = s.rig.NewCluster(members, rig.Bucket(s.toS3.Address))
	for range 3 {
		s.addServer()
	}
	for range 2 {
		testbed.Must(s.t, s.AddBroker(s.t.Context(), "--backup-retention", "1s"))
	}
}

func (s *stack) addServer() {
	link := s.rig.Link("")
	testbed.Must(s.t, s.AddServer(s.t.Context(), "--advertise", link.Address))
	link.Aim(s.Servers[len(s.Servers)-1].Address)
	s.toServers = append(s.toServers, link)
}

// loseCluster ends etcd and every member, and deletes the servers' disks.
func (s *stack) loseCluster() {
	for _, p := range slices.Concat(s.Brokers, s.Servers, s.etcd) {
		p.Kill()
	}
	for _, folder := range s.Folders {
		testbed.Must(s.t, os.RemoveAll(folder))
	}
}

func (s *stack) admins() []client.Client {
	return []client.Client{s.rig.Admin(s.Brokers[0]), s.rig.Admin(s.Brokers[1])}
}

func (s *stack) exec(format string, args ...any) *client.Result {
	s.t.Helper()
	return must(s.admins()[0].SQL(s.t.Context(), fmt.Sprintf(format, args...)))(s.t)
}

// awaitSettled waits until every shard has two replicas, both ready and fresh.
func (s *stack) awaitSettled() {
	s.t.Helper()
	testbed.Await(s.t, s.admins()[0], `SELECT shard, COUNT(*), MAX(error) FROM system.replicas GROUP BY "table", shard
		HAVING COUNT(*) <> 2 OR COUNT(*) FILTER (WHERE ready AND NOT leaving AND staleness_ms < 1000) <> 2`, "")
}

func awaitHealth(t *testing.T, p *rig.Process) {
	t.Helper()
	testbed.Eventually(t, func() error {
		response, err := http.Get("http://" + p.Address + "/health")
		if err != nil {
			return err
		}
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			return fmt.Errorf("/health has status %d", response.StatusCode)
		}
		return nil
	})
}
