package expr

import (
	"cmp"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// outcomes[op] has bit 0 set if op holds for less, bit 1 for equal and bit 2 for greater.
var outcomes = map[string]int64{"<": 0b001, "=": 0b010, "<=": 0b011, ">": 0b100, "<>": 0b101, ">=": 0b110}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>"}

func comparison(op string) bindFunc {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		op, left, right := op, args[0], args[1]
		if left.Type.IsArray() == right.Type.IsArray() {
			return b.compare(op, left, right)
		} else if right.Type.IsArray() {
			op, left, right = mirrored[op], right, left
		}
		if op == "<>" { // an array differs from a value if no element equals it
			equal, err := comparison("=")(b, []*Expr{left, right})
			if err != nil {
				return nil, err
			}
			return bindNot(b, []*Expr{equal})
		}
		return b.compareElements(op, left, right)
	}
}

// compare puts a constant operand on the right, where the planner looks for it.
func (b *Binder) compare(op string, left, right *Expr) (*Expr, error) {
	left, leftErr := b.durationOf(left)
	right, rightErr := b.durationOf(right)
	if leftErr != nil || rightErr != nil {
		return nil, cmp.Or(leftErr, rightErr)
	} else if (left.Type == schema.Duration) != (right.Type == schema.Duration) && (left.Type.IsTime() || right.Type.IsTime()) {
		return nil, errcode.TypeMismatch.Errorf("a time cannot be compared with a length of time")
	}
	if left.IsConstant() && !right.IsConstant() {
		op, left, right = mirrored[op], right, left
	}
	if exactOp, literal, ok := b.againstExact(op, left, right); ok {
		op, right = exactOp, cmp.Or(literal, left)
	}
	args := []*Expr{left, right}
	if err := b.unifyForComparing(args); err != nil {
		return nil, err
	}
	holds := outcomes[op]
	return b.apply(op, schema.Boolean, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		compareVectors(out.Ints, args[0], args[1], holds)
		return nil
	}, args...), nil
}

// unifyForComparing lets a TIMESTAMP compare with any integer, even one that is no valid time.
func (b *Binder) unifyForComparing(args []*Expr) error {
	for _, arg := range args {
		if !arg.Type.IsInteger() && arg.Type != schema.Timestamp {
			_, err := b.Unify(args)
			return err
		}
	}
	return nil
}

func compareVectors(out []int64, left, right *vector.Vector, holds int64) {
	outcome := func(x, y int64) int64 { return holds >> ((vector.Bit(x >= y) + vector.Bit(x > y)) & 3) & 1 }
	switch left.Kind {
	case vector.Int:
		xs, ys := left.Ints[:len(out)], right.Ints[:len(out)]
		switch negated := holds & 1; (holds ^ -negated) & 0b111 { // each is one of three tests, or its opposite
		case 0b010:
			for i, x := range xs {
				out[i] = truth(x == ys[i]) ^ negated
			}
		case 0b100:
			for i, x := range xs {
				out[i] = truth(x > ys[i]) ^ negated
			}
		default:
			for i, x := range xs {
				out[i] = truth(x >= ys[i]) ^ negated
			}
		}
	case vector.Float:
		xs, ys := left.Floats[:len(out)], right.Floats[:len(out)]
		for i := range out {
			out[i] = outcome(vector.FloatKey(xs[i]), vector.FloatKey(ys[i]))
		}
	case vector.String:
		for i := range out {
			if out[i] = 0; !left.IsNull(i) && !right.IsNull(i) {
				out[i] = outcome(int64(strings.Compare(left.Strs[i], right.Strs[i])), 0)
			}
		}
	}
}

func bindBetween(b *Binder, args []*Expr) (*Expr, error) {
	low, err := b.compare(">=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	high, err := b.compare("<=", args[0], args[2])
	if err != nil {
		return nil, err
	}
	return bindAnd(b, []*Expr{low, high})
}

func bindIsDistinct(b *Binder, args []*Expr) (*Expr, error) {
	if err := b.unifyForComparing(args); err != nil {
		return nil, err
	}
	return b.apply("is distinct from", schema.Boolean, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		compareVectors(out.Ints, args[0], args[1], outcomes["<>"])
		for i, null := range out.Nulls {
			if null {
				out.Ints[i] = int64(vector.Bit(args[0].IsNull(i) != args[1].IsNull(i)))
			}
		}
		out.Nulls = out.Nulls[:0]
		return nil
	}, args...), nil
}

func bindIsNull(b *Binder, args []*Expr) (*Expr, error) {
	return b.apply("is null", schema.Boolean, func(_ *Context, out *vector.Vector, _ []*vector.Vector) error {
		for i := range out.Ints {
			out.Ints[i] = int64(vector.Bit(out.IsNull(i)))
		}
		out.Nulls = out.Nulls[:0]
		return nil
	}, args...), nil
}
