// Package calendar reads, writes, truncates and shifts times, held as epoch milliseconds.
//
// Invariants:
//   - Times lie between Min and Max, so that arithmetic on them cannot overflow and each has
//     a four-digit year.
//   - The zone database is built in, so that every node has one.
package calendar

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the fallback on machines that have no zone files

	"github.com/gamaydb/gamay/errcode"
)

// The first and last millisecond of the years 1 to 9999.
const (
	Min = -62135596800000
	Max = 253402300799999
)

// Lengths in milliseconds.
const (
	Second = 1000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// InRange reports whether t lies between Min and Max.
func InRange(t int64) bool { return Min <= t && t <= Max }

// Floor rounds t down to a multiple of step.
func Floor(t, step int64) int64 {
	rest := t % step
	if rest < 0 {
		rest += step
	}
	return t - rest
}

var zones sync.Map // by name; only valid, clean names get in, which bounds it

// Zone returns the time zone with the given IANA name, or UTC for "".
func Zone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	name = strings.Clone(name)
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, errcode.BadRequest.Errorf("unknown time zone %s; use a name such as Europe/Paris", errcode.Quote(name))
	}
	zones.Store(name, zone)
	return zone, nil
}

// offsetAt returns the zone's offset at t, and when that offset next changes.
func offsetAt(t int64, zone *time.Location) (offset, until int64) {
	if zone == time.UTC {
		return 0, Max + 1
	}
	local := time.UnixMilli(t).In(zone)
	_, seconds := local.Zone()
	until = Max + 1
	if _, end := local.ZoneBounds(); !end.IsZero() {
		until = max(end.UnixMilli(), t+1)
	}
	return int64(seconds) * Second, until
}

// Local returns what clocks in zone show at t, as if that were a UTC time.
func Local(t int64, zone *time.Location) int64 {
	offset, _ := offsetAt(t, zone)
	return t + offset
}

// Instant is the inverse of Local. A reading that occurs twice means its first occurrence, and
// one that the clocks skipped is read with the offset from before the jump.
func Instant(local int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return local
	}
	before, change := offsetAt(local-Day, zone)
	if t := local - before; t < change {
		return t
	}
	after, _ := offsetAt(change, zone)
	if t := local - after; t >= change {
		return t
	}
	return local - before
}
