package expr

import (
	"unicode/utf8"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// maxBatchText bounds the strings that one operation may build for a batch of rows.
const maxBatchText = 64 << 20

func mapText(name string, f func(string) string) func(*Binder, []*Expr) (*Expr, error) {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		if err := b.coerceAll(args, schema.Varchar); err != nil {
			return nil, err
		}
		return b.apply(name, schema.Varchar, eachRow(func(_ *Context, args []*vector.Vector, i int) (vector.Value, error) {
			return vector.Value{Str: f(args[0].Strs[i])}, nil
		}), args...), nil
	}
}

func bindLength(b *Binder, args []*Expr) (*Expr, error) {
	if err := b.coerceAll(args, schema.Varchar); err != nil {
		return nil, err
	}
	return b.apply("length", schema.BigInt, eachRow(func(_ *Context, args []*vector.Vector, i int) (vector.Value, error) {
		return vector.Value{Int: int64(utf8.RuneCountInString(args[0].Strs[i]))}, nil
	}), args...), nil
}

func bindConcatenate(b *Binder, args []*Expr) (e *Expr, err error) {
	for i, arg := range args {
		if args[i], err = b.cast(arg, schema.Varchar); err != nil {
			return nil, err
		}
	}
	return b.apply("||", schema.Varchar, func(_ *Context, out *vector.Vector, args []*vector.Vector) error {
		total := 0
		for i := range out.Strs {
			if out.IsNull(i) {
				continue
			}
			left, right := args[0].Strs[i], args[1].Strs[i]
			if total += len(left) + len(right); total > maxBatchText {
				return errcode.LimitExceeded.Errorf("|| passes the limit of 64 MiB of text for %d rows", vector.BatchRows)
			}
			out.Strs[i] = vector.UnsafeString(append(append(out.Alloc(len(left) + len(right))[:0], left...), right...))
		}
		return nil
	}, args...), nil
}
