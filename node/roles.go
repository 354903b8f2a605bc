package node

import (
	"os"

	"github.com/gamaydb/gamay/api"
	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/server"
	"github.com/gamaydb/gamay/tenancy/auth"
)

// ServerSettings are the flags of any process that has a server.
type ServerSettings struct {
	MutableMemory int64 `default:"1024" placeholder:"MIB" help:"Memory for rows that are not yet sealed, across all tables."`
}

// BrokerSettings are the flags of any process that has a broker.
type BrokerSettings struct {
	AdminToken  string   `placeholder:"SECRET" help:"The token that may do everything."`
	JWTSecret   string   `name:"jwt-secret" placeholder:"SECRET" help:"The key that signs tenant tokens (HS256)."`
	CORSOrigins []string `name:"cors-origins" placeholder:"ORIGIN" help:"Web origins whose pages may send requests."`
}

// AddServer starts a server.
func (n *Node) AddServer(s ServerSettings, identity catalog.Server, storage commit.Storage, folder Folder) (*server.Server, error) {
	const leastMiB = 16
	srv, err := server.New(server.Config{Identity: identity, Storage: storage, Folder: folder.Path("segments"),
		MutableBytes: max(s.MutableMemory, leastMiB) << 20})
	if err == nil {
		n.Go(srv.Run)
	}
	return srv, err
}

// AddBroker starts a broker and its HTTP interface. It empties config.Folder.
func (n *Node) AddBroker(s BrokerSettings, config broker.Config) error {
	authority, err := auth.New(s.AdminToken, s.JWTSecret)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(config.Folder); err != nil {
		return err
	}
	if err := os.Mkdir(config.Folder, 0o700); err != nil {
		return err
	}
	b := broker.New(config)
	n.Go(b.Run)
	n.Serve(api.NewServer(api.Config{Broker: b, Auth: authority, CORSOrigins: s.CORSOrigins}))
	return nil
}
