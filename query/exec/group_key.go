package exec

import (
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/vector"
)

// mostAdopted is the size of a dictionary that is worth adopting for even a few rows.
const mostAdopted = 512

// groupKey numbers the values of one key. If the key is a column with a small dictionary, it
// adopts the dictionary's ids as its numbers, so that rows need no look-up at all.
type groupKey struct {
	keyReader
	values vector.Interner
	// The first values are those of this Space, by id.
	space   vector.Space
	adopted int

	// An only key's numbers are the groups, but adopted values may be in no row, and may be another tenant's.
	isOnly bool
	seen   []uint32 // 1 for each number up to adopted, and for NULL's, that a row has had
	unseen int      // no number from 1 below this is unseen
	picks  []uint32
}

func (k *groupKey) reset(e *expr.Expr, c *expr.Context, isOnly bool) {
	k.start(e, c, k)
	k.values.Reset(e.Kind())
	k.space, k.adopted, k.isOnly, k.seen, k.unseen = 0, 1, isOnly, append(k.seen[:0], 0), 1
}

// met returns the numbers that rows have had.
func (k *groupKey) met() vector.Rows {
	if k.unseen == k.adopted {
		return vector.Range(int(1-k.seen[0]), k.values.Len())
	}
	k.picks = append(k.picks[:0], k.seen...)
	k.picks = vector.Compress(k.picks)
	for number := k.adopted; number < k.values.Len(); number++ {
		k.picks = append(k.picks, uint32(number))
	}
	return vector.Picked(k.picks)
}

func (k *groupKey) number(values *vector.Vector, numbers []uint32) {
	if k.values.AddAll(values, numbers); k.unseen < k.adopted || len(values.Nulls) != 0 {
		k.see(numbers)
	}
}

func (k *groupKey) see(numbers []uint32) {
	if !k.isOnly {
		return
	}
	seen := k.seen
	for _, number := range numbers {
		if int(number) < len(seen) {
			seen[number] = 1
		}
	}
	for k.unseen < len(seen) && seen[k.unseen] != 0 {
		k.unseen++
	}
}

// adopts reports whether the ids of a column's dictionary are the numbers, after making them so if it can.
func (k *groupKey) adopts(column *vector.Vector) bool {
	if column.Dict == nil || k.space != 0 && k.space != column.Dict.Space {
		return false
	}
	if all := column.Dict.ByID(); all.Len() > k.adopted {
		if k.values.Len() > k.adopted || all.Len() > k.adopted+mostAdopted+4*column.Len() || len(all.Text) > 128*all.Len() {
			return false
		}
		k.values.Adopt(all)
		k.space, k.adopted, k.seen = column.Dict.Space, all.Len(), vector.Extended(k.seen, all.Len())
	}
	return true
}

func (k *groupKey) numberRows(in input, position int, rows vector.Rows, numbers []uint32) error {
	if in.exprs != nil && !k.expr.IsColumn() {
		return k.read(in.src, rows, numbers)
	}
	defer k.context.Release(k.context.Mark())
	if in.exprs != nil {
		position = k.expr.Reads
	}
	column := k.context.Vector()
	if err := in.src.Read(position, rows, column); err != nil {
		return err
	} else if column.Dict == nil {
		k.number(column, numbers)
		return nil
	} else if !k.adopts(column) {
		return k.memo.Map(column, numbers, k)
	}
	if ids := column.Dict.IDs; ids != nil {
		vector.Gather(numbers, ids, column.Codes)
	} else {
		copy(numbers, column.Codes)
	}
	if k.unseen < k.adopted || !column.NoNullCode && k.seen[0] == 0 {
		k.see(numbers)
	}
	return nil
}
