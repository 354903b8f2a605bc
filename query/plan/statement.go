package plan

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/aggregate"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
)

// MostStages limits a statement.
const MostStages = 500

var (
	errResultTooLarge = errcode.LimitExceeded.Errorf("the result passes the limit of 1,000,000 rows; add a LIMIT or a filter")
	errJoinTooLarge   = errcode.LimitExceeded.Errorf("the right side of a join passes the limit of 1,000,000 rows; " +
		"put the larger table first, or join a subquery that filters or aggregates it")
)

// Reference lists every function, by family.
func Reference() []expr.Family {
	return append(expr.Reference(), aggregate.Reference(), windowReference())
}

// planner holds the state of planning one statement.
type planner struct {
	root   *expr.Binder
	text   string
	tables Tables
	scope  tenancy.Scope
	// filters are the scope's, and refer to literals.
	filters  []filter
	literals []sql.Literal

	stages      []*Plan
	hasSubquery bool
}

// environment is the names that a query has from around it.
type environment struct {
	named *namedQuery
	// outer is the query that this one is an expression of, or nil.
	outer *selection
}

// namedQuery is an entry of WITH, in a list with those that it can see.
type namedQuery struct {
	*sql.TableRef
	around environment
	stage  *Plan // once its rows are needed
}

func (e environment) with(list []*sql.TableRef) environment {
	for _, ref := range list {
		e.named = &namedQuery{TableRef: ref, around: e}
	}
	return e
}

func (e environment) find(name string) *namedQuery {
	named := e.named
	for named != nil && !strings.EqualFold(named.Alias, name) {
		named = named.around.named
	}
	return named
}

func (p *planner) errorf(code errcode.Code, pos int, format string, args ...any) error {
	return sql.ErrorAt(code, p.text, pos, format, args...)
}

func (p *planner) statement(query *sql.Query) (*Statement, error) {
	p.root.OtherFunctions = []expr.Family{aggregate.Reference(), windowReference()}
	result, err := p.query(query, environment{})
	if err != nil {
		return nil, err
	}
	result.plan.TooMany = errResultTooLarge
	for _, stage := range p.stages {
		// The value of a subquery can decide the access path, so it is worked out even for EXPLAIN.
		stage.Dry, stage.Timed = query.Explain && !query.Analyze && !p.hasSubquery, query.Analyze
		stage.Tree, stage.Text.WhyNoTree = treeNeed(stage)
	}
	return &Statement{query.Explain, query.Analyze, p.stages}, nil
}

// stage is a Plan being made.
type stage struct {
	*expr.Binder
	*planner
	plan *Plan
	// width counts the columns of the source and of the steps so far.
	width int
	// conjuncts filter the joined rows. They get their places once all are known.
	conjuncts []*expr.Expr
	// narrowable are the steps whose Input is theirs alone, and so need give only what they read.
	narrowable []*Step
}

func (p *planner) newStage() *stage {
	return &stage{Binder: p.root.Fork(), planner: p, plan: &Plan{Limit: NoLimit}}
}

// commit appends the stage to the statement.
func (s *stage) commit(pos int) error {
	if s.plan.Number = len(s.stages); len(s.stages) == MostStages {
		return s.errorf(errcode.LimitExceeded, pos, "the statement passes the limit of %d subqueries, joins and branches", MostStages)
	}
	s.stages = append(s.stages, s.plan)
	return nil
}

// query plans q, and returns its last stage.
func (p *planner) query(q *sql.Query, around environment) (_ *stage, err error) {
	b := newSelection(p.newStage(), q, around.with(q.With))
	if q.Select == nil {
		err = b.bindBranches()
	} else {
		err = b.bindFrom()
	}
	if err == nil {
		err = b.bindClauses()
	}
	return b.stage, err
}

// bindBranches makes a union the source, from which all is selected.
func (b *selection) bindBranches() error {
	var branches []*stage
	var columns []schema.Column
	for i, q := range b.query.Branches {
		branch, err := b.planner.query(q, b.environment)
		if err != nil {
			return err
		} else if i == 0 {
			columns = slices.Clone(branch.plan.Columns)
		} else if len(branch.plan.Columns) != len(columns) {
			return b.errorf(errcode.InvalidQuery, q.Pos, "this branch of the UNION has %d columns, and the first has %d", len(branch.plan.Columns), len(columns))
		}
		for i, c := range branch.plan.Columns {
			t, ok := expr.Wider(columns[i].Type, c.Type)
			if !ok {
				return b.errorf(errcode.TypeMismatch, q.Pos, "column %d of the UNION is a %s here and a %s before; CAST one of them", i+1, c.Type, columns[i].Type)
			}
			columns[i].Type = t
		}
		branches, b.plan.Inputs = append(branches, branch), append(b.plan.Inputs, branch.plan.Number)
	}
	for _, branch := range branches {
		if err := branch.castOutputs(columns); err != nil {
			return err
		}
	}
	b.relations = []*relation{b.addColumns("", columns)}
	return nil
}

func (s *stage) castOutputs(to []schema.Column) error {
	p := s.plan
	for i, c := range to {
		cast, err := s.Cast(p.Outputs[i], c.Type)
		if err != nil {
			return err
		}
		p.Outputs[i], p.Columns[i].Type = cast, c.Type // widening keeps the order
	}
	return nil
}

// bindSubquery binds a node that has a subquery: a value, EXISTS or IN.
func (b *selection) bindSubquery(node, subquery *sql.Expr) (*expr.Expr, error) {
	s, err := b.planner.query(subquery.Query, environment{b.named, b})
	if err != nil {
		return nil, err
	}
	inner := s.plan
	b.hasSubquery, b.plan.Needs = true, append(b.plan.Needs, inner.Number)
	if node == subquery && (inner.Limit == NoLimit || inner.Limit > 2) {
		inner.Limit = 2 // enough to tell none from one from more
	}
	switch {
	case subquery.Kind == sql.Exists:
		return b.Exists(inner.Number), nil
	case len(inner.Columns) != 1:
		return nil, b.Errorf(errcode.InvalidQuery, subquery, "this subquery must have one column, and has %d", len(inner.Columns))
	case node == subquery:
		return b.Scalar(inner.Number, inner.Columns[0].Type), nil
	}
	if !inner.Grouped && inner.Limit == NoLimit && inner.Offset == 0 {
		inner.Order, inner.Text.Order, inner.Outputs = nil, nil, inner.Outputs[:1]
		s.groupByOutputs() // each value is needed once
	}
	left, err := b.Bind(node.Args[0])
	if err != nil {
		return nil, err
	}
	e, err := b.In(left, inner.Number, inner.Columns[0].Type)
	if err != nil {
		return nil, b.Locate(node, err)
	}
	return e, nil
}
