// Package rig builds and starts real programs for tests and benchmarks: Gamay's, Kafka, etcd and S3.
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
	// S3Secret goes with the access key "gamay".
	S3Secret string

	adminToken string
	env        []string
	processes  []*Process
	links      []*Link
	ports      map[string]bool
}

// New returns an empty rig.
func New() (*Rig, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("find the repository: %w", err)
	}
	r := &Rig{Root: filepath.Dir(strings.TrimSpace(string(module))), adminToken: rand.Text(), S3Secret: rand.Text(), ports: map[string]bool{}}
	// The caller's own settings could point the programs at real data.
	r.env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GAMAY_") && !strings.HasPrefix(v, "GAMAY_CACHE=") || strings.HasPrefix(v, "AWS_") || strings.HasPrefix(v, "ETCD_")
	})
	r.env = append(r.env, "AWS_ACCESS_KEY_ID="+s3User, "AWS_SECRET_ACCESS_KEY="+r.S3Secret)
	r.env = append(r.env, "GAMAY_ADMIN_TOKEN="+r.adminToken, "GAMAY_JWT_SECRET="+rand.Text(), "GAMAY_CLUSTER_SECRET="+rand.Text())
	r.Folder, err = os.MkdirTemp("", "gamay-rig-")
	r.env = append(r.env, "TMPDIR="+r.Folder) // a process that is killed cannot clean up
	return r, err
}

// Close kills the processes and deletes the folder.
func (r *Rig) Close() {
	for _, p := range slices.Backward(r.processes) {
		p.Kill()
	}
	for _, l := range r.links {
		l.Close()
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

// Link returns a link to an address, which lasts until Close.
func (r *Rig) Link(to string) *Link {
	for {
		l, err := NewLink(to)
		if err != nil {
			panic(err)
		}
		if !r.ports[l.Address] {
			r.ports[l.Address], r.links = true, append(r.links, l)
			return l
		}
		l.Close() // the port is that of a process which is down just now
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
