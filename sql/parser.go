package sql

import (
	"strings"

	"github.com/gamaydb/gamay/errcode"
)

// reserved words cannot be unquoted names. The list is short, so that columns such as date,
// table or offset need no quotes.
var reserved = wordSet("all and as between by case cast distinct else end false from group having ilike in is " +
	"like limit not null on or order select then true union when where with")

// clauseWords may follow an expression or a table, so they are an alias only after AS.
var clauseWords = wordSet("asc cross desc escape except fetch filter full inner intersect join left natural nulls " +
	"offset outer over qualify right using window")

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// parser is recursive descent with one token of lookahead. Its first error sticks and makes the
// rest of the input look empty, which ends every loop.
type parser struct {
	lexer
	params   Params
	token    token
	literals int
	nesting  int
	err      error
}

func parse[T any](text string, params Params, rule func(*parser) T) (T, error) {
	var none T
	l, err := newLexer(text)
	if err != nil {
		return none, err
	}
	p := &parser{lexer: l, params: params}
	p.advance()
	result := rule(p)
	if p.accept(";"); p.token.kind != endToken {
		p.expected("the end of the statement")
	}
	if p.err != nil {
		return none, p.err
	}
	return result, nil
}

// Parse reads one statement.
func Parse(text string, params Params) (Statement, error) {
	return parse(text, params, (*parser).statement)
}

// ParseExprs reads a list of expressions with commas between them.
func ParseExprs(text string) ([]*Expr, error) { return parse(text, nil, (*parser).exprList) }

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.token = token{kind: endToken, pos: len(p.text)}
}

func (p *parser) fail(code errcode.Code, pos int, format string, args ...any) {
	if p.err == nil {
		p.stop(ErrorAt(code, p.text, pos, format, args...))
	}
}

func (p *parser) expected(what string) {
	found := "the end of the statement"
	if p.token.kind != endToken {
		found = errcode.Quote(p.token.text)
	}
	p.fail(errcode.Syntax, p.token.pos, "expected %s, found %s", what, found)
}

// advance returns the current token and moves to the next.
func (p *parser) advance() token {
	current := p.token
	if p.err == nil {
		var err error
		if p.token, err = p.next(); err != nil {
			p.stop(err)
		}
	}
	return current
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	ahead := p.lexer
	t, _ := ahead.next() // an error is reported when the token becomes current
	return t
}

func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// accept consumes the keyword or symbol if it is next.
func (p *parser) accept(text string) bool {
	if !p.token.is(text) {
		return false
	}
	p.advance()
	return true
}

// acceptPair consumes two keywords if both are next.
func (p *parser) acceptPair(first, second string) bool {
	return p.token.is(first) && p.peek().is(second) && p.accept(first) && p.accept(second)
}

// acceptBefore consumes a keyword if it is next and the given token follows it.
func (p *parser) acceptBefore(text, following string) bool {
	return p.token.is(text) && p.peek().is(following) && p.accept(text)
}

// descend enters one more level of nesting, if the limit allows. Leave it with ascend.
func (p *parser) descend() bool {
	if p.nesting > MaxNesting+1 { // the statement and its outermost expressions are not nested
		p.fail(errcode.LimitExceeded, p.token.pos, "the statement passes the limit on nesting, %d deep", MaxNesting)
		return false
	}
	p.nesting++
	return true
}

func (p *parser) ascend() { p.nesting-- }

func (p *parser) expect(texts ...string) {
	for _, text := range texts {
		if !p.accept(text) {
			p.expected(strings.ToUpper(text))
		}
	}
}

// list calls item for each entry of a list with commas.
func (p *parser) list(item func()) {
	for item(); p.accept(","); {
		item()
	}
}

func (p *parser) atName() bool {
	return p.token.kind == quotedNameToken || p.token.kind == wordToken && !reserved[strings.ToLower(p.token.text)]
}

func (p *parser) name(what string) string {
	if !p.atName() || p.token.kind == quotedNameToken && len(p.token.text) == 2 {
		p.expected(what)
		return ""
	}
	t := p.advance()
	if t.kind == quotedNameToken {
		return unquote(t.text)
	}
	return t.text
}

func (p *parser) tableName() string {
	name := p.name("a table's name")
	if !p.accept(".") {
		return name
	} else if strings.EqualFold(name, "default") || strings.EqualFold(name, "public") { // as tools write it
		return p.name("a table's name")
	}
	return name + "." + p.name("a table's name")
}

func (p *parser) alias() string {
	if p.token.is("as") && p.peek().kind == stringToken {
		p.advance()
		return p.constant().Literal.Value.Str
	}
	if p.accept("as") || p.atName() && !clauseWords[strings.ToLower(p.token.text)] {
		return p.name("an alias")
	}
	return ""
}
