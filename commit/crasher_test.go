package commit_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/deepstore"
)

var errCrashed = errors.New("the process has crashed")

const never = -1

// crasher ends one life of a node at a chosen step: before, amid or after a call that changes etcd or
// moves a file. From then on nothing that the node does has any effect, not even its cleaning up.
type crasher struct {
	folder, remains string
	end             context.CancelFunc

	mu        sync.Mutex
	stepsLeft int
	crashedAt string
}

func (c *crasher) crashAt(step int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stepsLeft = step
}

func (c *crasher) crashed() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.crashedAt
}

func (c *crasher) step(name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stepsLeft--; c.crashedAt == "" && c.stepsLeft == -1 { // from never it only falls further
		c.crashedAt = name
		c.keepRemains()
		c.end()
	}
	if c.crashedAt != "" {
		return errCrashed
	}
	return nil
}

// keepRemains saves the local files as they are now. Those that go meanwhile went before the crash.
func (c *crasher) keepRemains() {
	_ = filepath.WalkDir(c.folder, func(path string, entry fs.DirEntry, err error) error {
		if kept := c.remains + strings.TrimPrefix(path, c.folder); err == nil && entry.IsDir() {
			_ = os.MkdirAll(kept, 0o700)
		} else if content, err := os.ReadFile(path); err == nil {
			_ = os.WriteFile(kept, content, 0o600)
		}
		return nil
	})
}

func around[T any](c *crasher, name string, call func() (T, error)) (none T, _ error) {
	if err := c.step("before " + name); err != nil {
		return none, err
	}
	result, err := call()
	if err := c.step("after " + name); err != nil {
		return none, err
	}
	return result, err
}

type crashingKV struct {
	clientv3.KV
	*crasher
}

func (kv crashingKV) Txn(ctx context.Context) clientv3.Txn {
	return &crashingTxn{Txn: kv.KV.Txn(ctx), crasher: kv.crasher}
}

type crashingTxn struct {
	clientv3.Txn
	*crasher
	writes string // the kind of the first key that it puts
}

func (t *crashingTxn) If(checks ...clientv3.Cmp) clientv3.Txn { t.Txn.If(checks...); return t }
func (t *crashingTxn) Else(ops ...clientv3.Op) clientv3.Txn   { t.Txn.Else(ops...); return t }

func (t *crashingTxn) Then(ops ...clientv3.Op) clientv3.Txn {
	if t.Txn.Then(ops...); len(ops) > 0 && ops[0].IsPut() {
		t.writes = filepath.Base(filepath.Dir(string(ops[0].KeyBytes())))
	}
	return t
}

func (t *crashingTxn) Commit() (*clientv3.TxnResponse, error) {
	if t.writes == "" {
		return t.Txn.Commit()
	}
	return around(t.crasher, "writing "+t.writes, t.Txn.Commit)
}

type crashingLease struct {
	clientv3.Lease
	*crasher
	granted *sync.Map
}

func (l crashingLease) Grant(_ context.Context, seconds int64) (*clientv3.LeaseGrantResponse, error) {
	grant, err := l.Lease.Grant(context.Background(), seconds)
	if err == nil {
		l.granted.Store(grant.ID, true)
	}
	return grant, err
}

func (l crashingLease) Revoke(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseRevokeResponse, error) {
	return around(l.crasher, "ending a lease", func() (*clientv3.LeaseRevokeResponse, error) { return l.Lease.Revoke(ctx, id) })
}

type crashingStore struct {
	deepstore.Store
	*crasher
}

func (s crashingStore) Put(ctx context.Context, name string, content *io.SectionReader) error {
	what := "uploading " + filepath.Ext(name)
	_, err := around(s.crasher, what, func() (any, error) {
		if err := s.step("amid " + what); err != nil {
			return nil, errors.Join(err, s.Store.Put(ctx, name+".tmp", io.NewSectionReader(content, 0, content.Size()/2)))
		}
		return nil, s.Store.Put(ctx, name, content)
	})
	return err
}

// Get takes its step once the local file has been begun.
func (s crashingStore) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	body, err := s.Store.Get(ctx, name)
	return &crashingBody{ReadCloser: body, crasher: s.crasher}, err
}

type crashingBody struct {
	io.ReadCloser
	*crasher
}

func (b *crashingBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if err != nil {
		return n, cmp.Or(b.step("amid downloading"), err)
	}
	return n, nil
}
