// Package column encodes a column into blocks of 1,024 values and reads any rows of it back.
//
// Invariants:
//   - Every encoding is lossless, down to the bits of a NaN or a -0 in a DOUBLE.
//   - Reading a row decodes that row alone, except in a compressed block.
//   - A dictionary is sorted, so codes order as their values do.
//
// docs/segment-format.md draws the bytes.
package column

import (
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// BlockRows is the number of values in every block but the last.
const BlockRows = 1024

const nullBitmapLen = BlockRows / 8

// Meta says where a column lies in its file.
type Meta struct {
	Kind   vector.Kind      `json:"kind"`
	Rows   int              `json:"rows"`
	Blocks pagefile.Section `json:"blocks"`
	// Min and Max span the blocks' Keys.
	Min        int64           `json:"min"`
	Max        int64           `json:"max"`
	Dictionary *DictionaryMeta `json:"dictionary,omitempty"`
}

// DictionaryMeta locates a dictionary: its integers, or the ends and the text of its strings.
type DictionaryMeta struct {
	Entries pagefile.Section `json:"entries"`
	Text    pagefile.Section `json:"text"`
}

type encoding uint8

// These numbers are stored.
const (
	packedInts     encoding = 0 // Base + Slope*i + packed[i]; dictionary codes too
	decimalDoubles encoding = 1 // such integers, divided by 10^Param
	decimalFloats  encoding = 2 // the same, rounded to 32 bits
	doubleBits     encoding = 3 // such integers, as the bits of a float64
	floatBits      encoding = 4 // the same, of a float32
	plainText      encoding = 5 // packed end offsets, then the bytes
	compressedText encoding = 6 // packed end offsets, then the bytes in S2
	hexText        encoding = 7 // Base bytes per value; Param holds the hex flags
)

// Flags of hexText.
const (
	hexUpper = 1 << iota
	hexUUID
)

// block is the stored description of one block. Its data starts with a NULL bitmap if HasNulls.
type block struct {
	Offset   int64
	Length   uint32
	Encoding encoding
	Width    uint8
	Param    uint8
	HasNulls uint8
	Base     int64
	Slope    int64
	// Keys spans the integers, codes or vector.FloatKeys that are not NULL; for text, everything.
	Keys vector.Span
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}
