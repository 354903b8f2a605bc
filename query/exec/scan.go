package exec

import (
	"sort"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// scanner is the part of a Run that chooses and reads rows.
type scanner struct {
	access tenancy.Access
	// seesAll allows statistics that depend on structures which all tenants share.
	seesAll bool
	window  vector.Span
	matches []segment.Match
	// conditions are what the window does not settle.
	conditions []*expr.Expr

	// A query for the first or last rows by time reads in that order and stops early.
	byTime, newestFirst bool

	chunks  segment.ChunkCursor
	cursor  segment.Cursor
	pending stretch
	picks   []uint32

	search  startree.Search
	nodes   []startree.Node
	records segment.Records
}

func (r *Run) initScanner() {
	p := r.plan
	r.search.Need, r.records.Cursor = p.Tree, &r.cursor
	for _, c := range p.Conditions {
		if c.Op != "" {
			r.matches = append(r.matches, segment.Match{Column: c.Column, OfElements: c.OfElements, Op: c.Op})
		}
	}
	if r.cursor.CountBytes = p.Timed; p.Table != nil && !p.Grouped && len(p.Order) > 0 && p.Limit > 0 {
		first := p.Outputs[p.Order[0].Output]
		r.byTime = first.IsColumn() && first.Reads == p.Table.Time
		r.newestFirst = r.byTime && p.Order[0].Descending
	}
}

// prepareScan works out, from this call's scope and literals, which rows are wanted.
func (r *Run) prepareScan() (err error) {
	if r.conditions = r.conditions[:0]; r.plan.Table != nil {
		err = r.prepareTable(r.plan.Table)
	}
	for i := range r.plan.Conditions {
		r.conditions = append(r.conditions, r.plan.Conditions[i].Expr)
	}
	return err
}

func (r *Run) prepareTable(t *schema.Table) (err error) {
	if r.access, err = r.call.Scope.Access(t); err != nil {
		return err
	}
	r.seesAll, r.window, r.pending = r.access.All(t), vector.Everything, stretch{}
	r.records.Reset()
	for _, bound := range r.plan.TimeBounds {
		value, err := r.context.Constant(bound.Constants[0])
		if err != nil {
			return err
		}
		if r.window = r.window.Intersect(vector.KeySpan(bound.Op, value.Int)); value.Null {
			r.window = vector.Nothing
		}
	}
	for i := range r.plan.RisingBounds {
		times, exact := vector.Everything, false
		if !r.call.PlainScan {
			if times, exact, err = r.timesWhere(&r.plan.RisingBounds[i]); err != nil {
				return err
			}
		}
		if r.window = r.window.Intersect(times); !exact {
			r.conditions = append(r.conditions, r.plan.RisingBounds[i].Expr)
		}
	}
	r.search.Window, r.search.Zone = r.window, r.call.Zone
	for i := range r.matches {
		m := &r.matches[i]
		m.Values = m.Values[:0]
		for _, constant := range r.plan.Conditions[i].Constants {
			value, err := r.context.Constant(constant)
			if err != nil {
				return err
			} else if !value.Null {
				m.Values = append(m.Values, value)
			}
		}
		if m.Column == t.Tenant && m.Op == "=" && len(m.Values) == 1 && !r.call.PlainScan {
			r.access.Narrow(m.Values[0])
		}
	}
	return nil
}

func (r *Run) closeCursors() {
	r.chunks.Close()
	r.cursor.Close()
	r.Stats.BytesRead, r.cursor.BytesRead = r.Stats.BytesRead+r.cursor.BytesRead, 0
}

// narrowWindow leaves out the times that can no longer make it into the result.
func (r *Run) narrowWindow() {
	if !r.byTime || r.call.PlainScan {
		return
	}
	if last, ok := r.rows.cutoff(); ok && r.newestFirst {
		r.window.Min = max(r.window.Min, last.Int)
	} else if ok {
		r.window.Max = min(r.window.Max, last.Int)
	}
}

// done reports whether further rows would change nothing.
func (r *Run) done() bool { return r.groups == nil && r.rows.full() }

// reach is the window that decides what may be skipped.
func (r *Run) reach() vector.Span {
	if r.call.PlainScan {
		return vector.Everything
	}
	return r.window
}

func (r *Run) scanSnapshot(snapshot segment.Snapshot) error {
	sealed := snapshot.Sealed.Segments()
	total := len(sealed) + len(snapshot.Consuming)
	r.Stats.AllSegments += int64(len(sealed))
	for step := 0; step < total && !r.done(); step++ {
		i := step
		if r.newestFirst {
			i = total - 1 - step
		}
		var err error
		if i >= len(sealed) {
			err = r.scanConsuming(snapshot.Consuming[i-len(sealed)])
		} else if r.reach().Overlaps(sealed[i].Times()) {
			err = r.scanSealed(sealed[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) scanConsuming(view segment.View) error {
	r.chunks.Open(view, &r.access, r.reach())
	for !r.done() {
		rows, times, ok := r.chunks.Next()
		if !ok {
			break
		}
		if r.plan.Table.Time != schema.NoColumn && !r.reach().Overlaps(times) {
			continue
		}
		r.Stats.ConsumingRows += int64(rows)
		if err := r.scanBatch(&r.chunks, vector.Range(0, rows), times, nil); err != nil {
			return err
		}
	}
	return nil
}

// scanBatch consumes those of rows that lie in the window and in none of the covered nodes.
// All their times are in times.
func (r *Run) scanBatch(src vector.Source, rows vector.Rows, times vector.Span, covered []startree.Node) error {
	if r.Stats.RowsScanned += int64(rows.Len()); r.plan.Dry {
		return nil
	}
	if src == vector.Source(&r.cursor) {
		if mine, err := r.takesTurn(); !mine {
			return err
		}
	}
	if r.plan.Table.Time == schema.NoColumn || r.window.Covers(times) && len(covered) == 0 {
		return r.consume(src, rows)
	}
	v, positions := r.context.Vector(), r.context.Positions(rows.Len())
	if err := src.Read(r.plan.Table.Time, rows, v); err != nil {
		return err
	}
	kept, window := 0, r.window
	for i, t := range v.Ints {
		positions[kept] = uint32(i)
		kept += vector.Bit(t >= window.Min) & vector.Bit(t <= window.Max) &^ vector.Bit(len(covered) != 0 && holds(covered, t))
	}
	return r.consume(src, rows.Subset(positions[:kept], positions))
}

func holds(nodes []startree.Node, t int64) bool {
	i := sort.Search(len(nodes), func(i int) bool { return nodes[i].Times.Max >= t })
	return i < len(nodes) && nodes[i].Times.Min <= t
}
