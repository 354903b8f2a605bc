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
	Bytes    int64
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
		r.Rows, r.Bytes = r.Rows+s.Rows, r.Bytes+s.Bytes
	}
	below := 0
	for _, s := range slices.SortedFunc(slices.Values(segments), func(a, b Segment) int { return cmp.Compare(a.MiddleTime, b.MiddleTime) }) {
		if 2*below < r.Rows {
			r.MiddleTime, below = s.MiddleTime, below+s.Rows
		}
	}
	return r
}

// committed returns the runs that are part of the table and whose segments are wanted, in order of time.
func (t *Table) committed(wanted func(*Segment) bool) (runs []Run) {
	for _, r := range t.runs {
		if wanted(&r.Segments[0]) && t.IsCommitted(r.Segments[0]) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, Run.Compare)
	return runs
}

func everySegment(*Segment) bool { return true }

// Runs returns the committed runs of a shard's stream, in order of time.
func (t *Table) Runs(shard int, stream Stream) []Run {
	return t.committed(func(s *Segment) bool { return s.Shard == shard && s.Stream == stream })
}

// Segments returns the committed segments, run by run in order of time.
func (t *Table) Segments() []Segment { return segmentsOf(t.committed(everySegment)) }

// ShardSegments returns those of one shard.
func (t *Table) ShardSegments(shard int) []Segment {
	return segmentsOf(t.committed(func(s *Segment) bool { return s.Shard == shard }))
}

func segmentsOf(runs []Run) (segments []Segment) {
	for _, r := range runs {
		segments = append(segments, r.Segments...)
	}
	return segments
}

// ShardBytes returns the size of each shard's files.
func (t *Table) ShardBytes() []int64 {
	bytes := make([]int64, len(t.Placement))
	for _, r := range t.runs {
		bytes[r.Segments[0].Shard] += r.Bytes
	}
	return bytes
}

// Files returns every segment that is on record, including those of unfinished imports.
func (t *Table) Files() []Segment { return segmentsOf(slices.Collect(maps.Values(t.runs))) }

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
