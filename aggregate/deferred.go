package aggregate

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/simd"
	"github.com/gamaydb/gamay/vector"
)

// mostDeferred bounds the bytes of input that wait.
const mostDeferred = 8 << 20

// A waiting value is its group and its key in one word.
const (
	keyBits           = 19
	mostWaitingGroups = 1 << (32 - keyBits)
	_                 = uint(1<<keyBits - octaves<<stepBits) // every key fits
)

// Deferring returns an Accumulator for a query that wants the results of only a few groups, and
// knows which only at the end. Where it pays, that keeps its input and folds in just those groups'.
func (s State) Deferring() Accumulator {
	if s.family != histogramFamily {
		return s.NewAccumulator()
	}
	return &deferred{histograms: newHistograms(s.Arg.Kind() == vector.Int), part: s.NewBatch()}
}

type deferred struct {
	*histograms
	values      []uint32
	states      []string
	stateGroups []uint32
	// wanted is 1 for the groups being folded, and folded for those that are up to date.
	wanted, folded []uint32
	anyFolded      bool
	err            error // of a state that was malformed

	chosen []uint32
	part   vector.Batch
}

func (d *deferred) Reset() {
	d.histograms.Reset()
	clear(d.states)
	d.values, d.states, d.stateGroups = d.values[:0], d.states[:0], d.stateGroups[:0]
	d.folded, d.anyFolded, d.err = d.folded[:0], false, nil
}

func (d *deferred) Grow(groups int) {
	d.histograms.Grow(groups)
	d.folded = vector.Extended(d.folded, groups)
}

func (d *deferred) Bytes() int {
	return d.histograms.Bytes() + 4*cap(d.values) + 20*cap(d.states) + 8*cap(d.folded)
}

func (d *deferred) isFull() bool {
	return 4*len(d.values)+20*len(d.states) > mostDeferred || d.anyFolded
}

func (d *deferred) Add(groups Groups, values *vector.Vector) {
	if groups.IDs == nil || len(values.Nulls) != 0 || len(d.folded) > mostWaitingGroups || d.isFull() {
		d.histograms.Add(groups, values)
		return
	}
	old, floats := len(d.values), d.asFloats(values)
	d.values = slices.Grow(d.values, len(floats))[:old+len(floats)]
	out, ids := d.values[old:][:len(floats)], groups.IDs[:len(floats)]
	for i := simd.TopBits(out, floats, ids, mantissaBits-stepBits, normalKey(0), keyBits); i < len(floats); i++ {
		out[i] = ids[i]<<keyBits | bucketOf(floats[i])
	}
}

// MergeLasting is Merge for states whose strings stay valid until the Accumulator is reset.
func MergeLasting(a Accumulator, groups Groups, state vector.Batch) error {
	d, ok := a.(*deferred)
	if !ok || groups.IDs == nil || d.isFull() {
		return a.Merge(groups, state)
	}
	d.states, d.stateGroups = append(d.states, state[0].Strs...), append(d.stateGroups, groups.IDs...)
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
	d.anyFolded = true
	for batch := range slices.Chunk(d.values, vector.BatchRows) {
		d.foldValues(batch)
	}
	d.chosen, d.part[0].Strs = d.chosen[:0], d.part[0].Strs[:0]
	for i, g := range d.stateGroups {
		if d.wanted[g] != 0 {
			d.chosen, d.part[0].Strs = append(d.chosen, g), append(d.part[0].Strs, d.states[i])
		}
	}
	d.err = cmp.Or(d.err, d.Merge(Groups{N: len(d.chosen), IDs: d.chosen}, d.part))
}

func (d *deferred) foldValues(values []uint32) {
	d.chosen = vector.Resized(d.chosen, len(values))
	chosen, wanted, n := d.chosen, d.wanted, uint32(0)
	for _, value := range values {
		chosen[n] = value
		n += wanted[value>>keyBits]
	}
	h := d.histograms
	for _, value := range chosen[:n] {
		group, key := value>>keyBits, value%(1<<keyBits)
		if start := h.pageStart(group, key); start != 0 {
			h.counts[start+key&stepMask]++
		} else {
			h.add(group, key, 1)
		}
	}
}

func (d *deferred) Export(groups vector.Rows, state vector.Batch) {
	if d.fold(groups); d.err != nil {
		panic(d.err) // as damage to a file does, which is what this is
	}
	d.histograms.Export(groups, state)
}

func (d *deferred) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	if d.fold(groups); d.err != nil {
		return d.err
	}
	return d.histograms.Result(call, groups, out)
}
