package expr

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// epochFunctions turn times into numbers counted from 1970 in UTC, and back. Most are Pinot's.
func epochFunctions() []function {
	all := []function{
		special("epoch", "t", "Seconds, as a DOUBLE", bindEpoch),
		special("epoch_ms", "t", "Milliseconds; or for a number of them, the TIMESTAMP", func(b *Binder, args []*Expr) (*Expr, error) {
			if args[0].Type == schema.Duration {
				return b.Cast(args[0], schema.BigInt)
			} else if args[0].Type.IsInteger() {
				return b.Cast(args[0], schema.Timestamp)
			}
			return b.toEpoch(args[0], 1)
		}),
		plain("to_timestamp", "seconds", "", schema.Timestamp, map1(func(c *cell, seconds float64) int64 {
			t, err := FromFloat(schema.Timestamp, math.Round(seconds*calendar.Second))
			c.fail(err)
			return t.Int
		}), number),
		special("ago", "duration", "Now minus an ISO 8601 duration such as `'PT1H'`", bindAgo),
		special("time_convert", "n, unit, new unit", "", bindTimeConvert),
		special("date_time_convert", "t, format, new format, width[, zone]", "Reads, buckets and writes a time. A format is like "+
			"`'1:SECONDS:EPOCH'`, `'1:MILLISECONDS:TIMESTAMP'` or `'1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd'`, and a width like `'15:MINUTES'`", bindDateTimeConvert),
	}
	for _, unit := range []string{"seconds", "minutes", "hours", "days"} {
		length, _ := calendar.ParseUnit(unit)
		to, from, millis := "to_epoch_"+unit, "from_epoch_"+unit, length.Roughly()
		all = append(all,
			special(to+" "+to+"_bucket", "t[, n]", "In "+unit+", or in n of them", inMultiples(millis, (*Binder).toEpoch)),
			special(to+"_rounded", "t, n", "In "+unit+", floored to a multiple of n", inMultiples(millis, func(b *Binder, t *Expr, width int64) (*Expr, error) {
				t, err := b.Coerce(t, schema.Timestamp)
				if err != nil {
					return nil, err
				}
				return b.toEpoch(b.truncate(t, epochBuckets(width, utc)), millis)
			})),
			special(from+" "+from+"_bucket", "x[, n]", "The TIMESTAMP of x "+unit+", or of x times n", inMultiples(millis, (*Binder).fromEpoch)))
	}
	return all
}

func epochBuckets(millis int64, zone *time.Location) calendar.Bucket {
	return calendar.Bucket{Width: calendar.Interval{Millis: millis}, Zone: zone}
}

func inMultiples(millis int64, bind func(b *Binder, e *Expr, unit int64) (*Expr, error)) bindFunc {
	return func(b *Binder, args []*Expr) (_ *Expr, err error) {
		n := vector.Value{Int: 1}
		if len(args) == 2 {
			n, err = b.constantOf(args[1], schema.BigInt)
		}
		if err == nil && (n.Int < 1 || n.Int > calendar.Max/millis) {
			err = errcode.InvalidValue.Errorf("a bucket cannot have %d units", n.Int)
		}
		if err != nil {
			return nil, err
		}
		return bind(b, args[0], n.Int*millis)
	}
}

func bindEpoch(b *Binder, args []*Expr) (*Expr, error) {
	t, err := b.durationOf(args[0])
	if err == nil && t.Type != schema.Duration {
		t, _, err = b.timeAndZone(args, 1)
	}
	if err != nil {
		return nil, err
	}
	return b.add(Expr{Name: "epoch", Type: schema.Double, Args: []*Expr{t}, rising: true,
		kernel: map1(func(_ *cell, t int64) float64 { return float64(t) / calendar.Second })}), nil
}

// toEpoch counts units of so many milliseconds.
func (b *Binder) toEpoch(t *Expr, unit int64) (*Expr, error) {
	t, _, err := b.timeAndZone([]*Expr{t}, 1)
	if err != nil {
		return nil, err
	} else if unit == 1 {
		return b.Cast(t, schema.BigInt)
	}
	return b.perBucket("to_epoch", schema.BigInt, t, epochBuckets(unit, utc), true, func(_, start int64, _ *time.Location) int64 { return start / unit }), nil
}

// fromEpoch is the inverse of toEpoch. It leaves a TIMESTAMP as it is.
func (b *Binder) fromEpoch(n *Expr, unit int64) (*Expr, error) {
	if n.Type.IsTime() || unit == 1 {
		return b.Coerce(n, schema.Timestamp)
	}
	return b.shift(b.literal(schema.Timestamp, vector.Value{}), calendar.Interval{Millis: unit}, n)
}

// fixedUnit returns the milliseconds in count units, of up to a day each.
func fixedUnit(count, name string) (int64, error) {
	unit, err := calendar.ParseUnit(name)
	n, _ := strconv.ParseInt(count, 10, 32)
	if err == nil && (n < 1 || unit.Roughly() > calendar.Day) {
		err = errcode.InvalidValue.Errorf("%s %s is not a count of days or shorter units", errcode.Quote(count), errcode.Quote(name))
	}
	return n * unit.Roughly(), err
}

// texts returns the values of arguments that must be written as text.
func (b *Binder) texts(args []*Expr) ([]string, error) {
	list := make([]string, len(args))
	for i, arg := range args {
		value, err := b.constantOf(arg, schema.Varchar)
		if err != nil {
			return nil, err
		}
		list[i] = value.Str
	}
	return list, nil
}

