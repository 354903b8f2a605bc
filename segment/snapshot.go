// Package segment holds a table's rows: in memory while they arrive, and then in sealed files.
//
// Invariants:
//   - Rows are read only through a cursor, which is opened with a tenancy.Access and confined to it.
//   - A sealed file never changes. It is sorted by tenant, sort key and time.
//   - A Snapshot never changes either, however many rows are appended after it was taken.
//   - A merge or a digest holds exactly the rows that it was made from.
//   - A file stays mapped until the last Set that lists it is released.
package segment

import (
	"log/slog"
	"sort"
	"sync/atomic"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// Snapshot is the rows of one shard at one moment.
type Snapshot struct {
	Sealed    *Set // nil for none
	Consuming []View
}

// Set is a counted list of sealed segments, so that a query pins all of them in one step.
type Set struct {
	segments []*Sealed
	runs     []Run
	refs     atomic.Int64
	// intactAt is pagefile.Alterations, plus one, as of when none of the files was altered.
	intactAt atomic.Int64
}

// NewSet returns a Set with one reference, which holds a reference to each of the segments.
// They should be in order of time, and the outputs of one Merge in their own order.
func NewSet(segments []*Sealed) *Set {
	s := &Set{segments: segments}
	s.refs.Store(1)
	for i, segment := range segments {
		segment.refs.Add(1)
		if i == 0 || !segments[i-1].precedes(segment) {
			s.runs = append(s.runs, Run{segments: segments[i:i], Times: vector.Nothing})
		}
		run := &s.runs[len(s.runs)-1]
		run.segments, run.Times = run.segments[:len(run.segments)+1], run.Times.With(segment.MinTime).With(segment.MaxTime)
	}
	return s
}

// Len returns the number of segments.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return len(s.segments)
}

// CheckUnaltered returns an error if a file has changed since it was opened. Whatever has been read
// from the segments may count only after this.
func (s *Set) CheckUnaltered() error {
	if s.Len() == 0 {
		return nil
	}
	now := pagefile.Alterations() + 1
	if s.intactAt.Load() == now {
		return nil
	}
	for _, segment := range s.segments {
		if segment.file.Altered() {
			return segment.Damage()
		}
	}
	s.intactAt.Store(now)
	return nil
}

// Damage returns the damage that has been found in one of the files, if any has.
func (s *Set) Damage() error {
	err := s.CheckUnaltered()
	for i := 0; i < s.Len() && err == nil; i++ {
		err = s.segments[i].Damage()
	}
	return err
}

// Runs returns the segments, which are valid while the caller holds a reference.
func (s *Set) Runs() []Run {
	if s == nil {
		return nil
	}
	return s.runs
}

// Run is segments in order of tenant: none has a tenant below those of the one before.
type Run struct {
	Times    vector.Span
	segments []*Sealed
}

func (s *Sealed) precedes(next *Sealed) bool {
	return s.table.Tenant == schema.NoColumn || s.LastTenant.compare(next.FirstTenant.value()) <= 0
}

// Allowed returns the segments that may have rows which access allows.
func (r *Run) Allowed(access *tenancy.Access) []*Sealed {
	all := r.segments
	tenant, one := access.Tenant(all[0].table)
	if !one || len(all) == 1 {
		return all
	}
	from := sort.Search(len(all), func(i int) bool { return all[i].LastTenant.compare(tenant) >= 0 })
	to := from
	for to < len(all) && all[to].FirstTenant.compare(tenant) <= 0 {
		to++
	}
	return all[from:to]
}

// Acquire adds a reference. It fails once the count has reached zero.
func (s *Set) Acquire() bool {
	for n := s.refs.Load(); n > 0; n = s.refs.Load() {
		if s.refs.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Release drops a reference. Whatever was read from the segments may alias their mappings.
func (s *Set) Release() {
	if s.refs.Add(-1) == 0 {
		for _, segment := range s.segments {
			segment.Release()
		}
	}
}

// Release drops the reference that Open handed out.
func (s *Sealed) Release() {
	if s.refs.Add(-1) != 0 {
		return
	}
	if err := s.file.Close(); err != nil {
		slog.Error("cannot unmap a segment", "segment", s.file.Name, "error", err)
	}
}
