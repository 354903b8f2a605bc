package column

import (
	"math"
	"sort"
	"unsafe"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// Reader reads one stored column. It is safe for concurrent use, under pagefile.Guard.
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

// Read makes dst hold the given rows, coded if the column has a dictionary.
func (r *Reader) Read(rows vector.Rows, dst *vector.Vector) {
	if r.Dict != nil {
		r.ReadCodes(rows, r.Dict, dst)
		return
	}
	dst.Reset(r.meta.Kind, rows.Len())
	for at := 0; at < rows.Len(); {
		run, b, data := r.run(rows, at)
		end := at + run.Len()
		if b.HasNulls != 0 {
			dst.Nulls = vector.Extended(dst.Nulls, rows.Len())
			for i := range run.Len() {
				row := run.At(i) % BlockRows
				dst.Nulls[at+i] = data[row/8]>>(row%8)&1 != 0
			}
			data = data[nullBitmapLen:]
		}
		switch {
		case len(data) == 0 && dst.Kind == vector.String:
			clear(dst.Strs[at:end])
		case len(data) == 0: // all NULL
		case dst.Kind == vector.Int:
			readInts(b, data, run, dst.Ints[at:end])
		case dst.Kind == vector.Float:
			readFloats(b, data, run, dst.Floats[at:end])
		default:
			r.readText(b, data, run, dst, dst.Strs[at:end])
		}
		at = end
	}
}

// ReadCodes makes dst hold the given rows of a column of integers, as codes into dict.
func (r *Reader) ReadCodes(rows vector.Rows, dict *vector.Dictionary, dst *vector.Vector) {
	dst.ResetCoded(dict, rows.Len())
	for at := 0; at < rows.Len(); {
		run, b, data := r.run(rows, at)
		readInts(b, data, run, dst.Codes[at:at+run.Len()])
		at += run.Len()
	}
}

// Search returns the first row in [from, to) whose integer is at least x, or to.
// Those rows must be ascending and not NULL.
func (r *Reader) Search(from, to int, x int64) int {
	return from + sort.Search(to-from, func(i int) bool {
		row := from + i
		if keys := r.BlockKeys(row); keys.Max < x || keys.Min >= x {
			return keys.Min >= x // the block table settles most steps without touching the data
		}
		var value [1]int64
		run, b, data := r.run(vector.Range(row, row+1), 0)
		readInts(b, data, run, value[:])
		return value[0] >= x
	})
}

// run returns the rows from position at on that lie in one block, with that block and its data.
func (r *Reader) run(rows vector.Rows, at int) (vector.Rows, *block, []byte) {
	first := rows.At(at)
	index := first / BlockRows
	end := min(rows.Len(), at+BlockRows-first%BlockRows)
	if rows.Picks != nil {
		for end = at + 1; end < len(rows.Picks) && int(rows.Picks[end]/BlockRows) == index; {
			end++
		}
	}
	b := &r.blocks[index]
	return rows.Slice(at, end), b, r.file.Bytes(int(b.Offset), int(b.Length))
}

func readInts[T integer](b *block, data []byte, rows vector.Rows, out []T) {
	switch {
	case b.Width == 0:
		vector.Fill(out, T(b.Base))
	case rows.Picks == nil:
		unpack(out, data, uint(b.Width), rows.From%BlockRows, T(b.Base))
	default:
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

func readFloats(b *block, data []byte, rows vector.Rows, out []float64) {
	// The integers are unpacked into out's own memory and converted in place.
	ints := unsafe.Slice((*int64)(unsafe.Pointer(&out[0])), len(out))
	readInts(b, data, rows, ints)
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
