package aggregate

import (
	"math/big"

	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/vector"
)

// wideSummer sums DECIMALs of 128 bits as two sums of their halves, so that nothing overflows on
// the way. Its state is that of the lower halves, read as signed, and then that of the upper.
type wideSummer struct {
	halves [2]intSummer
	values [2]vector.Vector
}

const intSumParts = 3

func (a *wideSummer) Reset()     { a.halves[0].Reset(); a.halves[1].Reset() }
func (a *wideSummer) Grow(n int) { a.halves[0].Grow(n); a.halves[1].Grow(n) }
func (a *wideSummer) Bytes() int { return 2 * a.halves[0].Bytes() }

func (a *wideSummer) Add(groups Groups, values *vector.Vector) {
	lower, upper := &a.values[0], &a.values[1]
	lower.Reset(vector.Int, groups.N)
	upper.Reset(vector.Int, groups.N)
	var anyUpper int64
	for i, stored := range values.Strs {
		if upper.Ints[i] = 0; !values.IsNull(i) {
			digits := decimal.Get(vector.UnsafeBytes(stored))
			lower.Ints[i], upper.Ints[i] = int64(digits.Low), digits.High-int64(digits.Low)>>63
			anyUpper |= upper.Ints[i]
		}
	}
	lower.AddNulls(values)
	if a.halves[0].Add(groups, lower); anyUpper != 0 {
		a.halves[1].Add(groups, upper)
	}
}

func (a *wideSummer) Merge(groups Groups, state vector.Batch) error {
	_ = a.halves[0].Merge(groups, state[:intSumParts]) // neither can fail
	return a.halves[1].Merge(groups, state[intSumParts:])
}

func (a *wideSummer) Export(groups vector.Rows, state vector.Batch) {
	a.halves[0].Export(groups, state[:intSumParts])
	a.halves[1].Export(groups, state[intSumParts:])
}

func (a *wideSummer) Result(call *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range groups.Len() {
		sum, upper := a.halves[0].sums[groups.At(i)], a.halves[1].sums[groups.At(i)].digits()
		if upper != (decimal.Int{}) {
			total := upper.Big()
			total.Add(total.Lsh(total, 64), sum.digits().Big())
			digits, fits := decimal.FromBig(total)
			if sum.high, sum.low = digits.High, digits.Low; !fits && call.mean {
				out.Floats[i], _ = new(big.Rat).SetFrac(total, decimal.Power(call.scale).Big()).Float64()
				out.Floats[i] /= float64(sum.count)
				continue
			} else if !fits {
				return errSumOverflows(call)
			}
		}
		if err := sum.result(call, out, i); err != nil {
			return err
		}
	}
	return nil
}
