package calendar

import (
	"strings"
	"time"

	"github.com/gamaydb/gamay/errcode"
)

// Notation is a way to write patterns for times.
type Notation int

// The notations, with an example of each.
const (
	Strftime Notation = iota // %Y-%m-%d %H:%M:%S
	Joda                     // yyyy-MM-dd HH:mm:ss
	Postgres                 // YYYY-MM-DD HH24:MI:SS
)

// field is something that a pattern can show. A layout is Go's; other fields are numbers.
type field struct {
	spellings [3]string // by Notation, with spaces between alternatives
	layout    string
	digits    int
	number    func(time.Time) int
}

func millis(t time.Time) int { return t.Nanosecond() / 1e6 }

var fields = []field{
	{spellings: [3]string{"%Y", "yyyy YYYY y", "YYYY yyyy"}, layout: "2006"},
	{spellings: [3]string{"%y", "yy", "YY"}, layout: "06"},
	{spellings: [3]string{"%m", "MM", "MM mm"}, layout: "01"},
	{spellings: [3]string{"%-m", "M", "FMMM"}, layout: "1"},
	{spellings: [3]string{"%b %h", "MMM", "Mon"}, layout: "Jan"},
	{spellings: [3]string{"%B", "MMMM", "Month FMMonth"}, layout: "January"},
	{spellings: [3]string{"%d", "dd", "DD dd"}, layout: "02"},
	{spellings: [3]string{"%-d", "d", "FMDD"}, layout: "2"},
	{spellings: [3]string{"%j", "DDD", "DDD"}, layout: "002"},
	{spellings: [3]string{"%a", "E EEE", "Dy"}, layout: "Mon"},
	{spellings: [3]string{"%A", "EEEE", "Day FMDay"}, layout: "Monday"},
	{spellings: [3]string{"%H", "HH", "HH24 hh24"}, layout: "15"},
	{spellings: [3]string{"%I", "hh", "HH HH12"}, layout: "03"},
	{spellings: [3]string{"%-I", "h", "FMHH12"}, layout: "3"},
	{spellings: [3]string{"%p", "a", "AM PM"}, layout: "PM"},
	{spellings: [3]string{"%M", "mm", "MI mi"}, layout: "04"},
	{spellings: [3]string{"%S", "ss", "SS ss"}, layout: "05"},
	{spellings: [3]string{".%g", ".SSS", ".MS"}, layout: ".000"},
	{spellings: [3]string{".%f", ".SSSSSS", ".US"}, layout: ".000000"},
	{spellings: [3]string{"%F", "", ""}, layout: "2006-01-02"},
	{spellings: [3]string{"%T", "", ""}, layout: "15:04:05"},
	{spellings: [3]string{"%z", "Z", ""}, layout: "-0700"},
	{spellings: [3]string{"", "ZZ", "OF"}, layout: "-07:00"},
	{spellings: [3]string{"", "XXX", ""}, layout: "Z07:00"},
	{spellings: [3]string{"%g", "SSS", "MS"}, digits: 3, number: millis},
	{spellings: [3]string{"%-H", "H", "FMHH24"}, digits: 1, number: time.Time.Hour},
	{spellings: [3]string{"%V", "ww", "IW"}, digits: 2, number: parts["week"].Of},
	{spellings: [3]string{"%G", "xxxx", "IYYY"}, digits: 4, number: parts["isoyear"].Of},
	{spellings: [3]string{"%u", "e", "ID"}, digits: 1, number: isoWeekday},
	{spellings: [3]string{"%w", "", ""}, digits: 1, number: parts["dayofweek"].Of},
	{spellings: [3]string{"", "", "Q"}, digits: 1, number: parts["quarter"].Of},
}

// Pattern writes and reads times.
type Pattern struct {
	pieces []piece
	// layout is the whole pattern in Go's notation, or empty if it cannot be put that way.
	layout string
}

