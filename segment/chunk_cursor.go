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
	firstRow              int
	nextTenant, endTenant int
	pending               []chunk
	current               chunkSource
}

// chunkSource is a chunk with what it takes to read it.
type chunkSource struct {
	chunk
	table *schema.Table
	dicts []vector.Dictionary
}

// Open starts on the chunks that access allows and that may have rows in the window. If digests is
// set, it may leave rows out, and returns the sealed segments in which to read those instead.
func (c *ChunkCursor) Open(view View, access *tenancy.Access, window vector.Span, digests bool) (instead []*Sealed) {
	m := view.segment
	if c.pending, c.nextTenant, c.endTenant = c.pending[:0], 0, 0; view.Rows == 0 || m.table.Time != schema.NoColumn && !window.Overlaps(view.Times) {
		return nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	first, end := 0, len(m.tenants)
	if tenant, ok := access.Tenant(m.table); ok {
		if first = int(m.tenantIDs.Find(tenant)); first == 0 {
			return nil
		}
		// A chunk or two are read sooner than several digests are opened.
		end, digests = first+1, digests && len(m.tenants[first].full) > 1
	} else if !access.All(m.table) {
		return nil
	}
	if digests {
		instead = view.Digests()
	}
	c.start(view, window, countRows(instead), first, end)
	return instead
}

// start moves to the rows from firstRow on of the tenants with codes in [first, end). It needs the lock.
func (c *ChunkCursor) start(view View, window vector.Span, firstRow, first, end int) {
	c.view, c.window, c.firstRow, c.nextTenant, c.endTenant = view, window, firstRow, first, end
	c.current.table, c.current.dicts = view.segment.table, append(c.current.dicts[:0], view.segment.dicts...)
	for i := range c.current.dicts {
		c.current.dicts[i].SpaceSize = c.current.dicts[i].Len()
	}
	c.collect()
}

// Close lets go of the segment's memory.
func (c *ChunkCursor) Close() {
	if c.view.segment != nil {
		clear(c.current.dicts)
		clear(c.pending)
		*c = ChunkCursor{current: chunkSource{dicts: c.current.dicts[:0]}, pending: c.pending[:0]}
	}
}

// collect copies the descriptions of the next tenants' chunks, under the lock.
func (c *ChunkCursor) collect() {
	m, end := c.view.segment, min(c.nextTenant+tenantsPerLock, c.endTenant)
	add := func(ch *chunk) {
		if ch.rows > 0 && ch.endRow > c.firstRow && (m.table.Time == schema.NoColumn || c.window.Overlaps(ch.times)) {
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

// Next moves to the next chunk, and returns its rows and a span that holds their times.
func (c *ChunkCursor) Next() (rows vector.Rows, times vector.Span, ok bool) {
	for len(c.pending) == 0 {
		if c.nextTenant == c.endTenant {
			return rows, vector.Nothing, false
		}
		c.view.segment.mu.RLock()
		c.collect()
		c.view.segment.mu.RUnlock()
	}
	last, ch := len(c.pending)-1, &c.current.chunk
	*ch, c.pending[last], c.pending = c.pending[last], chunk{}, c.pending[:last]
	numbers := ch.column(len(c.current.dicts))
	if rows.To = len(numbers); ch.endRow > c.view.Rows { // rows that arrived after the view was taken are not part of it
		rows.To, _ = slices.BinarySearch(numbers, int64(c.view.Rows))
	}
	if c.firstRow > 0 {
		rows.From, _ = slices.BinarySearch(numbers, int64(c.firstRow))
	}
	return rows, ch.times, true
}

// Read implements vector.Source.
func (c *ChunkCursor) Read(position int, rows vector.Rows, dst *vector.Vector) error {
	c.current.read(position, rows, dst)
	return nil
}

func (c *chunkSource) read(position int, rows vector.Rows, dst *vector.Vector) {
	words, dict := c.column(position), &c.dicts[position]
	switch {
	case dict.Len() == 0:
		dst.Take(wordVector(c.table.Columns[position].Type, words, c.columnNulls(position)), rows)
		if !slices.Contains(dst.Nulls, true) {
			dst.Nulls = dst.Nulls[:0]
		}
	case dict.Len() <= maxDistinctStrings || position == c.table.Tenant:
		dst.ResetCoded(dict, rows.Len())
		for i := range dst.Codes {
			dst.Codes[i] = uint32(words[rows.At(i)])
		}
	default:
		dst.Reset(vector.String, rows.Len())
		for i := range dst.Strs {
			if word := words[rows.At(i)]; word < 0 {
				dst.Strs[i] = vector.UnsafeString(c.text[^word>>32 : uint32(^word)])
			} else if dst.Strs[i] = dict.Value(uint32(word)).Str; word == 0 {
				dst.SetNull(i)
			}
		}
	}
}

// wordVector views words as a flat vector of numbers.
func wordVector(t schema.Type, words []int64, nulls []bool) *vector.Vector {
	return &vector.Vector{Kind: vector.KindOf(t), Ints: words, Nulls: nulls,
		Floats: unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(words))), len(words))}
}
