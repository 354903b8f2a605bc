package calendar

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/errcode"
)

// Part is a field of a date, such as its month.
type Part struct {
	Name string
	// Unit is how long the field keeps a value.
	Unit Interval
	// Of takes a time whose reading in UTC is the local one.
	Of func(local time.Time) int
}

func isoWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

var parts = map[string]Part{
	"year":        {Unit: units["year"], Of: time.Time.Year},
	"quarter":     {Unit: units["quarter"], Of: func(t time.Time) int { return (int(t.Month()) + 2) / 3 }},
	"month":       {Unit: units["month"], Of: func(t time.Time) int { return int(t.Month()) }},
	"week":        {Unit: units["week"], Of: func(t time.Time) int { _, week := t.ISOWeek(); return week }},
	"isoyear":     {Unit: units["week"], Of: func(t time.Time) int { year, _ := t.ISOWeek(); return year }},
	"day":         {Unit: units["day"], Of: time.Time.Day},
	"dayofyear":   {Unit: units["day"], Of: time.Time.YearDay},
	"dayofweek":   {Unit: units["day"], Of: func(t time.Time) int { return int(t.Weekday()) }},
	"isodow":      {Unit: units["day"], Of: isoWeekday},
	"hour":        {Unit: units["hour"], Of: time.Time.Hour},
	"minute":      {Unit: units["minute"], Of: time.Time.Minute},
	"second":      {Unit: units["second"], Of: time.Time.Second},
	"millisecond": {Unit: units["millisecond"], Of: func(t time.Time) int { return t.Second()*1000 + t.Nanosecond()/1e6 }},
}

var partSynonyms = map[string]string{"dow": "dayofweek", "weekday": "dayofweek", "doy": "dayofyear", "dayofmonth": "day", "weekofyear": "week"}

// ParsePart returns the field with a name such as "month" or "DOW".
func ParsePart(name string) (Part, error) {
	key := strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(name, "_", "")), "s")
	if full, ok := partSynonyms[key]; ok {
		key = full
	}
	part, ok := parts[key]
	if part.Name = key; !ok {
		return part, errcode.InvalidValue.Errorf("%s is not a part of a date%s", errcode.Quote(name), errcode.Suggest(name, slices.Sorted(maps.Keys(parts))))
	}
	return part, nil
}
