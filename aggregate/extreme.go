package aggregate

import (
	"math"
	"strings"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var (
	minFamily = extremeFamily("min", false)
	maxFamily = extremeFamily("max", true)
)

// The state of MIN or MAX is its result.
func extremeFamily(name string, greatest bool) *family {
	return &family{
		name: name, stored: true,
		parts: func(s State) []vector.Kind { return []vector.Kind{s.Arg.Kind()} },
		new: func(s State) Accumulator {
			switch {
			case s.Arg.Kind() == vector.String:
				return &textExtreme{greatest: greatest}
			case greatest:
				return &numberExtreme{}
			}
			return &numberExtreme{flip: -1}
		},
	}
}

func bindLogical(f *family) bindFunc {
	return func(b *expr.Binder, args []*expr.Expr) (Call, error) {
		arg, err := b.Coerce(args[0], schema.Boolean)
		return Call{State: State{Arg: arg, family: f}, Type: schema.Boolean}, err
	}
}

func bindExtreme(f *family) bindFunc {
	return func(_ *expr.Binder, args []*expr.Expr) (Call, error) {
		return Call{State: State{Arg: args[0], family: f}, Type: args[0].Type}, nil
	}
}

// numberExtreme finds the greatest key. Floats become their FloatKey, and for MIN the bits are
// flipped, which reverses the order.
type numberExtreme struct {
	flip   int64
	states []extremeKey
	keys   []int64
}

type extremeKey struct {
	key  int64
	seen bool
}

func (a *numberExtreme) Reset()     { a.states = a.states[:0] }
func (a *numberExtreme) Bytes() int { return 16*cap(a.states) + 8*cap(a.keys) }

func (a *numberExtreme) Grow(groups int) {
	for len(a.states) < groups {
		a.states = append(a.states, extremeKey{key: math.MinInt64})
	}
}

func (a *numberExtreme) Add(groups Groups, values *vector.Vector) {
	keys, flip := keysOf(values, &a.keys), a.flip
	if groups.IDs == nil && len(values.Nulls) == 0 && groups.N > 0 {
		best := a.states[groups.One].key
		for _, key := range keys {
			best = max(best, key^flip)
		}
		a.states[groups.One] = extremeKey{best, true}
		return
	}
	if groups.IDs != nil && len(values.Nulls) == 0 {
		states, keys := a.states, keys[:len(groups.IDs)]
		for i, g := range groups.IDs {
			if key, s := keys[i]^flip, &states[g]; key > s.key || !s.seen { // soon rare
				*s = extremeKey{key, true}
			}
		}
		return
	}
	for i, key := range keys {
		if !values.IsNull(i) {
			s := &a.states[groups.At(i)]
			*s = extremeKey{max(s.key, key^flip), true}
		}
	}
}

func (a *numberExtreme) value(group int) vector.Value {
	s := a.states[group]
	return vector.Value{Null: !s.seen, Int: s.key ^ a.flip, Float: vector.FloatOfKey(s.key ^ a.flip)}
}

func (a *numberExtreme) Merge(groups Groups, state vector.Batch) error {
	a.Add(groups, &state[0])
	return nil
}

func (a *numberExtreme) Export(groups vector.Rows, state vector.Batch) {
	exportValues(a.value, groups, state)
}

func (a *numberExtreme) Result(_ *Call, groups vector.Rows, out *vector.Vector) error {
	return setValues(a.value, groups, out)
}

type textExtreme struct {
	greatest  bool
	states    []extremeText
	textBytes int
}

type extremeText struct {
	text []byte
	seen bool
}

func (a *textExtreme) Reset()          { a.states, a.textBytes = a.states[:0], 0 }
func (a *textExtreme) Grow(groups int) { a.states = vector.Extended(a.states, groups) }
func (a *textExtreme) Bytes() int      { return 32*cap(a.states) + a.textBytes }

func (a *textExtreme) Add(groups Groups, values *vector.Vector) {
	better := 2*vector.Bit(a.greatest) - 1
	for i, text := range values.Strs {
		s := &a.states[groups.At(i)]
		if !values.IsNull(i) && (!s.seen || strings.Compare(text, vector.UnsafeString(s.text)) == better) {
			a.textBytes -= cap(s.text)
			*s = extremeText{append(s.text[:0], text...), true}
			a.textBytes += cap(s.text)
		}
	}
}

func (a *textExtreme) value(group int) vector.Value {
	s := a.states[group]
	return vector.Value{Null: !s.seen, Str: vector.UnsafeString(s.text)}
}

func (a *textExtreme) Merge(groups Groups, state vector.Batch) error {
	a.Add(groups, &state[0])
	return nil
}

func (a *textExtreme) Export(groups vector.Rows, state vector.Batch) {
	exportValues(a.value, groups, state)
}

func (a *textExtreme) Result(_ *Call, groups vector.Rows, out *vector.Vector) error {
	return setValues(a.value, groups, out)
}

func exportValues(value func(group int) vector.Value, groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		state[0].Append(value(groups.At(i)))
	}
}

func setValues(value func(group int) vector.Value, groups vector.Rows, out *vector.Vector) error {
	for i := range groups.Len() {
		out.Set(i, value(groups.At(i)))
	}
	return nil
}
