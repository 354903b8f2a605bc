package node

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/api"
	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/disk"
	"github.com/gamaydb/gamay/server"
	"github.com/gamaydb/gamay/tenancy/auth"
)

// ServerSettings are the flags of any process that has a server.
type ServerSettings struct {
	MutableMemory int64 `default:"1024" placeholder:"MIB" help:"Memory for rows that are not yet sealed, across all tables."`
	PendingDisk   int64 `default:"10240" placeholder:"MIB" help:"Disk for sealed rows that wait for etcd or the deep store."`
}

// BrokerSettings are the flags of any process that has a broker.
type BrokerSettings struct {
	auth.Settings
	TLSCert         string        `name:"tls-cert" placeholder:"FILE" help:"Answer clients only over TLS, with this certificate."`
	TLSKey          string        `name:"tls-key" placeholder:"FILE" help:"The key of that certificate."`
	CORSOrigins     []string      `name:"cors-origins" placeholder:"ORIGIN" help:"Web origins whose pages may send requests."`
	BackupRetention time.Duration `default:"1h" help:"How long a backup of the catalog, and every file that it lists, stays after the next."`
}

// AddServer starts a server.
func (n *Node) AddServer(s ServerSettings, identity catalog.Server, storage commit.Storage, folder Folder) (*server.Server, error) {
	const leastMiB = 16
	srv, err := server.New(server.Config{Identity: identity, Storage: storage,
		Folders:      commit.Folders{Work: folder.Path("work"), Cache: folder.Path("segments")},
		MutableBytes: max(s.MutableMemory, leastMiB) << 20, PendingBytes: max(s.PendingDisk, 1) << 20})
	if err == nil {
		n.Go(srv.Run)
	}
	return srv, err
}

// AddBroker starts a broker and its HTTP interface. It empties config.Folder.
func (n *Node) AddBroker(s BrokerSettings, config broker.Config) error {
	if err := n.secure("tls", s.TLSCert, s.TLSKey); err != nil {
		return err
	}
	life, end := context.WithCancel(context.Background())
	n.OnStop(end)
	authority, err := auth.New(life, s.Settings, config.Storage.Catalog.State)
	if err != nil {
		return err
	}
	if err := disk.EmptyFolder(config.Folder); err != nil {
		return err
	}
	config.BackupRetention = s.BackupRetention
	b := broker.New(config)
	n.Go(b.Run)
	n.Serve(api.NewServer(api.Config{Broker: b, Auth: authority, CORSOrigins: s.CORSOrigins}))
	return nil
}
