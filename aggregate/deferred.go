package aggregate

import "github.com/gamaydb/gamay/vector"

// mostDeferred bounds the bytes of input that wait.
const mostDeferred = 8 << 20

// Deferring returns an Accumulator for a query that wants the results of only a few groups, and
// knows which only at the end. Where it pays, that keeps its input and folds in just those groups'.
func (s State) Deferring() Accumulator {
	if s.family != histogramFamily {
		return s.NewAccumulator()
	}
	return &deferred{Accumulator: s.NewAccumulator(), values: waiting{input: vector.Batch{{Kind: s.Arg.Kind()}}}, states: waiting{input: s.NewBatch()}}
}

type deferred struct {
	Accumulator
	values, states waiting
	// wanted is 1 for the groups being folded, and folded for those that are up to date.
	wanted, folded []uint32
	anyFolded      bool
	err            error // of a state that was malformed

	positions, ids []uint32
	part           vector.Batch
}

// waiting is input that has not been folded in, with the group of each value.
type waiting struct {
	input  vector.Batch
	groups []uint32
}

func (w *waiting) clear() {
	w.input.Clear()
	w.groups = w.groups[:0]
}

func (d *deferred) Reset() {
	d.Accumulator.Reset()
	d.values.clear()
	d.states.clear()
	d.folded, d.anyFolded, d.err = d.folded[:0], false, nil
}

func (d *deferred) Grow(groups int) {
	d.Accumulator.Grow(groups)
	d.folded = vector.Extended(d.folded, groups)
}

func (d *deferred) Bytes() int {
	return d.Accumulator.Bytes() + d.values.input.Bytes() + d.states.input.Bytes() + 4*(cap(d.values.groups)+cap(d.states.groups)+2*cap(d.folded))
}

func (d *deferred) isFull() bool {
	return 12*len(d.values.groups)+20*len(d.states.groups) > mostDeferred || d.anyFolded
}

func (d *deferred) Add(groups Groups, values *vector.Vector) {
	if groups.IDs == nil || d.isFull() {
		d.Accumulator.Add(groups, values)
	} else {
		d.values.input[0].AppendVector(values)
		d.values.groups = append(d.values.groups, groups.IDs...)
	}
}

// MergeLasting is Merge for states whose strings stay valid until the Accumulator is reset.
func MergeLasting(a Accumulator, groups Groups, state vector.Batch) error {
	d, ok := a.(*deferred)
	if !ok || groups.IDs == nil || d.isFull() {
		return a.Merge(groups, state)
	}
	packed := &d.states.input[0]
	packed.Strs, d.states.groups = append(packed.Strs, state[0].Strs...), append(d.states.groups, groups.IDs...)
	return nil
}

// fold brings some groups up to date.
func (d *deferred) fold(groups vector.Rows) {
	d.wanted = vector.Extended(d.wanted[:0], len(d.folded))
	needed := false
	for i := range groups.Len() {
		if g := groups.At(i); d.folded[g] == 0 {
			d.wanted[g], d.folded[g], needed = 1, 1, true
		}
	}
	if !needed {
		return
	}
	for g := 0; g < len(d.folded) && d.anyFolded; g++ { // the groups are not so few, so make this the last pass
		d.wanted[g], d.folded[g] = d.wanted[g]|(d.folded[g]^1), 1
	}
	d.anyFolded, d.part = true, vector.Resized(d.part, 1)
	d.foldWaiting(&d.values)
	d.foldWaiting(&d.states)
}

func (d *deferred) foldWaiting(w *waiting) {
	all := vector.Range(0, len(w.groups))
	for at := 0; at < all.Len() && d.err == nil; at += vector.BatchRows {
		batch := all.Batch(at)
		d.positions, d.ids = vector.Resized(d.positions, batch.Len()), vector.Resized(d.ids, batch.Len())
		positions, ids, wanted, n := d.positions, d.ids, d.wanted, uint32(0)
		for i, g := range w.groups[batch.From:batch.To] {
			positions[n], ids[n] = uint32(at+i), g
			n += wanted[g]
		}
		groups := Groups{N: int(n), IDs: ids[:n]}
		if d.part[0].Take(&w.input[0], vector.Picked(positions[:n])); w == &d.values {
			d.Accumulator.Add(groups, &d.part[0])
		} else {
			d.err = d.Merge(groups, d.part)
		}
	}
}

func (d *deferred) Export(groups vector.Rows, state vector.Batch) {
	if d.fold(groups); d.err != nil {
		panic(d.err) // as damage to a file does, which is what this is
	}
	d.Accumulator.Export(groups, state)
}

func (d *deferred) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	if d.fold(groups); d.err != nil {
		return d.err
	}
	return d.Accumulator.Result(call, groups, out)
}
