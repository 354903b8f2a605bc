package aggregate

import (
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/vector"
)

// The state of an aggregate with DISTINCT is an array of the values.
var distinctFamily = &family{name: "distinct", coded: true, parts: oneString,
	new: func(s State) Accumulator { return &distinctSets{kind: s.Arg.Kind()} }}

func overDistinct(call Call, args []*expr.Expr) (Call, error) {
	switch f := call.State.family; {
	case f == minFamily || f == maxFamily || f == sketchFamily:
		return call, nil
	case len(args) == 0 || call.State.By != nil:
		return call, errcode.Unsupported.Errorf("DISTINCT cannot be used here")
	case f == countFamily:
		call.State.Arg = args[0]
	}
	call.overDistinct, call.State = call.State, State{Arg: call.State.Arg, family: distinctFamily}
	return call, nil
}

// numbering numbers the values of one argument from 1, and NULL as 0.
type numbering struct {
	values vector.Interner
	memo   vector.Memo
	codes  []uint32
}

func (n *numbering) reset(kind vector.Kind) {
	n.values.Reset(kind)
	n.memo.Reset()
}

func (n *numbering) bytes() int { return n.values.Bytes() + n.memo.Bytes() + 4*cap(n.codes) }

// Compute implements vector.Computer.
func (n *numbering) Compute(values *vector.Vector, codes []uint32) error {
	n.values.AddAll(values, codes)
	return nil
}

// number returns the number of each value, valid until the next call.
func (n *numbering) number(values *vector.Vector) []uint32 {
	n.codes = vector.Resized(n.codes, values.Len())
	_ = n.memo.Map(values, n.codes, n) // Compute cannot fail
	return n.codes
}

// distinctSets numbers the values, and then the pairs of a group and a value. While there is only
// one group it needs no pairs.
type distinctSets struct {
	numbering
	kind  vector.Kind
	pairs vector.Pairs
	sizes []uint32 // by group, NULL aside
	// order and starts list the pairs by group. They are worked out when first needed.
	order, starts []uint32

	ids     []uint32
	scratch vector.Vector
	packed  []byte
}

func (a *distinctSets) Reset() {
	a.reset(a.kind)
	a.pairs.Reset()
	a.sizes, a.order, a.starts = a.sizes[:0], nil, nil
}

func (a *distinctSets) Grow(groups int) {
	alone := len(a.sizes) == 1
	if a.sizes = vector.Extended(a.sizes, groups); alone && groups > 1 {
		a.pair(Groups{N: a.values.Len()}, vector.Ascending(make([]uint32, a.values.Len()), 0))
	}
}

func (a *distinctSets) Bytes() int {
	// order and starts count before they exist, so that the memory limit leaves room for them.
	return a.bytes() + a.pairs.Bytes() + 8*cap(a.sizes) + 4*a.pairs.Len()
}

func (a *distinctSets) Add(groups Groups, values *vector.Vector) {
	if codes := a.number(values); len(a.sizes) > 1 {
		a.pair(groups, codes)
	}
}

func (a *distinctSets) pair(groups Groups, codes []uint32) {
	a.ids = groups.list(a.ids)
	known := a.pairs.Len()
	a.pairs.Fold(a.ids, codes, len(a.sizes), a.values.Len())
	for pair := known; pair < a.pairs.Len(); pair++ {
		if group, code := a.pairs.Split(uint32(pair)); code != 0 {
			a.sizes[group]++
		}
	}
}

// pairsOf returns the numbers of a group's pairs, NULL aside.
func (a *distinctSets) pairsOf(group int) []uint32 {
	if len(a.order) != a.pairs.Len() || len(a.starts) != len(a.sizes)+2 {
		buckets := make([]uint32, a.pairs.Len())
		for pair := 1; pair < len(buckets); pair++ {
			if g, code := a.pairs.Split(uint32(pair)); code != 0 {
				buckets[pair] = g + 1
			}
		}
		a.order, a.starts = vector.Bucketed(buckets, len(a.sizes)+1)
	}
	return a.order[a.starts[group+1]:a.starts[group+2]]
}

// members makes a.scratch hold the values of a group.
func (a *distinctSets) members(group int) *vector.Vector {
	v := &a.scratch
	if len(a.sizes) == 1 {
		v.ResetCoded(&a.values.Dictionary, a.values.Len()-1)
		vector.Ascending(v.Codes, 1)
	} else {
		pairs := a.pairsOf(group)
		v.ResetCoded(&a.values.Dictionary, len(pairs))
		for i, pair := range pairs {
			_, v.Codes[i] = a.pairs.Split(pair)
		}
	}
	v.Flatten()
	return v
}

func (a *distinctSets) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		a.packed = appendArray(&state[0], a.members(groups.At(i)), a.packed)
	}
}

// appendArray appends values to arrays as one array. It works in buf, and returns that.
func appendArray(arrays, values *vector.Vector, buf []byte) []byte {
	buf = buf[:0]
	for i := range values.Len() {
		buf = vector.AppendElement(buf, values.Kind, values.Value(i))
	}
	arrays.Append(vector.Value{Str: vector.UnsafeString(buf)})
	return buf
}

// addArrays adds the elements of each group's array, a batch at a time.
func addArrays(a Accumulator, groups Groups, arrays *vector.Vector, kind vector.Kind) error {
	values := vector.Vector{Kind: kind}
	var ids []uint32
	flush := func() {
		a.Add(Groups{N: len(ids), IDs: ids}, &values)
		values.Reset(kind, 0)
		ids = ids[:0]
	}
	for i, array := range arrays.Strs {
		for array != "" {
			var element vector.Value
			element, array = vector.CutElement(array, kind)
			values.Append(element)
			if ids = append(ids, groups.At(i)); len(ids) == vector.BatchRows {
				flush()
			}
		}
	}
	flush()
	return nil
}

func (a *distinctSets) Merge(groups Groups, state vector.Batch) error {
	return addArrays(a, groups, &state[0], a.kind)
}

func (a *distinctSets) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	if call.overDistinct.family == countFamily {
		for i := range out.Ints {
			if out.Ints[i] = int64(a.sizes[groups.At(i)]); len(a.sizes) == 1 {
				out.Ints[i] = int64(a.values.Len() - 1)
			}
		}
		return nil
	}
	inner := call.overDistinct.NewAccumulator()
	inner.Grow(groups.Len())
	for i := range groups.Len() {
		values := a.members(groups.At(i))
		inner.Add(Groups{N: values.Len(), One: uint32(i)}, values)
	}
	return inner.Result(call, vector.Range(0, groups.Len()), out)
}
