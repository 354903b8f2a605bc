// Package node wires the roles into running processes.
//
// Invariants:
//   - One process at a time uses a data folder.
//   - A node accepts connections only once it can answer them.
//   - Parts stop in the reverse order of their start.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/valyala/fasthttp"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
)

// shutdownGrace is how long requests that are under way may take once the node is stopping.
const shutdownGrace = 10 * time.Second

// Node is the running parts of one process.
type Node struct {
	// Address is where it listens, and TLS whether it does so over TLS.
	Address string
	TLS     bool

	listener net.Listener
	stops    []func()
}

// Start listens on an address and calls assemble to add the parts. If that fails, it stops them.
func Start(listen string, assemble func(*Node) error) (*Node, error) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, err
	}
	n := &Node{Address: listener.Addr().String(), listener: listener}
	n.OnStop(func() { _ = listener.Close() })
	if err := assemble(n); err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

// OnStop adds a step to Stop.
func (n *Node) OnStop(stop func()) { n.stops = append(n.stops, stop) }

// Stop ends every part and waits for it. Rows that are not sealed will be read from Kafka again.
func (n *Node) Stop() {
	for _, stop := range slices.Backward(n.stops) {
		stop()
	}
	n.stops = nil
}

// Go runs a part until the node stops.
func (n *Node) Go(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	n.OnStop(func() {
		cancel()
		<-done
	})
}

// Serve answers on the node's address until it stops.
func (n *Node) Serve(server *fasthttp.Server) {
	go func() {
		if err := server.Serve(n.listener); err != nil && !errors.Is(err, net.ErrClosed) {
			slog.Error("no longer accepting connections", "error", err)
		}
	}()
	n.OnStop(func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		_ = server.ShutdownWithContext(ctx) // requests that outlast the grace are cut off
	})
}

// OpenStorage joins the catalog and follows it.
func (n *Node) OpenStorage(ctx context.Context, etcd *clientv3.Client, store deepstore.Store) (commit.Storage, error) {
	c, err := catalog.Open(ctx, etcd)
	if err != nil {
		return commit.Storage{}, fmt.Errorf("open the catalog: %w", err)
	}
	n.Go(c.Follow)
	return commit.Storage{Catalog: c, Store: store}, nil
}
