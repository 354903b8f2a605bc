package compaction_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/compaction"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

func TestQueriesSeeEachRowOnceWhileSegmentsAreMerged(t *testing.T) {
	cluster, _ := testbed.Cluster(t, 2)
	for name, bed := range map[string]*testbed.Bed{"single": testbed.Single(t), "cluster": cluster} {
		kafka := testbed.FakeKafka(t)
		bed.Exec("CREATE TABLE t (ts TIMESTAMP, who VARCHAR, n BIGINT) WITH (time_column = 'ts', tenant_column = 'who', shards = 1, seal_rows = 7, %s)",
			kafka.NewTopic("t", 1))
		ctx, stop := context.WithCancel(t.Context())
		var reader sync.WaitGroup
		reader.Go(func() {
			// The rows are numbered from 1, so any prefix has as many as its greatest number.
			for ctx.Err() == nil {
				got := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*) - COALESCE(MAX(n), 0), COUNT(*) - COUNT(DISTINCT n) FROM t"))
				if got != "0 0" {
					t.Errorf("%s: rows lost and rows doubled: %s", name, got)
					return
				}
			}
		})
		const rounds, perRound = 6, 50
		for round := range rounds {
			records := []string{"broken"}
			for n := round*perRound + 1; n <= (round+1)*perRound; n++ {
				records = append(records, fmt.Sprintf(`{"ts": %d, "who": "w%d", "n": %d}`, 1_800_000_000_000+n*3_600_000, n%5, n))
			}
			kafka.Produce("t", []int32{0}, records...)
			bed.Exec("ALTER TABLE t SEAL")
			bed.Exec("ALTER TABLE t COMPACT")
			bed.Want("SELECT COUNT(*), SUM(rows) FROM system.segments", fmt.Sprint("1 ", (round+1)*perRound))
		}
		stop()
		if reader.Wait(); name == "single" {
			bed.Stop()
			bed.Start()
		}
		bed.Want("SELECT COUNT(*), SUM(n) FROM t", "300 45150")
		bed.Want("SELECT COUNT(*) FROM system.rejects", fmt.Sprint(rounds))
	}
}

func TestOfTwoMergesOneWinsAndTheInputsAreCollected(t *testing.T) {
	ctx := t.Context()
	s, created := testbed.Storage(t)
	table := created.Spec
	for sequence := range int64(3) {
		rows := segment.NewMutable(table)
		rows.Append(vector.Batch{{Ints: []int64{sequence}}})
		attempt, err := s.Begin(ctx, table.ID, commit.Folders{Work: t.TempDir()})
		testbed.Must(t, err)
		testbed.Must(t, attempt.Add(ctx, rows.View().Draft(), segment.FullSpeed, catalog.Segment{}))
		revision, err := attempt.CommitSeal(ctx, 0, catalog.Checkpoint{Sequence: sequence + 1}, attempt.Segments)
		testbed.Must(t, errors.Join(err, s.Catalog.Await(ctx, revision)))
		attempt.End()
	}
	shard := compaction.Shard{Table: table, Open: func(ctx context.Context, record catalog.Segment) (*segment.Sealed, error) {
		path := filepath.Join(t.TempDir(), record.Name)
		testbed.Must(t, s.Own().Fetch(ctx, table.ID, commit.File{Segment: record, Path: path}))
		return segment.NewFamily(table).Open(path)
	}}
	wantSegments := func(want int) {
		t.Helper()
		testbed.Must(t, (&commit.Collector{Storage: s}).Sweep(ctx, time.Now()))
		names, err := s.Store.List(ctx, s.Catalog.ClusterID+"/id")
		if segments := s.Catalog.State().Named("t").Segments(); err != nil || len(names) != want || len(segments) != want {
			t.Fatalf("the table has %v and the deep store %v, %v; want %d in each", segments, names, err, want)
		}
	}

	now := time.Now()
	winner, loser := compaction.New(s, commit.Folders{Work: t.TempDir()}, new(atomic.Int64)), compaction.New(s, commit.Folders{Work: t.TempDir()}, new(atomic.Int64))
	testbed.Must(t, winner.Background(ctx, []compaction.Shard{shard}, now))
	wantSegments(3) // they have not settled
	overtaken, opened := shard, 0
	overtaken.Open = func(ctx context.Context, record catalog.Segment) (*segment.Sealed, error) {
		if opened++; opened == 1 {
			testbed.Must(t, winner.Background(ctx, []compaction.Shard{shard}, now.Add(time.Hour)))
		}
		return shard.Open(ctx, record)
	}
	if _, err := loser.Thoroughly(ctx, overtaken); !errors.Is(err, catalog.ErrMergeLost) {
		t.Errorf("the second merge of the same segments: %v", err)
	}
	wantSegments(1)
}
