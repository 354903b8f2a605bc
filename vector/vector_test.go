package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/simd"
)

func TestInternerNumbersAsAMapDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var in Interner
	for range 60 {
		in.Reset(Int)
		want, middle, spread := map[int64]uint32{}, []int64{0, math.MaxInt64, r.Int64()}[r.IntN(3)], int64(1)<<r.IntN(24)
		for range 1 + r.IntN(60) {
			v, codes := &Vector{}, make([]uint32, 1+r.IntN(BatchRows))
			for range codes {
				v.Ints = append(v.Ints, middle+r.Int64N(2*spread)-spread)
			}
			if middle += r.Int64N(spread) * int64(r.IntN(2)); r.IntN(20) == 0 {
				v.Ints[0] = r.Int64()
				in.Settle()
			}
			in.FindAll(v, codes)
			for i, w := range v.Ints {
				if codes[i] != want[w] {
					t.Fatalf("%d is found as %d, want %d", w, codes[i], want[w])
				}
			}
			in.AddAll(v, codes)
			for i, w := range v.Ints {
				if want[w] == 0 {
					want[w] = uint32(len(want) + 1)
				}
				if codes[i] != want[w] {
					t.Fatalf("%d is added as %d, want %d", w, codes[i], want[w])
				}
			}
		}
	}
}

func TestKernelsAgreeWithThePortableLoops(t *testing.T) {
	if !simd.Enabled {
		t.Skip("this processor has no kernels")
	}
	defer func() { simd.Enabled = true }()
	r := rand.New(rand.NewPCG(2, 2))
	floats := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1.5, -1.5, 5e-324}
	for range 2000 {
		v, flags := &Vector{Kind: Kind(r.IntN(2))}, make([]uint32, r.IntN(70))
		for i := range flags {
			flags[i] = r.Uint32N(2)
			v.Append(Value{Int: []int64{math.MinInt64, math.MaxInt64, 0, -1, 1}[r.IntN(5)], Float: floats[r.IntN(len(floats))]})
		}
		key := Value{Int: r.Int64N(3) - 1, Float: floats[r.IntN(len(floats))]}.Key(v.Kind)
		test := Test{KeySpan([]string{"<", "<=", "=", ">=", ">"}[r.IntN(5)], key), r.IntN(2) == 0}
		var results [2][]uint32
		for i := range results {
			simd.Enabled = i == 0
			results[i] = append(test.Select(v, make([]uint32, v.Len())), Compress(slices.Clone(flags))...)
		}
		if !slices.Equal(results[0], results[1]) {
			t.Fatalf("%+v of %+v, and flags %v: got %v, want %v", test, v, flags, results[0], results[1])
		}
	}
}
