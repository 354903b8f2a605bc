// Package compaction merges a shard's segments, so that a tenant's rows lie in few of them.
//
// The unit is the run: one sealed or imported segment, or all the segments that one merge wrote.
// Time is cut into aligned windows that are longer the older they are. A run belongs to the window
// that has its middle time, and the runs of one window are merged into one.
//
// Invariants:
//   - A merge swaps all of its inputs for all of its outputs in one transaction, or changes nothing.
//   - Its memory is bounded by one output segment, however many rows it merges.
//   - In the background a run is rewritten only to grow by a good share, so the work for a row is logarithmic.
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
	mostOpenRuns = 8
)

// Each of the recent windows reaches back from one of these boundaries to the next.
// The first boundary starts the open window.
var recentGrains = []int64{15 * calendar.Minute, calendar.Hour, 6 * calendar.Hour, calendar.Day}

// sparseGrains are windows of more than a day, which are used if their rows fit one segment.
var sparseGrains = []int64{1 << 60, 256 * calendar.Day, 64 * calendar.Day, 16 * calendar.Day, 4 * calendar.Day}

type window struct {
	start, grain int64
	open         bool
}

// windows sorts runs, which are in order of their middle times, into their windows.
func windows(runs []catalog.Run) map[window][]catalog.Run {
	rows := map[window]int{}
	for _, run := range runs {
		for _, grain := range sparseGrains {
			rows[sparseWindow(run, grain)] += run.Rows
		}
	}
	all, latest := map[window][]catalog.Run{}, runs[len(runs)-1].MiddleTime
	for _, run := range runs {
		w := window{start: calendar.Floor(run.MiddleTime, calendar.Day)}
		if i := slices.IndexFunc(sparseGrains, func(grain int64) bool { return rows[sparseWindow(run, grain)] <= segment.FullRows }); i >= 0 {
			w = sparseWindow(run, sparseGrains[i])
		} else if i := slices.IndexFunc(recentGrains, func(grain int64) bool { return run.MiddleTime >= calendar.Floor(latest, grain) }); i >= 0 {
			w = window{start: calendar.Floor(latest, recentGrains[i]), open: i == 0}
		}
		all[w] = append(all[w], run)
	}
	return all
}

func sparseWindow(run catalog.Run, grain int64) window {
	return window{start: calendar.Floor(run.MiddleTime, grain), grain: grain}
}

// choose returns runs that are worth merging, those of the newest window first, or nil.
// If thorough is set, any two runs of one window are.
func choose(runs []catalog.Run, thorough bool) []catalog.Run {
	if len(runs) < 2 {
		return nil
	}
	all := windows(runs)
	for _, w := range slices.SortedFunc(maps.Keys(all), func(a, b window) int { return cmp.Compare(b.start, a.start) }) {
		chosen := all[w]
		if w.open && !thorough && len(chosen) < mostOpenRuns {
			continue
		}
		slices.SortStableFunc(chosen, func(a, b catalog.Run) int { return a.Rows - b.Rows })
		chosen = chosen[:min(len(chosen), catalog.MostMergedRuns)]
		for !thorough && len(chosen) > 1 && lopsided(chosen) {
			chosen = chosen[:len(chosen)-1]
		}
		if len(chosen) > 1 {
			slices.SortFunc(chosen, catalog.Run.Compare)
			return chosen
		}
	}
	return nil
}

// lopsided reports whether the last of some runs is far larger than the others together.
func lopsided(runs []catalog.Run) bool {
	others := 0
	for _, run := range runs[:len(runs)-1] {
		others += run.Rows
	}
	return runs[len(runs)-1].Rows > leastGrowth*others
}
