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
}

// Table names the table of every system, and the topic that feeds it.
const Table = "events"

// tunings are the ways to run a system.
type tunings []struct {
	clients  int
	settings string
}

func (all tunings) Tunings() (names []string) {
	for _, t := range all {
		names = append(names, fmt.Sprintf("%d clients, %s", t.clients, t.settings))
	}
	return names
}

func sample(q workload.Query, text string, rows [][]any) loadtest.Sample[workload.Query] {
	return loadtest.Sample[workload.Query]{Request: loadtest.Request[workload.Query]{Query: q, SQL: []byte(text)}, Rows: rows}
}

// embeddedSystem is a System on an Embedded engine.
type embeddedSystem struct {
	*Embedded
	tunings
	data  workload.Dataset
	spell func(workload.Query) []byte
	// tileSettings, if any, go with every tuning.
	tileSettings, scanSettings string
	bytesQuery                 string
}

func (s *embeddedSystem) load(ctx context.Context, in Input, engine string, fill func() error) (_ System, err error) {
	if s.Embedded, err = StartEmbedded(ctx, in.Rig, engine); err != nil {
		return nil, err
	}
	s.data = in.Data
	if err := fill(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *embeddedSystem) Tiles(_ context.Context, tuning int, duration time.Duration, keep int) (*loadtest.Latencies, Samples, error) {
	const mostPerSecond = 10_000
	r, t := rand.New(rand.NewPCG(rand.Uint64(), 0)), s.tunings[tuning]
	queries := make([]workload.Query, int(duration.Seconds()*mostPerSecond))
	j := job{Settings: []string{t.settings}, Clients: t.clients, Seconds: duration.Seconds(), Keep: keep}
	if s.tileSettings != "" {
		j.Settings = append(j.Settings, s.tileSettings)
	}
	for i := range queries {
		queries[i] = s.data.NextTile(r, s.data.End)
		j.Queries = append(j.Queries, string(s.spell(queries[i])))
	}
	o, err := s.run(j)
	latencies := loadtest.NewLatencies(loadtest.TileNames())
	latencies.Elapsed = time.Duration(o.Seconds * float64(time.Second))
	for i, micros := range o.Micros {
		latencies.Record(int(queries[i].Kind), time.Duration(micros)*time.Microsecond)
	}
	samples := make(Samples, len(o.Answers))
	for i, rows := range o.Answers {
		samples[i] = sample(queries[i], j.Queries[i], rows)
	}
	return latencies, samples, err
}

func (s *embeddedSystem) Scan(_ context.Context, q workload.Query) ([][]any, time.Duration, error) {
	return s.Time(string(s.spell(q)), s.scanSettings)
}

func (s *embeddedSystem) Bytes(context.Context) (bytes int64, _ error) {
	rows, err := s.SQL(s.bytesQuery)
	if err == nil {
		_, err = fmt.Sscan(fmt.Sprint(rows[0][0]), &bytes)
	}
	return bytes, err
}
