package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/errcode"
)

// Interval is a length of time. Months and days follow the calendar, so their length varies.
type Interval struct{ Months, Days, Millis int64 }

var units = map[string]Interval{
	"millisecond": {Millis: 1}, "second": {Millis: Second}, "minute": {Millis: Minute}, "hour": {Millis: Hour},
	"day": {Days: 1}, "week": {Days: 7}, "month": {Months: 1}, "quarter": {Months: 3}, "year": {Months: 12},
}

var unitSynonyms = map[string]string{"m": "minute", "min": "minute", "ms": "millisecond", "s": "second", "sec": "second", "h": "hour", "d": "day"}

// ParseUnit returns the length of a unit such as "minute" or "DAYS".
func ParseUnit(name string) (Interval, error) {
	lower := strings.ToLower(name)
	for _, spelling := range []string{lower, strings.TrimSuffix(lower, "s")} {
		if full, ok := unitSynonyms[spelling]; ok {
			spelling = full
		}
		if unit, ok := units[spelling]; ok {
			return unit, nil
		}
	}
	return Interval{}, errcode.InvalidValue.Errorf("%s is not a unit of time; the units are millisecond, second, "+
		"minute, hour, day, week, month, quarter and year", errcode.Quote(name))
}

var unitWord = regexp.MustCompile(`[a-zA-Z]+`)

// ParseInterval reads counts and units, as in "1 hour 30 minutes" or "1h30m".
func ParseInterval(text string) (sum Interval, _ error) {
	words := strings.Fields(unitWord.ReplaceAllString(text[:min(len(text), 256)], " $0 "))
	ok := len(text) <= 256 && len(words) > 0 && len(words)%2 == 0 && len(words) <= 2*len(units)
	for ; ok && len(words) > 0; words = words[2:] {
		unit, err := ParseUnit(words[1])
		if err != nil {
			return sum, err
		}
		n, err := strconv.ParseInt(words[0], 10, 64)
		part, inRange := unit.Times(n)
		sum, ok = Interval{sum.Months + part.Months, sum.Days + part.Days, sum.Millis + part.Millis}, inRange && err == nil
	}
	if !ok {
		return sum, errcode.InvalidValue.Errorf("%s is not an interval such as '15 minutes' of up to 10,000 years", errcode.Quote(text))
	}
	return sum, nil
}

// Roughly returns the length in milliseconds, taking a month as 30 days and a day as 24 hours.
func (iv Interval) Roughly() int64 { return iv.Months*30*Day + iv.Days*Day + iv.Millis }

// Times returns n times the interval, and whether that is within about 10,000 years.
func (iv Interval) Times(n int64) (Interval, bool) {
	size := Interval{max(iv.Months, -iv.Months), max(iv.Days, -iv.Days), max(iv.Millis, -iv.Millis)}.Roughly()
	most := (Max - Min) / max(size, 1)
	return Interval{n * iv.Months, n * iv.Days, n * iv.Millis}, -most <= n && n <= most
}

// After returns t plus the interval. Days and months keep the time of day in zone, and a day
// that the month lacks becomes its last. The result may be out of range.
func (iv Interval) After(t int64, zone *time.Location) int64 {
	if iv.Months == 0 && iv.Days == 0 {
		return t + iv.Millis
	}
	local := Local(t, zone)
	if iv.Months != 0 {
		month := monthOf(local)
		sinceFirst := local - monthStart(month)
		first := monthStart(month + iv.Months)
		lastDay := monthStart(month+iv.Months+1) - Day - first
		local = first + min(Floor(sinceFirst, Day), lastDay) + sinceFirst%Day
	}
	return Instant(local+iv.Days*Day, zone) + iv.Millis
}

// Crossings counts the starts of a unit that lie after from, up to and including to.
func (iv Interval) Crossings(from, to int64, zone *time.Location) int64 {
	if width := iv.Roughly(); zone == time.UTC && iv.Months == 0 {
		return (to-Min)/width - (from-Min)/width // Min is a Monday, and no time is before it
	}
	number := func(t int64) int64 {
		switch {
		case iv.Months != 0:
			return Floor(monthOf(Local(t, zone)), iv.Months) / iv.Months
		case iv.Days != 0:
			return Floor(Local(t, zone)-firstMonday, iv.Days*Day) / (iv.Days * Day)
		}
		start, _ := Bucket{Width: iv}.Truncate(t, zone)
		return Floor(start, iv.Millis) / iv.Millis
	}
	return number(to) - number(from)
}

// Between counts the whole units that fit from one time to another.
func (iv Interval) Between(from, to int64, zone *time.Location) int64 {
	if to < from {
		return -iv.Between(to, from, zone)
	}
	n := iv.Crossings(from, to, zone)
	if length, _ := iv.Times(n); length.After(from, zone) > to {
		n--
	}
	return n
}

// monthOf counts months from January of the year 0.
func monthOf(local int64) int64 {
	year, month, _ := time.UnixMilli(local).UTC().Date()
	return int64(year)*12 + int64(month) - 1
}

func monthStart(month int64) int64 {
	return time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC).UnixMilli()
}
