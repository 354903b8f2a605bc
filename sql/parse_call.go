package sql

import (
	"strings"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

func (p *parser) function(pos int, name string, args ...*Expr) *Expr {
	return p.node(&Expr{Kind: Call, Pos: pos, Name: name, Args: args})
}

func (p *parser) call() *Expr {
	name := p.advance()
	e := &Expr{Kind: Call, Pos: name.pos, Name: strings.ToLower(name.text)}
	p.expect("(")
	if !p.token.is(")") && !p.wordyArguments(e) {
		e.Distinct = !p.accept("all") && p.accept("distinct")
		p.list(func() { e.Args = append(e.Args, p.exprOrStar()) })
		p.moreWordyArguments(e)
		e.OrderBy = p.orderBy()
	}
	e.IgnoreNulls = p.acceptPair("ignore", "nulls")
	p.expect(")")
	// Without OVER, the words belong to an enclosing call: LAG(ABS(x) IGNORE NULLS).
	if ahead := *p; ahead.acceptPair("ignore", "nulls") && ahead.token.is("over") {
		*p, e.IgnoreNulls = ahead, true
	}
	if p.acceptPair("within", "group") {
		p.expect("(")
		e.OrderBy = p.orderBy()
		p.expect(")")
	}
	if p.acceptPair("filter", "(") {
		p.expect("where")
		e.Filter = p.expr()
		p.expect(")")
	}
	if p.accept("over") {
		e.Over = p.window()
	}
	return p.node(e)
}

// wordyArguments parses the arguments of the standard's functions that have words for commas.
func (p *parser) wordyArguments(e *Expr) bool {
	switch trim := map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}[strings.ToLower(p.token.text)]; {
	case e.Name == "extract" && p.token.kind == wordToken && p.peek().is("from"):
		part := keyword(p.token.pos, schema.Varchar, vector.Value{Str: strings.ToLower(p.advance().text)})
		p.advance()
		e.Name, e.Args = "date_part", []*Expr{part, p.expr()}
	case e.Name == "position":
		wanted := p.nested(concatLevel)
		p.expect("in")
		e.Name, e.Args = "strpos", []*Expr{p.expr(), wanted}
	case e.Name == "trim" && trim != "":
		if p.advance(); !p.token.is("from") {
			e.Args = []*Expr{p.expr()}
		}
		p.expect("from")
		e.Name, e.Args = trim, append([]*Expr{p.expr()}, e.Args...)
	default:
		return false
	}
	return true
}

func (p *parser) moreWordyArguments(e *Expr) {
	if e.Name == "substring" && len(e.Args) == 1 && p.accept("from") {
		if e.Args = append(e.Args, p.expr()); p.accept("for") {
			e.Args = append(e.Args, p.expr())
		}
	}
}

func (p *parser) cast(pos int, name string) *Expr {
	p.expect("(")
	e := &Expr{Kind: Cast, Pos: pos, Name: name, Args: []*Expr{p.expr()}}
	if p.expect("as"); e.Args[0].Kind == Constant && p.accept("interval") {
		e.Kind, e.Name = Interval, ""
	} else {
		e.Type = p.typeName()
	}
	p.expect(")")
	return p.node(e)
}

func (p *parser) array(pos int) *Expr {
	var elements []*Expr
	if !p.token.is("]") {
		elements = p.exprList()
	}
	p.expect("]")
	return p.function(pos, "array", elements...)
}

// subquery parses a query and its closing parenthesis.
func (p *parser) subquery(kind ExprKind, pos int) *Expr {
	e := &Expr{Kind: kind, Pos: pos, Query: p.query()}
	p.expect(")")
	return e
}
