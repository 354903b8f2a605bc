package exec

import (
	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/vector"
)

// fanOut is how many rows, or states of the level below, one precomputed state stands for.
const fanOut = 32

// frameAggregator aggregates the frames of one partition. A frame that extends the last one only
// adds rows. Any other is put together from precomputed states, so a wide one costs little more.
type frameAggregator struct {
	*window
	accumulator aggregate.Accumulator
	from, to    int
	result      vector.Vector
	levels      []vector.Batch
	part        vector.Batch
}

func (f *frameAggregator) start(w *window) { f.window, f.to, f.levels = w, -1, nil }

func (f *frameAggregator) over(from, to int) (_ vector.Value, err error) {
	switch {
	case from == f.from && to == f.to:
		return f.result.Value(0), nil
	case from == f.from && to > f.to && f.to >= 0:
		err = f.addRows(f.accumulator, f.to, to)
	default:
		if f.accumulator == nil {
			f.accumulator, f.part = f.Call.State.NewAccumulator(), f.Call.State.NewBatch()
		}
		f.accumulator.Reset()
		f.accumulator.Grow(1)
		if f.to < 0 || f.Call.State.Heavy() { // the first frame may be the only one
			err = f.addRows(f.accumulator, from, to)
		} else {
			err = f.addRange(f.accumulator, 0, from, to)
		}
	}
	f.from, f.to = from, to
	if f.result.Reset(f.out.Kind, 1); err == nil {
		err = f.accumulator.Result(&f.Call, vector.Range(0, 1), &f.result)
	}
	return f.result.Value(0), err
}

func (f *frameAggregator) addRows(a aggregate.Accumulator, from, to int) (err error) {
	c, state, all := &f.run.context, &f.Call.State, vector.Picked(f.rows[from:to])
	for at := 0; at < all.Len() && err == nil; at += vector.BatchRows {
		mark, rows := c.Mark(), all.Batch(at)
		if state.Filter != nil {
			rows, err = c.Filter(state.Filter, f.src, rows)
		}
		if err == nil && rows.Len() > 0 {
			err = state.Feed(a, aggregate.Groups{N: rows.Len()}, c, f.src, rows)
		}
		if c.Release(mark); err == nil && all.Len() > fanOut {
			err = f.run.checkLimits()
		}
	}
	return err
}

// addLevel adds rows if level is 0, and otherwise states of that level.
func (f *frameAggregator) addLevel(a aggregate.Accumulator, level, from, to int) error {
	if level == 0 {
		return f.addRows(a, from, to)
	}
	for i := range f.part {
		f.part[i].Take(&f.levels[level-1][i], vector.Range(from, to))
	}
	return a.Merge(aggregate.Groups{N: to - from}, f.part)
}

func (f *frameAggregator) addRange(a aggregate.Accumulator, level, from, to int) error {
	first, end := (from+fanOut-1)/fanOut, to/fanOut
	if end-first < 2 {
		return f.addLevel(a, level, from, to)
	}
	err := f.buildAbove(level)
	if err == nil {
		err = f.addLevel(a, level, from, first*fanOut)
	}
	if err == nil {
		err = f.addLevel(a, level, end*fanOut, to)
	}
	if err != nil {
		return err
	}
	return f.addRange(a, level+1, first, end)
}

func (f *frameAggregator) buildAbove(level int) error {
	if level < len(f.levels) {
		return nil
	}
	size, states, a := len(f.rows), f.Call.State.NewBatch(), f.Call.State.NewAccumulator()
	if level > 0 {
		size = f.levels[level-1].Len()
	}
	for from := 0; from+fanOut <= size; from += fanOut {
		a.Reset()
		a.Grow(1)
		if err := f.addLevel(a, level, from, from+fanOut); err != nil {
			return err
		}
		a.Export(vector.Range(0, 1), states)
	}
	f.levels = append(f.levels, states)
	return nil
}
