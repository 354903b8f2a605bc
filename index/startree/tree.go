package startree

import (
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/column"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// Meta locates a tree in its file. The records of all nodes form one table, with a column of
// codes for each dimension and a column for each part of each metric's state.
type Meta struct {
	Tenants    pagefile.Section `json:"tenants"` // each tenant's first span, then the end
	Spans      pagefile.Section `json:"spans"`   // in pre-order, then one that only ends the nodes
	Nodes      pagefile.Section `json:"nodes"`   // each span's, fewest records first
	Dimensions []DimensionMeta  `json:"dimensions"`
	Metrics    []MetricMeta     `json:"metrics"`
}

// DimensionMeta describes a column of codes into the segment's dictionary for the same column.
type DimensionMeta struct {
	ColumnID int         `json:"column_id"`
	Codes    column.Meta `json:"codes"`
}

// MetricMeta describes the columns of one aggregate state.
type MetricMeta struct {
	Fingerprint string        `json:"fingerprint"`
	Parts       []column.Meta `json:"parts"`
}

// span is stored as it stands. From and To number rows in order of tenant and time.
type span struct {
	Times     vector.Span
	From, To  uint32
	Next      uint32 // the first span that is not inside this one
	FirstNode uint32
}

// node is stored as it stands.
type node struct {
	Dimensions, Metrics  uint32 // bit sets
	FirstRecord, Records uint32
}

// Tree is an open tree. It is safe for concurrent use, under pagefile.Guard.
type Tree struct {
	file       *pagefile.File
	meta       *Meta
	layout     unique.Handle[string]
	dimensions []*column.Reader
	metrics    [][]*column.Reader
}

// Open opens the tree that meta describes.
func Open(file *pagefile.File, meta *Meta) *Tree {
	t := &Tree{file: file, meta: meta}
	var layout []byte
	for _, d := range meta.Dimensions {
		t.dimensions = append(t.dimensions, column.Open(file, d.Codes))
		layout = fmt.Appendf(layout, "%d,", d.ColumnID)
	}
	for _, m := range meta.Metrics {
		var parts []*column.Reader
		for _, part := range m.Parts {
			parts = append(parts, column.Open(file, part))
		}
		t.metrics = append(t.metrics, parts)
		layout = fmt.Appendf(layout, "%q,", m.Fingerprint)
	}
	t.layout = unique.Make(string(layout))
	return t
}

// Need is what a query asks of a tree.
type Need struct {
	ColumnIDs    []int             // the dimensions that it filters or groups by
	Fingerprints []string          // of its aggregate states
	Buckets      []calendar.Bucket // within which it tells no times apart
	ByTenant     bool              // whether it tells tenants apart
}

// Search is one query's Need, matched against one tree at a time.
type Search struct {
	Need   *Need
	Window vector.Span
	Zone   *time.Location

	layout              unique.Handle[string]
	usable              bool
	dimensions, metrics uint32
	metricOf            []int // by position in Need.Fingerprints
}

// bind reports whether t has the dimensions and metrics that s needs.
func (s *Search) bind(t *Tree) bool {
	if s.layout == t.layout {
		return s.usable
	}
	s.layout, s.usable, s.dimensions, s.metrics, s.metricOf = t.layout, false, 0, 0, s.metricOf[:0]
	for _, id := range s.Need.ColumnIDs {
		i := t.dimension(id)
		if i < 0 {
			return false
		}
		s.dimensions |= 1 << i
	}
	for _, fingerprint := range s.Need.Fingerprints {
		i := slices.IndexFunc(t.meta.Metrics, func(m MetricMeta) bool { return m.Fingerprint == fingerprint })
		if i < 0 {
			return false
		}
		s.metrics |= 1 << i
		s.metricOf = append(s.metricOf, i)
	}
	s.usable = true
	return true
}

func (t *Tree) dimension(columnID int) int {
	for i := range t.meta.Dimensions {
		if t.meta.Dimensions[i].ColumnID == columnID {
			return i
		}
	}
	return -1
}

func (s *Search) inOneBucket(times vector.Span) bool {
	for _, bucket := range s.Need.Buckets {
		if _, until := bucket.Truncate(times.Min, s.Zone); times.Max >= until {
			return false
		}
	}
	return true
}

// Node stands for all of a tenant's rows whose time is in Times.
type Node struct {
	Tree  *Tree
	Times vector.Span
	// From and To number those rows in order of tenant and time.
	From, To             int
	FirstRecord, Records int
}

// Cover appends, in order of time, the fewest disjoint nodes of a tenant that serve s: each lies
// inside the window and in one bucket, and has the dimensions and metrics needed. t may be nil.
func (t *Tree) Cover(dst []Node, tenant int, s *Search) []Node {
	if t == nil || !s.bind(t) {
		return dst
	}
	bounds := pagefile.Array[uint32](t.file, t.meta.Tenants, tenant, 2)
	first, end := int(bounds[0]), int(bounds[1])
	if first == end {
		return dst
	}
	for i := first; i < end; {
		pair := pagefile.Array[span](t.file, t.meta.Spans, i, 2)
		sp := &pair[0]
		if sp.Times.Min > s.Window.Max {
			break
		}
		next := max(int(sp.Next), i+1)
		if sp.Times.Max >= s.Window.Min {
			switch n := t.smallestNode(sp.FirstNode, pair[1].FirstNode, s); {
			case n == nil: // there is hardly one further down, where each would save less
			case s.Window.Covers(sp.Times) && s.inOneBucket(sp.Times):
				dst = append(dst, Node{t, sp.Times, int(sp.From), int(sp.To), int(n.FirstRecord), int(n.Records)})
			default:
				next = i + 1
			}
		}
		i = next
	}
	return dst
}

func (t *Tree) smallestNode(first, end uint32, s *Search) *node {
	nodes := pagefile.Array[node](t.file, t.meta.Nodes, int(first), int(end-first))
	for i := range nodes {
		if n := &nodes[i]; n.Dimensions&s.dimensions == s.dimensions && n.Metrics&s.metrics == s.metrics {
			return n
		}
	}
	return nil
}

// ReadDimension reads a dimension of some records, as codes into the segment's dict for that column.
func (t *Tree) ReadDimension(columnID int, dict *vector.Dictionary, records vector.Rows, dst *vector.Vector) {
	t.dimensions[t.dimension(columnID)].ReadCodes(records, dict, dst)
}

// ReadState reads the state with the given position in the Need of s, which has covered t.
func (t *Tree) ReadState(s *Search, position int, records vector.Rows, dst vector.Batch) {
	for i, part := range t.metrics[s.metricOf[position]] {
		part.Read(records, &dst[i])
	}
}
