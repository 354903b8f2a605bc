package commit_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"
	"go.uber.org/zap"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/importer"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/server"
	"github.com/gamaydb/gamay/tenancy"
)

// site is what outlives a crash: a part of etcd, a deep store and a local folder.
type site struct {
	t      *testing.T
	etcd   *clientv3.Client
	prefix string
	store  deepstore.Store
	folder string
	leases sync.Map
}

// life is a broker and a server, from their start until they crash or stop.
type life struct {
	*crasher
	ctx     context.Context
	storage commit.Storage
	broker  *broker.Broker
}

// live starts a node that crashes at a step, and has it do something. It returns the step's name, if it came.
func (s *site) live(crashAt int, do func(*life) error) (crashedAt string) {
	ctx, end := context.WithCancel(s.t.Context())
	l := &life{ctx: ctx, crasher: &crasher{folder: s.folder, remains: s.t.TempDir(), end: end, stepsLeft: crashAt}}
	etcd := clientv3.NewCtxClient(ctx)
	etcd.KV, etcd.Watcher = crashingKV{namespace.NewKV(s.etcd.KV, s.prefix), l.crasher}, namespace.NewWatcher(s.etcd.Watcher, s.prefix)
	etcd.Lease = crashingLease{s.etcd.Lease, l.crasher, &s.leases}
	var running sync.WaitGroup
	err := func() error {
		c, err := catalog.Open(ctx, etcd)
		if err != nil {
			return err
		}
		running.Go(func() { c.Follow(ctx) })
		l.storage = commit.Storage{Catalog: c, Store: crashingStore{s.store, l.crasher}}
		identity, folders := catalog.Server{ID: "local"}, commit.Folders{Work: filepath.Join(s.folder, "work"), Cache: filepath.Join(s.folder, "cache")}
		srv, err := server.New(server.Config{Identity: identity, Storage: l.storage, Folders: folders, MutableBytes: 1 << 30, PendingBytes: 1 << 30})
		testbed.Must(s.t, err)
		running.Go(func() { srv.Run(ctx) })
		l.broker = broker.New(broker.Config{Storage: l.storage, Local: srv, Folder: folders.Work})
		if err := c.AwaitServer(ctx, identity); err != nil {
			return err
		}
		return do(l)
	}()
	l.crashAt(never)
	end()
	if running.Wait(); l.crashed() == "" {
		testbed.Must(s.t, err)
	} else {
		s.folder = l.remains
	}
	return l.crashed()
}

// exec returns the first row of the answer. A crash leaves the statement behind.
func (l *life) exec(sql string) (string, error) {
	statement := &broker.Request{Scope: tenancy.Admin(), Queries: []broker.Query{{SQL: sql}}, Options: broker.DefaultOptions()}
	statement.Options.WaitForLatest, statement.Options.Timeout = true, 30*time.Second
	var row []int64
	done := make(chan error, 1)
	go func() {
		done <- l.broker.Execute(statement, time.Now(), func(_ int, a *broker.Answer) error {
			for _, column := range a.Rows {
				row = append(row, column.Ints[0])
			}
			return nil
		})
	}()
	select {
	case err := <-done:
		return fmt.Sprint(row), err
	case <-l.ctx.Done():
		return "", errCrashed
	}
}

func (l *life) run(sql string) error {
	_, err := l.exec(sql)
	return err
}

func records(from, to int) (all []string) {
	for id := from; id < to; id++ {
		all = append(all, fmt.Sprintf(`{"id": %d}`, id))
	}
	return all
}

func (l *life) load(from, to int) error {
	_, err := l.broker.Import(l.ctx, tenancy.Admin(), "t", importer.File{Format: "json", Key: fmt.Sprint(from), Content: strings.NewReader(strings.Join(records(from, to), "\n"))})
	return err
}

// check wants one reject, and each id below one of the given numbers once.
func (l *life) check(t *testing.T, rows ...int) error {
	got, err := l.exec("SELECT COUNT(*), COUNT(DISTINCT id), MAX(id) + 1, (SELECT COUNT(*) FROM system.rejects) FROM t")
	if err == nil && !slices.ContainsFunc(rows, func(n int) bool { return got == fmt.Sprint([]int{n, n, n, 1}) }) {
		t.Errorf("the rows, the ids, the next id and the rejects are %s, want %v rows", got, rows)
	}
	return err
}

