// Package decimal is exact arithmetic on the digits of DECIMAL values, whose scale is kept in their type.
//
// Invariants:
//   - A valid Int has at most 38 digits. An operation that would pass that says so.
//   - Nothing is rounded unless the caller asks for it.
package decimal

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
)

const mostDigits = 38

// Int is a signed integer of 128 bits.
type Int struct {
	High int64
	Low  uint64
}

// From64 widens n.
func From64(n int64) Int { return Int{n >> 63, uint64(n)} }

// Int64 narrows a, and reports whether it fits.
func (a Int) Int64() (int64, bool) { return int64(a.Low), a.High == int64(a.Low)>>63 }

var powers = func() (table [mostDigits + 1]Int) {
	table[0] = From64(1)
	for i := 1; i < len(table); i++ {
		high, low := bits.Mul64(table[i-1].Low, 10)
		table[i] = Int{table[i-1].High*10 + int64(high), low}
	}
	return table
}()

// Power returns 10 to the power n, from 0 to 38.
func Power(n int) Int { return powers[n] }

// Sign returns -1, 0 or 1.
func (a Int) Sign() int { return a.Compare(Int{}) }

// Compare orders a and b.
func (a Int) Compare(b Int) int {
	return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(a.Low, b.Low))
}

// Neg returns -a.
func (a Int) Neg() Int {
	low, borrow := bits.Sub64(0, a.Low, 0)
	return Int{-a.High - int64(borrow), low}
}

// Abs returns a without its sign.
func (a Int) Abs() Int {
	if a.High < 0 {
		return a.Neg()
	}
	return a
}

// Fits reports whether a has at most so many digits.
func (a Int) Fits(digits int) bool {
	a, limit := a.Abs(), powers[digits]
	return uint64(a.High) < uint64(limit.High) || a.High == limit.High && a.Low < limit.Low
}

// Add returns a + b. If that of two valid numbers wraps, it does not fit 38 digits either.
func (a Int) Add(b Int) Int {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	return Int{a.High + b.High + int64(carry), low}
}

// Product returns x × y, which always fits.
func Product(x, y int64) Int {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return Int{int64(high) - (x >> 63 & y) - (y >> 63 & x), low}
}

// Mul returns a × b, and whether that is valid.
func (a Int) Mul(b Int) (Int, bool) {
	x, y := a.Abs(), b.Abs()
	if y.High != 0 {
		x, y = y, x
	}
	carry, low := bits.Mul64(x.Low, y.Low)
	excess, high := bits.Mul64(uint64(x.High), y.Low)
	high, over := bits.Add64(high, carry, 0)
	product := Int{int64(high), low}
	ok := y.High == 0 && excess|over == 0 && product.High >= 0 && product.Fits(mostDigits)
	if a.High^b.High < 0 {
		product = product.Neg()
	}
	return product, ok
}

// Rounding says what becomes of digits that are dropped.
type Rounding uint8

// Nearest rounds a half away from zero.
const (
	Nearest Rounding = iota
	TowardZero
	Down
	Up
)

// Shift multiplies a by 10 to the given power, which may be negative. It reports whether no
// digit was lost, and whether the result is valid.
func (a Int) Shift(digits int, rounding Rounding) (shifted Int, exact, ok bool) {
	if digits == 0 || a == (Int{}) {
		return a, true, true
	} else if digits > 0 {
		shifted, ok = a.Mul(powers[min(digits, mostDigits)])
		return shifted, true, ok
	}
	shifted, exact = a.Abs(), true
	var half bool
	for left := min(-digits, mostDigits+1); left > 0; {
		const digitsPerWord = 19
		step := min(left, digitsPerWord)
		var rest uint64
		shifted, rest = shifted.divide(powers[step].Low)
		left, exact, half = left-step, exact && rest == 0, rest >= powers[step].Low/2
	}
	if rounding == Nearest && half || !exact && (rounding == Down && a.High < 0 || rounding == Up && a.High >= 0) {
		shifted = shifted.Add(From64(1))
	}
	if a.High < 0 {
		shifted = shifted.Neg()
	}
	return shifted, exact, true
}

// divide divides a number that is not negative.
func (a Int) divide(by uint64) (quotient Int, rest uint64) {
	if a.High == 0 {
		return Int{0, a.Low / by}, a.Low % by
	}
	low, rest := bits.Div64(uint64(a.High)%by, a.Low, by)
	return Int{int64(uint64(a.High) / by), low}, rest
}

// Big returns a as a big.Int.
func (a Int) Big() *big.Int {
	n := big.NewInt(a.High)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.Low))
}

// FromBig is the inverse of Big, and reports whether n is valid.
func FromBig(n *big.Int) (Int, bool) {
	if n.BitLen() >= 128 {
		return Int{}, false
	}
	raw := n.FillBytes(make([]byte, Len))
	a := Int{int64(binary.BigEndian.Uint64(raw)), binary.BigEndian.Uint64(raw[8:])}
	if n.Sign() < 0 {
		a = a.Neg()
	}
	return a, a.Fits(mostDigits)
}

// Len is the length of the stored form: big-endian with the sign bit flipped, so that the bytes
// order as the numbers do.
const Len = 16

// Put writes the stored form.
func (a Int) Put(dst []byte) {
	binary.BigEndian.PutUint64(dst, uint64(a.High)^1<<63)
	binary.BigEndian.PutUint64(dst[8:], a.Low)
}

// Get reads the stored form.
func Get(stored []byte) Int {
	return Int{int64(binary.BigEndian.Uint64(stored) ^ 1<<63), binary.BigEndian.Uint64(stored[8:])}
}
