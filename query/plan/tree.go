package plan

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/index/startree"
)

// treeNeed works out what p needs of a star-tree, or why none can serve it.
func treeNeed(p *Plan) (_ *startree.Need, whyNot string) {
	t := p.Table
	switch {
	case t == nil || !t.HasTree():
		return nil, "the table has none"
	case !p.Grouped:
		return nil, "the query returns rows, not aggregates"
	case len(p.Steps) > 0:
		return nil, "rows are joined or unnested before they are aggregated"
	}
	spec, err := startree.Compile(t)
	if err != nil {
		return nil, err.Error()
	}
	need := &startree.Need{}
	perRecord := slices.Clone(p.Keys)
	for _, c := range slices.Concat(p.RisingBounds, p.Conditions) {
		perRecord = append(perRecord, c.Expr)
	}
	for i, state := range p.States {
		fingerprint, stable := state.Fingerprint(t.Columns)
		if !stable || !spec.HasMetric(fingerprint) {
			call := slices.IndexFunc(p.Calls, func(c Call) bool { return c.StateIndex == i })
			return nil, p.Text.Calls[call] + " is not among its metrics"
		}
		if need.Fingerprints = append(need.Fingerprints, fingerprint); state.Filter != nil {
			perRecord = append(perRecord, state.Filter)
		}
	}
	visit := func(e *expr.Expr) bool {
		switch {
		case e.IsBucketOfColumn() && e.Reads == t.Time:
			need.Buckets = appendNew(need.Buckets, e.Bucket)
			return false
		case !e.IsColumn():
		case e.Reads == t.Tenant:
			need.ByTenant = true
		case e.Reads == t.Time:
			whyNot = fmt.Sprintf("%s is used other than as a bound or in buckets", t.Columns[t.Time].Name)
		case slices.Contains(t.TreeDimensions, e.Reads):
			need.ColumnIDs = appendNew(need.ColumnIDs, t.Columns[e.Reads].ID)
		default:
			whyNot = t.Columns[e.Reads].Name + " is not among its dimensions"
		}
		return true
	}
	for _, e := range perRecord {
		if e.Walk(visit); whyNot != "" {
			return nil, whyNot
		}
	}
	return need, ""
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
