package exec

import (
	"fmt"
	"strings"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// explanation is the lines of EXPLAIN.
type explanation struct {
	*Result
	indent string
}

func (x *explanation) line(format string, args ...any) {
	x.Rows.AppendRow(vector.Value{Str: x.indent + fmt.Sprintf(format, args...)})
}

func (x *explanation) list(label string, items []string) {
	if len(items) > 0 {
		x.line("%s: %s", label, strings.Join(items, ", "))
	}
}

// Explain describes the finished runs of a statement's stages. Each is told from its last step to
// its first, with the access paths that the servers chose for this scope and window.
func Explain(runs []*Run) *Result {
	columns := []schema.Column{{Name: "plan", Type: schema.Varchar}}
	x := &explanation{Result: &Result{columns, vector.NewBatch(columns)}}
	for _, r := range runs {
		if len(runs) > 1 {
			x.indent = ""
			x.line("stage %d", r.plan.Number+1)
			x.indent = "  "
		}
		x.stage(r)
	}
	return x.Result
}

func (x *explanation) stage(r *Run) {
	p := r.plan
	if p.Timed {
		x.line("result: %d rows", r.result.Rows.Len())
		x.line("time: scatter %v, merge %v", r.Scattering.Round(time.Microsecond), r.Merging.Round(time.Microsecond))
	}
	if p.Limit != plan.NoLimit {
		x.line("limit: %d", p.Limit)
	}
	x.list("order by", p.Text.Order)
	x.list("aggregate", p.Text.Calls)
	x.list("group by", p.Text.Keys)
	x.list("window", p.Text.Windows)
	for i := len(p.Steps) - 1; i >= 0; i-- {
		if step := p.Steps[i]; step.Unnest != nil {
			x.line("unnest: a row for each element")
		} else {
			x.line("%sjoin: stage %d, on %d equal keys and %d other conditions", "left "[:5*vector.Bit(step.Left)], step.Input+1, len(step.Probe), len(step.On))
		}
	}
	for _, input := range p.Inputs {
		x.line("rows: of stage %d", input+1)
	}
	if p.Series != nil {
		x.line("rows: a series")
	} else if p.Table != nil {
		x.access(r)
	}
}

func (x *explanation) access(r *Run) {
	p, s := r.plan, &r.Stats
	whose := "one tenant's rows"
	if r.access.All(p.Table) {
		whose = "all rows"
	} else if len(r.accesses) > 1 {
		whose = fmt.Sprint(len(r.accesses), " tenants' rows")
	}
	x.line("table: %s, %s", p.Table.Name, whose)
	switch window := r.search.Window.Intersect(vector.Span{Min: calendar.Min, Max: calendar.Max}); {
	case window.IsEmpty():
		x.line("  window: empty")
	case r.search.Window != vector.Everything:
		x.line("  window: %s to %s", calendar.Format(window.Min), calendar.Format(window.Max))
	}
	if r.seesAll {
		x.line("  sealed segments: %d read, %d skipped", s.Segments, s.AllSegments-s.Segments)
		x.line("  blocks skipped: %d", s.BlocksSkipped)
	} else {
		x.line("  sealed segments: %d read", s.Segments)
	}
	switch {
	case r.call.PlainScan:
		x.line("  indexes: off")
	case s.TreeNodes > 0:
		x.line("  star-tree: %d nodes stand for %d rows", s.TreeNodes, s.TreeRows)
	case p.Tree != nil:
		x.line("  star-tree not used: no node lies inside the window with the dimensions and metrics needed")
	case p.Table.HasTree():
		x.line("  star-tree not used: %s", p.Text.WhyNoTree)
	}
	for i, label := range [...]string{usedRange: "  min/max", usedBloom: "  bloom filter", usedInverted: "  inverted index"} {
		var columns []string
		for position, m := range r.matches {
			if s.Indexes[i]>>position&1 != 0 {
				columns = append(columns, p.Table.Columns[m.Column].Name)
			}
		}
		x.list(label, columns)
	}
	x.line("  scan: %d rows, %d of them consuming", s.RowsScanned, s.ConsumingRows)
	if p.Timed && r.seesAll {
		x.line("  bytes read: %d of sealed columns", s.BytesRead)
	}
}
