package calendar

import (
	"strings"
	"time"
)

// Append appends t in the form 2027-01-01T00:00:00.000Z.
func Append(dst []byte, t int64) []byte {
	year, month, day := time.UnixMilli(t).UTC().Date()
	clock := int(t - Floor(t, Day))
	dst = append(dst, "0000-00-00T00:00:00.000Z"...)
	text := dst[len(dst)-24:]
	for _, field := range [...]struct{ last, value int }{
		{3, year}, {6, int(month)}, {9, day},
		{12, clock / Hour}, {15, clock / Minute % 60}, {18, clock / Second % 60}, {22, clock % Second},
	} {
		for i, n := field.last, field.value; n > 0 && i >= 0; i, n = i-1, n/10 {
			text[i] = byte('0' + n%10)
		}
	}
	return dst
}

// Format returns what Append appends.
func Format(t int64) string { return string(Append(nil, t)) }

// Parse reads an ISO 8601 date, with or without a time and an offset. A space may stand for
// the T. Text without an offset is read in zone, and digits past milliseconds are dropped.
func Parse(text string, zone *time.Location) (t int64, ok bool) {
	s := scanner{rest: text}
	year := s.number(4, 1, 9999)
	s.require('-')
	month := s.number(2, 1, 12)
	s.require('-')
	day := s.number(2, 1, 31)
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if day > 28 && date.Day() != int(day) {
		return 0, false
	}
	t = date.UnixMilli()
	if s.skip('T') || s.skip(' ') || s.skip('t') {
		t += s.clock()
		s.skip(' ')
	}
	if s.rest == "" {
		t = Instant(t, zone)
	} else {
		t -= s.offset()
	}
	return t, !s.failed && s.rest == "" && InRange(t)
}

type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) skip(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) require(c byte) { s.failed = !s.skip(c) || s.failed }

func (s *scanner) atDigit() bool { return s.rest != "" && s.rest[0]-'0' <= 9 }

func (s *scanner) number(digits int, least, most int64) (n int64) {
	for ; digits > 0 && s.atDigit(); digits-- {
		n, s.rest = n*10+int64(s.rest[0]-'0'), s.rest[1:]
	}
	s.failed = s.failed || digits > 0 || n < least || n > most
	return n
}

func (s *scanner) clock() int64 {
	t := s.number(2, 0, 23) * Hour
	s.require(':')
	if t += s.number(2, 0, 59) * Minute; !s.skip(':') {
		return t
	}
	if t += s.number(2, 0, 59) * Second; s.skip('.') || s.skip(',') {
		t += s.number(1, 0, 9) * 100
		for scale := int64(10); s.atDigit(); scale /= 10 {
			t += s.number(1, 0, 9) * scale
		}
	}
	return t
}

func (s *scanner) offset() int64 {
	if strings.EqualFold(s.rest, "Z") || s.rest == "UTC" {
		s.rest = ""
		return 0
	}
	sign := int64(-1)
	if !s.skip('-') {
		sign = 1
		s.require('+')
	}
	offset := s.number(2, 0, 23) * Hour
	if s.skip(':') || s.rest != "" {
		offset += s.number(2, 0, 59) * Minute
	}
	return sign * offset
}
