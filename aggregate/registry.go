package aggregate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

type bindFunc = func(b *expr.Binder, args []*expr.Expr) (Call, error)

type function struct {
	expr.Signature
	bind bindFunc
	// ordering says what an ORDER BY within the call stands for.
	ordering ordering
}

type ordering uint8

const (
	unordered   ordering = iota
	ofValues             // the first argument
	ofOwnValues          // the same, which is also written as the first argument
	ofRows               // the second argument, which is by default the table's time
)

func define(names, args, doc string, bind bindFunc, ordering ordering) function {
	return function{expr.Signature{Names: names, Args: args, Doc: doc}, bind, ordering}
}

var reference = []function{
	define("count", "[x]", "Values that are not NULL, or with `*` rows", bindCount, unordered),
	define("sum sum_long sum_precision", "x", "Exact for integers and DECIMALs, or an overflow error", bindSum(false), unordered),
	define("avg mean", "x", "A DOUBLE", bindSum(true), unordered),
	define("min any_value", "x", "", bindExtreme(minFamily), unordered),
	define("max", "x", "", bindExtreme(maxFamily), unordered),
	define("min_max_range", "x", "`MAX(x) - MIN(x)`", nil, unordered),
	define("bool_and every", "condition", "", bindLogical(minFamily), unordered),
	define("bool_or", "condition", "", bindLogical(maxFamily), unordered),
	define("count_if", "condition", "`COUNT(*) FILTER (WHERE condition)`", nil, unordered),
	define("sum_if", "x, condition", "", nil, unordered),
	define("avg_if", "x, condition", "", nil, unordered),
	define("distinct_count distinct_count_bitmap uniq_exact", "x", "`COUNT(DISTINCT x)`, which is exact", nil, unordered),
	define("distinct_sum", "x", "`SUM(DISTINCT x)`", nil, unordered),
	define("approx_count_distinct uniq distinct_count_hll distinct_count_hll_plus distinct_count_theta_sketch", "x[, ignored]",
		"With a standard error of 0.8%", bindSketch, unordered),
	define("approx_percentile approx_quantile", "x, fraction", "Within 1% of PERCENTILE_DISC", bindApproximate(1), unordered),
	define("percentile_disc quantile_disc", "x, fraction", "Exact: the first value with that fraction at or before it. "+
		"Also `(fraction) WITHIN GROUP (ORDER BY x)`", bindQuantile(discrete, 1), ofValues),
	define("percentile_cont quantile_cont", "x, fraction", "Exact, and interpolated", bindQuantile(continuous, 1), ofValues),
	define("median", "x", "`PERCENTILE_CONT(x, 0.5)`", bindQuantile(continuous, 1), unordered),
	define("percentile", "x, percent", "PERCENTILE_DISC from 0 to 100. Also as `PERCENTILE95(x)`", bindQuantile(discrete, 100), unordered),
	define("percentile_tdigest percentile_kll percentile_est", "x, percent[, ignored]", "APPROX_PERCENTILE from 0 to 100. Also as `PERCENTILE_EST95(x)`",
		bindApproximate(100), unordered),
	define("mode", "x", "The most frequent value; of several, the least", bindQuantile(mostFrequent, 1), ofValues),
	define("array_agg list", "x", "The values in ascending order, or by `(x ORDER BY x DESC)`", bindListing, ofOwnValues),
	define("string_agg", "x, separator", "The same, joined", bindListing, ofOwnValues),
	define("var_samp variance", "x", "", bindSpread(1, false), unordered),
	define("var_pop", "x", "", bindSpread(0, false), unordered),
	define("stddev_samp stddev", "x", "", bindSpread(1, true), unordered),
	define("stddev_pop", "x", "", bindSpread(0, true), unordered),
	define("first first_with_time", "x[, by[, ignored]]", "x, even if NULL, in the row with the least by, which is by default the time column. "+
		"Also `(x ORDER BY by)`. Of rows that tie, the least x", bindPick(false, true), ofRows),
	define("last last_with_time", "x[, by[, ignored]]", "The same with the greatest", bindPick(true, true), ofRows),
	define("arg_min min_by", "x, by", "FIRST among the rows whose x is not NULL", bindPick(false, false), unordered),
	define("arg_max max_by", "x, by", "", bindPick(true, false), unordered),
	define("histogram", "x, low or edges[, high, n]", "An array with the count in each of n equal bins, or between the edges of an array. "+
		"A bin includes its lower edge, and the last also its upper", bindBins, unordered),
}

var functions = func() map[string]*function {
	byKey := map[string]*function{}
	for i, f := range reference {
		for name := range strings.FieldsSeq(f.Names) {
			byKey[expr.Key(name)] = &reference[i]
		}
	}
	return byKey
}()

// Reference lists the aggregate functions.
func Reference() expr.Family {
	family := expr.Family{Title: "Aggregates"}
	for _, f := range reference {
		family.Functions = append(family.Functions, f.Signature)
	}
	return family
}

var percentInName = regexp.MustCompile(`^(percentile[a-z]*)(\d{1,3})$`)

// find returns the function that node calls or nil, and the argument that its name may end in.
func find(node *sql.Expr) (*function, []*sql.Expr) {
	if node.Kind != sql.Call {
		return nil, nil
	}
	key := expr.Key(node.Name)
	if f := functions[key]; f != nil || !strings.HasPrefix(key, "percentile") {
		return f, nil
	}
	parts := percentInName.FindStringSubmatch(key)
	if parts == nil {
		return nil, nil
	}
	percent, _ := strconv.ParseInt(parts[2], 10, 64)
	return functions[parts[1]], []*sql.Expr{{Pos: node.Pos, Index: sql.Keyword, Literal: sql.Literal{Type: schema.BigInt, Value: vector.Value{Int: percent}}}}
}

