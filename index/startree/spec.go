// Package startree pre-aggregates a segment by tenant, time and the declared dimensions.
//
// A tenant's rows are cut into nested spans: all of them, then by 24, 6 and 1 hours and by 15, 5
// and 1 minutes. A span has a node for each of some subsets of the dimensions, the others being
// starred, and a node has one record of aggregate states per combination of their values. The star
// of the tenant itself is a second tree, in which all rows are one tenant's.
//
// Invariants:
//   - A node covers every row of its span exactly once.
//   - Any node may be missing, and so may any metric of a node. Rows that Cover leaves out are
//     scanned, so the tree changes the speed of an answer and never the answer.
//   - A node is kept only where it is much smaller than the rows that it stands for.
package startree

import (
	"slices"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

// maxMetrics is the width of a node's bit set of metrics.
const maxMetrics = 32

// Spec is a table's declared tree.
type Spec struct {
	table   *schema.Table
	metrics []metric
}

type metric struct {
	aggregate.State
	fingerprint string
}

// Compile binds the table's star_tree_metrics. COUNT(*) is always among them.
// It returns nil for a table without a tree.
func Compile(t *schema.Table) (*Spec, error) {
	if !t.HasTree() {
		return nil, nil
	}
	s := &Spec{table: t}
	s.add(aggregate.CountRows)
	if t.TreeMetrics != "" {
		if err := s.bindMetrics(); err != nil {
			return nil, errcode.InvalidTable.Errorf("table %q: option star_tree_metrics: %w", t.Name, err)
		}
	}
	return s, nil
}

func (s *Spec) bindMetrics() error {
	nodes, err := sql.ParseExprs(s.table.TreeMetrics)
	if err != nil {
		return err
	}
	b := expr.NewBinder(s.table.TreeMetrics)
	b.Resolve = func(node *sql.Expr) (*expr.Expr, error) { return b.TableColumn(s.table, node), nil }
	for _, node := range nodes {
		state, err := aggregate.BindMetric(b, node)
		if err != nil {
			return err
		}
		if !s.add(state) {
			return b.Errorf(errcode.InvalidTable, node, "%s depends on when or in which time zone it is asked", node)
		}
		if len(s.metrics) > maxMetrics {
			return b.Errorf(errcode.InvalidTable, node, "the limit is %d metrics, COUNT(*) included", maxMetrics)
		}
	}
	return nil
}

func (s *Spec) add(state aggregate.State) (stable bool) {
	fingerprint, stable := state.Fingerprint(s.table.Columns)
	if stable && !s.HasMetric(fingerprint) {
		s.metrics = append(s.metrics, metric{state, fingerprint})
	}
	return stable
}

// Reads reports whether building the tree needs the column at the given position.
func (s *Spec) Reads(position int) bool {
	found := position == s.table.Time || slices.Contains(s.table.TreeDimensions, position)
	for _, m := range s.metrics {
		if m.Arg != nil {
			m.Arg.Walk(func(e *expr.Expr) bool {
				found = found || e.Reads == position
				return !found
			})
		}
	}
	return found
}

// HasMetric reports whether a state with the given fingerprint is declared.
func (s *Spec) HasMetric(fingerprint string) bool {
	return slices.ContainsFunc(s.metrics, func(m metric) bool { return m.fingerprint == fingerprint })
}
