package exec

import (
	"encoding/binary"

	"github.com/gamaydb/gamay/vector"
)

// The kinds of index, as positions in Stats.Indexes.
const (
	usedRange = iota
	usedBloom
	usedInverted
)

// Stats counts a run's work, on all servers together.
type Stats struct {
	RowsScanned   int64
	ConsumingRows int64 // of those scanned
	TreeNodes     int64
	TreeRows      int64 // that the nodes stood for
	Segments      int64 // sealed, with rows scanned or nodes used
	AllSegments   int64
	BlocksSkipped int64
	BytesRead     int64 // only for EXPLAIN ANALYZE
	// Indexes has, for each kind, a bit for each of the plan's Conditions that it served.
	Indexes [3]uint64
}

func (s *Stats) counters() [8]*int64 {
	return [...]*int64{&s.RowsScanned, &s.ConsumingRows, &s.TreeNodes, &s.TreeRows, &s.Segments, &s.AllSegments, &s.BlocksSkipped, &s.BytesRead}
}

func (s *Stats) appendWire(dst []byte) []byte {
	for _, counter := range s.counters() {
		dst = binary.AppendVarint(dst, *counter)
	}
	for _, set := range s.Indexes {
		dst = binary.AppendUvarint(dst, set)
	}
	return dst
}

func (s *Stats) addWire(d *vector.Decoder) {
	for _, counter := range s.counters() {
		*counter += d.Int()
	}
	for i := range s.Indexes {
		s.Indexes[i] |= d.Uint()
	}
}
