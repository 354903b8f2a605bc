package expr

import (
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/vector"
)

// Limits on the text that one operation may build.
const (
	maxValueText = 16 << 20
	maxBatchText = 256 << 20
)

var errTextTooLong = errcode.LimitExceeded.Errorf("a function passes the limit on text: 16 MiB for a value, or 256 MiB for %d rows", vector.BatchRows)

// cell is the row that a function of single values is working on. The function is not called for
// a row that has a NULL argument.
type cell struct {
	*Context
	node *Expr
	out  *vector.Vector
	row  int
	err  error
	// buf is for building a string. Whatever string the function returns is copied.
	buf   []byte
	built int
}

// null makes the result NULL, whatever the function returns.
func (c *cell) null() { c.out.SetNull(c.row) }

// fail makes the query fail, unless err is nil.
func (c *cell) fail(err error) {
	if err != nil {
		c.err = err
	}
}

// text returns a string that was built in buf[:0].
func (c *cell) text(buf []byte) string {
	c.buf = buf
	return vector.UnsafeString(buf)
}

// fits reports whether a string of that length may be built, and fails if not.
func (c *cell) fits(length int64) bool {
	if length > maxValueText {
		c.err = errTextTooLong
	}
	return c.err == nil
}

func (c *cell) own(s string) string {
	if c.built += len(s); c.built > maxBatchText {
		c.err = errTextTooLong
		return ""
	}
	return c.out.Own(s)
}

type scalar interface{ int64 | float64 | string }

func valuesOf[T scalar](v *vector.Vector) []T {
	for _, field := range [...]any{&v.Ints, &v.Floats} {
		if values, ok := field.(*[]T); ok {
			return *values
		}
	}
	return *any(&v.Strs).(*[]T)
}

// rowwise makes a kernel of a loop over the rows.
func rowwise[R scalar](loop func(c *cell, results []R, args []*vector.Vector)) kernel {
	return func(context *Context, out *vector.Vector, args []*vector.Vector) error {
		c := &context.cell
		c.out, c.err, c.built = out, nil, 0
		loop(c, valuesOf[R](out), args)
		return c.err
	}
}

// at moves to row i, and reports whether the function is to be called for it.
func (c *cell) at(i int) bool {
	c.row = i
	return c.err == nil && !c.out.IsNull(i)
}

// keep copies a result that is a string.
func (c *cell) keep() {
	if c.out.Kind == vector.String {
		c.out.Strs[c.row] = c.own(c.out.Strs[c.row])
	}
}

func map1[A, R scalar](f func(*cell, A) R) kernel {
	return rowwise(func(c *cell, results []R, args []*vector.Vector) {
		for i, a := range valuesOf[A](args[0]) {
			if c.at(i) {
				results[i] = f(c, a)
				c.keep()
			}
		}
	})
}

func map2[A, B, R scalar](f func(*cell, A, B) R) kernel {
	return rowwise(func(c *cell, results []R, args []*vector.Vector) {
		second := valuesOf[B](args[1])
		for i, a := range valuesOf[A](args[0]) {
			if c.at(i) {
				results[i] = f(c, a, second[i])
				c.keep()
			}
		}
	})
}

func map3[A, B, C, R scalar](f func(*cell, A, B, C) R) kernel {
	return rowwise(func(c *cell, results []R, args []*vector.Vector) {
		second, third := valuesOf[B](args[1]), valuesOf[C](args[2])
		for i, a := range valuesOf[A](args[0]) {
			if c.at(i) {
				results[i] = f(c, a, second[i], third[i])
				c.keep()
			}
		}
	})
}

// mapRow is for a function that reads row c.row of its arguments itself.
func mapRow[R scalar](f func(c *cell, args []*vector.Vector) R) kernel {
	return rowwise(func(c *cell, results []R, args []*vector.Vector) {
		for i := range results {
			if c.at(i) {
				results[i] = f(c, args)
				c.keep()
			}
		}
	})
}

// mapValue is mapRow for a function whose kind of result is not fixed.
func mapValue(f func(c *cell, args []*vector.Vector) (vector.Value, error)) kernel {
	return rowwise(func(c *cell, _ []int64, args []*vector.Vector) {
		for i := range c.out.Len() {
			if c.at(i) {
				var value vector.Value
				value, c.err = f(c, args)
				if c.out.Kind == vector.String && !value.Null {
					c.out.Strs[i] = c.own(value.Str)
				} else {
					c.out.Set(i, value)
				}
			}
		}
	})
}

// withNulls makes k see the rows that have a NULL argument too.
func withNulls(k kernel) kernel {
	return func(c *Context, out *vector.Vector, args []*vector.Vector) error {
		out.Nulls = out.Nulls[:0]
		return k(c, out, args)
	}
}

// compiledPattern is the last pattern that a node has compiled.
type compiledPattern struct {
	text, options string
	value         any
}

// compiled returns what compile makes of a pattern, which it does once while that stays the same.
// It reports false after failing the query.
func compiled[T any](c *cell, text, options string, compile func(text, options string) (T, error)) (T, bool) {
	last := &c.state(c.node).pattern
	if last.value == nil || last.text != text || last.options != options {
		text, options = string([]byte(text)), string([]byte(options))
		value, err := compile(text, options)
		if c.fail(err); err != nil {
			return value, false
		}
		*last = compiledPattern{text, options, value}
	}
	return last.value.(T), true
}
