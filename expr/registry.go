package expr

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

// mostArguments bounds the vectors that one call holds at a time.
const mostArguments = 1000

// Signature describes a function, scalar or not, to the binder and to the reader.
type Signature struct {
	// Names has spaces between synonyms. Case and underscores do not count.
	Names string
	// Args is like "s, start[, length]". It ends in "…" if the last may be repeated.
	Args string
	Doc  string
}

// Family is a table of the reference.
type Family struct {
	Title     string
	Functions []Signature
}

// Key returns the form in which the names of functions are compared.
func Key(name string) string { return strings.ReplaceAll(name, "_", "") }

// CheckArity returns an error unless the function takes n arguments.
func (s *Signature) CheckArity(name string, n int) error {
	count := func(list string) int { return strings.Count(list, ",") + min(len(list), 1) }
	args, repeats := strings.CutSuffix(s.Args, "…")
	required, _, _ := strings.Cut(args, "[")
	if repeats && n > mostArguments {
		return errcode.LimitExceeded.Errorf("%s passes the limit of %d arguments", strings.ToUpper(name), mostArguments)
	} else if n < count(required) || n > count(args) && !repeats {
		return errcode.InvalidQuery.Errorf("%s takes (%s), and has %d arguments", strings.ToUpper(name), s.Args, n)
	}
	return nil
}

// bindFunc checks and converts the arguments, which it may overwrite, and makes the node.
type bindFunc = func(b *Binder, args []*Expr) (*Expr, error)

type function struct {
	Signature
	bind bindFunc
}

func special(names, args, doc string, bind bindFunc) function {
	return function{Signature{names, args, doc}, bind}
}

// param is the type of a parameter and, if it may be left out, its value then.
type param struct {
	schema.Type
	missing vector.Value
}

var (
	text   = param{Type: schema.Varchar}
	whole  = param{Type: schema.BigInt}
	number = param{Type: schema.Double}
)

func textOr(s string) param { return param{schema.Varchar, vector.Value{Str: s}} }
func wholeOr(n int64) param { return param{schema.BigInt, vector.Value{Int: n}} }

// plain describes a function whose parameters and result have fixed types.
func plain(names, args, doc string, result schema.Type, k kernel, params ...param) function {
	name, _, _ := strings.Cut(names, " ")
	return special(names, args, doc, typed(name, result, k, params...))
}

func typed(name string, result schema.Type, k kernel, params ...param) bindFunc {
	return func(b *Binder, args []*Expr) (_ *Expr, err error) {
		for i, p := range params {
			if i == len(args) {
				args = append(args, b.literal(p.Type, p.missing))
			} else if args[i], err = b.Coerce(args[i], p.Type); err != nil {
				return nil, err
			}
		}
		return b.apply(name, result, k, args...), nil
	}
}

var operators = map[string]bindFunc{
	"and": bindAnd, "or": bindOr, "not": bindNot,
	"=": comparison("="), "<>": comparison("<>"), "<": comparison("<"), "<=": comparison("<="), ">": comparison(">"), ">=": comparison(">="),
	"between": anyElement("between", bindBetween), "in": anyElement("in", bindIn),
	"like": anyElement("like", bindLike(false)), "ilike": anyElement("ilike", bindLike(true)),
	"is null": bindIsNull, "is true": bindIs(true), "is false": bindIs(false), "is distinct from": bindIsDistinct,
	"+": bindPlus, "-": bindMinus, "*": bindTimes, "/": bindDivide, "//": bindQuotient, "%": bindRemainder,
	"||": bindConcatenate, "->": bindJSONValue, "->>": bindJSONText,
}

var families = []struct {
	title     string
	functions []function
}{
	{"Conditions", conditionFunctions}, {"Numbers", mathFunctions}, {"Text", textFunctions}, {"Regular expressions", regexpFunctions},
	{"Times", timeFunctions}, {"Times as numbers", epochFunctions()}, {"JSON", jsonFunctions}, {"Arrays", arrayFunctions},
}

var functions = func() map[string]*function {
	byKey := map[string]*function{}
	for _, family := range families {
		for i, f := range family.functions {
			for name := range strings.FieldsSeq(f.Names) {
				if byKey[Key(name)] != nil {
					panic("two functions are named " + name)
				}
				byKey[Key(name)] = &family.functions[i]
			}
		}
	}
	return byKey
}()

// Reference lists the scalar functions.
func Reference() (all []Family) {
	for _, family := range families {
		all = append(all, Family{Title: family.title})
		for _, f := range family.functions {
			all[len(all)-1].Functions = append(all[len(all)-1].Functions, f.Signature)
		}
	}
	return all
}

// misplaced has what looks like a function and is none.
var misplaced = map[string]string{
	"any": "can only follow a comparison", "all": "can only follow a comparison",
	"unnest": "can only stand in FROM", "generateseries": "can only stand in FROM", "range": "can only stand in FROM",
	"rollup": "is not supported; use UNION ALL", "cube": "is not supported; use UNION ALL",
	"interval": "is not supported; write n * INTERVAL '1 day', or use DATE_ADD",
}

func (b *Binder) lookUp(node *sql.Expr) (bindFunc, error) {
	switch node.Kind {
	case sql.Operator:
		return operators[node.Name], nil
	case sql.Case:
		return bindCase, nil
	case sql.Cast:
		return func(b *Binder, args []*Expr) (*Expr, error) {
			return b.explicitCast(args[0], node.Type, node.Name == "try_cast")
		}, nil
	}
	f, name := functions[Key(node.Name)], strings.ToUpper(node.Name)
	if hint, ok := misplaced[Key(node.Name)]; ok {
		return nil, b.Errorf(errcode.Unsupported, node, "%s(…) %s", name, hint)
	} else if f == nil {
		var names []string
		for _, family := range slices.Concat(Reference(), b.OtherFunctions) {
			for _, known := range family.Functions {
				names = append(names, strings.Fields(strings.ToUpper(known.Names))...)
			}
		}
		return nil, b.Errorf(errcode.UnknownFunction, node, "there is no function %s%s", errcode.Quote(name), errcode.Suggest(name, names))
	}
	if node.Distinct || node.Filter != nil || node.OrderBy != nil || node.Over != nil {
		return nil, b.Errorf(errcode.InvalidQuery, node, "DISTINCT, ORDER BY, FILTER and OVER apply to aggregates, and %s is not one", name)
	}
	if err := f.CheckArity(name, len(node.Args)); err != nil {
		return nil, b.Locate(node, err)
	}
	return f.bind, nil
}
