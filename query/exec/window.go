package exec

import (
	"sort"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/vector"
)

// withWindows returns a source that also has the column of each window.
func (r *Run) withWindows(src vector.Source, all vector.Rows) (vector.Source, error) {
	columns := make(vector.Batch, len(r.plan.Windows))
	for i := range columns {
		w := &window{Window: &r.plan.Windows[i], run: r, src: src, out: &columns[i]}
		held := r.call.Held
		if err := w.compute(all); err != nil {
			return nil, err
		}
		r.call.Held = held + columns[i].Bytes()
	}
	return &pairs{source: src, first: plan.FirstWindowColumn, added: columns, left: all, right: all}, nil
}

// window computes one window function.
type window struct {
	*plan.Window
	run *Run
	src vector.Source
	out *vector.Vector

	sorter           sorter
	args             []*vector.Vector
	startKey, endKey *vector.Vector
	frames           frameAggregator

	counted int // bytes of out

	rows []uint32 // of the current partition, in order
	// Under IGNORE NULLS, valued has those rows that have a value, and before counts them up to each position.
	valued []uint32
	before []int
}

func (w *window) compute(all vector.Rows) error {
	partitions, err := w.run.newKeyIndex(w.Partition, w.src, all.Len(), false)
	values := func(e *expr.Expr) (v *vector.Vector) {
		if e != nil && err == nil {
			v, err = w.run.evalAll(e, w.src, all)
		}
		return v
	}
	for _, key := range w.SortKeys {
		w.sorter.keys = append(w.sorter.keys, values(key))
	}
	for _, arg := range w.Args {
		w.args = append(w.args, values(arg))
	}
	if w.startKey, w.endKey = values(w.Start.Key), values(w.End.Key); err != nil {
		return err
	}
	w.sorter.order = w.Order
	w.out.Reset(vector.KindOf(w.Type), all.Len())
	for number := 0; number+1 < len(partitions.starts) && err == nil; number++ {
		if w.rows = partitions.rows(uint32(number)); len(w.Order) > 0 {
			w.sorter.sortRows(w.rows)
		}
		err = w.computePartition()
	}
	return err
}

func (w *window) computePartition() error {
	n, ties := len(w.rows), int64(0)
	w.frames.start(w)
	w.valued, w.before = w.valued[:0], append(w.before[:0], 0)
	for i := 0; i < n && w.IgnoreNulls; i++ {
		if !w.args[0].IsNull(int(w.rows[i])) {
			w.valued = append(w.valued, w.rows[i])
		}
		w.before = append(w.before, len(w.valued))
	}
	for first, end := 0, 0; first < n; first = end {
		for end++; end < n && w.sorter.tie(int(w.rows[first]), int(w.rows[end])); {
			end++
		}
		ties++
		for i := first; i < end; i++ {
			value, err := w.value(i, first, end, ties)
			if w.out.Set(int(w.rows[i]), value); err == nil && i%64 == 0 {
				w.run.call.Held += w.out.Bytes() - w.counted
				w.counted, err = w.out.Bytes(), w.run.checkLimits()
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// value returns the result at position i. Positions from first up to end tie with it.
func (w *window) value(i, first, end int, denseRank int64) (vector.Value, error) {
	row, n, null := int(w.rows[i]), len(w.rows), vector.Value{Null: true}
	switch w.Kind {
	case plan.RowNumber:
		return vector.Value{Int: int64(i + 1)}, nil
	case plan.Rank:
		return vector.Value{Int: int64(first + 1)}, nil
	case plan.DenseRank:
		return vector.Value{Int: denseRank}, nil
	case plan.PercentRank:
		return vector.Value{Float: float64(first) / float64(max(n-1, 1))}, nil
	case plan.CumulativeShare:
		return vector.Value{Float: float64(end) / float64(n)}, nil
	case plan.Tile:
		return tileOf(i, n, w.args[0].Value(row))
	case plan.Lag, plan.Lead:
		distance := w.args[1].Value(row)
		ahead := int(min(max(distance.Int, -int64(n)), int64(n))) * (2*vector.Bit(w.Kind == plan.Lead) - 1)
		others := w.candidates(0, i)
		other := len(others) + ahead
		if ahead > 0 {
			others, other = w.candidates(i+1, n), ahead-1
		}
		switch {
		case distance.Null:
			return null, nil
		case ahead == 0:
			return w.args[0].Value(row), nil
		case other < 0 || other >= len(others):
			return w.args[2].Value(row), nil
		}
		return w.args[0].Value(int(others[other])), nil
	default:
	}
	from := w.bound(&w.Start, w.startKey, i, first, 0)
	to := max(w.bound(&w.End, w.endKey, i, end, 1), from)
	if w.Kind == plan.OverFrame {
		return w.frames.over(from, to)
	}
	nth, frame := w.args[1].Value(row), w.candidates(from, to)
	if w.Kind == plan.LastValue {
		nth.Int = int64(len(frame))
	}
	if nth.Null || nth.Int < 1 || nth.Int > int64(len(frame)) {
		return null, nil
	}
	return w.args[0].Value(int(frame[nth.Int-1])), nil
}

// candidates returns the rows between two positions from which a value may be taken.
func (w *window) candidates(from, to int) []uint32 {
	if w.IgnoreNulls {
		return w.valued[w.before[from]:w.before[to]]
	}
	return w.rows[from:to]
}

// bound returns the first position of the frame of position i or, if past is 1, the one after its last.
func (w *window) bound(b *plan.Bound, keys *vector.Vector, i, ofTies, past int) int {
	n := len(w.rows)
	switch {
	case b.Unbounded:
		return past * n
	case w.Rows:
		return min(max(i+b.Rows+past, 0), n)
	case keys == nil || keys.IsNull(int(w.rows[i])):
		return ofTies
	}
	wanted, o := keys.Value(int(w.rows[i])), w.Order[0]
	return sort.Search(n, func(i int) bool {
		key := w.sorter.keys[0].Value(int(w.rows[i]))
		if key.Null {
			return !o.NullsFirst
		}
		return vector.Compare(keys.Kind, key, wanted)*(1-2*vector.Bit(o.Descending)) >= past
	})
}

func tileOf(i, n int, tiles vector.Value) (vector.Value, error) {
	if tiles.Null {
		return tiles, nil
	} else if tiles.Int < 1 {
		return tiles, errcode.InvalidValue.Errorf("NTILE needs at least one tile")
	}
	count := int(min(tiles.Int, int64(n)))
	size, larger := n/count, n%count // the first tiles have one row more
	if i < larger*(size+1) {
		return vector.Value{Int: int64(i/(size+1) + 1)}, nil
	}
	return vector.Value{Int: int64((i-larger)/size + 1)}, nil
}
