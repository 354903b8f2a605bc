package expr

import (
	"math"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/sql"
)

const unlimited = math.MaxInt

// function is an entry of the registry. Its bind checks and converts the arguments.
type function struct {
	least, most int
	bind        func(b *Binder, args []*Expr) (*Expr, error)
}

var operators = map[string]function{
	"and": {2, unlimited, bindAnd},
	"or":  {2, unlimited, bindOr},
	"not": {1, 1, bindNot},

	"=":                {2, 2, comparison("=")},
	"<>":               {2, 2, comparison("<>")},
	"<":                {2, 2, comparison("<")},
	"<=":               {2, 2, comparison("<=")},
	">":                {2, 2, comparison(">")},
	">=":               {2, 2, comparison(">=")},
	"between":          {3, 3, bindBetween},
	"in":               {2, unlimited, bindIn},
	"is null":          {1, 1, bindIsNull},
	"is true":          {1, 1, bindIs(true)},
	"is false":         {1, 1, bindIs(false)},
	"is distinct from": {2, 2, bindIsDistinct},
	"like":             {2, 3, bindLike(false)},
	"ilike":            {2, 3, bindLike(true)},

	"+":  {2, 2, arithmetic("+", addInts, addFloats)},
	"-":  {1, 2, bindMinus},
	"*":  {2, 2, arithmetic("*", multiplyInts, multiplyFloats)},
	"%":  {2, 2, arithmetic("%", remainderInts, remainderFloats)},
	"/":  {2, 2, bindDivide},
	"||": {2, 2, bindConcatenate},
}

var functions = map[string]function{
	"coalesce": {1, unlimited, bindCoalesce},
	"nullif":   {2, 2, bindNullIf},

	"abs":   {1, 1, bindAbs},
	"ceil":  {1, 1, toWhole("ceil", math.Ceil)},
	"floor": {1, 1, toWhole("floor", math.Floor)},
	"round": {1, 2, bindRound},

	"length": {1, 1, bindLength},
	"lower":  {1, 1, mapText("lower", strings.ToLower)},
	"upper":  {1, 1, mapText("upper", strings.ToUpper)},

	"now":        {0, 0, bindNow},
	"date_trunc": {2, 2, bindDateTrunc},
}

func (b *Binder) lookUp(node *sql.Expr) (function, error) {
	switch node.Kind {
	case sql.Operator:
		return operators[node.Name], nil
	case sql.Case:
		return function{bind: bindCase}, nil
	case sql.Cast:
		return function{bind: func(b *Binder, args []*Expr) (*Expr, error) { return b.cast(args[0], node.Type) }}, nil
	}
	f, ok := functions[node.Name]
	name := strings.ToUpper(node.Name)
	switch n := len(node.Args); {
	case !ok:
		return f, b.Errorf(errcode.UnknownFunction, node, "there is no function %s", errcode.Quote(name))
	case node.Distinct || node.Filter != nil:
		return f, b.Errorf(errcode.InvalidQuery, node, "DISTINCT and FILTER apply to aggregates, and %s is not one", name)
	case n < f.least:
		return f, b.Errorf(errcode.InvalidQuery, node, "%s needs at least %d arguments, and has %d", name, f.least, n)
	case n > f.most:
		return f, b.Errorf(errcode.InvalidQuery, node, "%s takes at most %d arguments, and has %d", name, f.most, n)
	}
	return f, nil
}
