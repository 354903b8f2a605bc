package exec

import (
	"math"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/vector"
)

// readDerived consumes the rows of a stage that has no table.
func (r *Run) readDerived() error {
	p := r.plan
	switch {
	case p.Dry:
		return nil
	case p.Series != nil:
		return r.readSeries()
	case len(p.Inputs) == 0:
		return r.consume(nil, vector.Range(0, 1))
	}
	for _, input := range p.Inputs {
		var src vector.Source = &r.call.Inputs[input]
		all := vector.Range(0, r.call.Inputs[input].Len())
		if len(p.Windows) > 0 {
			var err error
			if src, err = r.withWindows(src, all); err != nil {
				return err
			}
		}
		for at := 0; at < all.Len() && !r.done(); at += vector.BatchRows {
			if err := r.consume(src, all.Batch(at)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) readSeries() error {
	s := r.plan.Series
	numbers := [3]int64{2: s.Interval.Roughly()}
	for i, e := range [...]*expr.Expr{s.Start, s.Stop, s.Step} {
		if e == nil {
			continue
		}
		value, err := r.context.Constant(e)
		if numbers[i] = value.Int; err != nil || value.Null {
			return err
		}
	}
	start, stop, step := numbers[0], numbers[1], numbers[2]
	if step == 0 {
		return errcode.InvalidValue.Errorf("the step of a series cannot be 0")
	}
	batch := vector.Batch{{}}
	for n, x, more := int64(1), start, true; more && !r.done(); n++ {
		if more = x != stop && x < stop == (step > 0) || x == stop && s.IncludesStop; more {
			batch[0].Ints = append(batch[0].Ints, x)
		}
		if s.Step != nil {
			x, more = x+step, more && x <= math.MaxInt64-max(step, 0) && x >= math.MinInt64-min(step, 0)
		} else {
			x = nextTime(start, x, n, s.Interval, r.call.Zone)
			more = more && calendar.InRange(x)
		}
		if batch.Len() == vector.BatchRows || !more {
			if err := r.consume(&batch, vector.Range(0, batch.Len())); err != nil {
				return err
			}
			batch.Clear()
		}
	}
	return nil
}

// nextTime returns the time n steps after start; last is the one before. Steps follow the local
// clocks just as buckets do, so that a series meets its buckets after the clocks have changed.
func nextTime(start, last, n int64, step calendar.Interval, zone *time.Location) int64 {
	if step.Months != 0 || min(step.Days, step.Millis) < 0 {
		if length, ok := step.Times(n); ok {
			return length.After(start, zone)
		}
		return calendar.Max + 1
	}
	buckets := calendar.Bucket{Width: step, Origin: calendar.Local(start, zone)}
	next, until := buckets.Truncate(last, zone)
	for next <= last && until <= calendar.Max {
		next, until = buckets.Truncate(until, zone)
	}
	if next <= last {
		return calendar.Max + 1
	}
	return next
}
