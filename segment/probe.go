package segment

import (
	"slices"

	"github.com/gamaydb/gamay/column"
	"github.com/gamaydb/gamay/index/bloom"
	"github.com/gamaydb/gamay/index/inverted"
	"github.com/gamaydb/gamay/vector"
)

// Match is a condition that indexes can answer: a column, or any element of an array, compared with constants.
type Match struct {
	Column     int
	OfElements bool
	// Op is "=", which holds for any of the Values, or "<", "<=", ">" or ">=" with one.
	Op     string
	Values []vector.Value // none is NULL
}

const (
	// mostProbedValues bounds the bitmaps opened and the filters probed for one Match.
	mostProbedValues = 64
	// An inverted index beats a scan if it leaves at most one row in this many.
	invertedShrink = 16
)

// probe is a Match in the terms of one segment.
type probe struct {
	stored *storedColumn
	reader *column.Reader
	keys   vector.Span // holds every matching key
	codes  []uint32    // every matching code, if listed
	listed bool
	hashes []uint64 // of every matching value, if there is a Bloom filter to ask

	zone     int
	zoneHits bool
}

func (c *Cursor) prepare(matches []Match) {
	if c.probed {
		return
	}
	c.probed, c.probes = true, vector.Resized(c.probes, len(matches))
	for i := range matches {
		m, p := &matches[i], &c.probes[i]
		*p = probe{stored: c.segment.columns[m.Column].storedColumn, reader: c.segment.column(m.Column),
			keys: vector.Nothing, codes: p.codes[:0], hashes: p.hashes[:0], zone: -1}
		switch {
		case p.reader == nil:
			continue
		case m.OfElements && p.stored.Elements == nil:
			p.keys = vector.Everything
		case m.OfElements:
			elements := column.Open(c.segment.file, *p.stored.Elements).Dict
			p.findCodes(m, elements)
		case p.reader.Dict != nil:
			p.findCodes(m, p.reader.Dict)
		default:
			p.findKeys(m)
		}
		if p.stored.Bloom != nil && m.Op == "=" && len(m.Values) <= mostProbedValues {
			for _, value := range m.Values {
				p.hashes = append(p.hashes, bloom.Hash(p.stored.Values.Kind, value))
			}
		}
	}
}

func (p *probe) findKeys(m *Match) {
	for _, value := range m.Values {
		span := vector.Everything
		if kind := p.stored.Values.Kind; kind != vector.String {
			span = vector.KeySpan(m.Op, value.Key(kind))
		}
		if !span.IsEmpty() {
			p.keys = p.keys.With(span.Min).With(span.Max)
		}
	}
}

func (p *probe) findCodes(m *Match, dict *vector.Dictionary) {
	for _, value := range m.Values {
		if codes := dict.Codes(m.Op, value); !codes.IsEmpty() {
			if p.keys = p.keys.With(codes.Min).With(codes.Max); m.Op == "=" {
				p.codes = append(p.codes, uint32(codes.Min))
			}
		}
	}
	if m.Op == "=" {
		slices.Sort(p.codes)
		p.codes, p.listed = slices.Compact(p.codes), len(m.Values) <= mostProbedValues
	} else if p.listed = p.keys.IsEmpty() || p.keys.Max-p.keys.Min < mostProbedValues; p.listed {
		for code := p.keys.Min; code <= p.keys.Max; code++ {
			p.codes = append(p.codes, uint32(code))
		}
	}
}

// Skip is the reason for which a block cannot have a row that satisfies a Match.
type Skip uint8

// The reasons.
const (
	NoSkip Skip = iota
	ByRange
	ByBloom
)

// Rule returns the position of a match that the block of the given row cannot satisfy, and why.
func (c *Cursor) Rule(matches []Match, row int) (int, Skip) {
	c.prepare(matches)
	for i := range c.probes {
		p := &c.probes[i]
		if p.keys.IsEmpty() || !matches[i].OfElements && !p.keys.Overlaps(p.reader.BlockKeys(row)) {
			return i, ByRange
		}
		if len(p.hashes) == 0 {
			continue
		}
		if zone := row / bloom.ZoneRows; zone != p.zone {
			p.zone = zone
			p.zoneHits = slices.ContainsFunc(p.hashes, func(hash uint64) bool {
				return p.stored.Bloom.MayContain(c.segment.file, row, hash)
			})
		}
		if !p.zoneHits {
			return i, ByBloom
		}
	}
	return 0, NoSkip
}

// LookUp lists, in buf, the rows in [from, to) that satisfy the most selective of the matches that
// has an inverted index. It returns the position of that match, or -1 if there is none or if a scan would be faster.
// For equalities the outcome depends on no row outside the range; for other matches, which are
// considered only if ranges is set, it also depends on how many values the whole segment has.
func (c *Cursor) LookUp(matches []Match, ranges bool, from, to int, buf []uint32) ([]uint32, int) {
	c.prepare(matches)
	best, found := inverted.Postings{Count: (to - from) / invertedShrink}, -1
	for i := range c.probes {
		if p := &c.probes[i]; p.listed && p.stored.Inverted != nil && (ranges || matches[i].Op == "=") {
			if postings := p.stored.Inverted.Find(c.segment.file, p.codes, from, to); postings.Count <= best.Count {
				best, found = postings, i
			}
		}
	}
	if found < 0 {
		return buf, found
	}
	return best.Rows(buf), found
}
