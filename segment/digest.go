package segment

import (
	"bytes"
	"slices"

	"github.com/gamaydb/gamay/pagefile"
)

// A digest is a sealed segment in memory that holds a range of a Mutable's rows again. It gives
// rows that are still consuming their order, indexes and star-tree.

const (
	// fewestDigestedRows are scanned about as fast as a digest is searched.
	fewestDigestedRows = 4096
	// mostDigestedRows bounds the memory that making one takes.
	mostDigestedRows = FullRows / 4
)

// Digests returns the segments that hold the view's first rows.
func (v View) Digests() []*Sealed {
	if v.digests == nil {
		return nil
	}
	return *v.digests
}

func countRows(segments []*Sealed) (rows int) {
	for _, s := range segments {
		rows += s.Rows
	}
	return rows
}

// Digest makes a digest of the view's newer rows, if they are enough, for later views to use.
// It takes in the last digests until the one before is much larger, so that they stay few.
// It may run beside the writer, but not beside itself.
func (f *Family) Digest(v View) (made bool, _ error) {
	const growth = 3
	kept := View{digests: v.segment.digests.Load()}.Digests()
	from := countRows(kept)
	if v.Rows = min(v.Rows, from+mostDigestedRows); v.Rows-from < fewestDigestedRows {
		return false, nil
	}
	for len(kept) > 0 {
		last := kept[len(kept)-1].Rows
		if last >= growth*(v.Rows-from) || last+v.Rows-from > mostDigestedRows {
			break
		}
		kept, from = kept[:len(kept)-1], from-last
	}
	var image bytes.Buffer
	draft := v.draftFrom(from)
	draft.Recent = true
	if _, err := draft.Write(&image, FullSpeed); err != nil {
		return false, err
	}
	file, err := pagefile.FromBytes("of consuming rows", bytes.Clone(image.Bytes()))
	if err != nil {
		return false, err
	}
	digest, err := f.Load(file)
	if err == nil {
		v.segment.digests.Store(new(append(slices.Clone(kept), digest)))
	}
	return err == nil, err
}
