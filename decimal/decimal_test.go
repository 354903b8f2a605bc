package decimal

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func random(r *rand.Rand) Int {
	a, _, _ := Int{r.Int64N(powers[mostDigits].High), r.Uint64()}.Shift(-r.IntN(40), TowardZero)
	if r.IntN(2) == 0 {
		return a.Neg()
	}
	return a
}

func TestArithmeticAgreesWithBigIntegers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		a, b, digits := random(r), random(r), r.IntN(mostDigits+1)
		check := func(op string, got Int, ok bool, exact *big.Int) {
			if want, fits := FromBig(exact); ok != fits || ok && got != want {
				t.Fatalf("%s of %v, %v and %d: got %v, %t; want %v", op, a.Big(), b.Big(), digits, got.Big(), ok, exact)
			}
		}
		check("sum", a.Add(b), a.Add(b).Fits(mostDigits), new(big.Int).Add(a.Big(), b.Big()))
		product, ok := a.Mul(b)
		check("product", product, ok, new(big.Int).Mul(a.Big(), b.Big()))
		floor, _, ok := a.Shift(-digits, Down)
		check("floor", floor, ok, new(big.Int).Div(a.Big(), Power(digits).Big()))
		nearest, _, ok := a.Shift(-digits, Nearest)
		rounded, _ := new(big.Int).SetString(new(big.Rat).SetFrac(a.Big(), Power(digits).Big()).FloatString(0), 10)
		check("nearest", nearest, ok, rounded)
		parsed, exact, err := Parse(string(a.Append(nil, digits)), digits)
		check("text", parsed, exact && err == nil, a.Big())
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"-12.345", "+.5e1", "1e38", "0.004999", "5.", "1e-400", "--1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, exact, err := Parse(text, 2)
		if err != nil {
			return
		}
		want, ok := new(big.Rat).SetString(text)
		if !ok || strings.TrimPrefix(want.FloatString(2), "-") != string(got.Abs().Append(nil, 2)) {
			t.Fatalf("got %s, want %v", got.Append(nil, 2), want)
		}
		if exact != want.Mul(want, big.NewRat(100, 1)).IsInt() {
			t.Fatalf("exact is %t", exact)
		}
	})
}
