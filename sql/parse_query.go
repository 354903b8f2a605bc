package sql

import (
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/errcode"
)

func (p *parser) atQuery() bool { return p.token.is("select") || p.token.is("with") }

func (p *parser) query() *Query {
	q := &Query{Pos: p.token.pos}
	if !p.descend() {
		return q
	}
	defer p.ascend()
	if p.accept("with") {
		p.list(func() { q.With = append(q.With, p.namedQuery()) })
	}
	if p.accept("values") {
		p.list(func() { q.Branches = append(q.Branches, p.valuesRow()) })
	} else if first := p.branch(); first.Select != nil && !first.enclosed && !p.token.is("union") {
		q.Select = first.Select
	} else {
		p.union(q, first)
	}
	if p.token.is("intersect") || p.token.is("except") {
		p.fail(errcode.Unsupported, p.token.pos, "INTERSECT and EXCEPT are not supported; use IN or NOT IN with a subquery")
	}
	q.OrderBy = p.orderBy()
	p.limits(q)
	return q
}

func (p *parser) valuesRow() *Query {
	row := &Query{Pos: p.token.pos, Select: &Select{}}
	p.expect("(")
	for i, e := range p.exprList() {
		row.Select.Items = append(row.Select.Items, Item{e, "col" + strconv.Itoa(i)})
	}
	p.expect(")")
	return row
}

func (p *parser) namedQuery() *TableRef {
	named := &TableRef{Pos: p.token.pos}
	if p.token.is("recursive") && !p.peek().is("as") {
		p.fail(errcode.Unsupported, named.Pos, "WITH RECURSIVE is not supported; generate_series makes series")
	}
	named.Alias = p.name("a name")
	named.Columns = p.columnNames()
	p.expect("as", "(")
	named.Query = p.query()
	p.expect(")")
	return named
}

func (p *parser) columnNames() (names []string) {
	if p.accept("(") {
		p.list(func() { names = append(names, p.name("a column's name")) })
		p.expect(")")
	}
	return names
}

func (p *parser) branch() *Query {
	if pos := p.token.pos; !p.accept("(") {
		return &Query{Pos: pos, Select: p.selectCore()}
	}
	q := p.query()
	p.expect(")")
	q.enclosed = true
	return q
}

func (p *parser) union(q, first *Query) {
	q.Branches = []*Query{first}
	distinct := 0 // a UNION removes the duplicates of all that stands before it
	for p.accept("union") {
		if !p.accept("all") {
			p.accept("distinct")
			distinct = len(q.Branches) + 1
		}
		q.Branches = append(q.Branches, p.branch())
	}
	if q.Distinct = distinct == len(q.Branches); distinct > 0 && !q.Distinct {
		q.Branches = append([]*Query{{Pos: first.Pos, Branches: q.Branches[:distinct], Distinct: true}}, q.Branches[distinct:]...)
	}
}

func (p *parser) limits(q *Query) {
	rowOrRows := func() bool { return p.accept("row") || p.accept("rows") }
	offset := func() {
		if q.Offset == nil && p.accept("offset") {
			q.Offset = p.expr()
			rowOrRows()
		}
	}
	offset()
	if p.acceptPair("fetch", "first") || p.acceptPair("fetch", "next") {
		q.Limit = p.expr()
		rowOrRows()
		p.expect("only")
	} else if p.accept("limit") && !p.accept("all") {
		if q.Limit = p.expr(); q.Offset == nil && p.accept(",") {
			q.Offset, q.Limit = q.Limit, p.expr()
		}
	}
	offset()
}

func (p *parser) selectCore() *Select {
	s := &Select{}
	p.expect("select")
	if s.Distinct = !p.accept("all") && p.accept("distinct"); p.token.is("on") {
		p.fail(errcode.Unsupported, p.token.pos, "DISTINCT ON is not supported; use ARG_MAX with GROUP BY, or QUALIFY with ROW_NUMBER")
	}
	p.list(func() { s.Items = append(s.Items, p.item()) })
	if p.accept("from") {
		s.From = p.from()
	}
	s.Where = p.clause("where")
	if p.accept("group") {
		p.expect("by")
		if s.GroupByAll = p.accept("all"); !s.GroupByAll {
			s.GroupBy = p.exprList()
		}
	}
	s.Having = p.clause("having")
	if p.accept("window") {
		s.Windows = map[string]*Window{}
		p.list(func() {
			name := p.name("a window's name")
			p.expect("as")
			s.Windows[strings.ToLower(name)] = p.window()
		})
	}
	s.Qualify = p.clause("qualify")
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

func (p *parser) orderBy() (list []Order) {
	if !p.accept("order") {
		return nil
	}
	p.expect("by")
	p.list(func() {
		o := Order{Expr: p.expr()}
		o.Descending = !p.accept("asc") && p.accept("desc")
		if p.accept("nulls") {
			if o.NullsFirst = p.accept("first"); !o.NullsFirst {
				p.expect("last")
			}
		}
		list = append(list, o)
	})
	return list
}

func (p *parser) from() []*TableRef {
	tables := []*TableRef{p.table()}
	for {
		left := p.token.is("left")
		switch {
		case p.accept(",") || p.acceptPair("cross", "join"):
			tables = append(tables, p.table())
			continue
		case p.token.is("right") || p.token.is("full") || p.token.is("natural"):
			p.fail(errcode.Unsupported, p.token.pos, "the joins are INNER, LEFT and CROSS")
		case p.accept("left"):
			p.accept("outer")
		case !p.accept("inner") && !p.token.is("join"):
			return tables
		}
		p.expect("join")
		t := p.table()
		if t.Left = left; p.acceptBefore("using", "(") {
			t.Using = p.columnNames()
		} else {
			p.expect("on")
			t.On = p.expr()
		}
		tables = append(tables, t)
	}
}

func (p *parser) table() *TableRef {
	t := &TableRef{Pos: p.token.pos}
	switch {
	case p.accept("("):
		t.Query = p.query()
		p.expect(")")
	case p.token.kind == wordToken && p.peek().is("("):
		t.Call = p.call()
	default:
		t.Name = p.tableName()
	}
	if t.Alias = p.alias(); t.Alias != "" {
		t.Columns = p.columnNames()
	}
	return t
}

func (p *parser) window() *Window {
	w := &Window{}
	if !p.accept("(") {
		w.Base = p.name("a window")
		return w
	}
	if p.atName() && !p.token.is("partition") && !p.token.is("rows") && !p.token.is("range") {
		w.Base = p.name("a window")
	}
	if p.accept("partition") {
		p.expect("by")
		w.PartitionBy = p.exprList()
	}
	w.OrderBy = p.orderBy()
	if rows := p.accept("rows"); rows || p.accept("range") {
		w.Frame = &Frame{Rows: rows}
		between := p.accept("between")
		if w.Frame.Start = p.bound(); between {
			p.expect("and")
			w.Frame.End = p.bound()
		}
	}
	p.expect(")")
	return w
}

func (p *parser) bound() (b Bound) {
	if p.acceptPair("current", "row") {
		return b
	}
	if !p.accept("unbounded") {
		b.Offset = p.nested(concatLevel)
	}
	if b.Direction = -1; !p.accept("preceding") {
		p.expect("following")
		b.Direction = 1
	}
	return b
}
