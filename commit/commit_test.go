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

func TestABackupPinsItsFilesAndARestoreTakesItsOwnCopies(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	original, table := testbed.Storage(t)
	rows := segment.NewMutable(table.Spec)
	rows.Append(vector.Batch{{Ints: []int64{1}}})
	attempt, err := original.Begin(ctx, table.Spec.ID, commit.Folders{Work: t.TempDir()})
	testbed.Must(t, err)
	testbed.Must(t, attempt.Add(ctx, rows.View().Draft(), segment.FullSpeed, catalog.Segment{}))
	_, err = attempt.CommitSeal(ctx, 0, catalog.Checkpoint{Sequence: 1}, attempt.Segments)
	testbed.Must(t, err)
	attempt.End()
	want := func(c *commit.Collector, after time.Duration, wantBackups, wantFiles int) []commit.Backup {
		t.Helper()
		testbed.Must(t, c.Sweep(ctx, now.Add(after)))
		backups, err := c.Own().Backups(ctx)
		files, other := c.Store.List(ctx, c.Catalog.ClusterID+"/id")
		if errors.Join(err, other) != nil || len(backups) != wantBackups || len(files) != wantFiles {
			t.Fatalf("after %v there are %d backups and the files %v: %v, %v", after, len(backups), files, err, other)
		}
		return backups
	}
	collector := &commit.Collector{Storage: original, Retention: time.Hour}
	want(collector, 0, 1, 1)
	backup := want(collector, 5*time.Hour, 1, 1)[0] // nothing has changed
	testbed.Must(t, original.Catalog.DropTable(ctx, table))
	want(collector, 6*time.Hour, 2, 1)
	want(&commit.Collector{Storage: original, Retention: time.Hour}, 6*time.Hour+time.Minute, 3, 1) // under a new leader

	restored := testbed.EmptyStorage(t)
	restored.Store = original.Store
	content, err := backup.Read(ctx)
	testbed.Must(t, err)
	testbed.Must(t, restored.Restore(ctx, backup.Archive, content.Tables[0], table.Placement, t.TempDir()))
	own := &commit.Collector{Storage: restored}
	want(own, 0, 1, 1)
	want(collector, 6*time.Hour+2*time.Minute, 3, 1)
	want(collector, 8*time.Hour, 1, 0)
	want(own, 9*time.Hour, 1, 1)
}
