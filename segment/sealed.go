package segment

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/gamaydb/gamay/column"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/index/bloom"
	"github.com/gamaydb/gamay/index/inverted"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// FormatVersion is the version of the files that Write makes. docs/segment-format.md describes it.
const FormatVersion = 1

// root is the JSON document through which everything in a file is found.
type root struct {
	TableID string `json:"table_id"`
	Rows    int    `json:"rows"`
	MinTime int64  `json:"min_time"`
	MaxTime int64  `json:"max_time"`
	// TimeOrdered says that each tenant's rows are in order of time.
	TimeOrdered bool `json:"time_ordered"`
	// TenantStarts has the first row of each tenant, in the order of the tenant column's
	// dictionary, and then the number of rows. A table without tenants has one such range.
	TenantStarts pagefile.Section `json:"tenant_starts"`
	FirstTenant  storedValue      `json:"first_tenant"`
	LastTenant   storedValue      `json:"last_tenant"`
	Columns      []storedColumn   `json:"columns"`
	Tree         *startree.Meta   `json:"star_tree,omitempty"`
	// TotalTree takes all tenants for one.
	TotalTree *startree.Meta `json:"total_star_tree,omitempty"`
}

// storedValue is an integer or a string, which need not be UTF-8.
type storedValue struct {
	Int  int64  `json:"int,omitempty"`
	Text []byte `json:"text,omitempty"`
}

func storedValueOf(v vector.Value) storedValue { return storedValue{v.Int, []byte(v.Str)} }

func (v *storedValue) value() vector.Value {
	return vector.Value{Int: v.Int, Str: vector.UnsafeString(v.Text)}
}

func (v *storedValue) compare(other vector.Value) int {
	return cmp.Or(cmp.Compare(v.Int, other.Int), strings.Compare(vector.UnsafeString(v.Text), other.Str))
}

type storedColumn struct {
	ID       int            `json:"id"`
	Values   column.Meta    `json:"values"`
	Inverted *inverted.Meta `json:"inverted,omitempty"`
	// Elements has no rows, only the dictionary to which the inverted index of an array refers.
	Elements *column.Meta `json:"elements,omitempty"`
	Bloom    *bloom.Meta  `json:"bloom,omitempty"`
}

// Family is what the segments of one table share on a server.
type Family struct {
	table      *schema.Table
	numberings []vector.Numbering // by position
}

// NewFamily returns the Family of t.
func NewFamily(t *schema.Table) *Family { return &Family{t, make([]vector.Numbering, len(t.Columns))} }

// Sealed is an open segment file. Columns and indexes are opened when they are first read.
type Sealed struct {
	*Family
	root
	file            *pagefile.File
	refs            atomic.Int64
	columns         []lazyColumn // by position in the table
	tree, totalTree atomic.Pointer[startree.Tree]
}

type lazyColumn struct {
	*storedColumn // nil if the file lacks the column, which then reads as NULL
	reader        atomic.Pointer[column.Reader]
}

// Open maps the segment file at path. The caller must Release it.
func (f *Family) Open(path string) (*Sealed, error) {
	file, err := pagefile.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := f.Load(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// Load is Open for a page file that is open already.
func (f *Family) Load(file *pagefile.File) (_ *Sealed, err error) {
	defer pagefile.Guard(&err, pagefile.Protect())
	if file.Version != FormatVersion {
		return nil, errcode.Unsupported.Errorf("segment %s has format version %d, and this release reads version %d",
			file.Name, file.Version, FormatVersion)
	}
	s := &Sealed{Family: f, file: file, columns: make([]lazyColumn, len(f.table.Columns))}
	if err := json.Unmarshal(file.Section(file.Root), &s.root); err != nil {
		file.Corruptf("%v", err)
	}
	if s.TableID != f.table.ID {
		file.Corruptf("it belongs to table %s, not %s", s.TableID, f.table.ID)
	}
	byID := make(map[int]*storedColumn, len(s.Columns))
	for i := range s.Columns {
		byID[s.Columns[i].ID] = &s.Columns[i]
	}
	for position, c := range f.table.Columns {
		s.columns[position].storedColumn = byID[c.ID]
	}
	s.refs.Store(1)
	return s, nil
}

// Damage returns the first damage that has been found in the file, if any has.
func (s *Sealed) Damage() error { return s.file.Damage() }

// Distrust has the file's pages verified again.
func (s *Sealed) Distrust() { s.file.Distrust() }

// Times spans the time column. Without one it is vector.Everything.
func (s *Sealed) Times() vector.Span { return vector.Span{Min: s.MinTime, Max: s.MaxTime} }

// column returns the reader of a column, or nil if the file lacks it.
func (s *Sealed) column(position int) *column.Reader {
	c := &s.columns[position]
	if r := c.reader.Load(); r != nil || c.storedColumn == nil {
		return r
	}
	r := column.Open(s.file, c.Values)
	if r.Dict != nil {
		s.numberings[position].Enroll(r.Dict)
	}
	c.reader.CompareAndSwap(nil, r)
	return c.reader.Load()
}

func (s *Sealed) read(position int, rows vector.Rows, dst *vector.Vector) {
	if r := s.column(position); r != nil {
		r.Read(rows, dst)
	} else {
		dst.Repeat(vector.KindOf(s.table.Columns[position].Type), vector.Value{Null: true}, rows.Len())
	}
}

func (s *Sealed) tenantStarts() []uint32 { return pagefile.WholeArray[uint32](s.file, s.TenantStarts) }

// starTree returns the tree that meta describes, or nil. It is opened into slot on first use.
func (s *Sealed) starTree(slot *atomic.Pointer[startree.Tree], meta *startree.Meta) *startree.Tree {
	if slot.Load() == nil && meta != nil {
		slot.CompareAndSwap(nil, startree.Open(s.file, meta))
	}
	return slot.Load()
}
