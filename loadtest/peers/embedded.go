// Package peers runs other systems on the benchmark's rows, each at its best.
//
// Invariants:
//   - A peer gets the same rows and the same mix of queries as Gamay, and its answers are checked.
//   - Its settings are tried before it is measured, and the best are used.
package peers

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gamaydb/gamay/rig"
)

// Embedded is ClickHouse or DuckDB inside a Python process, which spares it a network.
type Embedded struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
	folder  string
}

// StartEmbedded starts the engine "clickhouse" or "duckdb", installing it on first use.
func StartEmbedded(ctx context.Context, r *rig.Rig, engine string) (*Embedded, error) {
	folder, err := os.MkdirTemp(r.Folder, engine)
	if err != nil {
		return nil, err
	}
	e := &Embedded{folder: folder,
		command: exec.CommandContext(ctx, r.Script("python"), filepath.Join(r.Root, "loadtest/peers/embedded.py"), engine, folder)}
	e.command.Stderr = os.Stderr
	if e.in, err = e.command.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := e.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	e.out = json.NewDecoder(out)
	e.out.UseNumber()
	return e, e.command.Start()
}

// Close ends the process and deletes its data.
func (e *Embedded) Close() {
	_ = e.command.Process.Kill()
	_ = e.command.Wait()
	_ = os.RemoveAll(e.folder)
}

// job and outcome are described in embedded.py.
type job struct {
	Settings []string `json:"settings"`
	Queries  []string `json:"queries"`
	Clients  int      `json:"clients"`
	Seconds  float64  `json:"seconds"`
	Keep     int      `json:"keep"`
}

type outcome struct {
	Seconds float64
	Micros  []int64
	Answers [][][]any
}

func (e *Embedded) run(j job) (o outcome, err error) {
	if err = json.NewEncoder(e.in).Encode(j); err == nil {
		err = e.out.Decode(&o)
	}
	if err != nil {
		return o, fmt.Errorf("the embedded engine failed, and has printed why: %w", err)
	}
	return o, nil
}

// SQL runs statements in turn and returns the rows of the last.
func (e *Embedded) SQL(statements ...string) ([][]any, error) {
	o, err := e.run(job{Queries: statements, Clients: 1, Seconds: (24 * time.Hour).Seconds(), Keep: len(statements)})
	if err != nil {
		return nil, err
	}
	return o.Answers[len(statements)-1], nil
}

// Time runs one query by itself, after any settings.
func (e *Embedded) Time(query string, settings ...string) ([][]any, time.Duration, error) {
	o, err := e.run(job{Settings: settings, Queries: []string{query}, Clients: 1, Seconds: 1, Keep: 1})
	if err != nil {
		return nil, 0, err
	}
	return o.Answers[0], time.Duration(o.Micros[0]) * time.Microsecond, nil
}
