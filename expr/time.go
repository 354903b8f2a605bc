package expr

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

var utc = time.UTC

var timeFunctions = []function{
	special("now current_timestamp", "", "When the query arrived", bindNow),
	special("current_date today", "", "", func(b *Binder, _ []*Expr) (*Expr, error) {
		now, _ := bindNow(b, nil)
		return b.dateOf(now), nil
	}),
	special("date_trunc", "unit, t[, zone or unit[, zone[, unit]]]", "The start of the millisecond, second, minute, hour, day, week, month, quarter or year. "+
		"Weeks start on Monday. Pinot's form `(unit, n, n's unit[, zone[, result's unit]])` takes and gives numbers", bindDateTrunc),
	special("time_bucket date_bin", "width, t[, origin or zone]", "The start of the bucket of any INTERVAL. "+
		"Buckets count from Monday 2000-01-03, or for months from 2000-01-01", bindTimeBucket),
	startOf("minute"), startOf("hour"), startOf("day"), startOf("month"), startOf("quarter"), startOf("year"),
	special("date to_date", "t", "`CAST(t AS DATE)`", func(b *Binder, args []*Expr) (*Expr, error) { return b.Cast(args[0], schema.Date) }),
	special("date_part", "part, t[, zone]", "Also `EXTRACT(part FROM t)`. A part is `epoch`, `isoyear`, or one of those below", bindDatePart),
	partOf("year", ""), partOf("quarter", ""), partOf("month", ""), partOf("week week_of_year", "ISO 8601's"),
	partOf("day day_of_month", ""), partOf("day_of_year", ""), partOf("day_of_week", "Sunday is 0"), partOf("isodow", "Monday is 1, and Sunday 7"),
	partOf("hour", ""), partOf("minute", ""), partOf("second", ""), partOf("millisecond", "Within the minute"),
	special("date_add timestamp_add", "unit, n[, t]", "t plus n units. Also `(t, interval)`", bindDateAdd),
	special("date_diff", "unit, from, to", "How many starts of the unit are crossed", difference("date_diff", calendar.Interval.Crossings)),
	special("timestamp_diff date_sub", "unit, from, to", "How many whole units fit", difference("timestamp_diff", calendar.Interval.Between)),
	special("strftime", "t, pattern[, zone]", "Writes a time by a pattern such as `%Y-%m-%d %H:%M:%S`", formatter(calendar.Strftime)),
	special("to_char", "t, pattern[, zone]", "By one such as `YYYY-MM-DD HH24:MI:SS`", formatter(calendar.Postgres)),
	special("to_date_time", "t, pattern[, zone]", "By one such as `yyyy-MM-dd HH:mm:ss`", formatter(calendar.Joda)),
	special("strptime", "s, pattern[, zone]", "Reads a time by a pattern of STRFTIME", reader(calendar.Strftime)),
	special("from_date_time", "s, pattern[, zone[, default]]", "By one of TO_DATE_TIME", reader(calendar.Joda)),
}

func bindNow(b *Binder, _ []*Expr) (*Expr, error) {
	return b.add(Expr{Name: "now", Type: schema.Timestamp, Contextual: true,
		kernel: func(c *Context, out *vector.Vector, _ []*vector.Vector) error {
			vector.Fill(out.Ints, c.Now)
			return nil
		}}), nil
}

func (b *Binder) bindInterval(node *sql.Expr) (*Expr, error) {
	amount := b.bindConstant(node.Args[0])
	value, _ := b.Fixed(amount)
	if amount.Type == schema.BigInt {
		value.Str = strconv.FormatInt(value.Int, 10)
	}
	e := b.literal(schema.Interval, vector.Value{Str: value.Str + " " + node.Name})
	if _, err := b.IntervalOf(e); err != nil {
		return nil, b.Locate(node, err)
	}
	return e, nil
}

// IntervalOf returns the value of an INTERVAL, or of text that spells one.
func (b *Binder) IntervalOf(e *Expr) (calendar.Interval, error) {
	value, ok := b.Fixed(e)
	if !ok || e.Type != schema.Interval && e.Type != schema.Varchar {
		return calendar.Interval{}, errcode.TypeMismatch.Errorf("expected an INTERVAL such as INTERVAL '15 minutes', found a %s", e.Type)
	}
	return calendar.ParseInterval(value.Str)
}

