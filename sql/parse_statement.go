package sql

import (
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

func (p *parser) statement() Statement {
	switch {
	case p.token.is("select"):
		return p.query()
	case p.accept("explain"):
		analyze := p.accept("analyze")
		query := p.query()
		query.Explain, query.Analyze = true, analyze
		return query
	case p.accept("create"):
		return p.createTable()
	case p.accept("drop"):
		p.expect("table")
		ifExists := p.acceptPair("if", "exists")
		return &DropTable{Name: p.tableName(), IfExists: ifExists}
	case p.accept("alter"):
		p.expect("table")
		name := p.tableName()
		p.expect("seal")
		return &SealTable{name}
	case p.acceptPair("show", "tables"):
		return &ShowTables{}
	case p.accept("show"):
		p.expect("create", "table")
		return &ShowCreateTable{p.tableName()}
	case p.accept("describe"):
		return &Describe{p.tableName()}
	}
	p.expected("SELECT, EXPLAIN, CREATE, DROP, ALTER, SHOW or DESCRIBE")
	return nil
}

func (p *parser) query() *Select {
	s := &Select{}
	p.expect("select")
	s.Distinct = !p.accept("all") && p.accept("distinct")
	p.list(func() { s.Items = append(s.Items, p.item()) })
	if p.accept("from") {
		s.From = &TableRef{Pos: p.token.pos}
		s.From.Name = p.tableName()
		s.From.Alias = p.alias()
	}
	s.Where = p.clause("where")
	if p.accept("group") {
		p.expect("by")
		s.GroupBy = p.exprList()
	}
	s.Having = p.clause("having")
	if p.accept("order") {
		p.expect("by")
		p.list(func() { s.OrderBy = append(s.OrderBy, p.order()) })
	}
	s.Limit = p.clause("limit")
	s.Offset = p.clause("offset")
	return s
}

func (p *parser) clause(keyword string) *Expr {
	if p.accept(keyword) {
		return p.expr()
	}
	return nil
}

func (p *parser) item() Item {
	e := p.exprOrStar()
	if e.Kind == Star {
		return Item{Expr: e}
	}
	return Item{e, p.alias()}
}

func (p *parser) order() Order {
	o := Order{Expr: p.expr()}
	o.Descending = !p.accept("asc") && p.accept("desc")
	if p.accept("nulls") {
		if o.NullsFirst = p.accept("first"); !o.NullsFirst {
			p.expect("last")
		}
	}
	return o
}

func (p *parser) createTable() *CreateTable {
	p.expect("table")
	s := &CreateTable{IfNotExists: p.acceptPair("if", "not")}
	if s.IfNotExists {
		p.expect("exists")
	}
	def := &s.Definition
	def.Name = p.tableName()
	p.expect("(")
	p.list(func() {
		c := schema.Column{ID: len(def.Columns) + 1, Name: p.name("a column's name")}
		c.Type = p.typeName()
		c.NotNull = !p.accept("null") && p.acceptPair("not", "null")
		def.Columns = append(def.Columns, c)
	})
	p.expect(")")
	if p.accept("with") {
		p.expect("(")
		p.list(func() { def.Options = append(def.Options, p.option()) })
		p.expect(")")
	}
	return s
}

func (p *parser) typeName() schema.Type {
	if p.token.kind != wordToken {
		p.expected("a type")
		return schema.Null
	}
	word := p.advance()
	t, err := schema.ParseType(word.text)
	if err != nil {
		p.fail(errcode.Unsupported, word.pos, "%v", err)
	}
	if t == schema.Double {
		p.accept("precision")
	}
	return t
}

func (p *parser) option() schema.Option {
	o := schema.Option{Name: strings.ToLower(p.name("an option's name"))}
	p.expect("=")
	switch {
	case p.token.kind == stringToken:
		o.Value = unquote(p.advance().text)
	case p.token.kind == numberToken || p.token.is("true") || p.token.is("false"):
		o.Value, o.Bare = strings.ToLower(p.advance().text), true
	default:
		p.expected("a quoted string, a number, TRUE or FALSE")
	}
	return o
}
