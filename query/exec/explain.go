package exec

import (
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Stats counts a run's work, on all servers together.
type Stats struct {
	RowsScanned   int64
	ConsumingRows int64 // of those scanned
	TreeNodes     int64
	TreeRows      int64 // that the nodes stood for
	Segments      int64 // sealed, with rows scanned or nodes used
	BlocksSkipped int64
	IndexLookups  int64
}

func (s *Stats) counters() [7]*int64 {
	return [...]*int64{&s.RowsScanned, &s.ConsumingRows, &s.TreeNodes, &s.TreeRows, &s.Segments, &s.BlocksSkipped, &s.IndexLookups}
}

// explain describes the plan, from the last step to the first, with the access paths that the
// servers chose for this scope and window.
func (r *Run) explain() *Result {
	columns := []schema.Column{{Name: "plan", Type: schema.Varchar}}
	result := &Result{columns, vector.NewBatch(columns)}
	line := func(format string, args ...any) {
		result.Rows.AppendRow(vector.Value{Str: fmt.Sprintf(format, args...)})
	}
	list := func(label string, items []string) {
		if len(items) > 0 {
			line("%s: %s", label, strings.Join(items, ", "))
		}
	}
	p := r.plan
	if p.Analyze {
		line("result: %d rows", r.result.Rows.Len())
	}
	if p.Limit != plan.NoLimit {
		line("limit: %d", p.Limit)
	}
	list("order by", p.Text.Order)
	list("aggregate", p.Text.Calls)
	list("group by", p.Text.Keys)
	if p.Table != nil {
		r.explainAccess(line)
	}
	return result
}

func (r *Run) explainAccess(line func(string, ...any)) {
	p, s := r.plan, &r.Stats
	whose := "one tenant's rows"
	if r.access.All(p.Table) {
		whose = "all rows"
	}
	line("table: %s, %s, in %d sealed segments", p.Table.Name, whose, s.Segments)
	switch window := r.search.Window.Intersect(vector.Span{Min: calendar.Min, Max: calendar.Max}); {
	case window.IsEmpty():
		line("  window: empty")
	case len(p.TimeBounds) > 0:
		line("  window: %s to %s", calendar.Format(window.Min), calendar.Format(window.Max))
	}
	switch {
	case r.call.PlainScan:
		line("  indexes: off")
	case s.TreeNodes > 0:
		line("  star-tree: %d nodes stand for %d rows", s.TreeNodes, s.TreeRows)
	case p.Tree != nil:
		line("  no pre-aggregates: no node lies inside the window with the dimensions and metrics needed")
	case p.Table.HasTree():
		line("  no pre-aggregates: %s", p.Text.WhyNoTree)
	}
	if s.IndexLookups > 0 {
		line("  inverted index: %d look-ups", s.IndexLookups)
	}
	if s.BlocksSkipped > 0 {
		line("  skipped: %d blocks, by min/max or Bloom filter", s.BlocksSkipped)
	}
	line("  scan: %d rows, %d of them consuming", s.RowsScanned, s.ConsumingRows)
}