// Is reports whether node calls an aggregate function, with or without OVER.
func Is(node *sql.Expr) bool {
	f, _ := find(node)
	return f != nil
}

// Expand returns what an aggregate that is only a shorthand stands for, or else nil.
func Expand(node *sql.Expr) *sql.Expr {
	f, _ := find(node)
	if f == nil || f.bind != nil || f.CheckArity(node.Name, len(node.Args)) != nil {
		return nil
	}
	plain, last := *node, len(node.Args)-1
	switch name, _, _ := strings.Cut(f.Names, " "); {
	case name == "min_max_range":
		other := plain
		plain.Name, other.Name = "max", "min"
		return &sql.Expr{Kind: sql.Operator, Pos: node.Pos, Name: "-", Args: []*sql.Expr{&plain, &other}}
	case strings.HasPrefix(name, "distinct_"):
		plain.Name, plain.Distinct = strings.TrimPrefix(name, "distinct_"), true
	default:
		if plain.Name, plain.Args, plain.Filter = strings.TrimSuffix(name, "_if"), node.Args[:last], node.Args[last]; node.Filter != nil {
			plain.Filter = &sql.Expr{Kind: sql.Operator, Pos: node.Pos, Name: "and", Args: []*sql.Expr{node.Filter, plain.Filter}}
		}
	}
	return &plain
}

// Bind binds a node for which Is holds and Expand gives nil. time is the time column, or nil.
func Bind(b *expr.Binder, node *sql.Expr, time *expr.Expr) (call Call, err error) {
	f, implied := find(node)
	nodes, name := slices.Concat(node.Args, implied), strings.ToUpper(node.Name)
	switch {
	case len(node.OrderBy) == 1 && f.ordering == ofValues:
		nodes = append([]*sql.Expr{node.OrderBy[0].Expr}, nodes...)
	case len(node.OrderBy) == 1 && f.ordering == ofRows && len(nodes) == 1:
		if nodes = append(nodes, node.OrderBy[0].Expr); node.OrderBy[0].Descending {
			f = functions[map[bool]string{true: "last", false: "first"}[f == functions["first"]]]
		}
	case len(node.OrderBy) == 1 && f.ordering == ofOwnValues && len(nodes) > 0 && node.OrderBy[0].Expr.String() == nodes[0].String():
	case len(node.OrderBy) > 0:
		return call, b.Errorf(errcode.Unsupported, node, "%s cannot have this ORDER BY", name)
	}
	if node.IgnoreNulls && f.ordering == ofRows {
		return call, b.Errorf(errcode.Unsupported, node, "%s cannot IGNORE NULLS; ARG_MIN and ARG_MAX do", name)
	}
	if f == functions["count"] && len(nodes) == 1 && (nodes[0].Kind == sql.Star || nodes[0].Kind == sql.Name && nodes[0].Name == "*") {
		nodes = nil
	}
	if err := f.CheckArity(name, len(nodes)); err != nil {
		return call, b.Locate(node, err)
	}
	args := make([]*expr.Expr, len(nodes))
	for i, arg := range nodes {
		if args[i], err = b.Bind(arg); err != nil {
			return call, err
		}
	}
	if f.ordering == ofRows && len(args) == 1 && time != nil {
		args = append(args, time)
	}
	if call, err = f.bind(b, args); err == nil && node.Distinct {
		call, err = overDistinct(call, args)
	}
	if err != nil {
		return call, b.Errorf(errcode.Of(err), node, "%s: %v", name, err)
	}
	call.reversed = f.ordering != ofRows && len(node.OrderBy) == 1 && node.OrderBy[0].Descending
	if node.Filter != nil {
		call.State.Filter, err = b.BindCondition(node.Filter)
	}
	return call, err
}

// BindMetric binds the State of a metric of a star-tree, for which a percentile needs no fraction.
func BindMetric(b *expr.Binder, node *sql.Expr) (State, error) {
	f, implied := find(node)
	if f != nil && len(node.Args) == 1 && implied == nil && strings.HasPrefix(f.Args, "x, ") && strings.Contains(f.Names, "percentile") {
		completed := *node
		completed.Args = append(node.Args[:1:1], &sql.Expr{Index: sql.Keyword, Literal: sql.Literal{Type: schema.BigInt}})
		node = &completed
	}
	var call Call
	var err error
	if f != nil && f.bind != nil && node.Filter == nil && node.Over == nil {
		if call, err = Bind(b, node, nil); err != nil || call.State.family.stored {
			return call.State, err
		}
	}
	return State{}, b.Errorf(errcode.InvalidTable, node,
		"%s is not a COUNT, SUM, MIN, MAX, AVG, APPROX_PERCENTILE, APPROX_COUNT_DISTINCT or variance, without DISTINCT or FILTER", node)
}

func requireNumber(arg *expr.Expr) error {
	if !arg.Type.IsNumeric() && arg.Type != schema.Null {
		return errcode.TypeMismatch.Errorf("expected a number, found a %s", arg.Type)
	}
	return nil
}

// fractionOf reads a fraction that is written on a scale from 0 to whole.
func fractionOf(b *expr.Binder, arg *expr.Expr, whole float64) (float64, error) {
	f, err := b.Number(arg)
	if err != nil || !(0 <= f && f <= whole) {
		return 0, errcode.InvalidValue.Errorf("expected a number from 0 to %v, such as %v", whole, 95*whole/100)
	}
	return f / whole, nil
}
