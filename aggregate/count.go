package aggregate

import (
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var countFamily = &family{
	name: "count", stored: true, coded: true, byRuns: true,
	parts: func(State) []vector.Kind { return []vector.Kind{vector.Int} },
	new:   func(State) Accumulator { return &counter{} },
}

func bindCount(_ *expr.Binder, args []*expr.Expr) (Call, error) {
	if len(args) == 0 || args[0].IsNeverNull() {
		return Call{State: CountRows, Type: schema.BigInt}, nil
	}
	return Call{State: State{Arg: args[0], family: countFamily}, Type: schema.BigInt}, nil
}

type counter struct{ counts []int64 }

func (a *counter) Reset()          { a.counts = a.counts[:0] }
func (a *counter) Grow(groups int) { a.counts = vector.Extended(a.counts, groups) }
func (a *counter) Bytes() int      { return 8 * cap(a.counts) }

func (a *counter) Add(groups Groups, values *vector.Vector) {
	counts := a.counts
	switch {
	case values != nil && values.Dict != nil:
		for i, code := range values.Codes {
			counts[groups.At(i)] += int64(vector.Bit(code != 0))
		}
	case values != nil && len(values.Nulls) != 0:
		for i, null := range values.Nulls {
			counts[groups.At(i)] += int64(vector.Bit(!null))
		}
	case groups.IDs == nil:
		counts[groups.One] += int64(groups.N)
	default:
		for _, g := range groups.IDs {
			counts[g]++
		}
	}
}

func (a *counter) Merge(groups Groups, state vector.Batch) error {
	for i, n := range state[0].Ints {
		a.counts[groups.At(i)] += n
	}
	return nil
}

func (a *counter) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		state[0].Ints = append(state[0].Ints, a.counts[groups.At(i)])
	}
}

func (a *counter) Result(_ *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range out.Ints {
		out.Ints[i] = a.counts[groups.At(i)]
	}
	return nil
}
