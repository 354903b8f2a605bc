// Package segment holds a table's rows: in memory while they arrive, and then in sealed files.
//
// Invariants:
//   - Rows are read only through a cursor, which is opened with a tenancy.Access and confined to it.
//   - A sealed file never changes. It is sorted by tenant, sort key and time.
//   - A Snapshot never changes either, however many rows are appended after it was taken.
//   - A file stays mapped until the last Set that lists it is released.
package segment

import (
	"log/slog"
	"sync/atomic"
)

// Snapshot is the rows of one shard at one moment.
type Snapshot struct {
	Sealed    *Set // nil for none
	Consuming []View
}

// Set is a counted list of sealed segments, so that a query pins all of them in one step.
type Set struct {
	segments []*Sealed
	refs     atomic.Int64
}

// NewSet returns a Set with one reference, which holds a reference to each of the segments.
// They should be in order of time.
func NewSet(segments []*Sealed) *Set {
	s := &Set{segments: segments}
	s.refs.Store(1)
	for _, segment := range segments {
		segment.refs.Add(1)
	}
	return s
}

// Segments returns the list, which is valid while the caller holds a reference.
func (s *Set) Segments() []*Sealed {
	if s == nil {
		return nil
	}
	return s.segments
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
