package peers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

// Samples are answers to be checked.
type Samples = []loadtest.Sample[workload.Query]

// System is a database that holds the day's rows.
type System interface {
	// Tunings names the settings worth trying on the dashboard mix.
	Tunings() []string
	// Tiles drives the mix in a closed loop, with the tuning at that position.
	Tiles(ctx context.Context, tuning int, duration time.Duration, samples int) (*loadtest.Latencies, Samples, error)
	// Scan runs one query by itself, on all cores and without indexes.
	Scan(ctx context.Context, q workload.Query) ([][]any, time.Duration, error)
	// Bytes returns the size of the rows on disk.
	Bytes(ctx context.Context) (int64, error)
	Close()
}

// Input is the rows to load.
type Input struct {
	Rig  *rig.Rig
	Data workload.Dataset
	// Files is a pattern that matches Parquet files with the rows.
	Files string
}

// tuning is one way to run an embedded engine.
type tuning struct {
	clients  int
	settings string
}

// embeddedSystem is a System on an Embedded engine.
type embeddedSystem struct {
	*Embedded
	data         workload.Dataset
	dialect      workload.Dialect
	tunings      []tuning
	scanSettings string
	bytesQuery   string
}

func (s *embeddedSystem) load(ctx context.Context, in Input, engine string, statements ...string) (_ System, err error) {
	if s.Embedded, err = StartEmbedded(ctx, in.Rig, engine); err != nil {
		return nil, err
	}
	s.data = in.Data
	if _, err := s.SQL(statements...); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *embeddedSystem) Tunings() (names []string) {
	for _, t := range s.tunings {
		names = append(names, fmt.Sprintf("%d clients, %s", t.clients, t.settings))
	}
	return names
}

func (s *embeddedSystem) Tiles(_ context.Context, tuning int, duration time.Duration, keep int) (*loadtest.Latencies, Samples, error) {
	const mostPerSecond = 10_000
	r, t := rand.New(rand.NewPCG(rand.Uint64(), 0)), s.tunings[tuning]
	queries := make([]workload.Query, int(duration.Seconds()*mostPerSecond))
	j := job{Settings: []string{t.settings}, Clients: t.clients, Seconds: duration.Seconds(), Keep: keep}
	for i := range queries {
		queries[i] = s.data.NextTile(r, s.data.End)
		j.Queries = append(j.Queries, string(s.dialect.AppendSQL(nil, queries[i])))
	}
	o, err := s.run(j)
	latencies := loadtest.NewLatencies(loadtest.TileNames())
	latencies.Elapsed = time.Duration(o.Seconds * float64(time.Second))
	for i, micros := range o.Micros {
		latencies.Record(int(queries[i].Kind), time.Duration(micros)*time.Microsecond)
	}
	samples := make(Samples, len(o.Answers))
	for i, rows := range o.Answers {
		samples[i].Query, samples[i].SQL, samples[i].Rows = queries[i], []byte(j.Queries[i]), rows
	}
	return latencies, samples, err
}

func (s *embeddedSystem) Scan(_ context.Context, q workload.Query) ([][]any, time.Duration, error) {
	return s.Time(string(s.dialect.AppendSQL(nil, q)), s.scanSettings)
}

func (s *embeddedSystem) Bytes(context.Context) (bytes int64, _ error) {
	rows, err := s.SQL(s.bytesQuery)
	if err == nil {
		_, err = fmt.Sscan(fmt.Sprint(rows[0][0]), &bytes)
	}
	return bytes, err
}
