// Package broker runs statements: it scatters queries to the servers and merges their answers,
// carries out DDL and imports, and as leader places the replicas and tends the deep store.
//
// Invariants:
//   - An answer includes every shard of the table once, all at one epoch, or it is an error.
//   - Only an admin's scope changes anything but rows, and a scope's claims are checked before any text is parsed.
//   - All scans of one table by a statement or a batch see the same rows.
//   - A statement that changes the catalog succeeds only once a backup has the change.
//   - A broker keeps nothing that another could not rebuild from the catalog.
package broker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/importer"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/rpc"
)

// Time limits. A tenant may ask for less than its own, and the admin for any.
const (
	TenantTimeout = 10 * time.Second
	AdminTimeout  = 5 * time.Minute
	// UpkeepTimeout is for SEAL and COMPACT, which take as long as their rows need.
	UpkeepTimeout = 24 * time.Hour
)

// Config describes a broker.
type Config struct {
	Storage commit.Storage
	// Local is the only server, if that is in this process. Otherwise Dial returns the way to one, without blocking.
	Local rpc.Server
	Dial  func(catalog.Server) *rpc.Client
	// Folder holds the files of imports and restores that are under way.
	Folder string
	// BackupRetention is how long a backup of the catalog stays after the next.
	BackupRetention time.Duration
}

// Broker is safe for concurrent use.
type Broker struct {
	Config
	catalog  *catalog.Catalog
	plans    *plan.Cache
	importer *importer.Importer
	hedging  hedging

	routes   atomic.Pointer[routes]
	routesMu sync.Mutex
}

// New returns a broker. Run it, too, so that it knows how the servers are and can become the leader.
func New(config Config) *Broker {
	b := &Broker{Config: config, catalog: config.Storage.Catalog, plans: plan.NewCache()}
	b.importer = importer.New(config.Storage, config.Folder, b.prefetch)
	b.routes.Store(&routes{})
	return b
}

// Run watches the servers and stands for leader, until ctx ends.
func (b *Broker) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { b.watchPeers(ctx) })
	b.catalog.Campaign(ctx, b.lead)
}
