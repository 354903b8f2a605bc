// Package bloom tells, for each zone of 32,768 rows of a column, whether a value may be in it.
//
// Each zone has a split-block Bloom filter: a value sets one bit in each of the eight words of one
// 32-byte block, so a probe touches one cache line. About 1% of probes for an absent value pass.
// A probe for a value that is present always passes.
package bloom

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// ZoneRows is the number of rows that share a filter.
const ZoneRows = 1 << 15

const bitsPerValue = 10

type block [8]uint32

// Meta locates a column's filters, which all have the same number of blocks.
type Meta struct {
	Blocks     pagefile.Section `json:"blocks"`
	ZoneBlocks int              `json:"zone_blocks"`
}

// Hash is the stored hash of an integer or a string.
func Hash(kind vector.Kind, value vector.Value) uint64 {
	if kind == vector.String {
		return xxhash.Sum64String(value.Str)
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], uint64(value.Int))
	return xxhash.Sum64(word[:])
}

// locate returns the block for a hash in the zone of a row, and 40 bits that choose its eight bits.
func (m *Meta) locate(row int, hash uint64) (index int, choices uint64) {
	return row/ZoneRows*m.ZoneBlocks + int(hash>>40*uint64(m.ZoneBlocks)>>24), hash
}

// Write builds the filters of v.
func Write(w *pagefile.Writer, v *vector.Vector) Meta {
	distinct := min(v.Len(), ZoneRows)
	if v.Dict != nil {
		distinct = min(distinct, v.Dict.Len())
	}
	m := Meta{ZoneBlocks: distinct*bitsPerValue/256 + 1}
	blocks := make([]block, (v.Len()+ZoneRows-1)/ZoneRows*m.ZoneBlocks)
	for row := range v.Len() {
		if value := v.Value(row); !value.Null {
			index, choices := m.locate(row, Hash(v.Kind, value))
			for i := range blocks[index] {
				blocks[index][i] |= 1 << (choices >> (5 * i) & 31)
			}
		}
	}
	m.Blocks = pagefile.AddArray(w, blocks)
	return m
}

// MayContain reports whether the zone of the given row may hold the value with that hash.
func (m *Meta) MayContain(file *pagefile.File, row int, hash uint64) bool {
	index, choices := m.locate(row, hash)
	for i, word := range pagefile.Array[block](file, m.Blocks, index, 1)[0] {
		if word>>(choices>>(5*i)&31)&1 == 0 {
			return false
		}
	}
	return true
}
