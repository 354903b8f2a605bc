package column

import (
	"cmp"
	"encoding/binary"
	"math"
	"sort"
	"unsafe"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/simd"
	"github.com/gamaydb/gamay/vector"
)

// Reader reads one stored column. It is safe for concurrent use, under pagefile.Guard.
// Rows that are picked must not descend.
type Reader struct {
	// Dict is the column's dictionary, or nil if values are stored directly.
	Dict *vector.Dictionary

	file   *pagefile.File
	meta   Meta
	blocks []block
}

// Open verifies the column's block table and dictionary, and none of its values.
func Open(file *pagefile.File, meta Meta) *Reader {
	r := &Reader{file: file, meta: meta}
	r.blocks = pagefile.Array[block](file, meta.Blocks, 0, (meta.Rows+BlockRows-1)/BlockRows)
	if stored := meta.Dictionary; stored != nil {
		r.Dict = &vector.Dictionary{Kind: meta.Kind}
		if meta.Kind == vector.String {
			r.Dict.Ends, r.Dict.Text = pagefile.WholeArray[uint32](file, stored.Entries), file.Section(stored.Text)
		} else {
			r.Dict.Words = pagefile.WholeArray[int64](file, stored.Entries)
		}
	}
	return r
}

// BlockKeys spans the integers, codes or vector.FloatKeys in the block of the given row, NULLs aside.
func (r *Reader) BlockKeys(row int) vector.Span { return r.blocks[row/BlockRows].Keys }

// BytesFor estimates the stored bytes of some rows, going by the block of the first.
func (r *Reader) BytesFor(rows vector.Rows) int {
	first := rows.At(0)
	return rows.Len() * int(r.blocks[first/BlockRows].Length) / min(BlockRows, r.meta.Rows-first/BlockRows*BlockRows)
}

// TextBytes bounds the length of the strings in rows [from, to), each dictionary value counted once.
func (r *Reader) TextBytes(from, to int) (total int) {
	if r.Dict != nil || r.meta.Kind != vector.String {
		return len(cmp.Or(r.Dict, &vector.Dictionary{}).Text)
	}
	for index := from / BlockRows; index*BlockRows < to; index++ {
		if b := &r.blocks[index]; b.Encoding == hexText {
			total += 3 * int(b.Length)
		} else {
			total += 1 << b.Width
		}
	}
	return total
}

// Read makes dst hold the given rows, coded if the column has a dictionary.
func (r *Reader) Read(rows vector.Rows, dst *vector.Vector) {
	if r.Dict != nil {
		r.ReadCodes(rows, r.Dict, dst)
		return
	}
	n := rows.Len()
	dst.Reset(r.meta.Kind, n)
	for at := 0; at < n; {
		run, b, data := r.run(rows, at)
		end := at + run.Len()
		if b.HasNulls != 0 {
			dst.Nulls = vector.Extended(dst.Nulls, n)
			readNulls(data[:nullBitmapLen], run, dst.Nulls[at:end])
			data = data[nullBitmapLen:]
		}
		switch {
		case len(data) == 0 && dst.Kind == vector.String:
			clear(dst.Strs[at:end])
		case len(data) == 0: // all NULL
		case dst.Kind == vector.Int:
			readRun(b, data, run, &dst.Ints, at, readInts)
		case dst.Kind == vector.Float:
			readRun(b, data, run, &dst.Floats, at, readFloats)
		default:
			r.readText(b, data, run, dst, dst.Strs[at:end])
		}
		at = end
	}
}

// ReadCodes makes dst hold the given rows of a column of integers, as codes into dict.
func (r *Reader) ReadCodes(rows vector.Rows, dict *vector.Dictionary, dst *vector.Vector) {
	n := rows.Len()
	dst.ResetCoded(dict, n)
	dst.NoNullCode = true
	for at := 0; at < n; {
		run, b, data := r.run(rows, at)
		dst.NoNullCode = dst.NoNullCode && b.Base > 0 && b.Slope == 0
		readRun(b, data, run, &dst.Codes, at, readCodes)
		at += run.Len()
	}
}

// Search returns the first row in [from, to) whose integer is at least x, or to. Those rows must
// be ascending and not NULL. It starts at guess, since each step far from the last misses the cache.
func (r *Reader) Search(from, to, guess int, x int64) int {
	current, data := -1, []byte(nil)
	reaches := func(row int) bool {
		index, i := row/BlockRows, uint(row)%BlockRows
		b := &r.blocks[index]
		if b.Keys.Max < x || b.Keys.Min >= x {
			return b.Keys.Min >= x // the block table settles many steps without touching the data
		} else if index != current {
			current, data = index, r.file.Bytes(int(b.Offset), int(b.Length))
		}
		return b.Base+b.Slope*int64(i)+int64(unpackOne(data, uint(b.Width), i)) >= x
	}
	for step := 8 + (to-from)/4096; from <= guess && guess < to; step *= 3 {
		if reaches(guess) {
			to, guess = guess, guess-step
		} else {
			from, guess = guess+1, guess+step
		}
	}
	return from + sort.Search(to-from, func(i int) bool { return reaches(from + i) })
}

// run returns the rows from position at on that lie in one block, with that block and its data.
func (r *Reader) run(rows vector.Rows, at int) (vector.Rows, *block, []byte) {
	first := rows.At(at)
	index, end := first/BlockRows, rows.Len()
	if picks := rows.Picks; picks == nil {
		end = min(end, at+BlockRows-first%BlockRows)
	} else if int(picks[end-1]/BlockRows) != index {
		for end = at + 1; int(picks[end]/BlockRows) == index; {
			end++
		}
	}
	b := &r.blocks[index]
	return rows.Slice(at, end), b, r.file.Bytes(int(b.Offset), int(b.Length))
}

