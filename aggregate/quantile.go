package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// The state of an exact percentile, a mode or a listing is all the values: an array of strings, or 8 bytes for each key.
var bagFamily = &family{name: "bag", parts: oneString, new: func(s State) Accumulator { return &bags{kind: s.Arg.Kind()} }}

// choice is which value of a bag is wanted.
type choice uint8

const (
	discrete choice = iota
	continuous
	mostFrequent
	listed
	joined
)

func bindQuantile(choice choice, whole float64) bindFunc {
	return func(b *expr.Binder, args []*expr.Expr) (call Call, err error) {
		call = Call{State: State{Arg: args[0], family: bagFamily}, Type: args[0].Type, choice: choice, fraction: 0.5}
		if len(args) == 2 {
			call.fraction, err = fractionOf(b, args[1], whole)
		}
		if call.Type = args[0].Type; err == nil && choice == continuous {
			if call.Type = schema.Double; !args[0].Type.IsInteger() {
				call.State.Arg, err = asDouble(b, args[0])
			}
		}
		return call, err
	}
}

func bindListing(b *expr.Binder, args []*expr.Expr) (call Call, err error) {
	call = Call{State: State{Arg: args[0], family: bagFamily}, Type: args[0].Type.Array(), choice: listed}
	if args[0].Type.IsArray() {
		return call, errcode.Unsupported.Errorf("an array cannot hold arrays")
	} else if len(args) == 1 {
		return call, nil
	}
	separator, ok := b.Fixed(args[1])
	if !ok || args[1].Type != schema.Varchar {
		return call, errcode.TypeMismatch.Errorf("the separator is text in quotes")
	}
	call.Type, call.choice, call.separator = schema.Varchar, joined, separator.Str
	call.State.Arg, err = b.Cast(args[0], schema.Varchar)
	return call, err
}

func asDouble(b *expr.Binder, arg *expr.Expr) (*expr.Expr, error) {
	if err := requireNumber(arg); err != nil {
		return nil, err
	}
	return b.Cast(arg, schema.Double)
}

// bags keeps every value as a key: an integer, a FloatKey, or the number of a string.
type bags struct {
	kind    vector.Kind
	strings numbering
	groups  [][]int64
	held    int
	listed  int // bytes of results

	// sorted has the strings in order, and ranks each number's place there. Adding outdates both.
	sorted *vector.Dictionary
	ranks  []uint32

	keys   []int64
	packed []byte
}

func (a *bags) Reset() {
	a.strings.reset(vector.String)
	a.groups, a.held, a.listed, a.sorted = a.groups[:0], 0, 0, nil
}

func (a *bags) Grow(groups int) { a.groups = vector.Extended(a.groups, groups) }
func (a *bags) Bytes() int      { return 24*cap(a.groups) + 10*a.held + a.strings.bytes() }

func (a *bags) Add(groups Groups, values *vector.Vector) {
	keys := keysOf(values, &a.keys)
	if a.kind == vector.String {
		for i, code := range a.strings.number(values) {
			keys[i] = int64(code)
		}
	}
	if a.sorted, a.held = nil, a.held+len(keys); groups.IDs == nil && len(values.Nulls) == 0 {
		a.groups[groups.One] = append(doubled(a.groups[groups.One], len(keys)), keys...)
		return
	}
	for i, key := range keys {
		if values.IsNull(i) {
			continue
		}
		bag := &a.groups[groups.At(i)]
		if len(*bag) == cap(*bag) {
			*bag = doubled(*bag, 1)
		}
		*bag = append(*bag, key)
	}
}

// doubled makes room for more, growing faster than append does so as to copy less.
func doubled(bag []int64, more int) []int64 {
	if len(bag)+more <= cap(bag) {
		return bag
	}
	return slices.Grow(bag, max(more, len(bag)))
}

// keysOf returns integers as they are, and otherwise *buf, with the FloatKey of each float.
func keysOf(values *vector.Vector, buf *[]int64) []int64 {
	if values.Kind == vector.Int {
		return values.Ints
	}
	*buf = vector.Resized(*buf, values.Len())
	for i := 0; i < len(*buf) && values.Kind == vector.Float; i++ {
		(*buf)[i] = vector.FloatKey(values.Floats[i])
	}
	return *buf
}

func (a *bags) value(key int64, strings *vector.Dictionary) vector.Value {
	if a.kind == vector.String {
		return strings.Value(uint32(key))
	}
	return vector.Value{Int: key, Float: vector.FloatOfKey(key)}
}

func (a *bags) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		bag := a.groups[groups.At(i)]
		if a.kind != vector.String {
			state[0].Append(vector.Value{Str: vector.UnsafeString(bytesOf(bag))})
			continue
		}
		a.packed = a.packed[:0]
		for _, key := range bag {
			a.packed = vector.AppendElement(a.packed, a.kind, a.value(key, &a.strings.values.Dictionary))
		}
		state[0].Append(vector.Value{Str: vector.UnsafeString(a.packed)})
	}
}

