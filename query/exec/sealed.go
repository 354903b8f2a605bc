package exec

import (
	"github.com/gamaydb/gamay/column"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

// Below these numbers of rows, the thing named does not pay.
const (
	fewestSoughtRows   = 32   // a binary search by time, for each of many tenants
	fewestOwnBatchRows = 128  // a batch for one stretch alone
	fewestPrunedRows   = 256  // asking min/max and Bloom filters
	fewestIndexedRows  = 4096 // opening an inverted index
)

// stretch is a range of a sealed segment's rows to be scanned.
type stretch struct {
	from, to int
	// ordered says that the rows are one tenant's, in order of time, and all within the window.
	ordered bool
	// covered are nodes, in order of time, that already stand for some of the rows.
	covered []startree.Node
}

func (r *Run) scanSealed(s *segment.Sealed) (err error) {
	if !r.cursor.Open(s, &r.access) {
		return nil
	}
	if r.totals = r.totals[:0]; r.plan.Tree != nil && !r.plan.Tree.ByTenant && !r.call.PlainScan {
		r.totals = r.cursor.CoverTotal(r.totals, &r.search)
	}
	if len(r.totals) > 0 {
		err = r.scanAroundTotals(s)
	} else {
		err = r.scanTenants()
	}
	if err != nil {
		return err
	}
	return r.flushRecords()
}

// scanAroundTotals takes the nodes that stand for all tenants, and then the times between them tenant by tenant.
func (r *Run) scanAroundTotals(s *segment.Sealed) error {
	for _, node := range r.totals {
		if err := r.addNode(0, node); err != nil {
			return err
		}
	}
	window, searched := r.window, r.search.Window
	defer func() { r.window, r.search.Window = window, searched }()
	gap, row := window, 0
	for i := 0; i <= len(r.totals); i++ {
		next := startree.Node{From: s.Rows}
		if gap.Max = window.Max; i < len(r.totals) {
			next = r.totals[i]
			gap.Max = next.Times.Min - 1
		}
		if r.window, r.search.Window = gap, gap; row < next.From && !gap.IsEmpty() {
			if err := r.scanTenants(); err != nil {
				return err
			}
		}
		gap.Min, row = next.Times.Max+1, next.To
	}
	return nil
}

func (r *Run) scanTenants() (err error) {
	c := &r.cursor
	tenants := c.Tenants()
	for tenant := 0; tenant < tenants && !r.done() && err == nil; tenant++ {
		rows := stretch{from: c.Start(tenant), to: c.Start(tenant + 1)}
		if r.call.PlainScan || tenants > 1 && rows.to-rows.from < fewestSoughtRows {
			err = r.queue(rows)
		} else {
			err = r.scanTenant(tenant, rows)
		}
	}
	if err == nil {
		err = r.flushPending()
	}
	if err != nil {
		return err
	}
	return r.flushScraps()
}

// scanTenant takes what it can from the star-tree, and scans the rest.
func (r *Run) scanTenant(tenant int, rows stretch) error {
	c := &r.cursor
	if rows.ordered = c.TimeOrdered(); rows.ordered {
		rows.from, rows.to = c.Within(tenant, r.window)
	}
	if r.plan.Tree == nil || rows.from == rows.to {
		return r.queue(rows)
	}
	r.nodes = c.Cover(r.nodes[:0], tenant, &r.search)
	uncovered := rows.to - rows.from
	for _, node := range r.nodes {
		if rows.ordered {
			if err := r.queue(stretch{from: rows.from, to: node.From, ordered: true}); err != nil {
				return err
			}
			rows.from = node.To
		}
		uncovered -= node.To - node.From
		if err := r.addNode(tenant, node); err != nil {
			return err
		}
	}
	if uncovered == 0 {
		return nil
	}
	if !rows.ordered && len(r.nodes) > 0 {
		rows.covered = r.nodes
	}
	return r.queue(rows)
}

func (r *Run) addNode(tenant int, node startree.Node) error {
	r.Stats.TreeNodes++
	r.Stats.TreeRows += int64(node.To - node.From)
	if !r.records.Precedes(&node) {
		if err := r.flushRecords(); err != nil {
			return err
		}
	}
	for node.Records > 0 && !r.plan.Dry {
		if r.records.Take(tenant, &node); r.records.Len() == vector.BatchRows {
			if err := r.flushRecords(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) flushRecords() error {
	if r.records.Len() == 0 {
		return nil
	}
	defer r.records.Reset()
	if mine, err := r.takesTurn(); !mine {
		return err
	}
	rows, err := r.filterAll(r.conditions, &r.records, vector.Range(0, r.records.Len()))
	if err == nil && rows.Len() > 0 {
		err = r.groups.addRecords(&r.records, &r.search, rows)
	}
	if err != nil {
		return err
	}
	return r.endBatch()
}

// queue scans a stretch, joining short neighbours so that small tenants share batches.
func (r *Run) queue(s stretch) error {
	short := s.to-s.from < vector.BatchRows && s.covered == nil
	switch {
	case s.from >= s.to:
		return nil
	case short && r.pending.from < r.pending.to && r.pending.to == s.from:
		r.pending.to, r.pending.ordered = s.to, false
		return nil
	case r.groups != nil && r.pending.ordered && r.pending.to-r.pending.from < fewestOwnBatchRows:
		if err := r.scrapPending(); err != nil {
			return err
		}
	}
	if err := r.flushPending(); err != nil {
		return err
	}
	if r.pending = s; short {
		return nil
	}
	return r.flushPending()
}

func (r *Run) scrapPending() (err error) {
	s := r.pending
	if r.pending = (stretch{}); len(r.scraps)+s.to-s.from > vector.BatchRows {
		err = r.flushScraps()
	}
	for row := s.from; row < s.to; row++ {
		r.scraps = append(r.scraps, uint32(row))
	}
	return err
}

func (r *Run) flushScraps() error {
	scraps := r.scraps
	if r.scraps = scraps[:0]; len(scraps) == 0 {
		return nil
	}
	return r.scanBatch(&r.cursor, vector.Picked(scraps), r.window, nil)
}

func (r *Run) flushPending() error {
	s := r.pending
	r.pending = stretch{}
	if r.call.PlainScan || len(r.matches) == 0 {
		return r.scanBlocks(&s, s.to-s.from)
	}
	if r.groups == nil && r.plan.Limit > 0 && (r.byTime || len(r.plan.Order) == 0) {
		// The first rows often settle such a query, for less than the index would cost.
		if err := r.scanBlocks(&s, 2*fewestIndexedRows); err != nil {
			return err
		}
	}
	if s.to-s.from >= fewestIndexedRows && !r.done() {
		var match int
		if r.picks, match = r.cursor.LookUp(r.matches, r.seesAll, s.from, s.to, r.picks); match >= 0 {
			r.Stats.Indexes[usedInverted] |= 1 << match
			return r.scanPicks(s)
		}
	}
	return r.scanBlocks(&s, s.to-s.from)
}

func (r *Run) scanPicks(s stretch) error {
	times := vector.Everything
	if s.ordered {
		times = r.window
	}
	for at := 0; at < len(r.picks) && !r.done(); at += vector.BatchRows {
		if err := r.scanBatch(&r.cursor, vector.Picked(r.picks).Batch(at), times, s.covered); err != nil {
			return err
		}
	}
	return nil
}

// scanBlocks takes about budget rows off s, a block at a time, and scans the blocks that may match.
func (r *Run) scanBlocks(s *stretch, budget int) error {
	prune := len(r.matches) > 0 && s.to-s.from >= fewestPrunedRows && !r.call.PlainScan
	for budget > 0 && s.from < s.to && !r.done() {
		block := s.takeBlock(r.newestFirst)
		budget -= block.Len()
		window := r.window
		times := window
		if !s.ordered {
			times = r.cursor.BlockTimes(block.From)
		}
		if !r.reach().Overlaps(times) && !r.call.PlainScan || prune && r.ruledOut(block.From) {
			r.countSkipped(block.Len())
			continue
		}
		if err := r.scanBatch(&r.cursor, block, times, s.covered); err != nil {
			return err
		}
		if s.ordered && r.window.Min != window.Min {
			s.from = r.cursor.Seek(s.from, s.to, r.window.Min)
		} else if s.ordered && r.window.Max != window.Max {
			s.to = r.cursor.Seek(s.from, s.to, r.window.Max+1)
		}
	}
	return nil
}

// takeBlock cuts off the rows of the first or the last block.
func (s *stretch) takeBlock(last bool) vector.Rows {
	block := vector.Range(s.from, s.to)
	if last {
		block.From = max(s.from, (s.to-1)/column.BlockRows*column.BlockRows)
		s.to = block.From
	} else {
		block.To = min(s.to, (s.from/column.BlockRows+1)*column.BlockRows)
		s.from = block.To
	}
	return block
}

// ruledOut reports whether no row in the block of the given row can match.
func (r *Run) ruledOut(row int) bool {
	match, skip := r.cursor.Rule(r.matches, row)
	if skip != segment.NoSkip && r.seesAll {
		r.Stats.Indexes[usedRange+vector.Bit(skip == segment.ByBloom)] |= 1 << match
	}
	return skip != segment.NoSkip
}

// countSkipped counts a skipped block as scanned for a tenant. Whether it could be skipped depends
// on the other tenants in it, whose values a tenant could otherwise find by bisection.
func (r *Run) countSkipped(rows int) {
	if r.seesAll {
		r.Stats.BlocksSkipped++
	} else {
		r.Stats.RowsScanned += int64(rows)
	}
}
