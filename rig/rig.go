// Package rig builds and starts real programs for tests and benchmarks: Gamay's, Kafka and etcd.
// It works inside a clone of the repository.
//
// Invariants:
//   - Everything listens on loopback.
//   - Close ends the processes that the Rig started, and no others, and deletes their data.
package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/client"
)

// Rig is a temporary folder and the processes that use it. It is for one goroutine.
type Rig struct {
	Root   string // of the repository
	Folder string

	adminToken string
	env        []string
	processes  []*Process
	ports      map[string]bool
}

// New returns an empty rig.
func New() (*Rig, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("find the repository: %w", err)
	}
	r := &Rig{Root: filepath.Dir(strings.TrimSpace(string(module))), adminToken: rand.Text(), ports: map[string]bool{}}
	// The caller's own GAMAY_ settings could point the programs at real data.
	r.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GAMAY_") && !strings.HasPrefix(v, "GAMAY_CACHE=") })
	r.env = append(r.env, "GAMAY_ADMIN_TOKEN="+r.adminToken, "GAMAY_JWT_SECRET="+rand.Text(), "GAMAY_CLUSTER_SECRET="+rand.Text())
	r.Folder, err = os.MkdirTemp("", "gamay-rig-")
	return r, err
}

// Close kills the processes and deletes the folder.
func (r *Rig) Close() {
	for _, p := range slices.Backward(r.processes) {
		p.Kill()
	}
	_ = os.RemoveAll(r.Folder) // it is in the system's temporary folder
}

// Path returns a path in the rig's folder.
func (r *Rig) Path(name string) string { return filepath.Join(r.Folder, name) }

// Script returns the path of one of the repository's scripts.
func (r *Rig) Script(name string) string { return filepath.Join(r.Root, "scripts", name) }

// Admin returns a client for a process that has a broker.
func (r *Rig) Admin(p *Process) client.Client {
	return client.Client{URL: "http://" + p.Address, Token: r.adminToken}
}

// Address returns a free address on loopback.
func (r *Rig) Address() string {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			panic(err)
		}
		address := listener.Addr().String()
		if _ = listener.Close(); !r.ports[address] {
			r.ports[address] = true
			return address
		}
	}
}

// Port returns the port of an address.
func Port(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// Build compiles a package, once, and returns the path of the program with the given name.
func (r *Rig) Build(ctx context.Context, name, pkg string) (string, error) {
	program := r.Path("bin/" + name)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", program, pkg)
	build.Dir = r.Root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return program, nil
}

// Gamay starts cmd/NAME on a free address.
func (r *Rig) Gamay(ctx context.Context, name string, args ...string) (*Process, error) {
	program, err := r.Build(ctx, name, "./cmd/"+name)
	if err != nil {
		return nil, err
	}
	address := r.Address()
	return r.Start(ctx, address, program, append(args, "--listen", address)...)
}

// Kafka starts Apache Kafka.
func (r *Rig) Kafka(ctx context.Context) (*Process, error) {
	address := r.Address()
	return r.Start(ctx, address, r.Script("kafka"), r.Path("kafka"), Port(address), Port(r.Address()))
}

// Cluster is a broker and its servers, each a process, over etcd.
type Cluster struct {
	Etcd, Broker *Process
	Servers      []*Process
}

// Cluster starts etcd, the given number of servers, and a broker.
func (r *Rig) Cluster(ctx context.Context, servers int) (*Cluster, error) {
	etcd, err := r.Build(ctx, "etcd", "go.etcd.io/etcd/server/v3")
	if err != nil {
		return nil, err
	}
	c, address, peer := &Cluster{}, r.Address(), "http://"+r.Address()
	if c.Etcd, err = r.Start(ctx, address, etcd, "--data-dir", r.Path("etcd"), "--log-level", "warn",
		"--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer); err != nil {
		return nil, err
	}
	shared := []string{"--etcd", address, "--deep-store", "file://" + r.Path("deep")}
	for i := range servers {
		server, err := r.Gamay(ctx, "server", append([]string{"--data-dir", r.Path(fmt.Sprint("server", i))}, shared...)...)
		if err != nil {
			return nil, err
		}
		c.Servers = append(c.Servers, server)
	}
	c.Broker, err = r.Gamay(ctx, "broker", shared...)
	return c, err
}
