package expr

import (
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

// adaptable reports whether e is text written in the query, which takes on the type that its
// surroundings need, as in ts > '2027-01-01'.
func adaptable(e *Expr) bool {
	return e.Type == schema.Varchar && (e.Name == literalNode || e.Name == paramNode)
}

// Wider returns the type to which values of both types convert implicitly.
func Wider(a, b schema.Type) (schema.Type, bool) {
	a, b = min(a, b), max(a, b)
	switch {
	case a == schema.Null || a == b:
		return b, b != schema.Interval
	case a.IsArray() && b.IsArray():
		element, ok := Wider(a.Element(), b.Element())
		return element.Array(), ok
	case a.IsInteger() && b.IsInteger():
		return min(b, schema.BigInt), true
	case a.IsInteger() && b == schema.Timestamp:
		return b, a != schema.Duration
	case a.IsExact() && b.IsExact():
		return commonDecimal(a, b, 0), true
	case a.IsNumeric() && b.IsNumeric():
		return schema.Double, true
	case a.IsTime() && b.IsTime(), a == schema.Varchar && b == schema.JSON:
		return a, true
	}
	return schema.Null, false
}

// Coerce converts e to t, if SQL does that without being asked.
func (b *Binder) Coerce(e *Expr, t schema.Type) (*Expr, error) {
	if common, ok := Wider(e.Type, t); !adaptable(e) && (!ok || common != t && !t.IsDecimal()) {
		return nil, errcode.TypeMismatch.Errorf("expected a %s, found a %s", t, e.Type)
	}
	return b.Cast(e, t)
}

// coerceAll converts each of args to t, in place.
func (b *Binder) coerceAll(args []*Expr, t schema.Type) (err error) {
	for i, arg := range args {
		if args[i], err = b.Coerce(arg, t); err != nil {
			return err
		}
	}
	return nil
}

// Unify converts args, in place, to their common type.
func (b *Binder) Unify(args []*Expr) (schema.Type, error) {
	b.meetDecimals(args)
	common, sawText, onlyConstantsWiden := schema.Null, false, true
	for _, arg := range args {
		if adaptable(arg) {
			sawText = true
			continue
		}
		t, ok := Wider(common, arg.Type)
		if !ok {
			return t, errcode.TypeMismatch.Errorf("a %s and a %s do not go together; CAST one of them", common, arg.Type)
		}
		common = t
		onlyConstantsWiden = onlyConstantsWiden && (arg.Type == schema.Float || arg.Type == schema.Null || isWritten(arg) && !hasExponent(arg))
	}
	switch {
	case common == schema.Null && sawText:
		common = schema.Varchar
	case common == schema.Int && sawText:
		common = schema.BigInt
	case common == schema.Double && onlyConstantsWiden && anyOfType(args, schema.Float):
		common = schema.Float // so that a FLOAT that was stored as 1.1 equals 1.1
	}
	for i, arg := range args {
		var err error
		if args[i], err = b.Cast(arg, common); err != nil {
			return common, err
		}
	}
	return common, nil
}

// isWritten reports whether e is a number as written in the query, perhaps with a sign.
func isWritten(e *Expr) bool {
	return e.Name == literalNode || e.Name == paramNode || e.Name == "negate" && isWritten(e.Args[0])
}

func hasExponent(written *Expr) bool {
	for written.Name == "negate" {
		written = written.Args[0]
	}
	return written.Type == schema.Double && written.value.Str == ""
}

func anyOfType(args []*Expr, t schema.Type) bool {
	for _, arg := range args {
		if arg.Type == t {
			return true
		}
	}
	return false
}

// numeric converts args, in place, to the type that arithmetic on them is done in: BIGINT or DOUBLE.
// A TIMESTAMP counts as its milliseconds.
func (b *Binder) numeric(args []*Expr) (schema.Type, error) {
	t := schema.BigInt
	for i, arg := range args {
		switch {
		case arg.Type == schema.Timestamp:
			args[i] = b.relabel(arg, schema.BigInt)
		case arg.Type.IsFloating() || arg.Type.IsDecimal():
			t = schema.Double
		case !arg.Type.IsInteger() && arg.Type != schema.Null:
			return t, errcode.TypeMismatch.Errorf("expected a number, found a %s", arg.Type)
		}
	}
	return t, b.coerceAll(args, t)
}
