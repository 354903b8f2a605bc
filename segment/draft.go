package segment

import (
	"slices"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// FullRows is the size of a segment that imports and merges aim at.
const FullRows = 4_000_000

// Draft is rows on their way into a sealed segment. It holds no copy of them.
type Draft struct {
	// Recent rows get a larger star-tree.
	Recent bool

	table  *schema.Table
	pieces []piece
	rows   int
}

type piece struct {
	source pieceSource
	rows   vector.Rows
}

type pieceSource interface {
	read(position int, rows vector.Rows, dst *vector.Vector)
}

// Pace is told of each step of background work, with about how many values it took, and may sleep.
type Pace func(values int)

// FullSpeed is the Pace that never sleeps.
func FullSpeed(int) {}

func (d *Draft) add(source pieceSource, rows vector.Rows) {
	if rows.Len() > 0 {
		d.pieces, d.rows = append(d.pieces, piece{source, rows}), d.rows+rows.Len()
	}
}

// Draft returns the view's rows.
func (v View) Draft() *Draft { return v.draftFrom(0) }

// draftFrom returns the view's rows from the given one on, in order of arrival.
func (v View) draftFrom(firstRow int) *Draft {
	d, c := &Draft{table: v.segment.table}, &ChunkCursor{}
	v.segment.mu.RLock()
	c.start(v, vector.Everything, firstRow, 0, len(v.segment.tenants))
	v.segment.mu.RUnlock()
	for rows, _, ok := c.Next(); ok; rows, _, ok = c.Next() {
		d.add(new(c.current), rows)
	}
	slices.Reverse(d.pieces) // the cursor gives later chunks first
	return d
}