func (b *Binder) unitOf(e *Expr) (calendar.Interval, error) {
	name, err := b.constantOf(e, schema.Varchar)
	if err != nil {
		return calendar.Interval{}, err
	}
	return calendar.ParseUnit(name.Str)
}

// zoneOf returns the zone that args[i] names, or nil for the query's if there is no such argument.
func (b *Binder) zoneOf(args []*Expr, i int) (*time.Location, error) {
	if i >= len(args) {
		return nil, nil
	}
	name, err := b.constantOf(args[i], schema.Varchar)
	if err != nil {
		return nil, err
	}
	return calendar.Zone(name.Str)
}

// perBucket makes a node for a function of time that has one value throughout each bucket.
// It gets a time and the start of its bucket.
func (b *Binder) perBucket(name string, result schema.Type, t *Expr, bucket calendar.Bucket, rising bool, f func(t, start int64, zone *time.Location) int64) *Expr {
	return b.add(Expr{Name: name, variant: bucket.String(), Type: result, Args: []*Expr{t}, Bucket: bucket, Contextual: bucket.Zone == nil, rising: rising,
		kernel: func(c *Context, out *vector.Vector, args []*vector.Vector) error {
			// Times mostly come in order, so the last row's bucket is usually this row's too.
			var value, from, until int64
			zone := bucket.In(c.Zone)
			width := bucket.Width.Roughly() * truth(zone == utc && bucket.Width.Months == 0)
			if width != 0 && len(out.Nulls) == 0 && lookUpBuckets(out.Ints, args[0].Ints, bucket.Origin, width, f) {
				return nil
			}
			for i, t := range args[0].Ints {
				switch {
				case from <= t && t < until || out.IsNull(i):
				case width != 0:
					from = calendar.Floor(t-bucket.Origin, width) + bucket.Origin
					value, until = f(t, from, zone), from+width
				default:
					from, until = bucket.Truncate(t, zone)
					if value = f(t, from, zone); zone != utc {
						from = t
					}
				}
				out.Ints[i] = value
			}
			return nil
		}})
}

// lookUpBuckets is for times in UTC that fall in a few buckets and come in no order, where
// asking whether the bucket has changed would cost more than finding it. It reports false for others.
func lookUpBuckets(out, times []int64, origin, width int64, f func(t, start int64, zone *time.Location) int64) bool {
	var values [64]int64
	sample := times[:min(len(times), 16)]
	if len(times) < 4*len(values) || slices.Max(sample)-slices.Min(sample) < width/2 {
		return false
	}
	first := calendar.Floor(slices.Min(times)-origin, width) + origin
	buckets := (slices.Max(times)-first)/width + 1
	if buckets > int64(len(values)) {
		return false
	}
	for i := range values[:buckets] {
		values[i] = f(first+int64(i)*width, first+int64(i)*width, utc)
	}
	for i, t := range times {
		out[i] = values[uint64(t-first)/uint64(width)%64]
	}
	return true
}

func (b *Binder) truncate(t *Expr, bucket calendar.Bucket) *Expr {
	return b.perBucket("truncate", schema.Timestamp, t, bucket, true, func(_, start int64, _ *time.Location) int64 { return start })
}

func localDate(t int64, zone *time.Location) int64 {
	return calendar.Floor(calendar.Local(t, zone), calendar.Day)
}

func (b *Binder) dateOf(t *Expr) *Expr {
	return b.perBucket("date", schema.Date, t, calendar.Buckets(calendar.Interval{Days: 1}), true,
		func(t, _ int64, zone *time.Location) int64 { return localDate(t, zone) })
}

func bindDateTrunc(b *Binder, args []*Expr) (*Expr, error) {
	unit, err := b.unitOf(args[0])
	if err != nil {
		return nil, err
	}
	bucket := calendar.Buckets(unit)
	if len(args) > 2 {
		if _, err := b.unitOf(args[2]); err == nil || len(args) > 3 {
			return b.truncateEpoch(bucket, args[1:])
		}
	}
	if bucket.Zone, err = b.zoneOf(args, 2); err != nil {
		return nil, err
	}
	t, err := b.Coerce(args[1], schema.Timestamp)
	if err != nil {
		return nil, err
	}
	return b.truncate(t, bucket), nil
}

