package column

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/simd"
	"github.com/gamaydb/gamay/vector"
)

// roundTrip stores v, checks ranges and picks of it bit for bit, and returns the bytes per value.
func roundTrip(t *testing.T, r *rand.Rand, v *vector.Vector) float64 {
	t.Helper()
	var stored bytes.Buffer
	w := pagefile.NewWriter(&stored)
	meta := Write(w, v, Options{Compress: true})
	if err := w.Finish(1, nil); err != nil {
		t.Fatal(err)
	}
	file, err := pagefile.FromBytes("test", stored.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	gap := []int{4, 40}[r.IntN(2)]
	reader, picks, from := Open(file, meta), []uint32{}, r.IntN(v.Len())
	for row := r.IntN(5); row < v.Len(); row += r.IntN(gap) {
		picks = append(picks, uint32(row))
	}
	var got vector.Vector
	for _, rows := range []vector.Rows{vector.Range(0, v.Len()), vector.Range(from, from+r.IntN(v.Len()-from+1)), vector.Picked(picks)} {
		reader.Read(rows, &got)
		for i := range rows.Len() {
			a, b := got.Value(i), v.Value(rows.At(i))
			if a.Null != b.Null || a.Int != b.Int || a.Str != b.Str || math.Float64bits(a.Float) != math.Float64bits(b.Float) {
				t.Fatalf("row %d is %+v, want %+v", rows.At(i), a, b)
			}
		}
	}
	checkSelect(t, r, reader, v)
	return float64(stored.Len()) / float64(v.Len())
}

// checkSelect compares Select, wherever it has an answer, with a comparison of each value.
func checkSelect(t *testing.T, r *rand.Rand, reader *Reader, v *vector.Vector) {
	t.Helper()
	for range 50 {
		from, op, value := r.IntN(v.Len()), []string{"=", "<", "<=", ">", ">="}[r.IntN(5)], v.Value(r.IntN(v.Len()))
		rows := vector.Range(from, min(from+1+r.IntN(BlockRows/2), v.Len()))
		value.Int, value.Float = value.Int+r.Int64N(3)-1, math.Nextafter(value.Float, value.Float+float64(r.IntN(3)-1))
		got, ok := reader.Select(rows, op, value, make([]uint32, rows.Len()))
		var want []uint32
		for i := range rows.Len() {
			order := int64(vector.Compare(v.Kind, v.Value(from+i), value))
			if !v.IsNull(from+i) && vector.KeySpan(op, 0).Covers(vector.Span{Min: order, Max: order}) {
				want = append(want, uint32(i))
			}
		}
		if ok && !slices.Equal(got, want) {
			t.Fatalf("rows %v %s %+v: got %v, want %v", rows, op, value, got, want)
		}
	}
}

func TestScalingAgreesWithDivision(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, scale := range powersOfTen {
		v := &vector.Vector{Kind: vector.Float}
		for range 40 {
			base := r.Int64N(1<<r.IntN(50)) - 1<<20
			for range BlockRows {
				v.Append(vector.Value{Float: float64(base+r.Int64N(1<<24)) / scale})
			}
		}
		roundTrip(t, r, v)
	}
}

func TestEncodingsAreLosslessAndSmall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	type value = vector.Value
	type testCase struct {
		kind      vector.Kind
		mostBytes float64
		next      func(i int) value
	}
	cases := map[string]testCase{
		"constant":  {vector.Int, 0.1, func(int) value { return value{Int: -7} }},
		"times":     {vector.Int, 1.4, func(i int) value { return value{Int: 1.8e12 + int64(i)*1000 + r.Int64N(100)} }},
		"extremes":  {vector.Int, 8.2, func(i int) value { return value{Int: math.MinInt64 - int64(i%2)} }},
		"prices":    {vector.Float, 2, func(int) value { return value{Float: float64(r.IntN(10000)) / 100} }},
		"floats":    {vector.Float, 4.2, func(int) value { return value{Float: float64(r.Float32())} }},
		"doubles":   {vector.Float, 8.2, func(int) value { return value{Float: math.Float64frombits(r.Uint64())} }},
		"zeros":     {vector.Float, 4.2, func(i int) value { return value{Float: math.Copysign(0, float64(i%2)-0.5)} }},
		"hex":       {vector.String, 8.2, func(int) value { return value{Str: fmt.Sprintf("%016X", r.Uint64())} }},
		"UUIDs":     {vector.String, 16.2, func(int) value { return value{Str: fmt.Sprintf("%08x-0000-4000-a000-00000000beef", r.Uint32())} }},
		"mixed hex": {vector.String, 4, func(i int) value { return value{Str: []string{"ab", "AB"}[i%2]} }},
		"prose":     {vector.String, 20, func(int) value { return value{Str: strings.Repeat("né ", r.IntN(30))} }},
		"all NULL":  {vector.String, 0.3, func(int) value { return value{Null: true} }},
	}
	for width := 1; width < 64; width++ {
		cases[fmt.Sprint(width, " bits")] = testCase{vector.Int, 8.2, func(int) value { return value{Int: int64(r.Uint64()>>(64-width)) - 5} }}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			v := &vector.Vector{Kind: c.kind}
			for i := range 5*BlockRows + 77 {
				v.Append(c.next(i))
			}
			if size := roundTrip(t, r, v); size > c.mostBytes {
				t.Errorf("%.2f bytes a value, want at most %v", size, c.mostBytes)
			}
			for range 500 {
				v.SetNull(r.IntN(v.Len()))
			}
			roundTrip(t, r, v)
			defer func(was bool) { simd.Enabled = was }(simd.Enabled)
			simd.Enabled = false
			roundTrip(t, r, v)
		})
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("0123456789abcdef,00000000-0000-4000-a000-00000000beef,,"))
	f.Fuzz(func(t *testing.T, data []byte) {
		ints, floats, strs := &vector.Vector{}, &vector.Vector{Kind: vector.Float}, &vector.Vector{Kind: vector.String}
		for s := range strings.SplitSeq(string(data), ",") {
			word := binary.LittleEndian.Uint64(append([]byte(s), make([]byte, 8)...))
			ints.Append(vector.Value{Int: int64(word), Null: s == "N"})
			floats.Append(vector.Value{Float: math.Float64frombits(word), Null: s == "N"})
			strs.Append(vector.Value{Str: s, Null: s == "N"})
		}
		for _, v := range []*vector.Vector{ints, floats, strs} {
			roundTrip(t, rand.New(rand.NewPCG(1, 1)), v)
		}
	})
}
