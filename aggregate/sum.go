package aggregate

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// The state of a sum is the count of its values, then a float or the two halves of a 128-bit
// integer. So wide an integer cannot overflow on the way, whatever the order of the rows.
var sumFamily = &family{
	name: "sum", stored: true, byRuns: true,
	parts: func(s State) []vector.Kind {
		if s.Arg.Kind() == vector.Float {
			return []vector.Kind{vector.Int, vector.Float}
		}
		return slices.Repeat([]vector.Kind{vector.Int}, intSumParts<<vector.Bit(s.Arg.Kind() == vector.String))
	},
	new: func(s State) Accumulator {
		return [...]Accumulator{vector.Int: &intSummer{}, vector.Float: &floatSummer{}, vector.String: &wideSummer{}}[s.Arg.Kind()]
	},
}

func bindSum(mean bool) bindFunc {
	return func(_ *expr.Binder, args []*expr.Expr) (Call, error) {
		t := args[0].Type
		call := Call{State: State{Arg: args[0], family: sumFamily}, Type: schema.BigInt, mean: mean, scale: t.Scale()}
		if mean || t.IsFloating() {
			call.Type = schema.Double
		} else if t == schema.Duration {
			call.Type = t
		} else if t.IsDecimal() {
			call.Type = schema.Decimal(schema.MaxPrecision, t.Scale())
		}
		if t == schema.Boolean {
			return call, nil
		}
		return call, requireNumber(args[0])
	}
}

func errSumOverflows(call *Call) error {
	return errcode.Overflow.Errorf("a SUM overflows %s; CAST its argument to DOUBLE for a rounded sum", call.Type)
}

type intSum struct {
	count, high int64
	low         uint64
}

func (s *intSum) add(count, high int64, low uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.count, s.high = s.count+count, s.high+high+int64(carry)
}

// signedHigh is the upper half to go with low read as signed: 0 for every sum that fits in 64 bits.
func (s *intSum) signedHigh() int64 { return s.high - int64(s.low)>>63 }

type intSummer struct{ sums []intSum }

func (a *intSummer) Reset()          { a.sums = a.sums[:0] }
func (a *intSummer) Grow(groups int) { a.sums = vector.Extended(a.sums, groups) }
func (a *intSummer) Bytes() int      { return 24 * cap(a.sums) }

func (a *intSummer) Add(groups Groups, values *vector.Vector) {
	sums := a.sums
	switch {
	case len(values.Nulls) != 0 && groups.IDs != nil:
		zeroNulls(values.Ints, values.Nulls)
		for i, x := range values.Ints {
			sums[groups.IDs[i]].add(int64(vector.Bit(!values.Nulls[i])), x>>63, uint64(x))
		}
	case groups.IDs == nil:
		count := groups.N - zeroNulls(values.Ints, values.Nulls)
		// Halves of fewer than 2^31 values add up without carrying.
		var uppers, lowers int64
		for _, x := range values.Ints {
			uppers += x >> 32
			lowers += int64(uint32(x))
		}
		sums[groups.One].add(int64(count), uppers>>32, uint64(uppers<<32))
		sums[groups.One].add(0, 0, uint64(lowers))
	default:
		ints := values.Ints[:len(groups.IDs)]
		for i, g := range groups.IDs {
			sums[g].add(1, ints[i]>>63, uint64(ints[i]))
		}
	}
}

func (a *intSummer) Merge(groups Groups, state vector.Batch) error {
	for i, count := range state[0].Ints {
		low := state[1].Ints[i]
		a.sums[groups.At(i)].add(count, state[2].Ints[i]+low>>63, uint64(low))
	}
	return nil
}

func (a *intSummer) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		s := &a.sums[groups.At(i)]
		state[0].Ints, state[1].Ints, state[2].Ints = append(state[0].Ints, s.count), append(state[1].Ints, int64(s.low)), append(state[2].Ints, s.signedHigh())
	}
}

func (a *intSummer) Result(call *Call, groups vector.Rows, out *vector.Vector) (err error) {
	for i := 0; i < groups.Len() && err == nil; i++ {
		err = a.sums[groups.At(i)].result(call, out, i)
	}
	return err
}

func (s *intSum) digits() decimal.Int { return decimal.Int{High: s.high, Low: s.low} }

// result sets value i of out.
func (s *intSum) result(call *Call, out *vector.Vector, i int) error {
	switch {
	case s.count == 0:
		out.SetNull(i)
	case call.mean:
		out.Floats[i] = (float64(s.signedHigh())*0x1p64 + float64(int64(s.low))) / (float64(s.count) * math.Pow10(call.scale))
	case out.Kind == vector.String && s.digits().Fits(schema.MaxPrecision):
		stored := out.Alloc(decimal.Len)
		s.digits().Put(stored)
		out.Strs[i] = vector.UnsafeString(stored)
	case s.signedHigh() != 0:
		return errSumOverflows(call)
	default:
		out.Ints[i] = int64(s.low)
	}
	return nil
}

type floatSum struct {
	count int64
	total float64
}

type floatSummer struct{ sums []floatSum }

func (a *floatSummer) Reset()          { a.sums = a.sums[:0] }
func (a *floatSummer) Grow(groups int) { a.sums = vector.Extended(a.sums, groups) }
func (a *floatSummer) Bytes() int      { return 16 * cap(a.sums) }

func (s *floatSum) add(count int64, total float64) {
	s.count += count
	s.total += total
}

func (a *floatSummer) Add(groups Groups, values *vector.Vector) {
	sums := a.sums
	switch {
	case groups.IDs == nil:
		count := groups.N - zeroNulls(values.Floats, values.Nulls)
		sums[groups.One].add(int64(count), total(values.Floats))
	case len(values.Nulls) != 0:
		zeroNulls(values.Floats, values.Nulls)
		for i, g := range groups.IDs {
			sums[g].add(int64(vector.Bit(!values.Nulls[i])), values.Floats[i])
		}
	default:
		floats := values.Floats[:len(groups.IDs)]
		for i, g := range groups.IDs {
			sums[g].add(1, floats[i])
		}
	}
}

// zeroNulls sets the arbitrary values of NULLs to 0, and counts them.
func zeroNulls[T int64 | float64](values []T, nulls []bool) (count int) {
	words := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(values))), len(values))[:len(nulls)]
	for i, null := range nulls {
		bit := vector.Bit(null)
		words[i] &= int64(bit - 1)
		count += bit
	}
	return count
}

// total keeps four sums, because each addition must wait for the one before it.
func total(xs []float64) float64 {
	var a, b, c, d float64
	for ; len(xs) >= 4; xs = xs[4:] {
		a, b, c, d = a+xs[0], b+xs[1], c+xs[2], d+xs[3]
	}
	for _, x := range xs {
		a += x
	}
	return a + b + (c + d)
}

func (a *floatSummer) Merge(groups Groups, state vector.Batch) error {
	for i, count := range state[0].Ints {
		a.sums[groups.At(i)].add(count, state[1].Floats[i])
	}
	return nil
}

func (a *floatSummer) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		s := a.sums[groups.At(i)]
		state[0].Ints, state[1].Floats = append(state[0].Ints, s.count), append(state[1].Floats, s.total)
	}
}

func (a *floatSummer) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range out.Floats {
		s := a.sums[groups.At(i)]
		if out.Floats[i] = s.total; s.count == 0 {
			out.SetNull(i)
		} else if call.mean {
			out.Floats[i] /= float64(s.count)
		}
	}
	return nil
}
