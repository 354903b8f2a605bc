package plan

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
)

// bindConjuncts binds a condition, which may be nil, and splits it at each AND.
func (b *selection) bindConjuncts(clause string, node *sql.Expr) (conjuncts []*expr.Expr, _ error) {
	if node == nil {
		return nil, nil
	}
	// Only here do literals vary from call to call. Elsewhere they name columns and decide
	// which expressions are equal, so each value gets a plan of its own.
	b.Parameterize = true
	b.enter(clause, aliases)
	condition, err := b.BindCondition(node)
	if b.Parameterize = false; err != nil {
		return nil, err
	}
	return splitAnd(condition), nil
}

func splitAnd(condition *expr.Expr) (conjuncts []*expr.Expr) {
	condition.Walk(func(e *expr.Expr) bool {
		if e.Name != "and" {
			conjuncts = append(conjuncts, e)
		}
		return e.Name == "and"
	})
	return conjuncts
}

// columnsOf returns the least and the greatest column that e reads.
func columnsOf(e *expr.Expr) (least, greatest int) {
	least, greatest = math.MaxInt, -1
	e.Walk(func(e *expr.Expr) bool {
		if e.Reads >= 0 {
			least, greatest = min(least, e.Reads), max(greatest, e.Reads)
		}
		return e.Reads == expr.ManyColumns
	})
	return least, greatest
}

// placeConjuncts applies each conjunct as soon as its columns are there, and finds the joins' keys.
func (s *stage) placeConjuncts() {
	p := s.plan
	var others []Condition
	for _, e := range s.conjuncts {
		_, last := columnsOf(e)
		var step *Step
		for _, candidate := range p.Steps {
			if candidate.First <= last {
				step = candidate
			}
		}
		switch c := classify(e); {
		case step != nil && (step.Left || step.Unnest != nil):
			step.After = append(step.After, e)
		case step != nil:
			step.On = append(step.On, e)
		case p.Table == nil || c.Op == "":
			others = append(others, Condition{Expr: e})
		case c.Column == schema.NoColumn && e.Args[0].RisesWith(p.Table.Time):
			p.RisingBounds = append(p.RisingBounds, withZones(c))
		case c.Column == schema.NoColumn:
			others = append(others, Condition{Expr: e})
		case c.Column == p.Table.Time && len(c.Constants) == 1:
			p.TimeBounds = append(p.TimeBounds, c)
		default:
			p.Conditions = append(p.Conditions, c)
		}
	}
	p.Conditions = append(p.Conditions, others...)
	for _, step := range p.Steps {
		step.On = slices.DeleteFunc(step.On, step.takeKey)
	}
}

// takeKey adds e to the keys if it equates something of the rows with something of the Input.
func (step *Step) takeKey(e *expr.Expr) bool {
	for side := 0; side < 2 && e.Name == "="; side++ {
		probe, build := e.Args[side], e.Args[1-side]
		_, lastProbed := columnsOf(probe)
		if firstBuilt, _ := columnsOf(build); !probe.IsConstant() && !build.IsConstant() && lastProbed < step.First && firstBuilt >= step.First {
			step.Probe, step.Build = append(step.Probe, probe), append(step.Build, build)
			return true
		}
	}
	return false
}

// classify fills in Op and Constants for a comparison with constants, and Column if that is of a bare one.
func classify(e *expr.Expr) Condition {
	if e.Element != nil {
		if c := classify(e.Element); c.Op != "" && c.Column == 0 && e.Args[0].IsColumn() {
			c.Expr, c.Column, c.OfElements = e, e.Args[0].Reads, true
			return c
		}
	}
	c := Condition{Expr: e, Op: e.Name, Column: schema.NoColumn}
	if c.Op == "in" {
		c.Op = "="
	}
	if !slices.Contains([]string{"=", "<", "<=", ">", ">="}, c.Op) || slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !arg.IsConstant() }) ||
		e.Args[0].Type.IsArray() {
		return Condition{Expr: e}
	}
	if c.Constants = e.Args[1:]; e.Args[0].IsColumn() {
		c.Column = e.Args[0].Reads
	}
	return c
}

func withZones(c Condition) Condition {
	for e := c.Expr.Args[0]; !e.IsColumn(); e = e.Args[0] {
		if e.Bucket.Zone != nil || e.Contextual {
			c.Zones = append(c.Zones, e.Bucket.Zone)
		}
		c.Displaced = c.Displaced || !e.Args[0].IsColumn() && e.Name != "relabel" || e.Bucket.Width == calendar.Interval{}
	}
	return c
}

// narrowInputs drops the columns that nothing reads from the tables that are joined.
func (b *selection) narrowInputs() {
	p, read := b.plan, map[int]bool{}
	places := slices.Concat(pointersTo(p.Outputs, p.Keys, b.conjuncts), b.windowPlaces())
	for i := range p.States {
		places = append(append(places, p.States[i].Inputs()...), &p.States[i].Filter)
	}
	for _, step := range p.Steps {
		places = append(append(places, pointersTo(step.Probe, step.Build, step.On)...), &step.Unnest)
	}
	for _, place := range places {
		if *place != nil && len(b.narrowable) > 0 {
			(*place).Walk(func(e *expr.Expr) bool {
				read[e.Reads] = true
				return e.Reads == expr.ManyColumns
			})
		}
	}
	for _, step := range b.narrowable {
		input, kept := b.stages[step.Input], 0
		for i := range step.Positions {
			if step.Positions[i] = -1; read[step.First+i] || kept == 0 && i == len(step.Positions)-1 {
				input.Outputs[kept], input.Columns[kept], step.Positions[i] = input.Outputs[i], input.Columns[i], kept
				kept++
			}
		}
		input.Outputs, input.Columns = input.Outputs[:kept], input.Columns[:kept]
	}
}
