package sql

import (
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Precedences, loosest first.
const (
	orLevel = iota
	andLevel
	notLevel
	isLevel
	compareLevel
	matchLevel // BETWEEN, IN, LIKE
	concatLevel
	addLevel
	multiplyLevel
	signLevel
	atomLevel
)

var binaryLevels = map[string]int{
	"=": compareLevel, "<>": compareLevel, "<": compareLevel, "<=": compareLevel, ">": compareLevel, ">=": compareLevel,
	"||": concatLevel, "+": addLevel, "-": addLevel, "*": multiplyLevel, "/": multiplyLevel, "%": multiplyLevel,
	"//": multiplyLevel, "->": concatLevel, "->>": concatLevel,
}

var operatorSynonyms = map[string]string{"!=": "<>", "==": "="}

var intervalUnits = wordSet("millisecond second minute hour day week month quarter year")

// node completes e and enforces the limit on depth.
func (p *parser) node(e *Expr) *Expr {
	for _, arg := range e.Args {
		e.height = max(e.height, arg.height+1)
	}
	if e.Filter != nil {
		e.height = max(e.height, e.Filter.height+1)
	}
	if e.height > MaxChain {
		p.fail(errcode.LimitExceeded, e.Pos, "more than %d operators are chained, which is the limit on nesting them", MaxChain)
	}
	return e
}

func (p *parser) operator(pos int, name string, args ...*Expr) *Expr {
	return p.node(&Expr{Kind: Operator, Pos: pos, Name: name, Args: args})
}

func (p *parser) exprList() []*Expr {
	var list []*Expr
	p.list(func() { list = append(list, p.expr()) })
	return list
}

func (p *parser) exprOrStar() *Expr {
	if pos := p.token.pos; p.accept("*") {
		return &Expr{Kind: Star, Pos: pos}
	}
	return p.expr()
}

func (p *parser) expr() *Expr { return p.nested(orLevel) }

// nested parses an expression one level of nesting down.
func (p *parser) nested(level int) *Expr {
	if !p.descend() {
		return &Expr{}
	}
	defer p.ascend()
	return p.binary(level)
}

// binary parses an expression whose operators bind at least as tightly as level.
func (p *parser) binary(level int) *Expr {
	left := p.prefix()
	for {
		next := p.infix(left, level)
		if next == nil {
			return left
		}
		left = next
	}
}

func (p *parser) prefix() *Expr {
	switch pos := p.token.pos; {
	case p.accept("not"):
		return p.operator(pos, "not", p.nested(notLevel))
	case p.accept("-"):
		return p.operator(pos, "-", p.nested(signLevel))
	case p.accept("+"):
		return p.nested(signLevel)
	}
	return p.primary()
}

// infix extends left by one operator, or returns nil if none of at least that level follows.
func (p *parser) infix(left *Expr, level int) *Expr {
	pos, name := p.token.pos, p.token.text
	if synonym, ok := operatorSynonyms[name]; ok {
		name = synonym
	}
	if own, ok := binaryLevels[name]; ok && own >= level {
		p.advance()
		return p.operator(pos, name, left, p.binary(own+1))
	}
	switch {
	case left.Kind == Constant && p.acceptPair("::", "interval"):
		return p.node(&Expr{Kind: Interval, Pos: left.Pos, Args: []*Expr{left}})
	case p.accept("::"):
		return p.node(&Expr{Kind: Cast, Pos: pos, Name: "cast", Args: []*Expr{left}, Type: p.typeName()})
	case p.accept("["):
		index := p.expr()
		p.expect("]")
		return p.function(pos, "element_at", left, index)
	case p.token.is("at") && p.peek().is("time"):
		p.fail(errcode.Unsupported, pos, "AT TIME ZONE is not supported; set the option time_zone, or give DATE_TRUNC the zone as its third argument")
	case p.token.is("~") || p.token.is("!") && p.peek().is("~"):
		p.fail(errcode.Unsupported, pos, "~ means different things in different systems; use REGEXP_MATCHES or REGEXP_FULL_MATCH")
	case level <= orLevel && p.token.is("or"):
		return p.junction(left, "or", andLevel)
	case level <= andLevel && p.token.is("and"):
		return p.junction(left, "and", notLevel)
	case level <= isLevel && p.accept("is"):
		return p.negatedIf(p.accept("not"), p.isTest(pos, left))
	case level <= matchLevel && p.accept("not"):
		test := p.match(left)
		if test == nil {
			p.expected("BETWEEN, IN or LIKE")
			return nil
		}
		return p.negatedIf(true, test)
	case level <= matchLevel:
		return p.match(left)
	}
	return nil
}

// junction parses a whole run of AND or OR into one node, however long it is.
func (p *parser) junction(first *Expr, name string, operandLevel int) *Expr {
	pos, args := p.token.pos, []*Expr{first}
	for p.accept(name) {
		args = append(args, p.binary(operandLevel))
	}
	return p.operator(pos, name, args...)
}

func (p *parser) negatedIf(negated bool, e *Expr) *Expr {
	if negated {
		return p.operator(e.Pos, "not", e)
	}
	return e
}

func (p *parser) isTest(pos int, left *Expr) *Expr {
	if p.acceptPair("distinct", "from") {
		return p.operator(pos, "is distinct from", left, p.binary(isLevel+1))
	}
	for _, what := range []string{"null", "true", "false"} {
		if p.accept(what) {
			return p.operator(pos, "is "+what, left)
		}
	}
	p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	return left
}

func (p *parser) match(left *Expr) *Expr {
	switch pos := p.token.pos; {
	case p.accept("between"):
		low := p.binary(matchLevel + 1)
		p.expect("and")
		return p.operator(pos, "between", left, low, p.binary(matchLevel+1))
	case p.accept("in"):
		if p.expect("("); p.atQuery() {
			return p.operator(pos, "in", left, p.subquery(Subquery, pos))
		}
		args := append([]*Expr{left}, p.exprList()...)
		p.expect(")")
		return p.operator(pos, "in", args...)
	case p.token.is("like") || p.token.is("ilike"):
		name := strings.ToLower(p.advance().text)
		args := []*Expr{left, p.binary(matchLevel + 1)}
		if p.accept("escape") {
			args = append(args, p.binary(matchLevel+1))
		}
		return p.operator(pos, name, args...)
	}
	return nil
}

func keyword(pos int, t schema.Type, v vector.Value) *Expr {
	return &Expr{Kind: Constant, Pos: pos, Literal: Literal{t, v}, Index: Keyword}
}

// typedLiterals are the words that may stand before a string, as in DATE '2027-01-31'.
var typedLiterals = map[string]schema.Type{"timestamp": schema.Timestamp, "timestamptz": schema.Timestamp, "date": schema.Date, "json": schema.JSON}

func (p *parser) primary() *Expr {
	pos := p.token.pos
	switch typed := typedLiterals[strings.ToLower(p.token.text)]; {
	case p.token.kind >= stringToken:
		return p.constant()
	case p.accept("null"):
		return keyword(pos, schema.Null, vector.Value{Null: true})
	case p.accept("true"):
		return keyword(pos, schema.Boolean, vector.Bool(true))
	case p.accept("false"):
		return keyword(pos, schema.Boolean, vector.Bool(false))
	case p.accept("("):
		if p.atQuery() {
			return p.subquery(Subquery, pos)
		}
		e := p.expr()
		if p.token.is(",") {
			p.fail(errcode.Unsupported, pos, "a row of several values is not supported; compare each by itself")
		}
		p.expect(")")
		return e
	case p.acceptPair("exists", "("):
		return p.subquery(Exists, pos)
	case p.accept("[") || p.acceptPair("array", "["):
		return p.array(pos)
	case p.accept("case"):
		return p.caseExpr(pos)
	case p.token.is("cast") || p.token.is("try_cast") && p.peek().is("("):
		return p.cast(pos, strings.ToLower(p.advance().text))
	case (p.token.is("current_timestamp") || p.token.is("current_date")) && !p.peek().is("("):
		return p.function(pos, strings.ToLower(p.advance().text))
	case p.token.is("interval") && p.peek().kind >= stringToken:
		return p.interval()
	case typed != schema.Null && p.peek().kind >= stringToken:
		p.advance()
		return p.node(&Expr{Kind: Cast, Pos: pos, Name: "cast", Args: []*Expr{p.constant()}, Type: typed})
	case p.token.kind == wordToken && (p.atName() || p.token.is("all")) && p.peek().is("("):
		return p.call()
	}
	e := &Expr{Kind: Name, Pos: pos, Name: p.name("an expression")}
	for p.accept(".") {
		if e.Qualifier = e.Name; p.accept("*") {
			e.Kind, e.Name = Star, ""
			break
		}
		e.Name = p.name("a column's name")
	}
	return e
}

func (p *parser) constant() *Expr {
	t := p.advance()
	e := &Expr{Kind: Constant, Pos: t.pos, Index: p.literals}
	p.literals++
	if p.err == nil {
		var err error
		if e.Literal, err = p.literal(t, p.params); err != nil {
			p.stop(err)
		}
	}
	return e
}

func (p *parser) interval() *Expr {
	e := &Expr{Kind: Interval, Pos: p.advance().pos}
	e.Args = []*Expr{p.constant()}
	if unit := strings.TrimSuffix(strings.ToLower(p.token.text), "s"); intervalUnits[unit] {
		e.Name = unit
		p.advance()
	}
	return p.node(e)
}

// caseExpr parses both forms of CASE into the one that has conditions.
func (p *parser) caseExpr(pos int) *Expr {
	e := &Expr{Kind: Case, Pos: pos}
	var subject *Expr
	if !p.token.is("when") {
		subject = p.expr()
	}
	for len(e.Args) == 0 || p.token.is("when") {
		p.expect("when")
		condition := p.expr()
		if subject != nil {
			condition = p.operator(condition.Pos, "=", subject, condition)
		}
		p.expect("then")
		e.Args = append(e.Args, condition, p.expr())
	}
	otherwise := p.clause("else")
	if otherwise == nil {
		otherwise = keyword(pos, schema.Null, vector.Value{Null: true})
	}
	e.Args = append(e.Args, otherwise)
	p.expect("end")
	return p.node(e)
}
