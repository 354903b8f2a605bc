package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// MostMergedRuns keeps a merge's transaction below etcd's default limit of 128 operations.
const MostMergedRuns = segmentsPerTransaction

// Run is the segments under one key: a single one, or those that a merge wrote, in its order.
type Run struct {
	Key      string // below the table's
	Merged   bool
	Segments []Segment
	Rows     int
	// MiddleTime is the median, by rows, of the segments' own.
	MiddleTime int64
}

// Compare orders runs by time.
func (r Run) Compare(other Run) int {
	return cmp.Or(cmp.Compare(r.MiddleTime, other.MiddleTime), cmp.Compare(r.Key, other.Key))
}

// NewRun sums up some segments.
func NewRun(key string, merged bool, segments []Segment) Run {
	r := Run{Key: key, Merged: merged, Segments: segments}
	for _, s := range segments {
		r.Rows += s.Rows
	}
	below := 0
	for _, s := range slices.SortedFunc(slices.Values(segments), func(a, b Segment) int { return cmp.Compare(a.MiddleTime, b.MiddleTime) }) {
		if 2*below < r.Rows {
			r.MiddleTime, below = s.MiddleTime, below+s.Rows
		}
	}
	return r
}

// committed returns the runs that are part of the table, in order of time.
func (t *Table) committed() []Run {
	runs := slices.DeleteFunc(slices.Collect(maps.Values(t.runs)), func(r Run) bool { return !t.IsCommitted(r.Segments[0]) })
	slices.SortFunc(runs, Run.Compare)
	return runs
}

// Runs returns the committed runs of a shard's stream, in order of time.
func (t *Table) Runs(shard int, stream Stream) []Run {
	return slices.DeleteFunc(t.committed(), func(r Run) bool { return r.Segments[0].Shard != shard || r.Segments[0].Stream != stream })
}

// Segments returns the committed segments, run by run in order of time.
func (t *Table) Segments() (segments []Segment) {
	for _, r := range t.committed() {
		segments = append(segments, r.Segments...)
	}
	return segments
}

// Files returns every segment that is on record, including those of unfinished imports.
func (t *Table) Files() (segments []Segment) {
	for _, r := range t.runs {
		segments = append(segments, r.Segments...)
	}
	return segments
}

// ErrMergeLost is the error of a merge whose inputs another has taken, or whose lease ran out.
var ErrMergeLost = errors.New("the segments changed while they were being merged")

// CommitMerge swaps runs for segments that hold the same rows, if all those runs still stand.
// It returns once State has the outcome.
func (u *Upload) CommitMerge(ctx context.Context, inputs []Run, outputs []Segment) error {
	checks, ops := u.checks(), []clientv3.Op{put(tableKey(u.table, mergedKind, u.Attempt), outputs)}
	for _, r := range inputs {
		checks, ops = append(checks, present(tableKey(u.table, r.Key))), append(ops, clientv3.OpDelete(tableKey(u.table, r.Key)))
	}
	applied, err := u.catalog.change(ctx, checks, ops...)
	if err == nil && !applied {
		return ErrMergeLost
	}
	return err
}
