package expr

import (
	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// A DURATION is the milliseconds between two times. It has a type of its own so that it is never
// taken for a time in 1970.

// durationOf returns an INTERVAL as a DURATION, and any other expression as it is.
func (b *Binder) durationOf(e *Expr) (*Expr, error) {
	if e.Type != schema.Interval {
		return e, nil
	}
	length, err := b.IntervalOf(e)
	if err == nil && length.Months != 0 {
		err = errcode.TypeMismatch.Errorf("months and years have no fixed length, so here an INTERVAL cannot have them")
	}
	return b.literal(schema.Duration, vector.Value{Int: length.Roughly()}), err
}

// scaleInterval binds a whole number times an INTERVAL.
func (b *Binder) scaleInterval(interval, factor *Expr) (*Expr, error) {
	length, err := b.durationOf(interval)
	if err != nil {
		return nil, err
	} else if factor, err = b.Coerce(factor, schema.BigInt); err != nil {
		return nil, err
	}
	return b.apply("*", schema.Duration, intLoop(multiplyInts).kernel("*"), length, factor), nil
}

func (b *Binder) durationPart(part calendar.Part, e *Expr) (*Expr, error) {
	within, ok := map[string]int64{"day": 0, "hour": calendar.Day, "minute": calendar.Hour, "second": calendar.Minute, "millisecond": calendar.Minute}[part.Name]
	if !ok {
		return nil, errcode.TypeMismatch.Errorf("the time between two times has no %s; use DATE_DIFF", part.Name)
	}
	return b.apply("duration's "+part.Name, schema.BigInt, map1(func(_ *cell, millis int64) int64 {
		if within != 0 {
			millis %= within
		}
		return millis / part.Unit.Roughly()
	}), e), nil
}
