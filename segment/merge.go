package segment

import (
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// mostDraftText bounds the strings of one column that writing a merged segment holds in memory.
const mostDraftText = MaxBytes / 4

// Merge deals the rows of segments, which should be in order of time, into drafts of at most
// mostRows. Each draft has the next range of tenants, so that a tenant's rows end up in one
// segment, or in a few in order of time if they are too many. The inputs must stay open.
func Merge(inputs []*Sealed, mostRows int) (drafts []*Draft, err error) {
	defer pagefile.Guard(&err, pagefile.Protect())
	m := merger{inputs: inputs, next: make([]int, len(inputs))}
	tenants, rows := countTenants(inputs)
	total := 0
	for _, n := range rows {
		total += n
	}
	for code := 1; code < len(rows); {
		// Drafts of even size leave no small one at the end.
		even, taken := total/((total+mostRows-1)/mostRows), rows[code]
		for code++; code < len(rows) && taken < even && taken+rows[code] <= mostRows; code++ {
			taken += rows[code]
		}
		drafts, total = m.takeBelow(tenants, code).split(drafts, mostRows), total-taken
	}
	return drafts, nil
}

// countTenants returns the sorted tenants of all the segments, and the rows of each by its code.
func countTenants(inputs []*Sealed) (*vector.Dictionary, []int) {
	t, rows := inputs[0].table, []int{0, 0}
	if t.Tenant == schema.NoColumn {
		for _, s := range inputs {
			rows[1] += s.Rows
		}
		return nil, rows
	}
	var tenants vector.Interner
	tenants.Reset(vector.KindOf(t.Columns[t.Tenant].Type))
	for _, s := range inputs {
		dict, starts := s.column(t.Tenant).Dict, s.tenantStarts()
		for code := 1; code < dict.Len(); code++ {
			number := tenants.Add(dict.Value(uint32(code)))
			rows = vector.Extended(rows, tenants.Len())
			rows[number] += int(starts[code] - starts[code-1])
		}
	}
	sorted, recode := tenants.Sorted()
	sortedRows := make([]int, len(rows))
	for number, code := range recode {
		sortedRows[code] = rows[number]
	}
	return sorted, sortedRows
}

type merger struct {
	inputs []*Sealed
	next   []int // each input's first row that is in no draft yet
}

// takeBelow returns the remaining rows of the tenants whose codes are below end.
func (m *merger) takeBelow(tenants *vector.Dictionary, end int) *Draft {
	d := &Draft{table: m.inputs[0].table}
	for i, s := range m.inputs {
		to := s.Rows
		if tenants != nil && end < tenants.Len() {
			code, _ := s.column(s.table.Tenant).Dict.Search(tenants.Value(uint32(end)))
			to = int(s.tenantStarts()[code-1])
		}
		d.add(s, vector.Range(m.next[i], to))
		m.next[i] = to
	}
	return d
}

// split appends d, a draft of sealed segments, in as many even parts as its size calls for.
func (d *Draft) split(drafts []*Draft, mostRows int) []*Draft {
	parts := (d.rows + mostRows - 1) / mostRows
	if parts == 1 && len(d.pieces) > 1 && d.mostText() > mostDraftText { // one piece has fitted a segment before
		parts = 2
	}
	if parts == 1 {
		return append(drafts, d)
	}
	for rest, left := d.pieces, d.rows; parts > 0; parts-- {
		part, wanted := &Draft{table: d.table}, left/parts
		for left -= wanted; part.rows < wanted; {
			p := &rest[0]
			n := min(p.rows.Len(), wanted-part.rows)
			part.add(p.source, p.rows.Slice(0, n))
			if p.rows = p.rows.Slice(n, p.rows.Len()); p.rows.Len() == 0 {
				rest = rest[1:]
			}
		}
		drafts = part.split(drafts, mostRows)
	}
	return drafts
}

// mostText bounds the bytes of strings in any one column, each dictionary value counted once.
func (d *Draft) mostText() (most int) {
	for position := range d.table.Columns {
		total := 0
		for _, p := range d.pieces {
			if r := p.source.(*Sealed).column(position); r != nil {
				total += r.TextBytes(p.rows.From, p.rows.To)
			}
		}
		most = max(most, total)
	}
	return most
}
