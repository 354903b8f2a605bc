package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/rpc"
)

// ClusterSettings are the flags that all members of a cluster share.
type ClusterSettings struct {
	EtcdSettings
	DeepStore     string `required:"" placeholder:"URL" help:"Where sealed segments and backups are kept: s3://bucket/prefix, or file:///folder that all mount."`
	ClusterSecret string `required:"" placeholder:"SECRET" help:"What brokers prove to servers."`
}

func (n *Node) join(ctx context.Context, s ClusterSettings) (commit.Storage, error) {
	if s.ClusterSecret == "" {
		return commit.Storage{}, fmt.Errorf("GAMAY_CLUSTER_SECRET must not be empty")
	}
	store, err := deepstore.Open(s.DeepStore)
	if err != nil {
		return commit.Storage{}, err
	}
	var etcd *clientv3.Client
	for {
		var storage commit.Storage
		if etcd == nil {
			if etcd, err = s.dial(); err == nil {
				n.OnStop(func() { _ = etcd.Close() })
			}
		}
		if etcd != nil {
			storage, err = n.OpenStorage(ctx, etcd, store)
		}
		if errcode.Of(err) != errcode.Unavailable || !catalog.Pause(ctx, time.Second) {
			return storage, err
		}
		slog.Warn("waiting for etcd", "members", s.Etcd, "error", err)
	}
}

// ServerConfig describes a process that is only a server.
type ServerConfig struct {
	Listen    string `default:"127.0.0.1:8098" placeholder:"HOST:PORT" help:"Where brokers reach this server."`
	Advertise string `placeholder:"HOST:PORT" help:"The address to give brokers, if it is not the one listened on."`
	DataDir   string `required:"" type:"path" placeholder:"DIR" help:"This server's identity and its copies of segments."`
	ServerID  string `name:"server-id" placeholder:"NAME" help:"A name that outlives the data folder, so that with an empty one it keeps its shards."`
	Zone      string `placeholder:"NAME" help:"Its zone or rack. A shard's replicas go to different ones."`
	RPCCert   string `name:"rpc-cert" placeholder:"FILE" help:"Answer only over TLS, with this certificate."`
	RPCKey    string `name:"rpc-key" placeholder:"FILE" help:"The key of that certificate."`
	ClusterSettings
	ServerSettings
}

// StartServer joins a cluster as a server.
func StartServer(ctx context.Context, config ServerConfig) (*Node, error) {
	return Start(config.Listen, func(n *Node) error {
		folder, err := n.ClaimFolder(config.DataDir)
		if err != nil {
			return err
		}
		if err := n.secure("rpc", config.RPCCert, config.RPCKey); err != nil {
			return err
		}
		identity := catalog.Server{Address: config.Advertise, Zone: config.Zone, TLS: n.TLS}
		if identity.ID, err = folder.Remember("server-id", catalog.NewID()); err != nil {
			return err
		}
		identity.ID = cmp.Or(config.ServerID, identity.ID)
		if identity.Address == "" {
			if identity.Address, err = reachable(n.Address); err != nil {
				return err
			}
		}
		storage, err := n.join(ctx, config.ClusterSettings)
		if err != nil {
			return err
		}
		srv, err := n.AddServer(config.ServerSettings, identity, storage, folder)
		if err != nil {
			return err
		}
		if err := storage.Catalog.AwaitServer(ctx, identity); err != nil {
			return err
		}
		n.Serve(rpc.NewHTTPServer(srv, rpc.NewCredential(config.ClusterSecret, storage.Catalog.ClusterID, identity.ID)))
		return nil
	})
}

// reachable puts the machine's name in place of a host that stands for all interfaces.
func reachable(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil && net.ParseIP(host).IsUnspecified() {
		host, err = os.Hostname()
	}
	return net.JoinHostPort(host, port), err
}

// BrokerConfig describes a process that is only a broker.
type BrokerConfig struct {
	Listen string `default:"127.0.0.1:8099" placeholder:"HOST:PORT" help:"Where clients reach this broker."`
	RPCCA  string `name:"rpc-ca" placeholder:"FILE" help:"Reach servers only over TLS, and trust this authority."`
	ClusterSettings
	BrokerSettings
}

// StartBroker joins a cluster as a broker.
func StartBroker(ctx context.Context, config BrokerConfig) (*Node, error) {
	return Start(config.Listen, func(n *Node) error {
		trusting, err := loadTLS("rpc", config.RPCCA, "", "")
		if err != nil {
			return err
		}
		storage, err := n.join(ctx, config.ClusterSettings)
		if err != nil {
			return err
		}
		scratch, err := os.MkdirTemp("", "gamay-broker-")
		if err != nil {
			return err
		}
		n.OnStop(func() { _ = os.RemoveAll(scratch) })
		return n.AddBroker(config.BrokerSettings, broker.Config{Storage: storage, Folder: filepath.Join(scratch, "imports"),
			Dial: func(s catalog.Server) *rpc.Client {
				var secure *tls.Config
				if s.TLS || config.RPCCA != "" {
					secure = trusting
				}
				return rpc.Dial(s.Address, rpc.NewCredential(config.ClusterSecret, storage.Catalog.ClusterID, s.ID), secure)
			}})
	})
}
