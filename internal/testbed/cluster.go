package testbed

import (
	"net/url"
	"testing"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/node"
	"github.com/gamaydb/gamay/rig"
)

// Etcd starts etcd and returns its address.
func Etcd(t testing.TB) string {
	config := embed.NewConfig()
	config.Dir, config.ListenPeerUrls, config.TickMs, config.ElectionMs = t.TempDir(), nil, 10, 100
	config.ListenClientUrls, config.UnsafeNoFsync = []url.URL{{Scheme: "http", Host: anyPort}}, true
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	etcd, err := embed.StartEtcd(config)
	Must(t, err)
	t.Cleanup(etcd.Close)
	return etcd.Clients[0].Addr().String()
}

// Members are the servers of a cluster, and what they share.
type Members struct {
	Servers []*Server
	// Deep is the folder of the deep store.
	Deep string

	t        testing.TB
	etcd     string
	settings node.ClusterSettings
}

// Server is one of the Members. A test may change its Config between Stop and Start.
type Server struct {
	*node.Node
	Config node.ServerConfig
	// The links from the brokers to it, and from it to etcd.
	FromBrokers, ToEtcd *rig.Link

	t testing.TB
}

// Cluster starts etcd, a broker and some servers, which talk through sockets.
func Cluster(t testing.TB, servers int) (*Bed, *Members) {
	m := &Members{t: t, Deep: t.TempDir(), etcd: Etcd(t)}
	m.settings = node.ClusterSettings{DeepStore: "file://" + m.Deep, ClusterSecret: "shared"}
	for range servers {
		m.AddServer()
	}
	bed, _ := m.AddBroker()
	return bed, m
}

func link(t testing.TB, to string) *rig.Link {
	l, err := rig.NewLink(to)
	Must(t, err)
	t.Cleanup(l.Close)
	return l
}

// AddServer starts another server.
func (m *Members) AddServer() *Server {
	s := &Server{t: m.t, FromBrokers: link(m.t, ""), ToEtcd: link(m.t, m.etcd)}
	s.Config = node.ServerConfig{Listen: anyPort, Advertise: s.FromBrokers.Address, DataDir: m.t.TempDir(), ClusterSettings: m.settings, ServerSettings: serverSettings}
	s.Config.Etcd, m.Servers = []string{s.ToEtcd.Address}, append(m.Servers, s)
	s.Start()
	m.t.Cleanup(func() { s.Stop() })
	return s
}

// Start starts the server again after Stop.
func (s *Server) Start() {
	n, err := node.StartServer(s.t.Context(), s.Config)
	Must(s.t, err)
	s.Node = n
	s.FromBrokers.Aim(n.Address)
}

// AddBroker starts another broker. It returns its link to etcd too.
func (m *Members) AddBroker() (*Bed, *rig.Link) {
	config, toEtcd := node.BrokerConfig{Listen: anyPort, ClusterSettings: m.settings, BrokerSettings: brokerSettings()}, link(m.t, m.etcd)
	config.Etcd = []string{toEtcd.Address}
	broker, err := node.StartBroker(m.t.Context(), config)
	Must(m.t, err)
	m.t.Cleanup(broker.Stop)
	return &Bed{t: m.t, Client: client.Client{URL: "http://" + broker.Address, Token: AdminToken}, stop: broker.Stop}, toEtcd
}