func startOf(unit string) function {
	return special("to_start_of_"+unit, "t[, zone]", "`DATE_TRUNC('"+unit+"', t)`", func(b *Binder, args []*Expr) (*Expr, error) {
		return bindDateTrunc(b, append([]*Expr{b.literal(schema.Varchar, vector.Value{Str: unit})}, args...))
	})
}

func bindTimeBucket(b *Binder, args []*Expr) (*Expr, error) {
	width, err := b.IntervalOf(args[0])
	if err != nil {
		return nil, err
	} else if min(width.Months, width.Days, width.Millis) < 0 || (width.Months != 0) == (width.Days+width.Millis != 0) {
		return nil, errcode.InvalidValue.Errorf("a bucket's width is more than 0, and is either in months and years or in shorter units")
	}
	bucket := calendar.Buckets(width)
	if len(args) == 3 {
		for args[2].Name == "cast" { // as in TIMESTAMP '…'
			args[2] = args[2].Args[0]
		}
		third, err := b.constantOf(args[2], schema.Varchar)
		if origin, isTime := calendar.Parse(third.Str, utc); isTime {
			bucket.Origin = origin
		} else if err == nil {
			bucket.Zone, err = calendar.Zone(third.Str)
		}
		if err != nil {
			return nil, err
		}
	}
	t, err := b.Coerce(args[1], schema.Timestamp)
	if err != nil {
		return nil, err
	}
	return b.truncate(t, bucket), nil
}

func bindDatePart(b *Binder, args []*Expr) (*Expr, error) {
	name, err := b.constantOf(args[0], schema.Varchar)
	if err != nil {
		return nil, err
	} else if name.Str == "epoch" || name.Str == "EPOCH" {
		return bindEpoch(b, args[1:2])
	}
	return b.datePart(name.Str, args[1:])
}

func partOf(names, doc string) function {
	var name string
	_, _ = fmt.Sscan(names, &name)
	return special(names, "t[, zone]", doc, func(b *Binder, args []*Expr) (*Expr, error) { return b.datePart(name, args) })
}

func (b *Binder) datePart(name string, args []*Expr) (*Expr, error) {
	part, err := calendar.ParsePart(name)
	if err != nil {
		return nil, err
	}
	if args[0].Type == schema.Duration {
		return b.durationPart(part, args[0])
	}
	bucket := calendar.Buckets(part.Unit)
	t, zone, err := b.timeAndZone(args, 1)
	if err != nil {
		return nil, err
	}
	bucket.Zone = zone
	return b.perBucket(part.Name, schema.BigInt, t, bucket, part.Name == "year", func(t, _ int64, zone *time.Location) int64 {
		return int64(part.Of(time.UnixMilli(calendar.Local(t, zone)).UTC()))
	}), nil
}

// timeAndZone returns args[0] as a TIMESTAMP, and the zone in which to read it, as zoneOf does.
func (b *Binder) timeAndZone(args []*Expr, zoneAt int) (*Expr, *time.Location, error) {
	if args[0].Type == schema.Date {
		return b.relabel(args[0], schema.Timestamp), utc, nil
	}
	zone, err := b.zoneOf(args, zoneAt)
	if err != nil {
		return nil, nil, err
	}
	t, err := b.Coerce(args[0], schema.Timestamp)
	return t, zone, err
}

// addToTime adds an INTERVAL, or milliseconds to a TIMESTAMP, or days to a DATE. The sign is 1 or -1.
func (b *Binder) addToTime(t, amount *Expr, sign int64) (*Expr, error) {
	if amount.Type == schema.Interval {
		length, _ := b.IntervalOf(amount) // it was checked when it was bound
		return b.shift(t, length, b.literal(schema.BigInt, vector.Value{Int: sign}))
	}
	if t.Type == schema.Timestamp || amount.Type == schema.Duration {
		return b.shift(t, calendar.Interval{Millis: sign}, amount)
	}
	shifted, err := b.shift(b.relabel(t, schema.Timestamp), calendar.Interval{Millis: sign * calendar.Day}, amount)
	if err != nil {
		return nil, err
	}
	return b.relabel(shifted, schema.Date), nil
}

func bindDateAdd(b *Binder, args []*Expr) (*Expr, error) {
	if len(args) == 2 {
		return bindPlus(b, args)
	}
	unit, err := b.unitOf(args[0])
	if err != nil {
		return nil, err
	}
	return b.shift(args[2], unit, args[1])
}

