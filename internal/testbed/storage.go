package testbed

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/schema"
)

// EmptyStorage returns a catalog and a deep store with no node, for tests of how commits race.
func EmptyStorage(t testing.TB) (s commit.Storage) {
	ctx := t.Context()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{Etcd(t)}})
	Must(t, err)
	t.Cleanup(func() { _ = etcd.Close() })
	s.Catalog, err = catalog.Open(ctx, etcd)
	Must(t, err)
	go s.Catalog.Follow(ctx)
	s.Store, err = deepstore.Open("file://" + t.TempDir())
	Must(t, err)
	return s
}

// Storage is EmptyStorage with one table, t, which has the INT column n and one shard.
func Storage(t testing.TB) (commit.Storage, *catalog.Table) {
	s := EmptyStorage(t)
	def := schema.Definition{ID: "id", Name: "t", Columns: []schema.Column{{ID: 1, Name: "n", Type: schema.Int}}}
	_, err := s.Catalog.CreateTable(t.Context(), catalog.Definition{Definition: def}, catalog.Placement{{{Server: "server"}}})
	Must(t, err)
	return s, s.Catalog.State().Named("t")
}
