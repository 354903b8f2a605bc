package aggregate

import (
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/vector"
)

// bindPick binds the value in the row with the least or the greatest of another. Its state is
// the two values.
func bindPick(greatest, keepsNull bool) bindFunc {
	f := &family{name: "pick",
		parts: func(s State) []vector.Kind { return []vector.Kind{s.Arg.Kind(), s.By.Kind()} },
		new:   func(State) Accumulator { return &picker{sign: 2*vector.Bit(greatest) - 1, keepsNull: keepsNull} }}
	return func(_ *expr.Binder, args []*expr.Expr) (Call, error) {
		if len(args) == 1 {
			return Call{}, errcode.InvalidQuery.Errorf("there is no time column here, so say what to order by, as in (x ORDER BY ts)")
		}
		return Call{State: State{Arg: args[0], By: args[1], family: f}, Type: args[0].Type}, nil
	}
}

type picker struct {
	sign      int
	keepsNull bool
	groups    []picked
	changed   []uint32
	textBytes int
}

// picked is a group's best row. While a batch is being added, its strings may alias that.
type picked struct {
	seen, borrowed bool
	by, value      vector.Value
	text           []byte
}

func (a *picker) Reset()          { a.groups, a.textBytes = a.groups[:0], 0 }
func (a *picker) Grow(groups int) { a.groups = vector.Extended(a.groups, groups) }
func (a *picker) Bytes() int      { return 112*cap(a.groups) + a.textBytes }

func (a *picker) Add(Groups, *vector.Vector) { panic("a pick needs two arguments") }

func (a *picker) addBy(groups Groups, values, by *vector.Vector) {
	a.changed = a.changed[:0]
	for step := range groups.N {
		i := step
		if a.sign > 0 { // rows mostly come in order of time, so start where the winners are
			i = groups.N - 1 - step
		}
		g := &a.groups[groups.At(i)]
		if g.seen && by.Kind == vector.Int && g.by.Int != by.Ints[i] && (by.Ints[i] < g.by.Int) == (a.sign > 0) ||
			by.IsNull(i) || values.IsNull(i) && !a.keepsNull {
			continue
		}
		if key, value := by.Value(i), values.Value(i); !g.seen || a.beats(by.Kind, key, values.Kind, value, g) {
			if !g.borrowed {
				a.changed = append(a.changed, groups.At(i))
			}
			g.seen, g.borrowed, g.by, g.value = true, true, key, value
		}
	}
	for _, group := range a.changed {
		g := &a.groups[group]
		a.textBytes -= cap(g.text)
		g.text = append(append(g.text[:0], g.by.Str...), g.value.Str...)
		a.textBytes += cap(g.text)
		text := vector.UnsafeString(g.text)
		g.borrowed, g.by.Str, g.value.Str = false, text[:len(g.by.Str)], text[len(g.by.Str):]
	}
}

// beats breaks a tie by the values, so that the order of the rows does not matter.
func (a *picker) beats(byKind vector.Kind, by vector.Value, kind vector.Kind, value vector.Value, g *picked) bool {
	if order := vector.Compare(byKind, by, g.by); order != 0 || value.Null {
		return order == a.sign
	}
	return g.value.Null || vector.Compare(kind, value, g.value) == a.sign
}

func (a *picker) Merge(groups Groups, state vector.Batch) error {
	a.addBy(groups, &state[0], &state[1])
	return nil
}

func (a *picker) value(group int) vector.Value {
	if g := &a.groups[group]; g.seen {
		return g.value
	}
	return vector.Value{Null: true}
}

func (a *picker) Export(groups vector.Rows, state vector.Batch) {
	exportValues(a.value, groups, state)
	exportValues(func(group int) vector.Value {
		by := a.groups[group].by
		by.Null = !a.groups[group].seen
		return by
	}, groups, state[1:])
}

func (a *picker) Result(_ *Call, groups vector.Rows, out *vector.Vector) error {
	return setValues(a.value, groups, out)
}
