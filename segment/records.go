package segment

import (
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/vector"
)

// Records is a batch of star-tree records, and a vector.Source that makes them look like rows:
// each has its dimensions, its tenant, and the first time of its node.
type Records struct {
	Cursor *Cursor

	tree    *startree.Tree
	numbers []uint32
	tenants []uint32 // codes
	times   []int64
	picks   []uint32
}

// Len returns the number of records.
func (r *Records) Len() int { return len(r.numbers) }

// Reset empties the batch.
func (r *Records) Reset() {
	r.tree, r.numbers, r.tenants, r.times = nil, r.numbers[:0], r.tenants[:0], r.times[:0]
}

// Precedes reports whether the records of a node lie after those in the batch, as Take needs.
func (r *Records) Precedes(node *startree.Node) bool {
	return len(r.numbers) == 0 || node.Tree == r.tree && int(r.numbers[len(r.numbers)-1]) < node.FirstRecord
}

// Take moves records from a node that Cursor.Cover gave for a tenant, until the batch is full.
func (r *Records) Take(tenant int, node *startree.Node) {
	old := r.Len()
	r.tree = node.Tree
	n := min(node.Records, vector.BatchRows-old)
	if r.numbers == nil {
		r.numbers, r.tenants = make([]uint32, vector.BatchRows), make([]uint32, vector.BatchRows)
		r.times, r.picks = make([]int64, vector.BatchRows), make([]uint32, vector.BatchRows)
	}
	r.numbers, r.tenants, r.times = r.numbers[:old+n], r.tenants[:old+n], r.times[:old+n]
	for i := range n {
		r.numbers[old+i] = uint32(node.FirstRecord + i)
	}
	vector.Fill(r.tenants[old:], uint32(r.Cursor.firstTenant+tenant+1))
	vector.Fill(r.times[old:], node.Times.Min)
	node.FirstRecord, node.Records = node.FirstRecord+n, node.Records-n
}

// stored translates positions in the batch to the tree's record numbers.
func (r *Records) stored(rows vector.Rows) vector.Rows {
	if rows.Picks == nil {
		numbers := r.numbers[rows.From:rows.To]
		if n := len(numbers); n > 0 && int(numbers[n-1]-numbers[0]) == n-1 {
			return vector.Range(int(numbers[0]), int(numbers[n-1])+1)
		}
		return vector.Picked(numbers)
	}
	vector.Gather(r.picks, r.numbers, rows.Picks)
	return vector.Picked(r.picks[:rows.Len()])
}

// Read implements vector.Source for the time, the tenant and the dimensions.
func (r *Records) Read(position int, rows vector.Rows, dst *vector.Vector) error {
	switch s := r.Cursor.segment; position {
	case s.table.Time:
		dst.Take(&vector.Vector{Ints: r.times}, rows)
	case s.table.Tenant:
		dst.Take(&vector.Vector{Codes: r.tenants, Dict: s.column(position).Dict}, rows)
	default:
		r.tree.ReadDimension(s.table.Columns[position].ID, s.column(position).Dict, r.stored(rows), dst)
	}
	return nil
}

// ReadState reads the state with the given position in the search's Need.
func (r *Records) ReadState(search *startree.Search, position int, rows vector.Rows, dst vector.Batch) {
	r.tree.ReadState(search, position, r.stored(rows), dst)
}