// shift adds count times unit.
func (b *Binder) shift(t *Expr, unit calendar.Interval, count *Expr) (_ *Expr, err error) {
	if t, err = b.Coerce(t, schema.Timestamp); err != nil {
		return nil, err
	} else if count, err = b.Coerce(count, schema.BigInt); err != nil {
		return nil, err
	}
	fixed := unit.Months == 0 && unit.Days == 0
	return b.add(Expr{Name: "shift", variant: fmt.Sprint(unit), Type: schema.Timestamp, Args: []*Expr{t, count},
		Contextual: !fixed, rising: unit.Months == 0 && count.IsConstant(),
		kernel: func(c *Context, out *vector.Vector, args []*vector.Vector) error {
			length, n, ok := calendar.Interval{}, int64(0), true
			for i, t := range args[0].Ints {
				if out.IsNull(i) {
					continue
				} else if args[1].Ints[i] != n {
					n = args[1].Ints[i]
					length, ok = unit.Times(n)
				}
				if out.Ints[i] = t + length.Roughly(); ok && !fixed && (length.Months != 0 || c.Zone != utc) {
					out.Ints[i] = length.After(t, c.Zone)
				}
				if !ok || !calendar.InRange(out.Ints[i]) {
					return errcode.Overflow.Errorf("the INTERVAL leads from %s out of the years 1 to 9999", calendar.Format(t))
				}
			}
			return nil
		}}), nil
}

func difference(name string, count func(unit calendar.Interval, from, to int64, zone *time.Location) int64) bindFunc {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		unit, err := b.unitOf(args[0])
		if err == nil {
			err = b.coerceAll(args[1:], schema.Timestamp)
		}
		if err != nil {
			return nil, err
		}
		return b.add(Expr{Name: name, variant: fmt.Sprint(unit), Type: schema.BigInt, Args: args[1:], Contextual: true,
			kernel: func(c *Context, out *vector.Vector, args []*vector.Vector) error {
				froms, tos := args[0].Ints, args[1].Ints
				for i := range out.Ints {
					if !out.IsNull(i) {
						out.Ints[i] = count(unit, froms[i], tos[i], c.Zone)
					}
				}
				return nil
			}}), nil
	}
}

func (b *Binder) patternOf(e *Expr, notation calendar.Notation) (*calendar.Pattern, string, error) {
	written, err := b.constantOf(e, schema.Varchar)
	if err != nil {
		return nil, "", err
	}
	pattern, err := notation.Compile(written.Str)
	return pattern, fmt.Sprintf("%d%q", notation, written.Str), err
}

func formatter(notation calendar.Notation) bindFunc {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		pattern, variant, err := b.patternOf(args[1], notation)
		if err != nil {
			return nil, err
		}
		t, zone, err := b.timeAndZone(args, 2)
		if err != nil {
			return nil, err
		}
		in := calendar.Bucket{Zone: zone}
		return b.add(Expr{Name: "format", variant: variant + in.String(), Type: schema.Varchar, Args: []*Expr{t}, Contextual: zone == nil,
			kernel: map1(func(c *cell, t int64) string { return c.text(pattern.Append(c.buf[:0], t, in.In(c.Zone))) })}), nil
	}
}

func reader(notation calendar.Notation) bindFunc {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		pattern, variant, err := b.patternOf(args[1], notation)
		if err != nil {
			return nil, err
		}
		var in calendar.Bucket
		if in.Zone, err = b.zoneOf(args, 2); err != nil {
			return nil, err
		}
		operands := args[:1:1]
		if operands[0], err = b.Coerce(args[0], schema.Varchar); err == nil && len(args) == 4 {
			operands = append(operands, args[3])
			err = b.coerceAll(operands[1:], schema.Timestamp)
		}
		if err != nil {
			return nil, err
		}
		return b.add(Expr{Name: "parse", variant: variant + in.String(), Type: schema.Timestamp, Args: operands, Contextual: in.Zone == nil,
			kernel: mapRow(func(c *cell, args []*vector.Vector) int64 {
				t, err := pattern.Parse(args[0].Strs[c.row], in.In(c.Zone))
				if err != nil && len(args) == 2 {
					return args[1].Ints[c.row]
				}
				c.fail(err)
				return t
			})}), nil
	}
}