// piece is text, and then a field unless that is nil.
type piece struct {
	text string
	*field
}

const longestPattern = 256

// Compile reads a pattern.
func (n Notation) Compile(text string) (*Pattern, error) {
	if len(text) > longestPattern {
		return nil, errcode.LimitExceeded.Errorf("a pattern for times passes the limit of %d bytes", longestPattern)
	}
	p, plain, quote := &Pattern{}, "", [...]byte{Joda: '\'', Postgres: '"'}[n]
	for rest := text; rest != ""; {
		f, length := n.longestField(rest)
		switch letter := 'a' <= rest[0]|0x20 && rest[0]|0x20 <= 'z'; {
		case f != nil:
			p.pieces, plain, rest = append(p.pieces, piece{plain, f}), "", rest[length:]
		case n == Strftime && strings.HasPrefix(rest, "%%"), n == Joda && strings.HasPrefix(rest, "''"):
			plain, rest = plain+rest[:1], rest[2:]
		case n != Strftime && rest[0] == quote:
			quoted, after, _ := strings.Cut(rest[1:], rest[:1])
			plain, rest = plain+quoted, after
		case n == Strftime && rest[0] == '%', n != Strftime && letter:
			return nil, errcode.InvalidValue.Errorf("the pattern %s has a field that is not supported, at %s", errcode.Quote(text), errcode.Quote(rest))
		default:
			plain, rest = plain+rest[:1], rest[1:]
		}
	}
	p.pieces = append(p.pieces, piece{text: plain})
	p.findLayout()
	return p, nil
}

func (n Notation) longestField(text string) (found *field, length int) {
	for i := range fields {
		for spelling := range strings.FieldsSeq(fields[i].spellings[n]) {
			if len(spelling) > length && strings.HasPrefix(text, spelling) {
				found, length = &fields[i], len(spelling)
			}
		}
	}
	return found, length
}

// findLayout tries the joined layout on two times, since Go's notation cannot quote plain text.
func (p *Pattern) findLayout() {
	layout := ""
	for _, piece := range p.pieces {
		if layout += piece.text; piece.field != nil {
			layout += piece.layout
		}
	}
	for _, t := range []time.Time{time.UnixMilli(1_195_853_357_891).UTC(), time.UnixMilli(-33_333_333_333).In(time.FixedZone("X", 3600))} {
		if t.Format(layout) != string(p.Append(nil, t.UnixMilli(), t.Location())) {
			return
		}
	}
	p.layout = layout
}

// Append appends t as the clocks of zone show it.
func (p *Pattern) Append(dst []byte, t int64, zone *time.Location) []byte {
	local := time.UnixMilli(t).In(zone)
	if p.layout != "" {
		return local.AppendFormat(dst, p.layout)
	}
	for _, piece := range p.pieces {
		switch dst = append(dst, piece.text...); {
		case piece.field == nil:
		case piece.number == nil:
			dst = local.AppendFormat(dst, piece.layout)
		default:
			dst = appendPadded(dst, piece.number(local), piece.digits)
		}
	}
	return dst
}

func appendPadded(dst []byte, n, digits int) []byte {
	if digits > 1 || n > 9 {
		dst = appendPadded(dst, n/10, digits-1)
	}
	return append(dst, byte('0'+n%10))
}

// Parse reads a time, in zone unless the text has an offset.
func (p *Pattern) Parse(text string, zone *time.Location) (int64, error) {
	if p.layout == "" {
		return 0, errcode.Unsupported.Errorf("times cannot be read by a pattern with week numbers, or with digits or names as plain text")
	}
	parsed, err := time.Parse(p.layout, text)
	t := parsed.UnixMilli()
	if !strings.Contains(p.layout, "07") {
		t = Instant(t, zone)
	}
	if err != nil || !InRange(t) {
		return 0, errcode.InvalidValue.Errorf("%s is not a time that fits the pattern", errcode.Quote(text))
	}
	return t, nil
}
