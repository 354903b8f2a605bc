package sql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// maxPrinted cuts printing short: CASE x WHEN … repeats x, so text can grow exponentially.
const maxPrinted = 4096

// QuoteString returns s as a SQL string.
func QuoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// QuoteName returns name as a SQL name, quoted only if it must be.
func QuoteName(name string) string {
	l := lexer{text: name}
	t, err := l.next()
	if lower := strings.ToLower(name); err == nil && t.kind == wordToken && t.text == name && !reserved[lower] && !strings.HasPrefix(lower, "current_") {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// String returns the literal as SQL.
func (l Literal) String() string {
	switch {
	case l.Value.Null:
		return "NULL"
	case l.Type == schema.Double && l.Value.Str != "":
		return l.Value.Str
	case l.Type.IsDecimal() && l.Value.Str != "":
		return string(decimal.Get([]byte(l.Value.Str)).Append(nil, l.Type.Scale()))
	case vector.KindOf(l.Type) == vector.String:
		return QuoteString(l.Value.Str)
	case l.Type == schema.Boolean:
		return strings.ToUpper(strconv.FormatBool(l.Value.Int != 0))
	case !l.Type.IsFloating():
		return strconv.FormatInt(l.Value.Int, 10)
	}
	return strconv.FormatFloat(l.Value.Float, 'e', -1, 64)
}

// String returns the expression as SQL in a standard spelling; a very long one ends in "…".
func (e *Expr) String() string {
	var p printer
	if p.expr(e, orLevel); p.Len() > maxPrinted {
		return strings.ToValidUTF8(p.String()[:maxPrinted], "") + "…"
	}
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) text(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) join(args []*Expr, separator string, level int) {
	for i, arg := range args {
		if i > 0 {
			p.text(separator)
		}
		p.expr(arg, level)
	}
}

func (e *Expr) level() int {
	switch {
	case e.Kind != Operator:
		return atomLevel
	case e.Name == "-" && len(e.Args) == 1:
		return signLevel
	case e.Name == "or":
		return orLevel
	case e.Name == "and":
		return andLevel
	case e.Name == "not":
		return notLevel
	case strings.HasPrefix(e.Name, "is "):
		return isLevel
	}
	if level, ok := binaryLevels[e.Name]; ok {
		return level
	}
	return matchLevel
}

// expr prints e, in parentheses if it binds more loosely than level.
func (p *printer) expr(e *Expr, level int) {
	if p.Len() > maxPrinted {
		return
	}
	if e.level() < level {
		p.text("(")
		defer p.text(")")
	}
	if e.Qualifier != "" {
		p.text(QuoteName(e.Qualifier), ".")
	}
	switch e.Kind {
	case Constant:
		p.text(e.Literal.String())
	case Name:
		p.text(QuoteName(e.Name))
	case Star:
		p.text("*")
	case Operator:
		p.operator(e)
	case Call:
		p.call(e)
	case Cast:
		p.text(strings.ToUpper(e.Name), "(")
		p.expr(e.Args[0], orLevel)
		p.text(" AS ", e.Type.String(), ")")
	case Subquery: // without its literals, which may be another caller's once the plan is cached
		p.text("(SELECT …)")
	case Exists:
		p.text("EXISTS (SELECT …)")
	case Interval:
		p.text(strings.TrimSpace("INTERVAL " + e.Args[0].Literal.String() + " " + strings.ToUpper(e.Name)))
	case Case:
		p.text("CASE")
		for i := 0; i+1 < len(e.Args); i += 2 {
			p.text(" WHEN ")
			p.join(e.Args[i:i+2], " THEN ", orLevel)
		}
		p.text(" ELSE ")
		p.expr(e.Args[len(e.Args)-1], orLevel)
		p.text(" END")
	}
}

func (p *printer) operator(e *Expr) {
	level, name := e.level(), strings.ToUpper(e.Name)
	switch level {
	case signLevel:
		if p.text("-"); e.Args[0].Kind == Constant && strings.HasPrefix(e.Args[0].Literal.String(), "-") {
			p.text(" ") // or it would start a comment
		}
		p.expr(e.Args[0], atomLevel)
		return
	case notLevel:
		p.text("NOT ")
		p.expr(e.Args[0], level)
		return
	case orLevel, andLevel:
		p.join(e.Args, " "+name+" ", level+1)
		return
	}
	p.expr(e.Args[0], level)
	switch p.text(" ", name); {
	case e.Name == "in" && e.Args[1].Kind != Subquery:
		p.text(" (")
		p.join(e.Args[1:], ", ", orLevel)
		p.text(")")
	case e.Name == "between":
		p.text(" ")
		p.join(e.Args[1:], " AND ", level+1)
	case len(e.Args) > 1:
		p.text(" ")
		p.join(e.Args[1:], " ESCAPE ", level+1)
	}
}

func (p *printer) call(e *Expr) {
	if p.text(e.Name, "("); e.Distinct {
		p.text("DISTINCT ")
	}
	p.join(e.Args, ", ", orLevel)
	for i, o := range e.OrderBy {
		p.text([]string{" ORDER BY ", ", "}[min(i, 1)])
		if p.expr(o.Expr, orLevel); o.Descending {
			p.text(" DESC")
		}
	}
	if e.Over != nil {
		defer p.text(" OVER (…)")
	}
	if p.text(")"); e.Filter != nil {
		p.text(" FILTER (WHERE ")
		p.expr(e.Filter, orLevel)
		p.text(")")
	}
}

// FormatCreateTable returns the statement that creates a table like def.
func FormatCreateTable(def *schema.Definition) string {
	var columns, options []string
	for _, c := range def.Columns {
		column := QuoteName(c.Name) + " " + c.Type.String()
		if c.NotNull {
			column += " NOT NULL"
		}
		columns = append(columns, column)
	}
	for _, o := range def.Options {
		if o.IsSecret() {
			o.Value = QuoteString(schema.Hidden)
		} else if !o.Bare {
			o.Value = QuoteString(o.Value)
		}
		options = append(options, o.Name+" = "+o.Value)
	}
	text := fmt.Sprintf("CREATE TABLE %s (\n  %s\n)", QuoteName(def.Name), strings.Join(columns, ",\n  "))
	if len(options) > 0 {
		text += fmt.Sprintf(" WITH (\n  %s\n)", strings.Join(options, ",\n  "))
	}
	return text
}
