package calendar

import (
	"fmt"
	"time"
)

const (
	firstMonday = 4 * Day      // 1970-01-05
	millennium  = 946684800000 // 2000-01-01
)

// Bucket cuts time into pieces of one Width, which has either months or days and milliseconds.
type Bucket struct {
	Width Interval
	// Origin is a reading of the local clocks at which a piece starts.
	Origin int64
	// Zone, unless it is nil, is used in place of the query's.
	Zone *time.Location
}

// Buckets returns pieces counted from the first Monday of 2000, or for months from its January.
func Buckets(width Interval) Bucket {
	if width.Months != 0 {
		return Bucket{Width: width, Origin: millennium}
	}
	return Bucket{Width: width, Origin: millennium + 2*Day}
}

func (b Bucket) String() string {
	if b.Zone == nil {
		return fmt.Sprint(b.Width, b.Origin)
	}
	return fmt.Sprint(b.Width, b.Origin, b.Zone)
}

// In returns the zone that applies if the query has the given one.
func (b Bucket) In(zone *time.Location) *time.Location {
	if b.Zone != nil {
		return b.Zone
	}
	return zone
}

// Truncate returns the start of the piece that holds t. Every time from t up to but excluding
// until has the same result, and the same offset from UTC.
func (b Bucket) Truncate(t int64, zone *time.Location) (start, until int64) {
	zone = b.In(zone)
	offset, change := offsetAt(t, zone)
	local, width := t+offset, b.Width.Days*Day+b.Width.Millis
	var end int64
	if months := b.Width.Months; months != 0 {
		first := monthOf(b.Origin)
		month := Floor(monthOf(local)-first, months) + first
		start, end = monthStart(month), monthStart(month+months)
	} else {
		start = Floor(local-b.Origin, width) + b.Origin
		end = start + width
	}
	if b.Width.Months == 0 && width <= Hour || zone == time.UTC {
		// Keeping t's own offset keeps the two passes through a repeated hour apart.
		return start - offset, min(end-offset, change)
	}
	first := Instant(start, zone)
	if Local(first, zone) != start { // the clocks skipped it, so the piece starts with their jump
		_, first = offsetAt(first-Day, zone)
	}
	return first, min(end-offset, change)
}

// Steady reports whether the clocks of zone are not changed within some days of t.
func Steady(t int64, zone *time.Location) bool {
	const margin = 3 * Day
	_, change := offsetAt(t-margin, zone)
	return change > min(t+margin, Max)
}
