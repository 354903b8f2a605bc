package column

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// Options tune how a column is written.
type Options struct {
	// Compress allows compressed blocks, which must be unpacked whole to read one value.
	Compress bool
	// Pace, if set, is told the rows of each block that has been written.
	Pace func(rows int)
}

type encoder struct {
	Options
	batch vector.Vector
	ints  []int64
	text  []byte
	data  []byte
	block block
}

// Write encodes v. If v is coded, its dictionary must be sorted and is stored with it.
func Write(w *pagefile.Writer, v *vector.Vector, options Options) Meta {
	meta := Meta{Kind: v.Kind, Rows: v.Len()}
	if dict := v.Dict; dict != nil && dict.Kind == vector.String {
		meta.Dictionary = &DictionaryMeta{Entries: pagefile.AddArray(w, dict.Ends), Text: w.Add(dict.Text)}
	} else if dict != nil {
		meta.Dictionary = &DictionaryMeta{Entries: pagefile.AddArray(w, dict.Words)}
	}
	e := encoder{Options: options}
	blocks := make([]block, 0, v.Len()/BlockRows+1)
	keys := vector.Nothing
	for from := 0; from < v.Len(); from += BlockRows {
		e.batch.Take(v, vector.Range(from, min(from+BlockRows, v.Len())))
		e.encodeBlock()
		e.block.Offset, e.block.Length = int64(w.Add(e.data).Offset), uint32(len(e.data))
		if blocks = append(blocks, e.block); e.Pace != nil {
			e.Pace(e.batch.Len())
		}
		keys = vector.Span{Min: min(keys.Min, e.block.Keys.Min), Max: max(keys.Max, e.block.Keys.Max)}
	}
	meta.Blocks, meta.Min, meta.Max = pagefile.AddArray(w, blocks), keys.Min, keys.Max
	return meta
}

func (e *encoder) encodeBlock() {
	v := &e.batch
	e.data, e.block = e.data[:0], block{Keys: vector.Nothing}
	e.ints = vector.Resized(e.ints, v.Len())
	if v.Dict != nil {
		for i, code := range v.Codes {
			if e.ints[i] = int64(code); code != 0 {
				e.block.Keys = e.block.Keys.With(int64(code))
			}
		}
		e.packInts(0)
		return
	}
	if !e.encodeNulls() {
		return
	}
	switch v.Kind {
	case vector.Int:
		for _, x := range v.Ints {
			e.block.Keys = e.block.Keys.With(x)
		}
		copy(e.ints, v.Ints)
		e.packInts(e.usefulSlope())
	case vector.Float:
		e.encodeFloats(v.Floats)
	case vector.String:
		e.block.Keys = vector.Everything
		e.encodeText(v)
	}
}

// encodeNulls writes the bitmap and fills the NULL slots with a value that the block holds
// anyway, so that they widen nothing. It reports whether there is such a value.
func (e *encoder) encodeNulls() bool {
	v := &e.batch
	if !slices.Contains(v.Nulls, true) {
		return true
	}
	e.block.HasNulls = 1
	e.data = vector.Extended(e.data, nullBitmapLen)
	filler := slices.Index(v.Nulls, false)
	for i, null := range v.Nulls {
		if !null {
			continue
		}
		e.data[i/8] |= 1 << (i % 8)
		switch {
		case filler < 0:
		case v.Kind == vector.Int:
			v.Ints[i] = v.Ints[filler]
		case v.Kind == vector.Float:
			v.Floats[i] = v.Floats[filler]
		default:
			v.Strs[i] = v.Strs[filler]
		}
	}
	return filler >= 0
}

// frame returns the base and the width that fit ints[i] - slope*i. Arithmetic wraps, here and
// when reading, so any slope is lossless.
func frame(ints []int64, slope int64) (base int64, width uint) {
	span := vector.Nothing
	for i, x := range ints {
		span = span.With(x - slope*int64(i))
	}
	if width = uint(bits.Len64(uint64(span.Max - span.Min))); width > maxPackedWidth {
		width = 64
	}
	return span.Min, width
}

// usefulSlope returns the mean step from one value to the next if storing only the deviation
// from it saves space, as it does for times and counters. Unlike deltas, this can be seeked.
func (e *encoder) usefulSlope() int64 {
	last := len(e.ints) - 1
	slope := (e.ints[last] - e.ints[0]) / int64(max(last, 1))
	_, flat := frame(e.ints, 0)
	if _, sloped := frame(e.ints, slope); sloped+1 < flat {
		return slope
	}
	return 0
}

func (e *encoder) packInts(slope int64) {
	base, width := frame(e.ints, slope)
	for i := range e.ints {
		e.ints[i] -= base + slope*int64(i)
	}
	e.block.Base, e.block.Slope, e.block.Width = base, slope, uint8(width)
	e.data = appendPacked(e.data, e.ints, width)
}

func (e *encoder) encodeFloats(floats []float64) {
	narrow := true
	for _, f := range floats {
		e.block.Keys = e.block.Keys.With(vector.FloatKey(f))
		narrow = narrow && math.Float64bits(float64(float32(f))) == math.Float64bits(f)
	}
	switch {
	case e.tryDecimals(floats, narrow):
	case narrow:
		e.block.Encoding = floatBits
		for i, f := range floats {
			e.ints[i] = int64(math.Float32bits(float32(f)))
		}
	default:
		e.block.Encoding = doubleBits
		for i, f := range floats {
			e.ints[i] = int64(math.Float64bits(f))
		}
	}
	e.packInts(0)
}

// tryDecimals looks for the fewest decimals with which every value comes back bit for bit.
func (e *encoder) tryDecimals(floats []float64, narrow bool) bool {
	limit := float64(1 << 53) // past which integers are not exact
	e.block.Encoding = decimalDoubles
	if narrow {
		e.block.Encoding, limit = decimalFloats, 1<<31 // or they are wider than the floats themselves
	}
decimals:
	for decimals, scale := range powersOfTen {
		for i, f := range floats {
			scaled := math.RoundToEven(f * scale)
			if !(math.Abs(scaled) < limit) {
				return false
			}
			e.ints[i] = int64(scaled)
			back := float64(e.ints[i]) / scale
			if narrow {
				back = float64(float32(back))
			}
			if math.Float64bits(back) != math.Float64bits(f) {
				continue decimals
			}
		}
		e.block.Param = uint8(decimals)
		return true
	}
	return false
}