// convertEpoch reads n in one unit, applies change unless it is nil, and counts in another.
func (b *Binder) convertEpoch(n *Expr, from, to string, change func(*Expr) *Expr) (*Expr, error) {
	in, err := fixedUnit("1", from)
	out, outErr := fixedUnit("1", to)
	if err = cmp.Or(err, outErr); err == nil {
		n, err = b.fromEpoch(n, in)
	}
	if err != nil {
		return nil, err
	} else if change != nil {
		n = change(n)
	}
	return b.toEpoch(n, out)
}

func bindTimeConvert(b *Binder, args []*Expr) (*Expr, error) {
	units, err := b.texts(args[1:])
	if err != nil {
		return nil, err
	}
	return b.convertEpoch(args[0], units[0], units[1], nil)
}

// truncateEpoch binds DATE_TRUNC's arguments after the first, in Pinot's form.
func (b *Binder) truncateEpoch(bucket calendar.Bucket, args []*Expr) (*Expr, error) {
	words, err := b.texts(args[1:])
	if err == nil {
		bucket.Zone, err = b.zoneOf(args, 2)
	}
	if err != nil {
		return nil, err
	}
	return b.convertEpoch(args[0], words[0], words[2*(len(words)/3)], func(t *Expr) *Expr { return b.truncate(t, bucket) })
}

var isoDuration = regexp.MustCompile(`^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?$`)

func bindAgo(b *Binder, args []*Expr) (*Expr, error) {
	words, err := b.texts(args)
	if err != nil {
		return nil, err
	}
	counts, millis := isoDuration.FindStringSubmatch(strings.ToUpper(words[0])), int64(0)
	for i, unit := range []int64{calendar.Day, calendar.Hour, calendar.Minute, calendar.Second} {
		if counts == nil || len(counts[i+1]) > 9 {
			return nil, errcode.InvalidValue.Errorf("%s is not a duration such as 'PT15M' or 'P1D'", errcode.Quote(words[0]))
		}
		n, _ := strconv.ParseInt(counts[i+1], 10, 64) // 0 if it is absent
		millis += n * unit
	}
	now, _ := bindNow(b, nil)
	return b.shift(now, calendar.Interval{Millis: -1}, b.literal(schema.BigInt, vector.Value{Int: millis}))
}

// timeFormat is a format of DATE_TIME_CONVERT: a number of units, a TIMESTAMP, or text.
type timeFormat struct {
	unit    int64
	pattern []*Expr // and its zone
}

func (b *Binder) timeFormatOf(spec string) (f timeFormat, err error) {
	parts := append(strings.SplitN(spec, ":", 4), "", "", "")
	count, unit, kind, pattern, zone := parts[0], parts[1], parts[2], parts[3], "UTC"
	if before, after, ok := strings.Cut(pattern, " tz("); ok {
		pattern, zone = before, strings.TrimSuffix(after, ")")
	}
	if _, err := strconv.Atoi(count); err != nil { // the newer spelling, as in EPOCH|SECONDS|1
		parts = append(strings.Split(spec, "|"), "", "")
		kind, unit, count, pattern, zone = parts[0], cmp.Or(parts[1], "milliseconds"), cmp.Or(parts[2], "1"), parts[1], parts[2]
	}
	switch strings.ToUpper(kind) {
	case "TIMESTAMP":
	case "EPOCH":
		f.unit, err = fixedUnit(count, unit)
	case "SIMPLE_DATE_FORMAT":
		f.pattern = []*Expr{b.literal(schema.Varchar, vector.Value{Str: pattern}), b.literal(schema.Varchar, vector.Value{Str: zone})}
	default:
		err = errcode.InvalidValue.Errorf("%s is not a format such as '1:MILLISECONDS:EPOCH'", errcode.Quote(spec))
	}
	return f, err
}

func bindDateTimeConvert(b *Binder, args []*Expr) (*Expr, error) {
	words, err := b.texts(args[1:])
	if err != nil {
		return nil, err
	}
	in, inErr := b.timeFormatOf(words[0])
	out, outErr := b.timeFormatOf(words[1])
	count, unit, classic := strings.Cut(words[2], ":")
	if !classic { // the newer spelling, as in MINUTES|5
		unit, count, _ = strings.Cut(words[2]+"|1", "|")
		count = strings.TrimSuffix(count, "|1")
	}
	width, widthErr := fixedUnit(count, unit)
	zone, zoneErr := b.zoneOf(append(args, out.pattern[min(len(out.pattern), 1):]...), 4)
	if err := cmp.Or(inErr, outErr, widthErr, zoneErr); err != nil {
		return nil, err
	}
	t := args[0]
	if in.pattern == nil {
		t, err = b.fromEpoch(t, max(in.unit, 1))
	} else if t, err = b.Cast(t, schema.Varchar); err == nil {
		t, err = reader(calendar.Joda)(b, append([]*Expr{t}, in.pattern...))
	}
	if err != nil {
		return nil, err
	} else if width > 1 {
		t = b.truncate(t, epochBuckets(width, cmp.Or(zone, utc)))
	}
	switch {
	case out.pattern != nil:
		return formatter(calendar.Joda)(b, append([]*Expr{t}, out.pattern...))
	case out.unit != 0:
		return b.toEpoch(t, out.unit)
	}
	return t, nil
}
