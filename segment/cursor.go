package segment

import (
	"fmt"

	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// Cursor reads the rows of a sealed segment that an Access allows, and is a vector.Source for
// them. It is used under pagefile.Guard, while the segment's Set is held.
type Cursor struct {
	// BytesRead grows by about the stored size of what Read reads, if CountBytes is set.
	BytesRead  int64
	CountBytes bool

	segment     *Sealed
	firstTenant int
	starts      []uint32 // of the allowed tenants, and their end
	probes      []probe
	probed      bool
}

// Open moves to s, and reports whether access allows any of its rows.
func (c *Cursor) Open(s *Sealed, access *tenancy.Access) bool {
	c.segment, c.starts, c.probed = s, nil, false
	if access.All(s.table) {
		c.firstTenant, c.starts = 0, s.tenantStarts()
		return true
	}
	tenant, ok := access.Tenant(s.table)
	if !ok {
		return false
	}
	// Segments tend to have the same tenants, so the last one's code is worth a try.
	dict, code := s.column(s.table.Tenant).Dict, uint32(c.firstTenant+1)
	if int(code) >= dict.Len() || vector.Compare(dict.Kind, dict.Value(code), tenant) != 0 {
		if code, ok = dict.Search(tenant); !ok {
			return false
		}
	}
	c.firstTenant = int(code - 1)
	c.starts = pagefile.Array[uint32](s.file, s.TenantStarts, c.firstTenant, 2)
	return true
}

// Close lets go of the segment.
func (c *Cursor) Close() {
	c.segment, c.starts = nil, nil
	for i := range c.probes {
		c.probes[i].reader, c.probes[i].stored = nil, nil
	}
}

// Tenants returns the number of allowed tenants, which the other methods number from 0.
func (c *Cursor) Tenants() int { return len(c.starts) - 1 }

// Start returns a tenant's first row. Start(Tenants()) is the end of the last tenant.
func (c *Cursor) Start(tenant int) int { return int(c.starts[tenant]) }

// TimeOrdered reports whether each tenant's rows are in order of time.
func (c *Cursor) TimeOrdered() bool { return c.segment.TimeOrdered }

// Within returns those of a tenant's rows that lie in the window. They must be TimeOrdered.
func (c *Cursor) Within(tenant int, window vector.Span) (from, to int) {
	s := c.segment
	from, to = c.Start(tenant), c.Start(tenant+1)
	first, rows := from, float64(to-from)/(float64(s.MaxTime-s.MinTime)+1)
	seek := func(t int64) int {
		// Rows tend to be spread evenly over the segment's time.
		guess := first + int(rows*float64(min(max(t, s.MinTime), s.MaxTime)-s.MinTime))
		return s.column(s.table.Time).Search(from, to, max(guess, from), t)
	}
	if window.Min > s.MinTime {
		from = seek(window.Min)
	}
	if window.Max < s.MaxTime {
		to = seek(window.Max + 1)
	}
	return from, to
}

// Seek returns the first of one tenant's TimeOrdered rows [from, to) whose time is at least t, or to.
func (c *Cursor) Seek(from, to int, t int64) int {
	return c.segment.column(c.segment.table.Time).Search(from, to, (from+to)/2, t)
}

// BlockTimes returns a span that holds the time of every row in the block of the given row.
func (c *Cursor) BlockTimes(row int) vector.Span {
	if c.segment.table.Time == schema.NoColumn {
		return vector.Everything
	}
	return c.segment.column(c.segment.table.Time).BlockKeys(row)
}

func (c *Cursor) allows(rows vector.Rows) bool {
	n := rows.Len()
	return n == 0 || rows.At(0) >= c.Start(0) && rows.At(n-1) < c.Start(c.Tenants())
}

// Read implements vector.Source for rows in ascending order.
func (c *Cursor) Read(position int, rows vector.Rows, dst *vector.Vector) error {
	if !c.allows(rows) {
		return fmt.Errorf("a read of segment %s strayed outside its scope", c.segment.file.Name)
	}
	c.segment.read(position, rows, dst)
	c.countBytes(position, rows)
	return nil
}

// Select implements vector.Selector.
func (c *Cursor) Select(position int, rows vector.Rows, op string, value vector.Value, positions []uint32) (kept []uint32, ok bool) {
	if r := c.segment.column(position); r != nil && c.allows(rows) {
		if kept, ok = r.Select(rows, op, value, positions); ok {
			c.countBytes(position, rows)
		}
	}
	return kept, ok
}

func (c *Cursor) countBytes(position int, rows vector.Rows) {
	if c.CountBytes && rows.Len() > 0 && c.segment.column(position) != nil {
		c.BytesRead += int64(c.segment.column(position).BytesFor(rows))
	}
}

// Cover appends the star-tree's nodes for a tenant, as startree.Tree.Cover does.
func (c *Cursor) Cover(dst []startree.Node, tenant int, search *startree.Search) []startree.Node {
	_ = c.starts[tenant+1]
	return c.segment.starTree(&c.segment.tree, c.segment.Tree).Cover(dst, c.firstTenant+tenant, search)
}

// CoverTotal appends nodes that stand for all tenants together, if several are allowed.
func (c *Cursor) CoverTotal(dst []startree.Node, search *startree.Search) []startree.Node {
	if c.Tenants() == 1 {
		return dst
	}
	return c.segment.starTree(&c.segment.totalTree, c.segment.TotalTree).Cover(dst, 0, search)
}
