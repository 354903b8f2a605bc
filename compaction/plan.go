// Package compaction merges a shard's segments, so that a tenant's rows lie in few of them.
//
// The unit is the run: one sealed or imported segment, or all the segments that one merge wrote.
// Time is cut into aligned windows that are longer the older they are. A run belongs to the window
// that has its middle time, and the runs of one window are merged into one.
//
// Invariants:
//   - A merge swaps all of its inputs for all of its outputs in one transaction, or changes nothing.
//   - Its memory is bounded by one output segment, however many rows it merges.
//   - In the background a run is rewritten only to grow by a good share, or once for the larger
//     star-tree of recent rows. So the work for a row is logarithmic.
package compaction

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/segment"
)

const (
	// A run is rewritten once the smaller runs beside it have one part in this many of its rows.
	leastGrowth = 6
	// The open window is left alone until it has this many runs.
	mostOpenRuns = 4
)

// boundaries returns where the windows of the last day or two start, newest first. The first
// window is open, and the first three hold at least the last hour.
func boundaries(latest int64) [5]int64 {
	hour := calendar.Floor(latest, calendar.Hour)
	before := hour - calendar.Hour
	return [...]int64{calendar.Floor(latest, 15*calendar.Minute), hour, before, calendar.Floor(before, 6*calendar.Hour), calendar.Floor(before, calendar.Day)}
}

// sparseGrains are windows of more than a day, which are used if their rows fit one segment.
var sparseGrains = []int64{1 << 60, 256 * calendar.Day, 64 * calendar.Day, 16 * calendar.Day, 4 * calendar.Day}

type window struct {
	start, grain int64
	open, recent bool
}

// windows sorts runs, which are in order of their middle times, into their windows.
func windows(runs []catalog.Run) map[window][]catalog.Run {
	rows := map[window]int{}
	for _, run := range runs {
		for _, grain := range sparseGrains {
			rows[sparseWindow(run, grain)] += run.Rows
		}
	}
	all, starts := map[window][]catalog.Run{}, boundaries(runs[len(runs)-1].MiddleTime)
	for _, run := range runs {
		w := window{start: calendar.Floor(run.MiddleTime, calendar.Day)}
		if i := slices.IndexFunc(sparseGrains, func(grain int64) bool { return rows[sparseWindow(run, grain)] <= segment.FullRows }); i >= 0 {
			w = sparseWindow(run, sparseGrains[i])
		} else if i := slices.IndexFunc(starts[:], func(start int64) bool { return run.MiddleTime >= start }); i >= 0 {
			w = window{start: starts[i], open: i == 0, recent: i < 3}
		}
		all[w] = append(all[w], run)
	}
	return all
}

func sparseWindow(run catalog.Run, grain int64) window {
	return window{start: calendar.Floor(run.MiddleTime, grain), grain: grain}
}

// job is runs to be merged into one.
type job struct {
	runs   []catalog.Run
	recent bool
}

// choose returns a merge that is worth doing, in the newest window that has one. If thorough is set,
// any two runs of one window are. If hasTree is set, so is giving recent rows their larger star-tree.
func choose(runs []catalog.Run, thorough, hasTree bool) (_ job, found bool) {
	if len(runs) == 0 {
		return job{}, false
	}
	all := windows(runs)
	for _, w := range slices.SortedFunc(maps.Keys(all), func(a, b window) int { return cmp.Compare(b.start, a.start) }) {
		chosen := all[w]
		if streams := chosen[len(chosen)-1].Segments[0].Import == ""; w.open && streams && !thorough && len(chosen) < mostOpenRuns {
			continue
		}
		slices.SortStableFunc(chosen, func(a, b catalog.Run) int { return a.Rows - b.Rows })
		chosen = chosen[:min(len(chosen), catalog.MostMergedRuns)]
		for !thorough && len(chosen) > 1 && lopsided(chosen) {
			chosen = chosen[:len(chosen)-1]
		}
		j := job{chosen, hasTree && w.recent && !slices.ContainsFunc(chosen, isLong)}
		if len(chosen) > 1 || j.recent && !chosen[0].Segments[0].Recent {
			slices.SortFunc(chosen, catalog.Run.Compare)
			return j, true
		}
	}
	return job{}, false
}

// isLong reports whether a run seems to reach far beyond its window, or has no times at all.
func isLong(run catalog.Run) bool {
	s := run.Segments[0]
	return s.MaxTime-calendar.Hour > s.MiddleTime
}

// lopsided reports whether the last of some runs is far larger than the others together.
func lopsided(runs []catalog.Run) bool {
	others := 0
	for _, run := range runs[:len(runs)-1] {
		others += run.Rows
	}
	return runs[len(runs)-1].Rows > leastGrowth*others
}