func (a *bags) Merge(groups Groups, state vector.Batch) error {
	if a.kind == vector.String {
		return addArrays(a, groups, &state[0], a.kind)
	}
	for i, packed := range state[0].Strs {
		bag, n := &a.groups[groups.At(i)], len(packed)/8
		*bag, a.held = slices.Grow(*bag, n)[:len(*bag)+n], a.held+n
		copy(bytesOf((*bag)[len(*bag)-n:]), packed)
	}
	return nil
}

func bytesOf(keys []int64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(keys))), 8*len(keys))
}

// ordered returns keys for a group's values that order as those do.
func (a *bags) ordered(group int) []int64 {
	if a.kind != vector.String {
		return a.groups[group]
	} else if a.sorted == nil {
		a.sorted, a.ranks = a.strings.values.Sorted()
	}
	a.keys = a.keys[:0]
	for _, code := range a.groups[group] {
		a.keys = append(a.keys, int64(a.ranks[code]))
	}
	return a.keys
}

func (a *bags) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range groups.Len() {
		switch keys := a.ordered(groups.At(i)); {
		case len(keys) == 0:
			out.SetNull(i)
		case call.choice >= listed:
			if err := a.list(keys, call); err != nil {
				return err
			}
			out.Set(i, vector.Value{Str: vector.UnsafeString(a.packed)})
		case call.choice == mostFrequent:
			out.Set(i, a.value(modeOf(keys), a.sorted))
		case call.choice == continuous:
			out.Floats[i] = a.interpolate(keys, call)
		case call.reversed:
			out.Set(i, a.value(selectNth(keys, len(keys)-int(discreteRank(call.fraction, int64(len(keys))))), a.sorted))
		default:
			out.Set(i, a.value(selectNth(keys, int(discreteRank(call.fraction, int64(len(keys))))-1), a.sorted))
		}
	}
	return nil
}

// list leaves the values in a.packed.
func (a *bags) list(keys []int64, call *Call) error {
	const longest = 16 << 20
	if slices.Sort(keys); call.reversed {
		slices.Reverse(keys)
	}
	a.packed = a.packed[:0]
	for i, key := range keys {
		if value := a.value(key, a.sorted); call.choice == listed {
			a.packed = vector.AppendElement(a.packed, a.kind, value)
		} else {
			a.packed = append(append(a.packed, call.separator[:len(call.separator)*min(i, 1)]...), value.Str...)
		}
		if len(a.packed) > longest {
			return errcode.LimitExceeded.Errorf("a list of values passes the limit of 16 MiB")
		}
	}
	if a.listed += len(a.packed); a.listed > 16*longest {
		return errcode.LimitExceeded.Errorf("the lists of values pass the limit of 256 MiB")
	}
	return nil
}

func (a *bags) interpolate(keys []int64, call *Call) float64 {
	number := func(key int64) float64 {
		if a.kind == vector.Int {
			return float64(key)
		}
		return vector.FloatOfKey(key)
	}
	fraction := call.fraction
	if call.reversed {
		fraction = 1 - fraction
	}
	position, share := math.Modf(fraction * float64(len(keys)-1))
	low := number(selectNth(keys, int(position)))
	if share == 0 {
		return low
	} else if high := number(slices.Min(keys[int(position)+1:])); high != low {
		return low*(1-share) + high*share
	}
	return low
}

// selectNth returns the key that sorting would put at position n, and puts no lesser one after it.
func selectNth(keys []int64, n int) int64 {
	// partition moves the keys below limit to the front, without a branch that depends on them.
	partition := func(keys []int64, limit int64) (below int) {
		for i, key := range keys {
			keys[i], keys[below] = keys[below], key
			below += vector.Bit(key < limit)
		}
		return below
	}
	for len(keys) > 1 {
		pivot := keys[rand.IntN(len(keys))]
		below := partition(keys, pivot)
		if below == 0 { // the pivot is the least, so split off its equals
			if below = partition(keys, pivot+1); n < below || pivot == math.MaxInt64 {
				return pivot
			}
		}
		if n < below {
			keys = keys[:below]
		} else {
			keys, n = keys[below:], n-below
		}
	}
	return keys[0]
}

func modeOf(keys []int64) (mode int64) {
	var distinct vector.Interner
	distinct.Reset(vector.Int)
	counts, codes := []int{0}, make([]uint32, min(len(keys), vector.BatchRows))
	for batch := range slices.Chunk(keys, vector.BatchRows) {
		distinct.AddAll(&vector.Vector{Ints: batch}, codes[:len(batch)])
		counts = vector.Extended(counts, distinct.Len())
		for _, code := range codes[:len(batch)] {
			counts[code]++
		}
	}
	most := 0
	for code, key := range distinct.Words {
		if counts[code] > most || counts[code] == most && key < mode {
			mode, most = key, counts[code]
		}
	}
	return mode
}
