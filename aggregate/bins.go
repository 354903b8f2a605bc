package aggregate

import (
	"sort"
	"time"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

const mostBins = 1000

// The state of HISTOGRAM is its result.
var binsFamily = &family{name: "bins", parts: oneString,
	new: func(s State) Accumulator { return &bins{edges: floatsOf(s.edges)} }}

func floatsOf(array string) []float64 {
	var v vector.Vector
	v.Unnest(&vector.Vector{Kind: vector.String, Strs: []string{array}}, vector.Float, false, nil)
	return v.Floats
}

func bindBins(b *expr.Binder, args []*expr.Expr) (Call, error) {
	arg, err := asDouble(b, args[0])
	if err != nil {
		return Call{}, err
	}
	array, ok := edgesOf(b, args[1:])
	edges := floatsOf(array)
	for i := 1; i < len(edges); i++ {
		ok = ok && edges[i-1] < edges[i]
	}
	if !ok || len(edges) < 2 || len(edges) > mostBins+1 {
		err = errcode.InvalidValue.Errorf("expected (x, low, high, n) or (x, ARRAY[edges]), with 1 to %d bins in ascending order", mostBins)
	}
	return Call{State: State{Arg: arg, family: binsFamily, edges: array}, Type: schema.BigInt.Array()}, err
}

// edgesOf returns an array of DOUBLEs.
func edgesOf(b *expr.Binder, args []*expr.Expr) (array string, ok bool) {
	if len(args) == 1 && args[0].IsConstant() && !args[0].Contextual {
		list, err := b.Coerce(args[0], schema.Double.Array())
		if err != nil {
			return "", false
		}
		value, err := (&expr.Context{Zone: time.UTC}).Constant(list)
		return value.Str, err == nil && !value.Null
	}
	var numbers [3]float64
	for i := range numbers {
		var err error
		if len(args) != len(numbers) {
			return "", false
		} else if numbers[i], err = b.Number(args[i]); err != nil {
			return "", false
		}
	}
	low, high, n := numbers[0], numbers[1], numbers[2]
	var packed []byte
	for i := 0.0; i < min(n, mostBins+1); i++ {
		packed = vector.AppendElement(packed, vector.Float, vector.Value{Float: low + (high-low)*i/n})
	}
	return string(vector.AppendElement(packed, vector.Float, vector.Value{Float: high})), n == float64(int(n))
}

type bins struct {
	edges  []float64
	counts []int64 // of each group's bins in turn
	packed []byte
}

func (a *bins) size() int       { return len(a.edges) - 1 }
func (a *bins) Reset()          { a.counts = a.counts[:0] }
func (a *bins) Grow(groups int) { a.counts = vector.Extended(a.counts, groups*a.size()) }
func (a *bins) Bytes() int      { return 8 * cap(a.counts) }

func (a *bins) of(group int) []int64 { return a.counts[group*a.size():][:a.size()] }

func (a *bins) Add(groups Groups, values *vector.Vector) {
	edges, n := a.edges, a.size()
	low, high := edges[0], edges[n]
	scale := float64(n) / (high - low)
	for i, x := range values.Floats {
		if !(low <= x && x <= high) || values.IsNull(i) {
			continue
		}
		bin := min(max(int((x-low)*scale), 0), n-1) // right if the bins are equal
		if x < edges[bin] || x >= edges[bin+1] {
			bin = sort.Search(n-1, func(bin int) bool { return x < edges[bin+1] })
		}
		a.counts[int(groups.At(i))*n+bin]++
	}
}

func (a *bins) Merge(groups Groups, state vector.Batch) error {
	for i, array := range state[0].Strs {
		for counts := a.of(int(groups.At(i))); array != "" && len(counts) > 0; counts = counts[1:] {
			var count vector.Value
			count, array = vector.CutElement(array, vector.Int)
			counts[0] += count.Int
		}
	}
	return nil
}

func (a *bins) value(group int) vector.Value {
	a.packed = a.packed[:0]
	for _, count := range a.of(group) {
		a.packed = vector.AppendElement(a.packed, vector.Int, vector.Value{Int: count})
	}
	return vector.Value{Str: vector.UnsafeString(a.packed)}
}

func (a *bins) Export(groups vector.Rows, state vector.Batch) { exportValues(a.value, groups, state) }

func (a *bins) Result(_ *Call, groups vector.Rows, out *vector.Vector) error {
	return setValues(a.value, groups, out)
}
