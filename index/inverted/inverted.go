// Package inverted maps each dictionary code of a column to its rows, as a roaring bitmap.
//
// Bitmaps are read in place. They alias the mapped file and are not safe to share, so each
// look-up opens its own views and hands out only plain row numbers.
package inverted

import (
	"bytes"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// Meta locates an index. Code c's bitmap, in roaring's portable format, lies between
// Offsets[c] and Offsets[c+1] in Bitmaps.
type Meta struct {
	Offsets pagefile.Section `json:"offsets"`
	Bitmaps pagefile.Section `json:"bitmaps"`
}

// Write builds the index of the coded vector v. If owners is not nil, v holds the elements of
// arrays, and owners the row of each.
func Write(w *pagefile.Writer, v *vector.Vector, owners []uint32) (Meta, error) {
	rows, starts := vector.Bucketed(v.Codes, v.Dict.Len())
	if owners != nil {
		vector.Gather(rows, owners, rows)
	}
	var bitmaps bytes.Buffer
	offsets := []int64{0}
	for code, end := range starts[1:] {
		bitmap := roaring.BitmapOf(rows[starts[code]:end]...)
		bitmap.RunOptimize()
		if _, err := bitmap.WriteTo(&bitmaps); err != nil {
			return Meta{}, fmt.Errorf("write inverted index: %w", err)
		}
		offsets = append(offsets, int64(bitmaps.Len()))
	}
	return Meta{Offsets: pagefile.AddArray(w, offsets), Bitmaps: w.Add(bitmaps.Bytes())}, nil
}

// Postings are the rows within a range that hold any of some codes.
type Postings struct {
	// Count is the number of those rows. An array with several of the codes counts for each.
	Count int

	bitmaps  []*roaring.Bitmap
	from, to uint64
}

// Find counts the rows in [from, to) that hold one of the distinct codes, without listing them.
func (m *Meta) Find(file *pagefile.File, codes []uint32, from, to int) Postings {
	p := Postings{from: uint64(from), to: uint64(to)}
	for _, code := range codes {
		bounds := pagefile.Array[int64](file, m.Offsets, int(code), 2)
		bitmap := roaring.New()
		if _, err := bitmap.FromBuffer(file.Bytes(m.Bitmaps.Offset+int(bounds[0]), int(bounds[1]-bounds[0]))); err != nil {
			file.Corruptf("inverted index: %v", err)
		}
		p.Count += int(bitmap.CardinalityInRange(p.from, p.to))
		p.bitmaps = append(p.bitmaps, bitmap)
	}
	return p
}

// Rows lists the rows in ascending order, reusing buf.
func (p Postings) Rows(buf []uint32) []uint32 {
	within, union := roaring.New(), roaring.New()
	within.AddRange(p.from, p.to)
	for _, bitmap := range p.bitmaps {
		union.Or(roaring.And(bitmap, within))
	}
	buf = vector.Resized(buf, p.Count)
	return buf[:union.ManyIterator().NextMany(buf)]
}
