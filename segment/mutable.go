package segment

import (
	"math"
	"sync"
	"unsafe"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

const (
	firstChunkRows = 2
	// maxDistinctStrings is where a column stops looking for repeats as rows arrive.
	maxDistinctStrings = 1 << 16
	// MaxBytes is the size at which a Mutable must be sealed, well before 32-bit offsets run out.
	MaxBytes = 1 << 30
)

// Mutable is a segment that one goroutine appends to while any number read.
//
// Each tenant's rows lie together in chunks, so a query reads no other tenant's. Written cells
// never change; a reader holds the lock only to copy the descriptions of the chunks that it needs.
type Mutable struct {
	table *schema.Table

	// Only the writer uses these.
	rows, chunkBytes int
	times            vector.Span
	texts            []textColumn // by position; unused for other kinds
	words            [][]int64    // of the batch being appended
	codes            []uint32

	mu        sync.RWMutex
	tenantIDs vector.Interner
	tenants   []tenantRows // by code in tenantIDs; 0 for a table without tenants
	dicts     []textDictionary
}

// textColumn turns a column's strings into codes.
type textColumn struct {
	vector.Interner
	rowsWhenFull int // once not 0, every row gets a new code
}

// textDictionary is what readers see of a textColumn.
type textDictionary struct {
	vector.Dictionary
	repeats bool // whether several codes may have one value
}

type tenantRows struct {
	full []chunk
	tail chunk
}

// chunk holds capacity words for each column and then each row's number in the segment.
// A word is an integer, the bits of a float, or a code.
type chunk struct {
	words          []int64
	nulls          []bool // laid out like words; nil until there is one
	rows, capacity int32
	times          vector.Span
}

func (c *chunk) column(position int) []int64 { return c.words[position*int(c.capacity):][:c.rows] }

func (c *chunk) columnNulls(position int) []bool {
	if c.nulls == nil {
		return nil
	}
	return c.nulls[position*int(c.capacity):][:c.rows]
}

// NewMutable returns an empty segment.
func NewMutable(t *schema.Table) *Mutable {
	n := len(t.Columns)
	m := &Mutable{table: t, times: vector.Nothing, tenants: make([]tenantRows, 1),
		texts: make([]textColumn, n), words: make([][]int64, n), dicts: make([]textDictionary, n)}
	for position, c := range t.Columns {
		if kind := vector.KindOf(c.Type); position == t.Tenant {
			m.tenantIDs.Reset(kind)
			m.tenantIDs.Space = vector.NewSpace()
		} else if kind == vector.String {
			m.texts[position].Reset(kind)
			m.texts[position].Space = vector.NewSpace()
		}
	}
	return m
}

// Rows returns the number of rows. Only the writer may call it, or Bytes or View.
func (m *Mutable) Rows() int { return m.rows }

// Bytes estimates the memory held.
func (m *Mutable) Bytes() int {
	total := m.chunkBytes + cap(m.tenants)*int(unsafe.Sizeof(tenantRows{})) + m.tenantIDs.Bytes()
	for i := range m.texts {
		total += m.texts[i].Bytes()
	}
	return total
}

// View is the first rows of a Mutable.
type View struct {
	segment *Mutable
	Rows    int
	Times   vector.Span
}

// View returns the rows appended so far.
func (m *Mutable) View() View { return View{m, m.rows, m.times} }

// Append copies in a batch of flat vectors, one for each column. The tenant and the time must not
// be NULL. Readers wait while it runs, so a batch should have no more than vector.BatchRows.
func (m *Mutable) Append(batch vector.Batch) {
	n, tenant := batch.Len(), m.table.Tenant
	if n == 0 {
		return
	}
	m.codes = vector.Resized(m.codes, n)
	var withNulls []int
	for position := range batch {
		if position != tenant && m.encode(position, &batch[position]) {
			withNulls = append(withNulls, position)
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for position := range m.texts {
		m.dicts[position] = textDictionary{m.texts[position].Dictionary, m.texts[position].rowsWhenFull != 0}
	}
	if clear(m.codes); tenant != schema.NoColumn {
		m.tenantIDs.AddAll(&batch[tenant], m.codes)
		m.tenants = vector.Extended(m.tenants, m.tenantIDs.Len())
		m.dicts[tenant].Dictionary = m.tenantIDs.Dictionary
		m.useCodes(tenant)
	}
	for row, code := range m.codes {
		c := m.room(&m.tenants[code])
		at, stride := int(c.rows), int(c.capacity)
		for position, words := range m.words {
			c.words[position*stride+at] = words[row]
		}
		c.words[len(m.words)*stride+at] = int64(m.rows + row)
		for _, position := range withNulls {
			if batch[position].Nulls[row] {
				m.setNull(c, position*stride+at)
			}
		}
		if c.rows++; m.table.Time != schema.NoColumn {
			t := m.words[m.table.Time][row]
			c.times, m.times = c.times.With(t), m.times.With(t)
		}
	}
	m.rows += n
}

// encode fills m.words for a column, and reports whether its NULLs need flags.
func (m *Mutable) encode(position int, v *vector.Vector) bool {
	switch v.Kind {
	case vector.Int:
		m.words[position] = append(m.words[position][:0], v.Ints...)
	case vector.Float:
		m.words[position] = vector.Resized(m.words[position], len(v.Floats))
		for i, f := range v.Floats {
			m.words[position][i] = int64(math.Float64bits(f))
		}
	case vector.String:
		text := &m.texts[position]
		if text.rowsWhenFull == 0 && text.Len() > maxDistinctStrings {
			text.rowsWhenFull = m.rows
		}
		if text.rowsWhenFull == 0 {
			text.AddAll(v, m.codes)
		} else {
			for i := range m.codes {
				if m.codes[i] = 0; !v.IsNull(i) {
					m.codes[i] = text.Append(v.Value(i))
				}
			}
		}
		m.useCodes(position)
		return false
	}
	return len(v.Nulls) != 0
}

func (m *Mutable) useCodes(position int) {
	m.words[position] = vector.Resized(m.words[position], len(m.codes))
	for i, code := range m.codes {
		m.words[position][i] = int64(code)
	}
}

func (m *Mutable) setNull(c *chunk, cell int) {
	if c.nulls == nil {
		c.nulls = make([]bool, len(c.words))
		m.chunkBytes += len(c.nulls)
	}
	c.nulls[cell] = true
}

// room returns the tenant's last chunk, with space for a row. The first chunk starts small and
// moves as it doubles; readers keep the copy that they found.
func (m *Mutable) room(t *tenantRows) *chunk {
	old := t.tail
	if old.rows < old.capacity {
		return &t.tail
	}
	capacity := min(max(2*old.capacity, firstChunkRows), vector.BatchRows)
	if old.rows == vector.BatchRows {
		t.full, old = append(t.full, old), chunk{}
	}
	t.tail = chunk{words: make([]int64, int(capacity)*(len(m.words)+1)), rows: old.rows, capacity: capacity, times: vector.Nothing}
	if old.rows > 0 {
		if t.tail.times = old.times; old.nulls != nil {
			t.tail.nulls = make([]bool, len(t.tail.words))
		}
		for position := range len(m.words) + 1 {
			copy(t.tail.column(position), old.column(position))
			copy(t.tail.columnNulls(position), old.columnNulls(position))
		}
	}
	m.chunkBytes += 8*(len(t.tail.words)-len(old.words)) + len(t.tail.nulls) - len(old.nulls)
	return &t.tail
}
