//go:build integration

package integration

import (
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

func TestAFullDiskSlowsIngestionAndSaysWhy(t *testing.T) {
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("a small disk needs a mount namespace")
	}
	const rows, diskMiB = 60_000, 300
	ctx, r, kafka := t.Context(), newRig(t), testbed.FakeKafka(t)
	address, folder := r.Address(), r.Path("disk")
	testbed.Must(t, os.Mkdir(folder, 0o700))
	node := must(r.Start(ctx, address, "unshare", "--map-root-user", "--mount", "sh", "-c",
		fmt.Sprintf(`mount -t tmpfs -o size=%dm disk "$1" && exec "$2" serve --data-dir "$1" --listen "$3"`, diskMiB),
		"sh", folder, must(r.Build(ctx, "gamay", "./cmd/gamay"))(t), address))(t)
	admin := r.Admin(node)
	must(admin.SQL(ctx, fmt.Sprintf("CREATE TABLE t (id INT, text VARCHAR) WITH (%s, seal_rows = 2000)", kafka.NewTopic("t", 1))))(t)

	// Something else fills the disk, up to just short of what Gamay leaves free.
	ballast := must(os.Create(fmt.Sprintf("/proc/%d/root%s/ballast", node.PID(), folder)))(t)
	defer ballast.Close()
	for full := false; !full; {
		_, err := disk.Sparing(ballast).Write(make([]byte, 256<<10))
		full = err != nil
	}
	var records []string
	for id := range rows {
		records = append(records, fmt.Sprintf(`{"id": %d, "text": "%s"}`, id, rand.Text()))
	}
	kafka.Produce("t", []int32{0}, records...)
	testbed.Await(t, admin, "SELECT lag > 0, error LIKE 'consumption waits%is full%' FROM system.partitions", "true true")
	testbed.Await(t, admin, fmt.Sprintf("SELECT COUNT(*) = MAX(id) + 1, COUNT(*) < %d FROM t", rows), "true true")
	if _, err := admin.Import(ctx, "t", "json", "", strings.NewReader(strings.Join(records, "\n"))); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Errorf("an import: %v", err)
	}
	must(admin.SQL(ctx, "CREATE TABLE small (n INT)"))(t)

	testbed.Must(t, ballast.Truncate(0))
	testbed.Await(t, admin, "SELECT COUNT(*), COUNT(DISTINCT id) FROM t", fmt.Sprint(rows, rows))
}
