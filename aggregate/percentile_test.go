package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/vector"
)

func percentileOf(h Accumulator, fraction float64) vector.Value {
	out := &vector.Vector{Kind: vector.Float, Floats: make([]float64, 1)}
	_ = h.Result(&Call{fraction: fraction}, vector.Range(0, 1), out)
	return out.Value(0)
}

func oneHistogram() Accumulator {
	h := newHistograms(false)
	h.Grow(1)
	return h
}

func TestPercentilesAreWithinOnePercentAfterMerging(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for name, next := range map[string]func() float64{
		"log-normal": func() float64 { return 40 * math.Exp(r.NormFloat64()) },
		"signed":     func() float64 { return math.Round(50 * r.NormFloat64()) },
		"any size":   func() float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(2060)-1040) },
		"few values": func() float64 { return float64(r.IntN(3)) },
	} {
		for _, size := range [][2]int{{1, 1}, {3, 1}, {200, 1}, {5, 300}} {
			parts, copies := size[0], size[1]
			var all []float64
			merged := oneHistogram()
			for range parts {
				part, values := oneHistogram(), &vector.Vector{Kind: vector.Float}
				for range 1 + r.IntN([]int{10, 1000}[r.IntN(2)]) {
					values.Append(vector.Value{Float: next()})
				}
				for range copies {
					part.Add(Groups{N: values.Len()}, values)
					all = append(all, values.Floats...)
				}
				state := vector.Batch{{Kind: vector.String}}
				part.Export(vector.Range(0, 1), state)
				if err := merged.Merge(Groups{N: 1}, state); err != nil {
					t.Fatal(err)
				}
			}
			slices.Sort(all)
			for percent := range 101 {
				want := all[max((percent*len(all)+99)/100, 1)-1]
				if got := percentileOf(merged, float64(percent)/100).Float; math.Abs(got-want) > 0.01*math.Abs(want) {
					t.Fatalf("%s, %d values: percentile %d is %v, want %v", name, len(all), percent, got, want)
				}
			}
		}
	}
}

func FuzzPackedHistogram(f *testing.F) {
	f.Add("\x82\x70\x0c\x05\x01\x42\x03\x00\x00\x00\x00\x00\x00\x00\x21")
	f.Fuzz(func(t *testing.T, packed string) {
		h := oneHistogram()
		if h.Merge(Groups{N: 1}, vector.Batch{{Kind: vector.String, Strs: []string{packed}}}) != nil {
			return
		}
		if low, high := percentileOf(h, 0), percentileOf(h, 1); vector.Compare(vector.Float, low, high) > 0 {
			t.Fatalf("the least value is %v and the greatest %v", low, high)
		}
	})
}

func TestDeferringChangesNoResult(t *testing.T) {
	const groups = 20
	r := rand.New(rand.NewPCG(2, 2))
	plain, lazy := newHistograms(false), &deferred{histograms: newHistograms(false), part: vector.Batch{{Kind: vector.String}}}
	plain.Grow(groups)
	lazy.Grow(groups)
	for range 100 {
		values, ids := &vector.Vector{Kind: vector.Float}, make([]uint32, 1+r.IntN(200))
		for i := range ids {
			f := math.Exp(5 * r.NormFloat64())
			if ids[i] = r.Uint32N(groups); r.IntN(40) == 0 {
				f = []float64{0, -f, math.NaN(), math.Inf(1), math.Inf(-1), 1e-310, math.MaxFloat64}[r.IntN(7)]
			}
			values.Append(vector.Value{Float: f})
		}
		plain.Add(Groups{N: len(ids), IDs: ids}, values)
		lazy.Add(Groups{N: len(ids), IDs: ids}, values)
	}
	for _, wanted := range []vector.Rows{vector.Range(3, 5), vector.Range(0, groups)} {
		got, want := vector.Batch{{Kind: vector.String}}, vector.Batch{{Kind: vector.String}}
		lazy.Export(wanted, got)
		if plain.Export(wanted, want); !slices.Equal(got[0].Strs, want[0].Strs) {
			t.Errorf("groups %v differ", wanted)
		}
	}
}
