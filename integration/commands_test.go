//go:build integration

package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

// try runs a client command and returns its standard output, or its failure.
func try(t *testing.T, r *rig.Rig, as client.Client, input string, args ...string) (string, error) {
	program, err := r.Build(t.Context(), "gamay", "./cmd/gamay")
	testbed.Must(t, err)
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env, command.Stdin = []string{"GAMAY_URL=" + as.URL, "GAMAY_TOKEN=" + as.Token}, strings.NewReader(input)
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	return string(output), err
}

func run(t *testing.T, r *rig.Rig, as client.Client, input string, args ...string) string {
	t.Helper()
	output, err := try(t, r, as, input, args...)
	testbed.Must(t, err)
	return output
}

func TestTheDemoServesLiveDataToItsCurlLine(t *testing.T) {
	demo, err := newRig(t).Gamay(t.Context(), "gamay", "demo")
	testbed.Must(t, err)
	var first string
	testbed.Eventually(t, func() error {
		line := regexp.MustCompile(`(?m)^curl .*$`).FindString(demo.Log())
		output, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
		rows := regexp.MustCompile(`"rows":\[\[.*\]\]`).FindString(string(output))
		if first == "" {
			first = rows
		}
		if rows == first {
			return fmt.Errorf("%q gives no new rows: %s, %w", line, output, err)
		}
		return nil
	})
	if code := demo.Stop(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, demo.Log())
	}
}

func TestServeKeepsEverythingThroughSIGKILL(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	address := r.Address()
	serve, err := r.Gamay(ctx, "gamay", "serve", "--data-dir", r.Path("data"), "--dev-kafka", address, "--admin-token=", "--jwt-secret=")
	testbed.Must(t, err)
	testbed.Eventually(t, func() error {
		_, err := os.Stat(r.Path("data/admin-token"))
		return err
	})
	token, _ := os.ReadFile(r.Path("data/admin-token"))
	if info, _ := os.Stat(r.Path("data/admin-token")); info.Mode() != 0o600 {
		t.Errorf("the token's file has mode %v", info.Mode())
	}
	admin := r.Admin(serve).As(string(token))
	run(t, r, admin, "CREATE TABLE t (shop VARCHAR, n INT) WITH (tenant_column = 'shop', kafka_brokers = '"+address+"', kafka_topic = 't');\nSHOW TABLES", "sql")
	testbed.Must(t, os.WriteFile(r.Path("rows.jsonl"), []byte(`{"shop": "a", "n": 1}`+"\n"+`{"shop": "b", "n": 2}`), 0o600))
	for _, want := range []string{": 2 rows", "nothing loaded"} {
		if got := run(t, r, admin, "", "import", "t", r.Path("rows.jsonl")); !strings.Contains(got, want) {
			t.Errorf("import: got %q, want %q", got, want)
		}
	}
	kafka := testbed.DialKafka(t, address)
	kafka.Produce("t", []int32{0}, `{"shop": "a", "n": 4}`)
	run(t, r, admin, "", "sql", "ALTER TABLE t SEAL")
	kafka.Produce("t", []int32{3}, `{"shop": "a", "n": 8}`)
	tenant := admin.As(run(t, r, admin, "", "token", "a"))

	serve.Kill()
	testbed.Must(t, serve.Start(ctx))
	if got := run(t, r, tenant, "", "sql", "SELECT shop, SUM(n) AS total FROM t GROUP BY shop"); got != "shop  total\na     13\n" {
		t.Errorf("after the restart: %q", got)
	}
	if _, err := try(t, r, tenant, "", "sql", "DROP TABLE t"); err == nil || !strings.Contains(err.Error(), "needs the admin token") {
		t.Errorf("DROP TABLE as a tenant: %v", err)
	}
	if _, err := try(t, r, admin, "", "serve", "--data-dir", r.Path("data"), "--listen", r.Address()); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second node on the folder: %v", err)
	}
	if got := run(t, r, admin, "", "loadtest", "--rows", "200000", "--duration", "1s", "--warmup", "0s", "--kafka", address); !strings.Contains(got, "all agree") {
		t.Errorf("loadtest: %s", got)
	}
}
