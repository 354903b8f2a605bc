// Package standalone runs all of Gamay in one process: a broker and a server over an embedded
// etcd, and for development a Kafka as well.
//
// Invariants:
//   - The embedded etcd opens no socket.
//   - All state is in the data folder, but for a deep store that was given.
package standalone

import (
	"context"
	"crypto/rand"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/node"
)

// AdminTokenFile is where in the data folder a generated admin token is kept.
const AdminTokenFile = "admin-token"

// Config describes a single node. Missing secrets are generated and kept in DataDir.
type Config struct {
	DataDir   string `required:"" type:"path" placeholder:"DIR" help:"Where the node keeps its state."`
	Listen    string `default:"127.0.0.1:8099" placeholder:"HOST:PORT" help:"Where clients reach it."`
	DevKafka  string `placeholder:"HOST:PORT" help:"Also run a Kafka for development there. It creates topics on first use."`
	DeepStore string `placeholder:"URL" help:"Where sealed segments and backups are kept, if not in the data folder."`
	node.BrokerSettings
	node.ServerSettings
}

// Node is a running single node.
type Node struct {
	*node.Node
	AdminToken string
	// KafkaAddress is that of the development Kafka, if there is one.
	KafkaAddress string
}

// URL returns where the node answers.
func (n *Node) URL() string {
	if n.TLS {
		return "https://" + n.Address
	}
	return "http://" + n.Address
}

// Start returns once the node accepts statements.
func Start(ctx context.Context, config Config) (*Node, error) {
	n := &Node{}
	_, err := node.Start(config.Listen, func(parts *node.Node) error {
		n.Node = parts
		return n.assemble(ctx, config)
	})
	return n, err
}

func (n *Node) assemble(ctx context.Context, config Config) error {
	folder, err := n.ClaimFolder(config.DataDir)
	if err != nil {
		return err
	}
	for file, secret := range map[string]*string{AdminTokenFile: &config.AdminToken, "jwt-secret": &config.JWTSecret} {
		if *secret != "" {
			continue
		}
		if *secret, err = folder.Remember(file, rand.Text()+rand.Text()); err != nil {
			return err
		}
	}
	n.AdminToken = config.AdminToken
	if config.DevKafka != "" {
		if err := n.startKafka(config.DevKafka, folder.Path("kafka")); err != nil {
			return err
		}
	}
	store, err := openStore(config.DeepStore, folder)
	if err != nil {
		return err
	}
	etcd, err := n.startEtcd(ctx, folder.Path("etcd"))
	if err != nil {
		return err
	}
	storage, err := n.OpenStorage(ctx, etcd, store)
	if err != nil {
		return err
	}
	identity := catalog.Server{ID: "local"}
	srv, err := n.AddServer(config.ServerSettings, identity, storage, folder)
	if err != nil {
		return err
	}
	if err := storage.Catalog.AwaitServer(ctx, identity); err != nil {
		return err
	}
	return n.AddBroker(config.BrokerSettings, broker.Config{Storage: storage, Folder: folder.Path("imports"), Local: srv})
}

func openStore(url string, folder node.Folder) (deepstore.Store, error) {
	if url == "" {
		return deepstore.Linked(folder.Path("deep")), nil
	}
	return deepstore.Open(url)
}
