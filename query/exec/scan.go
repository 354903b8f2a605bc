package exec

import (
	"slices"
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
	// accesses has one for each of the scope's tenants, and access is the one being scanned.
	accesses []tenancy.Access
	access   tenancy.Access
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
	// scraps are the rows of short stretches that lie in the window, which share a batch.
	scraps []uint32

	search        startree.Search
	nodes, totals []startree.Node
	records       segment.Records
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
	// The rising bounds that the window leaves open may fail. They follow the comparisons, among which are the scope's filters.
	for i, at := 0, 0; i < len(r.plan.Conditions); i++ {
		if c := &r.plan.Conditions[i]; at == i && (c.Op != "" || c.Expr.IsConstant()) {
			r.conditions, at = slices.Insert(r.conditions, at, c.Expr), at+1
		} else {
			r.conditions = append(r.conditions, c.Expr)
		}
	}
	return err
}

func (r *Run) prepareTable(t *schema.Table) (err error) {
	if r.accesses, err = r.call.Scope.AppendAccess(r.accesses[:0], t); err != nil {
		return err
	}
	r.access = r.accesses[0]
	r.seesAll, r.window, r.pending, r.scraps = r.access.All(t), vector.Everything, stretch{}, r.scraps[:0]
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
			r.accesses[0].Narrow(m.Values[0])
			r.access = r.accesses[0]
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

// ordered returns position i of n, counted from the end if the newest rows are wanted first.
func (r *Run) ordered(i, n int) int {
	if r.newestFirst {
		return n - 1 - i
	}
	return i
}

func (r *Run) scanSnapshot(snapshot segment.Snapshot) (err error) {
	r.Stats.AllSegments += int64(snapshot.Sealed.Len())
	for i := 0; i < len(r.accesses) && err == nil; i++ {
		r.access = r.accesses[i]
		err = r.scanAccess(snapshot)
	}
	return err
}

func (r *Run) scanAccess(snapshot segment.Snapshot) (err error) {
	runs := snapshot.Sealed.Runs()
	total := len(runs) + len(snapshot.Consuming)
	for step := 0; step < total && !r.done() && err == nil; step++ {
		if i := r.ordered(step, total); i >= len(runs) {
			err = r.scanConsuming(snapshot.Consuming[i-len(runs)])
		} else if r.reach().Overlaps(runs[i].Times) {
			err = r.scanSegments(runs[i].Allowed(&r.access), &r.Stats.Segments)
		}
	}
	return err
}

// scanSegments scans sealed segments, and adds the number of those that had something to read.
func (r *Run) scanSegments(segments []*segment.Sealed, read *int64) (err error) {
	for step := 0; step < len(segments) && !r.done() && err == nil; step++ {
		if s, before := segments[r.ordered(step, len(segments))], r.Stats.RowsScanned+r.Stats.TreeRows; r.reach().Overlaps(s.Times()) {
			err = r.scanSealed(s)
			*read += int64(vector.Bit(r.Stats.RowsScanned+r.Stats.TreeRows > before))
		}
	}
	return err
}

func (r *Run) scanConsuming(view segment.View) (err error) {
	before := r.Stats.RowsScanned
	r.alone = true // helpers walk only the sealed segments
	digests := r.chunks.Open(view, &r.access, r.reach(), !r.call.PlainScan)
	for !r.done() && err == nil {
		rows, times, ok := r.chunks.Next()
		if !ok {
			err = r.scanSegments(digests, new(int64))
			break
		} else if r.plan.Table.Time == schema.NoColumn || r.reach().Overlaps(times) {
			err = r.scanBatch(&r.chunks, rows, times, nil)
		}
	}
	r.alone, r.Stats.ConsumingRows = false, r.Stats.ConsumingRows+r.Stats.RowsScanned-before
	return err
}

// scanBatch consumes those of rows that lie in the window and in none of the covered nodes.
// All their times are in times.
func (r *Run) scanBatch(src vector.Source, rows vector.Rows, times vector.Span, covered []startree.Node) error {
	if r.Stats.RowsScanned += int64(rows.Len()); r.plan.Dry {
		return nil
	}
	if mine, err := r.takesTurn(); !mine {
		return err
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
