package commit_test

import (
	"errors"
	"testing"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

func TestOneCommitWinsAndTheCollectorTakesTheRest(t *testing.T) {
	ctx := t.Context()
	s, table := testbed.Storage(t)

	upload := func() *commit.Attempt {
		rows := segment.NewMutable(table.Spec)
		rows.Append(vector.Batch{{Ints: []int64{1}}})
		attempt, err := s.Begin(ctx, table.Spec.ID, commit.Folders{Work: t.TempDir()})
		testbed.Must(t, err)
		testbed.Must(t, attempt.Add(ctx, rows.View().Draft(), segment.FullSpeed, catalog.Segment{}))
		return attempt
	}
	seal := func(a *commit.Attempt, writer string, sequence int64) error {
		_, err := a.CommitSeal(ctx, 0, catalog.Checkpoint{Writer: writer, Sequence: sequence}, a.Segments)
		return err
	}
	wantFiles := func(want int) {
		t.Helper()
		testbed.Must(t, (&commit.Collector{Storage: s}).Sweep(ctx, time.Now()))
		if names, err := s.Store.List(ctx, s.Catalog.ClusterID+"/id"); err != nil || len(names) != want {
			t.Fatalf("the deep store has %v, %v; want %d files", names, err, want)
		}
	}

	winner, retry, loser, lapsed, late := upload(), upload(), upload(), upload(), upload()
	testbed.Must(t, seal(winner, "a", 1))
	testbed.Must(t, seal(retry, "a", 1)) // as after a lost reply
	if err := seal(loser, "b", 1); !errors.Is(err, catalog.ErrSuperseded) {
		t.Errorf("a second writer: %v", err)
	}
	wantFiles(5)
	for _, a := range []*commit.Attempt{winner, retry, loser, lapsed} {
		a.End()
	}
	wantFiles(2)
	if seal(lapsed, "a", 2) == nil {
		t.Error("an attempt committed after its file was collected")
	}
	state, err := s.Catalog.Load(ctx)
	testbed.Must(t, err)
	if segments := state.Named("t").Segments(); len(segments) != 1 || segments[0].Attempt != winner.Attempt {
		t.Errorf("the table has %+v", segments)
	}

	testbed.Must(t, s.Catalog.DropTable(ctx, table))
	if err := seal(late, "a", 2); !errors.Is(err, catalog.ErrTableGone) {
		t.Errorf("after DROP TABLE: %v", err)
	}
	late.End()
	wantFiles(0)
}
