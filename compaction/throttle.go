package compaction

import (
	"sync/atomic"
	"time"
)

const (
	valuesPerClock = 1 << 14
	// slice is how long work goes on before it gives way.
	slice = time.Millisecond
	// While queries arrive, each slice of work is followed by a rest of this many times its length.
	restPerWork = 3
	longestRest = 100 * time.Millisecond
)

// throttle keeps background work to a quarter of one core while the server answers queries.
type throttle struct {
	queries *atomic.Int64
	hurry   func() bool

	values     int
	since      time.Time
	sawQueries int64
}

// pace is a segment.Pace.
func (t *throttle) pace(values int) {
	if t.values += values; t.values < valuesPerClock {
		return
	}
	t.values = 0
	worked := time.Since(t.since)
	if worked < slice {
		return
	}
	if queries := t.queries.Load(); queries != t.sawQueries && !t.hurry() {
		time.Sleep(restPerWork * min(worked, longestRest/restPerWork))
		t.sawQueries = queries
	}
	t.since = time.Now()
}
