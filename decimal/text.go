package decimal

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The ways in which Parse fails.
var (
	ErrSyntax = errors.New("not a number")
	ErrRange  = errors.New("too many digits")
)

// Parse reads a number such as -12.5 or 1.25e3 as digits at the given scale. It rounds to the
// nearest, and reports whether that lost nothing.
func Parse(text string, scale int) (a Int, exact bool, err error) {
	mantissa, exponent := text, int64(0)
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		if exponent, err = strconv.ParseInt(text[i+1:], 10, 16); err != nil {
			return a, false, ErrSyntax
		}
		mantissa = text[:i]
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	if !negative {
		mantissa = strings.TrimPrefix(mantissa, "+")
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if len(whole)+len(fraction) == 0 {
		return a, false, ErrSyntax
	}
	// place is the power of ten of the next digit.
	place, ok, roundUp := len(whole)-1+int(exponent)+scale, true, false
	exact = true
	for _, part := range [...]string{whole, fraction} {
		for i := 0; i < len(part); i, place = i+1, place-1 {
			switch digit := part[i] - '0'; {
			case digit > 9:
				return a, false, ErrSyntax
			case place < 0:
				exact, roundUp = exact && digit == 0, roundUp || place == -1 && digit >= 5
			case a.High == 0 && a.Low < math.MaxUint64/10-1:
				a.Low = a.Low*10 + uint64(digit)
			case ok:
				a, ok = a.Mul(From64(10))
				a = a.Add(From64(int64(digit)))
			}
		}
	}
	if ok {
		a, _, ok = a.Shift(max(place+1, 0), Nearest)
	}
	if roundUp {
		a = a.Add(From64(1))
	}
	if !ok || !a.Fits(mostDigits) {
		return Int{}, false, ErrRange
	} else if negative {
		a = a.Neg()
	}
	return a, exact, nil
}

// Append appends a with scale digits after the point.
func (a Int) Append(dst []byte, scale int) []byte {
	if a.High < 0 {
		dst = append(dst, '-')
	}
	start := len(dst)
	for rest, place := a.Abs(), 0; rest != (Int{}) || place <= scale; place++ {
		if place == scale && scale > 0 {
			dst = append(dst, '.')
		}
		var digit uint64
		rest, digit = rest.divide(10)
		dst = append(dst, '0'+byte(digit))
	}
	slices.Reverse(dst[start:])
	return dst
}

// exactFloats bounds the integers, and exactPowers the powers of ten, that a float64 holds exactly.
const exactFloats, exactPowers = 1 << 53, 22

// Float returns the float that is nearest to a at the given scale.
func (a Int) Float(scale int) float64 {
	if n, ok := a.Int64(); ok && -exactFloats < n && n < exactFloats && scale <= exactPowers {
		return float64(n) / math.Pow10(scale)
	}
	f, _ := strconv.ParseFloat(string(a.Append(make([]byte, 0, 48), scale)), 64) // always valid
	return f
}

// FromFloat rounds f to digits at the given scale, and reports whether they are valid.
func FromFloat(f float64, scale int) (Int, bool) {
	if scaled := math.Round(f * math.Pow10(scale)); math.Abs(scaled) < exactFloats {
		return From64(int64(scaled)), true
	}
	a, _, err := Parse(strconv.FormatFloat(f, 'e', -1, 64), scale)
	return a, err == nil
}
