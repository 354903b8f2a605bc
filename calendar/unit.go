package calendar

import (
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

// ParseUnit returns the length of a unit such as "minute" or "DAYS".
func ParseUnit(name string) (Interval, error) {
	unit, ok := units[strings.TrimSuffix(strings.ToLower(name), "s")]
	if !ok {
		return unit, errcode.InvalidValue.Errorf("%s is not a unit of time; the units are millisecond, second, "+
			"minute, hour, day, week, month, quarter and year", errcode.Quote(name))
	}
	return unit, nil
}

// ParseInterval reads counts and units, as in "1 hour 30 minutes".
func ParseInterval(text string) (Interval, error) {
	bad := func() (Interval, error) {
		return Interval{}, errcode.InvalidValue.Errorf("%s is not an interval such as '15 minutes' of up to 10,000 years", errcode.Quote(text))
	}
	words := strings.Fields(text)
	if len(words) == 0 || len(words)%2 != 0 || len(words) > 2*len(units) {
		return bad()
	}
	var sum Interval
	for ; len(words) > 0; words = words[2:] {
		unit, err := ParseUnit(words[1])
		if err != nil {
			return sum, err
		}
		most := (Max - Min) / (unit.Months*30*Day + unit.Days*Day + unit.Millis)
		n, err := strconv.ParseInt(words[0], 10, 64)
		if err != nil || n > most || n < -most {
			return bad()
		}
		sum = Interval{sum.Months + n*unit.Months, sum.Days + n*unit.Days, sum.Millis + n*unit.Millis}
	}
	return sum, nil
}

// Negated returns the interval that leads back.
func (iv Interval) Negated() Interval { return Interval{-iv.Months, -iv.Days, -iv.Millis} }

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

// monthOf counts months from January of the year 0.
func monthOf(local int64) int64 {
	year, month, _ := time.UnixMilli(local).UTC().Date()
	return int64(year)*12 + int64(month) - 1
}

func monthStart(month int64) int64 {
	return time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC).UnixMilli()
}

// firstMonday is 1970-01-05, from which weeks are counted.
const firstMonday = 4 * Day

// Truncate returns the start of the bucket of this width that holds t, by the clocks of zone.
// Every time from t up to but excluding until has the same result.
func (iv Interval) Truncate(t int64, zone *time.Location) (start, until int64) {
	offset, change := offsetAt(t, zone)
	local := t + offset
	var end int64
	switch {
	case iv.Months != 0:
		month := Floor(monthOf(local), iv.Months)
		start, end = monthStart(month), monthStart(month+iv.Months)
	case iv.Days != 0:
		start = Floor(local-firstMonday, iv.Days*Day) + firstMonday
		end = start + iv.Days*Day
	default:
		// Keeping t's own offset keeps the two passes through a repeated hour apart.
		start = Floor(local, iv.Millis)
		return start - offset, min(start+iv.Millis-offset, change)
	}
	return Instant(start, zone), min(end-offset, change)
}
