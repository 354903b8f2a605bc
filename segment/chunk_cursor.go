package segment

import (
	"slices"
	"unsafe"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// tenantsPerLock bounds how long a reader of all tenants keeps the writer waiting.
const tenantsPerLock = 512

// ChunkCursor reads a View one chunk at a time, later chunks of a tenant first.
// It is a vector.Source for the current chunk.
type ChunkCursor struct {
	view                  View
	window                vector.Span
	nextTenant, endTenant int
	dicts                 []textDictionary
	pending               []chunk
	current               chunk
}

// Open starts on the chunks that access allows and that may have rows in the window.
func (c *ChunkCursor) Open(view View, access *tenancy.Access, window vector.Span) {
	m := view.segment
	c.view, c.window, c.pending, c.nextTenant, c.endTenant = view, window, c.pending[:0], 0, 0
	if view.Rows == 0 || m.table.Time != schema.NoColumn && !window.Overlaps(view.Times) {
		return
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if tenant, ok := access.Tenant(m.table); ok {
		if code := int(m.tenantIDs.Find(tenant)); code != 0 {
			c.nextTenant, c.endTenant = code, code+1
		}
	} else if access.All(m.table) {
		c.endTenant = len(m.tenants)
	}
	c.dicts = append(c.dicts[:0], m.dicts...)
	c.collect()
}

// Close lets go of the segment's memory.
func (c *ChunkCursor) Close() {
	clear(c.dicts)
	clear(c.pending)
	*c = ChunkCursor{dicts: c.dicts[:0], pending: c.pending[:0]}
}

// collect copies the descriptions of the next tenants' chunks, under the lock.
func (c *ChunkCursor) collect() {
	m, end := c.view.segment, min(c.nextTenant+tenantsPerLock, c.endTenant)
	add := func(ch *chunk) {
		if ch.rows > 0 && (m.table.Time == schema.NoColumn || c.window.Overlaps(ch.times)) {
			c.pending = append(c.pending, *ch)
		}
	}
	for ; c.nextTenant < end; c.nextTenant++ {
		t := &m.tenants[c.nextTenant]
		for i := range t.full {
			add(&t.full[i])
		}
		add(&t.tail)
	}
}

// Next moves to the next chunk, and returns its number of rows and a span that holds their times.
func (c *ChunkCursor) Next() (rows int, times vector.Span, ok bool) {
	m := c.view.segment
	for len(c.pending) == 0 {
		if c.nextTenant == c.endTenant {
			return 0, vector.Nothing, false
		}
		m.mu.RLock()
		c.collect()
		m.mu.RUnlock()
	}
	last := len(c.pending) - 1
	c.current, c.pending[last], c.pending = c.pending[last], chunk{}, c.pending[:last]
	// Rows that arrived after the view was taken are not part of it.
	if numbers := c.current.column(len(m.table.Columns)); numbers[len(numbers)-1] >= int64(c.view.Rows) {
		visible, _ := slices.BinarySearch(numbers, int64(c.view.Rows))
		c.current.rows = int32(visible)
	}
	return int(c.current.rows), c.current.times, true
}

// Read implements vector.Source.
func (c *ChunkCursor) Read(position int, rows vector.Rows, dst *vector.Vector) error {
	words, dict := c.current.column(position), &c.dicts[position]
	if dict.Len() == 0 {
		dst.Take(wordVector(c.view.segment.table.Columns[position].Type, words, c.current.columnNulls(position)), rows)
		if !slices.Contains(dst.Nulls, true) {
			dst.Nulls = dst.Nulls[:0]
		}
		return nil
	}
	dict.SpaceSize = dict.Len()
	dst.ResetCoded(&dict.Dictionary, rows.Len())
	for i := range dst.Codes {
		dst.Codes[i] = uint32(words[rows.At(i)])
	}
	if dict.repeats {
		dst.Flatten()
	}
	return nil
}

// wordVector views words as a flat vector of numbers.
func wordVector(t schema.Type, words []int64, nulls []bool) *vector.Vector {
	return &vector.Vector{Kind: vector.KindOf(t), Ints: words, Nulls: nulls,
		Floats: unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(words))), len(words))}
}