func readNulls(bitmap []byte, rows vector.Rows, out []bool) {
	if rows.Picks != nil {
		for i, row := range rows.Picks {
			out[i] = bitmap[row%BlockRows/8]>>(row%8)&1 != 0
		}
		return
	}
	flags, row := unsafe.Slice((*byte)(unsafe.Pointer(&out[0])), len(out)), rows.From%BlockRows
	for len(flags) > 0 {
		if row%8 != 0 || len(flags) < 8 {
			flags[0], flags, row = bitmap[row/8]>>(row%8)&1, flags[1:], row+1
			continue
		}
		// Each byte of the product keeps one bit, and adding 0x7f carries any to the top.
		spread := uint64(bitmap[row/8]) * 0x0101010101010101 & 0x8040201008040201
		binary.LittleEndian.PutUint64(flags, (spread+0x7f7f7f7f7f7f7f7f)>>7&0x0101010101010101)
		flags, row = flags[8:], row+8
	}
}

// densePicks is the share of a range's rows from which it is quicker to unpack them all.
const densePicks = 5

// readRun reads rows of one block into *values from position at on.
func readRun[T any](b *block, data []byte, rows vector.Rows, values *[]T, at int, read func(*block, []byte, vector.Rows, []T)) {
	picks, n := rows.Picks, len(*values)
	if len(picks) < 4*simd.Group || !simd.Enabled || int(picks[len(picks)-1]-picks[0]) > densePicks*len(picks) {
		read(b, data, rows, (*values)[at:][:rows.Len()])
		return
	}
	if cap(*values) < n+BlockRows {
		*values = append(make([]T, 0, n+BlockRows), *values...)
	}
	block, first := (*[BlockRows]T)((*values)[n:n+BlockRows]), int(picks[0])&^(simd.Group-1)
	all := vector.Range(first, int(picks[len(picks)-1])+1)
	read(b, data, all, block[first%BlockRows:][:all.Len()])
	out := (*values)[at:][:len(picks)]
	for i, row := range picks {
		out[i] = block[row%BlockRows]
	}
}

// readFast reads a range with kernel as far as that goes, and the rest with portable. The kernel
// gets the data from a multiple of simd.Group rows on, and that row's number in the block.
func readFast[T any](b *block, data []byte, rows vector.Rows, out []T, kernel func(out []T, data []byte, row int) int, portable func(*block, []byte, vector.Rows, []T)) {
	head := -rows.From & (simd.Group - 1)
	if rows.Picks != nil || len(out) < head+2*simd.Group {
		portable(b, data, rows, out)
		return
	} else if head > 0 {
		portable(b, data, rows.Slice(0, head), out[:head])
	}
	row := (rows.From + head) % BlockRows
	if done := head + kernel(out[head:], data[row/simd.Group*int(b.Width):], row); done < len(out) {
		portable(b, data, rows.Slice(done, len(out)), out[done:])
	}
}

func readCodes(b *block, data []byte, rows vector.Rows, out []uint32) {
	readFast(b, data, rows, out, func(out []uint32, data []byte, _ int) int {
		return simd.UnpackCodes(out[:len(out)*vector.Bit(b.Slope == 0)], data, int(b.Width), uint32(b.Base))
	}, unpackInts)
}

func readInts(b *block, data []byte, rows vector.Rows, out []int64) {
	readFast(b, data, rows, out, func(out []int64, data []byte, row int) int {
		return simd.UnpackInts(out, data, int(b.Width), b.Base+b.Slope*int64(row), b.Slope)
	}, unpackInts)
}

func readFloats(b *block, data []byte, rows vector.Rows, out []float64) {
	readFast(b, data, rows, out, func(out []float64, data []byte, _ int) int {
		return simd.UnpackScaled(out[:len(out)*vector.Bit(b.Encoding == decimalDoubles)], data, int(b.Width), float64(b.Base), powersOfTen[b.Param])
	}, unpackFloats)
}

func unpackInts[T integer](b *block, data []byte, rows vector.Rows, out []T) {
	switch {
	case b.Width == 0:
		vector.Fill(out, T(b.Base))
	case rows.Picks == nil:
		unpack(out, data, uint(b.Width), rows.From%BlockRows, T(b.Base))
	default:
		if len(rows.Picks) > len(data)/128 { // most cache lines are read, and probably those of the next block too
			simd.PrefetchAfter(data)
		}
		unpackPicks(out, data, uint(b.Width), rows.Picks, T(b.Base))
	}
	if slope := T(b.Slope); slope != 0 && rows.Picks == nil {
		rise := slope * T(rows.From%BlockRows)
		for i := range out {
			out[i] += rise
			rise += slope
		}
	} else if slope != 0 {
		for i, row := range rows.Picks {
			out[i] += slope * T(row%BlockRows)
		}
	}
}

func unpackFloats(b *block, data []byte, rows vector.Rows, out []float64) {
	// The integers are unpacked into out's own memory and converted in place.
	ints := unsafe.Slice((*int64)(unsafe.Pointer(&out[0])), len(out))
	unpackInts(b, data, rows, ints)
	switch scale := powersOfTen[b.Param]; b.Encoding {
	case decimalDoubles:
		for i, x := range ints {
			out[i] = float64(x) / scale
		}
	case decimalFloats:
		for i, x := range ints {
			out[i] = float64(float32(float64(x) / scale))
		}
	case floatBits:
		for i, x := range ints {
			out[i] = float64(math.Float32frombits(uint32(x)))
		}
	}
}
