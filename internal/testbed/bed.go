// Package testbed runs whole Gamay nodes inside a test's process, with a Kafka that can be scripted.
//
// Invariants:
//   - Tests reach Gamay as users do, through HTTP and Kafka.
//   - Everything listens on loopback, and stops with the test.
package testbed

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/node"
	"github.com/gamaydb/gamay/node/standalone"
	"github.com/gamaydb/gamay/tenancy/auth"
)

// The secrets of every Bed.
const (
	AdminToken = "admin-token-for-tests"
	JWTSecret  = "jwt-secret-for-tests"
)

const anyPort = "127.0.0.1:0"

// Bed is a running Gamay and an admin's client of it.
type Bed struct {
	client.Client
	// Config is that of a single node. A test may change it between Stop and Start.
	Config standalone.Config
	// KafkaAddress is that of its development Kafka, if it has one.
	KafkaAddress string

	t    testing.TB
	stop func()
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func brokerSettings() node.BrokerSettings {
	slog.SetLogLoggerLevel(slog.LevelError)
	return node.BrokerSettings{Settings: auth.Settings{AdminToken: AdminToken, JWTSecret: JWTSecret}, BackupRetention: time.Hour}
}

var serverSettings = node.ServerSettings{MutableMemory: 1024, PendingDisk: 1024}

// Single starts one node.
func Single(t testing.TB) *Bed {
	b := &Bed{t: t, Config: standalone.Config{DataDir: t.TempDir(), Listen: anyPort,
		BrokerSettings: brokerSettings(), ServerSettings: serverSettings}}
	b.Start()
	t.Cleanup(b.Stop)
	return b
}

// Start starts a single node again after Stop.
func (b *Bed) Start() {
	n, err := standalone.Start(context.Background(), b.Config)
	Must(b.t, err)
	b.Client, b.KafkaAddress, b.stop = client.Client{URL: n.URL(), Token: n.AdminToken}, n.KafkaAddress, n.Stop
}

// Stop stops a single node, which seals nothing.
func (b *Bed) Stop() { b.stop() }

// Tenant returns a client with a tenant's token.
func (b *Bed) Tenant(id string) client.Client {
	token, err := b.Mint(b.t.Context(), client.Grant{Tenant: id})
	Must(b.t, err)
	return b.As(token)
}

// Exec runs a statement that must succeed.
func (b *Bed) Exec(format string, args ...any) *client.Result {
	b.t.Helper()
	result, err := b.SQL(b.t.Context(), fmt.Sprintf(format, args...))
	Must(b.t, err)
	return result
}

// ImportLines imports JSON records, which must succeed.
func (b *Bed) ImportLines(table string, records ...string) {
	b.t.Helper()
	_, err := b.Import(b.t.Context(), table, "json", "", strings.NewReader(strings.Join(records, "\n")))
	Must(b.t, err)
}

// Latest returns a query that waits for all that Kafka holds.
func Latest(sql string) client.Query {
	return client.Query{SQL: sql, Options: map[string]any{"wait_for": "latest", "timeout_ms": 20_000}}
}

// Want checks the Text of a query's answer, once all that Kafka holds has been read.
func (b *Bed) Want(sql, want string) {
	b.t.Helper()
	if got := Text(b.Query(b.t.Context(), Latest(sql))); got != want {
		b.t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

// Await waits until the Text of a query's answer is as wanted.
func Await(t testing.TB, c client.Client, sql, want string) {
	t.Helper()
	Eventually(t, func() error {
		if got := Text(c.SQL(t.Context(), sql)); got != want {
			return fmt.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
		return nil
	})
}

// Await waits until the Text of a query's answer is as wanted.
func (b *Bed) Await(sql, want string) {
	b.t.Helper()
	Await(b.t, b.Client, sql, want)
}

// WantError checks that a statement fails with a code, and with a message that has some text.
func (b *Bed) WantError(sql, code, text string) {
	b.t.Helper()
	if got := Text(b.SQL(b.t.Context(), sql)); !strings.HasPrefix(got, code+": ") || !strings.Contains(got, text) {
		b.t.Errorf("%s\n got: %s\nwant: %s: … %s …", sql, got, code, text)
	}
}

// Text writes an answer on one line, as in "a 1 | b NULL", or an error as "code: message".
func Text(result *client.Result, err error) string {
	if failure, ok := err.(*client.Error); ok { //nolint:errorlint // the client does not wrap it
		return failure.Code + ": " + failure.Message
	} else if err != nil {
		return err.Error()
	}
	rows := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = strings.ReplaceAll(strings.TrimSuffix(fmt.Sprintln(row...), "\n"), "<nil>", "NULL")
	}
	return strings.Join(rows, " | ")
}

// Eventually waits for something that happens in the background. check returns what is still lacking.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
