package segment

import (
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

const (
	firstChunkRows = 2
	// maxDistinctStrings is where a column stops looking for repeats, and keeps strings in the chunks.
	maxDistinctStrings = 1 << 15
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
	rows, chunkBytes   int
	times              vector.Span
	texts              []vector.Interner // by position; unused for other kinds
	words              [][]int64         // of the batch being appended
	codes              []uint32
	withNulls, uncoded []int // its columns that need NULL flags, and whose strings go into the chunks

	digests atomic.Pointer[[]*Sealed]

	mu        sync.RWMutex
	tenantIDs vector.Interner
	tenants   []tenantRows        // by code in tenantIDs; 0 for a table without tenants
	dicts     []vector.Dictionary // what readers see of texts
}

type tenantRows struct {
	full []chunk
	tail chunk
}

// chunk holds capacity words for each column and then each row's number in the segment.
// A word is an integer, the bits of a float, a code, or the inverted start and end of a string in text.
type chunk struct {
	text           []byte
	words          []int64
	nulls          []bool // laid out like words; nil until there is one
	rows, capacity int32
	endRow         int // one more than the number of the last row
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
		texts: make([]vector.Interner, n), words: make([][]int64, n), dicts: make([]vector.Dictionary, n)}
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
	for _, digest := range m.View().Digests() {
		total += digest.file.Len()
	}
	return total
}

// View is the first rows of a Mutable.
type View struct {
	segment *Mutable
	Rows    int
	Times   vector.Span
	// digests hold the first rows again, one after another.
	digests *[]*Sealed
}

// View returns the rows appended so far.
func (m *Mutable) View() View { return View{m, m.rows, m.times, m.digests.Load()} }

// Append copies in a batch of flat vectors, one for each column. The tenant and the time must not
// be NULL. Readers wait while it runs, so a batch should have no more than vector.BatchRows.
func (m *Mutable) Append(batch vector.Batch) {
	n, tenant := batch.Len(), m.table.Tenant
	if n == 0 {
		return
	}
	m.codes = vector.Resized(m.codes, n)
	m.withNulls, m.uncoded = m.withNulls[:0], m.uncoded[:0]
	for position := range batch {
		if position != tenant {
			m.encode(position, &batch[position])
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for position := range m.texts {
		m.dicts[position] = m.texts[position].Dictionary
	}
	if clear(m.codes); tenant != schema.NoColumn {
		m.tenantIDs.AddAll(&batch[tenant], m.codes)
		m.tenants = vector.Extended(m.tenants, m.tenantIDs.Len())
		m.dicts[tenant] = m.tenantIDs.Dictionary
		m.useCodes(tenant)
	}
	for row, code := range m.codes {
		c := m.room(&m.tenants[code])
		at, stride := int(c.rows), int(c.capacity)
		for position, words := range m.words {
			c.words[position*stride+at] = words[row]
		}
		c.words[len(m.words)*stride+at] = int64(m.rows + row)
		for _, position := range m.uncoded {
			c.words[position*stride+at] = m.addText(c, &batch[position], row)
		}
		for _, position := range m.withNulls {
			if batch[position].Nulls[row] {
				m.setNull(c, position*stride+at)
			}
		}
		if c.rows, c.endRow = c.rows+1, m.rows+row+1; m.table.Time != schema.NoColumn {
			t := m.words[m.table.Time][row]
			c.times, m.times = c.times.With(t), m.times.With(t)
		}
	}
	m.rows += n
}

// encode fills m.words for a column, or notes what is left to do.
func (m *Mutable) encode(position int, v *vector.Vector) {
	switch {
	case v.Kind == vector.Int:
		m.words[position] = append(m.words[position][:0], v.Ints...)
	case v.Kind == vector.Float:
		m.words[position] = vector.Resized(m.words[position], len(v.Floats))
		for i, f := range v.Floats {
			m.words[position][i] = int64(math.Float64bits(f))
		}
	case m.texts[position].Len() > maxDistinctStrings:
		m.words[position], m.uncoded = vector.Resized(m.words[position], len(v.Strs)), append(m.uncoded, position)
	default:
		m.texts[position].AddAll(v, m.codes)
		m.useCodes(position)
	}
	if v.Kind != vector.String && len(v.Nulls) != 0 {
		m.withNulls = append(m.withNulls, position)
	}
}

// addText copies a string into c, and returns its word.
func (m *Mutable) addText(c *chunk, v *vector.Vector, row int) int64 {
	if v.IsNull(row) {
		return 0
	}
	start, s := len(c.text), v.Strs[row]
	if room := cap(c.text); room-start < len(s) {
		// The chunk's other rows will probably need as much as these have.
		const mostSpare = 1 << 20
		need := start + len(s)
		spare := min(need/int(c.rows+1)*int(c.capacity-c.rows-1), mostSpare)
		c.text = append(make([]byte, 0, need+max(spare, start/4)), c.text...)
		m.chunkBytes += cap(c.text) - room
	}
	c.text = append(c.text, s...)
	return ^(int64(start)<<32 | int64(len(c.text)))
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
	t.tail = chunk{text: old.text, words: make([]int64, int(capacity)*(len(m.words)+1)), rows: old.rows, capacity: capacity, times: vector.Nothing}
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
