package aggregate

import (
	"math"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// The state of a variance is the count, the mean, and the sum of squared distances from the mean.
var momentsFamily = &family{name: "moments", stored: true,
	parts: func(State) []vector.Kind { return []vector.Kind{vector.Int, vector.Float, vector.Float} },
	new:   func(State) Accumulator { return &spreads{} }}

// bindSpread binds a variance that divides by so many fewer than the count, or its root.
func bindSpread(fewer int64, root bool) bindFunc {
	return func(b *expr.Binder, args []*expr.Expr) (Call, error) {
		arg, err := asDouble(b, args[0])
		return Call{State: State{Arg: arg, family: momentsFamily}, Type: schema.Double, fewer: fewer, root: root}, err
	}
}

// moments sums distances from the first value, since sums of large squares would lose small differences.
type moments struct {
	count                int64
	origin, sum, squares float64
}

func (m *moments) add(count int64, mean, squares float64) {
	if m.count == 0 {
		m.origin = mean
	}
	n, distance := float64(count), mean-m.origin
	m.count, m.sum, m.squares = m.count+count, m.sum+n*distance, m.squares+squares+n*distance*distance
}

func (m *moments) aboutMean() (mean, squares float64) {
	n := float64(max(m.count, 1))
	return m.origin + m.sum/n, max(m.squares-m.sum*(m.sum/n), 0)
}

type spreads struct{ groups []moments }

func (a *spreads) Reset()          { a.groups = a.groups[:0] }
func (a *spreads) Grow(groups int) { a.groups = vector.Extended(a.groups, groups) }
func (a *spreads) Bytes() int      { return 32 * cap(a.groups) }

func (a *spreads) Add(groups Groups, values *vector.Vector) {
	if floats := values.Floats; groups.IDs == nil && len(values.Nulls) == 0 && len(floats) > 0 {
		mean, squares := total(floats)/float64(len(floats)), 0.0
		for _, x := range floats {
			squares += (x - mean) * (x - mean)
		}
		a.groups[groups.One].add(int64(len(floats)), mean, squares)
		return
	}
	for i, x := range values.Floats {
		if !values.IsNull(i) {
			a.groups[groups.At(i)].add(1, x, 0)
		}
	}
}

func (a *spreads) Merge(groups Groups, state vector.Batch) error {
	for i, count := range state[0].Ints {
		if count != 0 {
			a.groups[groups.At(i)].add(count, state[1].Floats[i], state[2].Floats[i])
		}
	}
	return nil
}

func (a *spreads) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		m := &a.groups[groups.At(i)]
		mean, squares := m.aboutMean()
		state.AppendRow(vector.Value{Int: m.count}, vector.Value{Float: mean}, vector.Value{Float: squares})
	}
}

func (a *spreads) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range out.Floats {
		m := &a.groups[groups.At(i)]
		_, squares := m.aboutMean()
		if out.Floats[i] = squares / float64(m.count-call.fewer); m.count <= call.fewer {
			out.SetNull(i)
		} else if call.root {
			out.Floats[i] = math.Sqrt(out.Floats[i])
		}
	}
	return nil
}
