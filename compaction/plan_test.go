package compaction

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/catalog"
)

// model is a shard's runs, merged as choose says.
type model struct {
	runs              []catalog.Run
	sealed, rewritten int
}

func (m *model) seal(rows int, middle int64) {
	m.sealed += rows
	m.runs = append(m.runs, catalog.NewRun(fmt.Sprint(m.sealed), false, []catalog.Segment{{Rows: rows, MiddleTime: middle}}))
}

func (m *model) settle(thorough bool) {
	for {
		slices.SortFunc(m.runs, catalog.Run.Compare)
		j, found := choose(slices.Clone(m.runs), thorough, true)
		if !found {
			return
		}
		var segments []catalog.Segment
		for _, run := range j.runs {
			segments = append(segments, catalog.Segment{Rows: run.Rows, MiddleTime: run.MiddleTime, Recent: j.recent})
			m.runs, m.rewritten = slices.DeleteFunc(m.runs, func(r catalog.Run) bool { return r.Key == run.Key }), m.rewritten+run.Rows
		}
		m.runs = append(m.runs, catalog.NewRun(fmt.Sprint("merged", m.rewritten), true, segments))
	}
}

func TestADayIsInFewRunsForLittleRewriting(t *testing.T) {
	const start, days = 20_000 * calendar.Day, 4
	for name, c := range map[string]struct {
		rows     int
		interval int64
		timeOf   func(r *rand.Rand, now int64) int64
		mostRuns int
	}{
		"a busy stream":  {1_000_000, 216 * calendar.Second, func(_ *rand.Rand, now int64) int64 { return now }, 12},
		"tiny seals":     {50_000, 11 * calendar.Second, func(_ *rand.Rand, now int64) int64 { return now }, 14},
		"a trickle":      {100, calendar.Hour, func(_ *rand.Rand, now int64) int64 { return now }, 4},
		"no time column": {1_000_000, 216 * calendar.Second, func(*rand.Rand, int64) int64 { return 0 }, 8},
		"a backfill":     {1_000_000, 216 * calendar.Second, func(r *rand.Rand, _ int64) int64 { return start - r.Int64N(2*calendar.Day) }, 24},
	} {
		r, m, mostRuns := rand.New(rand.NewPCG(1, 1)), &model{}, 0
		for now := int64(start); now < start+days*calendar.Day; now += c.interval {
			m.seal(c.rows, c.timeOf(r, now))
			m.settle(false)
			mostRuns = max(mostRuns, len(m.runs))
		}
		if rewrites := m.rewritten / m.sealed; mostRuns > c.mostRuns || rewrites > 15 {
			t.Errorf("%s: up to %d runs, and each row was rewritten %d times", name, mostRuns, rewrites)
		}
	}
}

func TestThoroughMergesLeaveOneRunInEachWindow(t *testing.T) {
	m := &model{}
	for minute := range int64(24*60 + 13*60 + 37) {
		m.seal(300_000, 20_000*calendar.Day+minute*calendar.Minute)
	}
	m.settle(true)
	var minutes, recent []int
	for _, run := range m.runs {
		minutes = append(minutes, run.Rows/300_000)
		if run.Segments[0].Recent {
			recent = append(recent, run.Rows/300_000)
		}
	}
	if want := []int{24 * 60, 12 * 60, 60, 30, 7}; !slices.Equal(minutes, want) || !slices.Equal(recent, want[2:]) {
		t.Errorf("the runs last %v minutes and the recent ones %v, want %v and the last three", minutes, recent, want)
	}
}
