package sql

import (
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

func (p *parser) statement() Statement {
	switch {
	case p.atQuery() || p.token.is("("):
		return p.query()
	case p.accept("explain"):
		analyze := p.accept("analyze")
		query := p.query()
		query.Explain, query.Analyze = true, analyze
		return query
	case p.accept("create"):
		return p.create()
	case p.accept("drop"):
		return p.drop()
	case p.acceptPair("show", "queries"):
		return &ShowQueries{}
	case p.acceptPair("alter", "server"):
		return p.alterServer()
	case p.accept("alter"):
		return p.alterTable()
	case p.accept("restore"):
		return p.restore()
	case p.acceptPair("show", "tables"):
		return &ShowTables{}
	case p.accept("show"):
		p.expect("create", "table")
		return &ShowCreateTable{p.tableName()}
	case p.accept("describe"):
		return &Describe{p.tableName()}
	}
	p.expected("SELECT, EXPLAIN, CREATE, DROP, ALTER, RESTORE, SHOW or DESCRIBE")
	return nil
}

func (p *parser) create() Statement {
	switch {
	case p.accept("table"):
		return p.createTable()
	case p.accept("query"):
		return p.createQuery(false)
	case p.acceptPair("or", "replace"):
		p.expect("query")
		return p.createQuery(true)
	case p.accept("key"):
		name := p.plainName("a key's name")
		p.expect("role")
		return &CreateKey{name, p.name("a role")}
	}
	p.expected("TABLE, QUERY or KEY")
	return nil
}

func (p *parser) drop() Statement {
	kind := p.token
	if !p.accept("table") && !p.accept("query") && !p.accept("key") {
		p.expected("TABLE, QUERY or KEY")
	}
	switch ifExists := p.acceptPair("if", "exists"); {
	case kind.is("query"):
		return &DropQuery{p.name("a query's name"), ifExists}
	case kind.is("key"):
		return &DropKey{p.name("a key's name"), ifExists}
	default:
		return &DropTable{p.tableName(), ifExists}
	}
}

func (p *parser) createTable() *CreateTable {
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
		def.Options = p.options()
	}
	return s
}

func (p *parser) alterTable() Statement {
	p.expect("table")
	switch name := p.tableName(); {
	case p.accept("seal"):
		return &SealTable{name}
	case p.accept("compact"):
		return &CompactTable{name}
	case p.accept("pause"):
		return &PauseTable{name, true}
	case p.accept("resume"):
		return &PauseTable{name, false}
	case p.accept("set"):
		return &SetOptions{name, p.options()}
	}
	p.expected("SET, SEAL, COMPACT, PAUSE or RESUME")
	return nil
}

func (p *parser) alterServer() *DrainServer {
	s := &DrainServer{Server: p.quoted("a server's id or address, in quotes"), Draining: p.accept("drain")}
	if !s.Draining && !p.accept("resume") {
		p.expected("DRAIN or RESUME")
	}
	return s
}

func (p *parser) restore() *Restore {
	s := &Restore{}
	if p.accept("from") {
		s.From = p.quoted("a deep store's URL, in quotes")
	}
	if p.accept("with") {
		s.Options = p.options()
	}
	return s
}

func (p *parser) quoted(what string) string {
	if p.token.kind != stringToken {
		p.expected(what)
		return ""
	}
	return unquote(p.advance().text)
}

func (p *parser) options() (options []schema.Option) {
	p.expect("(")
	p.list(func() { options = append(options, p.option()) })
	p.expect(")")
	return options
}

func (p *parser) typeName() schema.Type {
	if p.token.kind != wordToken {
		p.expected("a type")
		return schema.Null
	}
	word := p.advance()
	var sizes []int
	if p.accept("(") {
		p.list(func() { sizes = append(sizes, p.size()) })
		p.expect(")")
	}
	t, err := schema.ParseType(word.text, sizes...)
	if err != nil {
		p.fail(errcode.Unsupported, word.pos, "%v", err)
	}
	if t == schema.Double {
		p.accept("precision")
	} else if t == schema.Timestamp && (p.acceptPair("with", "time") || p.acceptPair("without", "time")) {
		p.expect("zone")
	}
	if p.acceptPair("[", "]") {
		return t.Array()
	}
	return t
}

func (p *parser) size() int {
	n, err := strconv.Atoi(p.token.text)
	if err != nil {
		p.expected("a whole number")
	}
	p.constant() // it has its place among the literals
	return n
}

func (p *parser) option() schema.Option {
	name := strings.ToLower(p.name("an option's name"))
	p.expect("=")
	o := p.optionValue()
	o.Name = name
	return o
}

func (p *parser) optionValue() (o schema.Option) {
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
