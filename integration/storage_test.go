//go:build integration

package integration

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/disk"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

func TestS3KeepsFilesAndLosesOrphans(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	location := rig.Bucket(must(r.S3(ctx))(t).Address)
	t.Setenv("AWS_ACCESS_KEY_ID", "gamay")
	t.Setenv("AWS_SECRET_ACCESS_KEY", r.S3Secret)
	s, _ := testbed.Storage(t)
	s.Store = must(deepstore.Open(location))(t)
	put := func(store deepstore.Store, name string) error {
		return store.Put(ctx, name, io.NewSectionReader(strings.NewReader(name), 0, int64(len(name))))
	}
	const moreThanAPage = 1010
	for i := range moreThanAPage {
		testbed.Must(t, put(s.Store, fmt.Sprintf("%s/id/lost-%d.seg", s.Catalog.ClusterID, i)))
	}
	stranger := s.Catalog.ClusterID + "0/id/file.seg"
	testbed.Must(t, put(s.Store, stranger))
	testbed.Must(t, (&commit.Collector{Storage: s}).Sweep(ctx, time.Now()))
	if left := must(s.Store.List(ctx, s.Catalog.ClusterID))(t); len(left) != 1 || len(must(s.Own().Backups(ctx))(t)) != 1 {
		t.Errorf("the collector has left %v", left)
	}
	body := must(s.Store.Get(ctx, stranger))(t)
	defer body.Close()
	if content := must(io.ReadAll(body))(t); string(content) != stranger {
		t.Errorf("another cluster's file holds %q", content)
	}
	if _, err := s.Store.Get(ctx, "nothing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that is not there: %v", err)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	if err := put(must(deepstore.Open(location))(t), "file"); err == nil || !strings.Contains(err.Error(), "signature") {
		t.Errorf("with the wrong key: %v", err)
	}
}

// onSmallDisk starts cmd/NAME with a data folder of some MiB. fill has something else take all that
// Gamay would use of it, and returns the way to give that back.
func onSmallDisk(t *testing.T, r *rig.Rig, mebibytes int, name string, args ...string) (p *rig.Process, fill func() (free func())) {
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("a small disk needs a mount namespace")
	}
	address, folder, program := r.Address(), t.TempDir(), must(r.Build(t.Context(), name, "./cmd/"+name))(t)
	script := fmt.Sprintf(`mount -t tmpfs -o size=%dm disk "$0" && exec "$@" --data-dir "$0" --listen %s`, mebibytes, address)
	p = must(r.Start(t.Context(), address, "unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", script, folder, program}, args...)...))(t)
	return p, func() func() {
		ballast := must(os.Create(fmt.Sprintf("/proc/%d/root%s/ballast", p.PID(), folder)))(t)
		t.Cleanup(func() { _ = ballast.Close() })
		for err := error(nil); err == nil; {
			_, err = disk.Sparing(ballast).Write(make([]byte, 256<<10))
		}
		return func() { testbed.Must(t, ballast.Truncate(0)) }
	}
}

func wordyRecords(rows int) (records []string) {
	for id := range rows {
		records = append(records, fmt.Sprintf(`{"id": %d, "text": "%s"}`, id, rand.Text()))
	}
	return records
}

func TestAFullReplicaMakesRoomForAnothersMerge(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	etcd, deep := must(r.Etcd(ctx, 1))(t)[0].Address, "file://"+r.Path("deep")
	cluster := r.NewCluster([]string{etcd}, deep)
	testbed.Must(t, cmp.Or(cluster.AddServer(ctx), cluster.AddBroker(ctx)))
	admin := r.Admin(cluster.Brokers[0])
	must(admin.SQL(ctx, "CREATE TABLE t (id INT, text VARCHAR)"))(t)
	for range 2 {
		must(admin.Import(ctx, "t", "json", "", strings.NewReader(strings.Join(wordyRecords(50_000), "\n"))))(t)
	}
	_, fill := onSmallDisk(t, r, 50, "server", "--etcd", etcd, "--deep-store", deep)
	const ready = "SELECT COUNT(*) FROM system.replicas WHERE ready"
	testbed.Await(t, admin, ready, "2")
	fill()
	must(admin.SQL(ctx, "ALTER TABLE t COMPACT"))(t)
	testbed.Await(t, admin, ready, "2")
	cluster.Servers[0].Kill()
	testbed.Await(t, admin, "SELECT COUNT(*), (SELECT COUNT(*) FROM system.segments) FROM t", "100000 1")
	testbed.Await(t, admin, ready, "1")
}

func TestAFullDiskSlowsIngestionAndSaysWhy(t *testing.T) {
	const rows = 60_000
	ctx, r, kafka := t.Context(), newRig(t), testbed.FakeKafka(t)
	node, fill := onSmallDisk(t, r, 300, "gamay", "serve")
	admin := r.Admin(node)
	must(admin.SQL(ctx, fmt.Sprintf("CREATE TABLE t (id INT, text VARCHAR) WITH (%s, seal_rows = 2000)", kafka.NewTopic("t", 1))))(t)
	free, records := fill(), wordyRecords(rows)
	kafka.Produce("t", []int32{0}, records...)
	testbed.Await(t, admin, "SELECT lag > 0, error LIKE 'consumption waits%is full%' FROM system.partitions", "true true")
	testbed.Await(t, admin, fmt.Sprintf("SELECT COUNT(*) = MAX(id) + 1, COUNT(*) < %d FROM t", rows), "true true")
	if _, err := admin.Import(ctx, "t", "json", "", strings.NewReader(strings.Join(records, "\n"))); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Errorf("an import: %v", err)
	}
	must(admin.SQL(ctx, "CREATE TABLE small (n INT)"))(t)

	free()
	testbed.Await(t, admin, "SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprint(rows, rows))
}
