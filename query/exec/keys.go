package exec

import (
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/vector"
)

// keyReader gives each row a number for its value of a key, once for each value of a coded column.
type keyReader struct {
	expr     *expr.Expr
	context  *expr.Context
	numberer numberer
	memo     vector.Memo
}

type numberer interface {
	number(flat *vector.Vector, numbers []uint32)
}

func (k *keyReader) start(e *expr.Expr, c *expr.Context, n numberer) {
	k.expr, k.context, k.numberer = e, c, n
	k.memo.Reset()
}

func (k *keyReader) read(src vector.Source, rows vector.Rows, numbers []uint32) error {
	defer k.context.Release(k.context.Mark())
	if k.expr.Reads < 0 {
		return k.eval(src, rows, numbers)
	}
	column := k.context.Vector()
	if err := src.Read(k.expr.Reads, rows, column); err != nil {
		return err
	}
	return k.memo.Map(column, numbers, k)
}

// Compute implements vector.Computer.
func (k *keyReader) Compute(column *vector.Vector, numbers []uint32) error {
	if !k.expr.IsColumn() {
		return k.eval(expr.Only(column), vector.Range(0, len(numbers)), numbers)
	}
	k.numberer.number(column, numbers)
	return nil
}

func (k *keyReader) eval(src vector.Source, rows vector.Rows, numbers []uint32) error {
	values, err := k.context.Eval(k.expr, src, rows)
	if err == nil {
		k.numberer.number(values, numbers)
	}
	return err
}

// keyIndex lists rows by the values of some keys. Once built, it may be read by many goroutines.
type keyIndex struct {
	values []vector.Interner
	folds  []vector.Pairs // folds[i] adds values[i+1]
	// The rows whose keys have the number n are order[starts[n]:starts[n+1]].
	order, starts []uint32
}

// evalAll returns the values of e for all rows of a source, and counts them as held.
func (r *Run) evalAll(e *expr.Expr, src vector.Source, rows vector.Rows) (*vector.Vector, error) {
	all, mark, held := &vector.Vector{Kind: e.Kind()}, r.context.Mark(), r.call.Held
	for at := 0; at < rows.Len(); at += vector.BatchRows {
		v, err := r.context.Eval(e, src, rows.Batch(at))
		if err == nil {
			all.AppendVector(v)
			r.call.Held = held + all.Bytes()
			err = r.checkLimits()
		}
		if r.context.Release(mark); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// newKeyIndex numbers rows from 1. Without keys all get 1. If dropNulls is set, those with a NULL key get 0.
func (r *Run) newKeyIndex(keys []*expr.Expr, src vector.Source, rows int, dropNulls bool) (*keyIndex, error) {
	x := &keyIndex{values: make([]vector.Interner, len(keys)), folds: make([]vector.Pairs, max(len(keys)-1, 0))}
	numbers, codes, size := make([]uint32, rows), make([]uint32, rows), 2
	vector.Fill(numbers, 1)
	anyNull := vector.Vector{}
	for i, key := range keys {
		values, err := r.evalAll(key, src, vector.Range(0, rows))
		if err != nil {
			return nil, err
		}
		anyNull.AddNulls(values)
		x.values[i].Reset(key.Kind())
		x.values[i].AddAll(values, codes)
		if x.values[i].Settle(); i == 0 {
			numbers, codes, size = codes, numbers, x.values[0].Len()
			continue
		}
		x.folds[i-1].Reset()
		x.folds[i-1].Fold(numbers, codes, size, x.values[i].Len())
		size = x.folds[i-1].Len()
	}
	for row, null := range anyNull.Nulls {
		if null && dropNulls {
			numbers[row] = 0
		}
	}
	x.order, x.starts = vector.Bucketed(numbers, size)
	return x, nil
}

func (x *keyIndex) rows(number uint32) []uint32 { return x.order[x.starts[number]:x.starts[number+1]] }

// isUnique reports whether each number but 0 has exactly one row.
func (x *keyIndex) isUnique() bool {
	for number := 1; number+1 < len(x.starts); number++ {
		if len(x.rows(uint32(number))) != 1 {
			return false
		}
	}
	return true
}

func (x *keyIndex) bytes() int {
	total := 4 * (len(x.order) + len(x.starts))
	for i := range x.values {
		total += x.values[i].Bytes()
	}
	for i := range x.folds {
		total += x.folds[i].Bytes()
	}
	return total
}