// job is something to crash amid. The table has 20 rows before it.
type job struct {
	prepare, do func(*life) error
	rows        int
	// steps must all have been crashed at, or the test has lost its grip.
	steps []string
}

func TestACrashAtAnyStepAndAgainInRecoveryLosesNothing(t *testing.T) {
	slog.SetLogLoggerLevel(slog.LevelError + 1)
	statement := func(sql string) func(*life) error { return func(l *life) error { return l.run(sql) } }
	kafka := testbed.FakeKafka(t)
	create := fmt.Sprintf("CREATE TABLE t (id INT) WITH (%s)", kafka.NewTopic("t", 2))
	kafka.Produce("t", []int32{0, 1}, append(records(0, 10), "poison")...)
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{testbed.Etcd(t)}, Logger: zap.NewNop()})
	testbed.Must(t, err)
	t.Cleanup(func() { _ = etcd.Close() })

	for name, j := range map[string]job{
		"seal":       {statement("SELECT 1"), statement("ALTER TABLE t SEAL"), 20, []string{"before writing segment", "after writing segment"}},
		"import":     {statement("SELECT 1"), func(l *life) error { return l.load(20, 30) }, 30, []string{"after writing segment", "after writing import"}},
		"compaction": {statement("ALTER TABLE t SEAL"), statement("ALTER TABLE t COMPACT"), 20, []string{"before writing merged", "after writing merged"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen, pairs := map[string]bool{}, 0
			// Each pair of a step of the job and a step of the recovery gets a site of its own.
			for first, second := 0, 0; !t.Failed(); pairs++ {
				s := &site{t: t, etcd: etcd, prefix: catalog.NewID(), folder: t.TempDir()}
				s.store, _ = deepstore.Open("file://" + t.TempDir())
				crashedAt := s.live(never, func(l *life) error {
					testbed.Must(t, cmp.Or(l.run(create), l.load(10, 20), l.check(t, 20), j.prepare(l)))
					l.crashAt(first)
					return j.do(l)
				})
				if crashedAt == "" {
					break
				} else if first%2 == 0 {
					s.folder = t.TempDir() // the disk is lost as well
				}
				recovery := func(l *life) error { return cmp.Or(l.check(t, 20, j.rows), j.do(l), l.check(t, j.rows)) }
				crashedAgainAt := s.live(second, recovery)
				s.live(never, recovery)
				s.checkWhatIsLeft(j)
				seen[crashedAt], seen[crashedAgainAt] = true, true
				if second++; testing.Short() {
					first++
				} else if crashedAgainAt == "" {
					first, second = first+1, 0
				}
			}
			delete(seen, "")
			for _, step := range append(j.steps, "after writing uploads", "amid uploading .seg", "amid uploading .gz", "amid downloading") {
				if !seen[step] && !testing.Short() {
					t.Errorf("there was no crash %s", step)
				}
			}
			t.Logf("%d pairs of crashes, at these kinds of step: %q", pairs, slices.Sorted(maps.Keys(seen)))
		})
	}
}

// checkWhatIsLeft lets the leases run out. The collector must then leave just the files that the table needs.
func (s *site) checkWhatIsLeft(j job) {
	for id := range s.leases.Range {
		_, _ = s.etcd.Revoke(s.t.Context(), id.(clientv3.LeaseID)) // most have been
	}
	s.live(never, func(l *life) error {
		testbed.Must(s.t, (&commit.Collector{Storage: l.storage}).Sweep(l.ctx, time.Now()))
		table, cluster := l.storage.Catalog.State().Named("t"), l.storage.Catalog.ClusterID
		stored, err := s.store.List(l.ctx, cluster)
		for _, segment := range table.Segments() {
			stored = slices.DeleteFunc(stored, func(name string) bool { return path.Base(name) == segment.Name })
		}
		if len(stored) != 1 || !strings.HasSuffix(stored[0], ".json.gz") {
			s.t.Errorf("besides the segments, the deep store has %v", stored)
		}
		return err
	})
	s.folder = s.t.TempDir()
	s.live(never, func(l *life) error { return l.check(s.t, j.rows) })
}
