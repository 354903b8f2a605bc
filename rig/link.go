package rig

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Link relays TCP connections on loopback, and can be cut as a cable is: nothing passes, and no one is told.
type Link struct {
	Address string

	listener net.Listener
	mu       sync.Mutex
	changed  *sync.Cond
	to       string
	isCut    func(client net.Addr) bool // nil while it is whole
	open     map[net.Conn]bool          // nil once closed
}

// NewLink returns a link to an address.
func NewLink(to string) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{Address: listener.Addr().String(), listener: listener, to: to, open: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.relay(client)
		}
	}()
	return l, nil
}

func (l *Link) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	l.changed.Broadcast()
}

// Aim leads new connections to another address.
func (l *Link) Aim(to string) { l.change(func() { l.to = to }) }

// Cut holds up all bytes until Mend.
func (l *Link) Cut() { l.change(func() { l.isCut = func(net.Addr) bool { return true } }) }

// CutFrom holds up the bytes of one process's connections until Mend. It needs Linux.
func (l *Link) CutFrom(p *Process) {
	pid, known := p.PID(), map[net.Addr]bool{}
	l.change(func() {
		l.isCut = func(client net.Addr) bool {
			if _, ok := known[client]; !ok {
				known[client] = hasSocket(pid, client)
			}
			return known[client]
		}
	})
}

// Mend lets bytes pass again, those that were held up first.
func (l *Link) Mend() { l.change(func() { l.isCut = nil }) }

// Reset ends the connections that there are.
func (l *Link) Reset() {
	l.change(func() {
		for conn := range l.open {
			_ = conn.Close()
		}
	})
}

// Close ends the link and its connections.
func (l *Link) Close() {
	_ = l.listener.Close()
	l.Reset()
	l.change(func() { l.open, l.isCut = nil, nil })
}

// await waits until a client's bytes may pass, and returns where to.
func (l *Link) await(client net.Conn) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.isCut != nil && l.isCut(client.RemoteAddr()) {
		l.changed.Wait()
	}
	return l.to
}

func (l *Link) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", l.await(client))
	if err != nil {
		return
	}
	defer server.Close()
	closed := false
	l.change(func() {
		if closed = l.open == nil; !closed {
			l.open[client] = true
		}
	})
	if closed {
		return
	}
	defer l.change(func() { delete(l.open, client) })
	pass := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, readErr := from.Read(buffer)
			l.await(client)
			if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
				return
			}
		}
	}
	go pass(server, client)
	pass(client, server)
}

// hasSocket reports whether a process holds the socket that is bound to an address on loopback.
func hasSocket(pid int, address net.Addr) bool {
	table, _ := os.ReadFile("/proc/net/tcp")
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	held := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed
		held[target] = true
	}
	const localField, inodeField = 1, 9
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) > inodeField && strings.HasSuffix(fields[localField], fmt.Sprintf(":%04X", address.(*net.TCPAddr).Port)) && held["socket:["+fields[inodeField]+"]"] {
			return true
		}
	}
	return false
}
