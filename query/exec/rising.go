package exec

import (
	"sort"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/vector"
)

// clockSlack is more than any change of clocks by which a rising expression could briefly fall.
const clockSlack = 26 * calendar.Hour

// timesWhere returns a span that holds every time at which one of RisingBounds is true, and
// whether it is true at all of them.
func (r *Run) timesWhere(c *plan.Condition) (times vector.Span, exact bool, _ error) {
	times, exact = vector.Nothing, len(c.Constants) == 1
	for _, constant := range c.Constants {
		value, err := r.context.Constant(constant)
		if err != nil {
			return times, false, err
		} else if value.Null {
			continue
		}
		span, ok := vector.Span{Min: calendar.Min, Max: calendar.Max}, true
		if c.Op[0] != '<' {
			span.Min, ok = r.firstTime(c.Expr.Args[0], value, vector.Bit(c.Op == ">"))
		}
		if c.Op[0] != '>' && ok {
			span.Max, ok = r.firstTime(c.Expr.Args[0], value, vector.Bit(c.Op != "<"))
			span.Max--
		}
		if !ok {
			return vector.Everything, false, nil
		}
		times = vector.Span{Min: min(times.Min, span.Min), Max: max(times.Max, span.Max)}
	}
	for _, zone := range c.Zones {
		if zone = (calendar.Bucket{Zone: zone}).In(r.call.Zone); zone == time.UTC || times == vector.Nothing {
			continue
		}
		if exact = false; c.Displaced || !calendar.Steady(times.Min, zone) || !calendar.Steady(times.Max, zone) {
			times = vector.Span{Min: times.Min - clockSlack, Max: times.Max + clockSlack}
		}
	}
	return times, exact, nil
}

// firstTime searches for the first time at which e is at least value or, if past is 1, more.
// It reports false if e fails at some time that it tries.
func (r *Run) firstTime(e *expr.Expr, value vector.Value, past int) (int64, bool) {
	const tries = 15
	defer r.context.Release(r.context.Mark())
	times := r.context.Vector()
	low, high := int64(calendar.Min), int64(calendar.Max+1)
	for mark := r.context.Mark(); low < high; r.context.Release(mark) {
		times.Reset(vector.Int, tries)
		for i := range times.Ints {
			times.Ints[i] = low + (high-low)*int64(i+1)/(tries+1)
		}
		v, err := r.context.Eval(e, expr.Only(times), vector.Range(0, tries))
		if err != nil || len(v.Nulls) != 0 {
			return 0, false
		}
		i := sort.Search(tries, func(i int) bool { return vector.Compare(v.Kind, v.Value(i), value) >= past })
		if i < tries {
			high = times.Ints[i]
		}
		if i > 0 {
			low = times.Ints[i-1] + 1
		}
	}
	return low, true
}
