package referee

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/sql"
)

// text is some SQL as Gamay gets it and as DuckDB does.
type text struct{ gamay, duck string }

func both(s string) text { return text{s, s} }

// compose is fmt.Sprintf on each spelling.
func compose(format string, parts ...text) text {
	var gamay, duck []any
	for _, part := range parts {
		gamay, duck = append(gamay, part.gamay), append(duck, part.duck)
	}
	return text{fmt.Sprintf(format, gamay...), fmt.Sprintf(format, duck...)}
}

func joined(parts []text) text {
	return compose(strings.TrimSuffix(strings.Repeat("%s, ", len(parts)), ", "), parts...)
}

// scope is the expressions at hand, by class.
type scope map[class][]text

// relation is an entry of FROM.
type relation struct {
	text
	scope scope
}

// query is a SELECT whose columns are c0, c1 and so on.
type query struct {
	text
	classes []class
}

type generator struct {
	*rand.Rand
	*world
	zoned bool
	names int
	with  []text
}

const (
	keyClasses   = "iiiissssbtadxfowy"
	shownClasses = keyClasses + "nnIS"
)

func (g *generator) class(classes string) class { return classes[g.IntN(len(classes))] }

func (g *generator) literal(c class) text {
	at := g.start + g.Int64N(g.span)
	switch c {
	case 'i':
		return both(fmt.Sprintf("(%d)", g.IntN(pick(g.Rand, 4, 30))-1))
	case 'x':
		return both(pick(g.Rand, "9223372036854775807", "(-9223372036854775807)", "9007199254740993", "CAST(0 AS BIGINT)"))
	case 'f', 'o', 'n':
		return both(fmt.Sprintf("(%ve0)", float64(g.IntN(400)-100)/4))
	case 'd':
		return both(fmt.Sprintf("(%.*f)", 1+g.IntN(3), g.Float64()*150-20))
	case 's':
		return both(sql.QuoteString(pick(g.Rand, words...)))
	case 'b':
		return both(pick(g.Rand, "TRUE", "FALSE", "CAST(NULL AS BOOLEAN)"))
	case 't':
		written := calendar.Format(calendar.Floor(at, pick[int64](g.Rand, 1, calendar.Minute, calendar.Hour, calendar.Day)))
		return text{"TIMESTAMP '" + written + "'", "TIMETYPE '" + written + "'"}
	case 'a':
		return both("DATE '" + calendar.Format(at)[:10] + "'")
	case 'y':
		return text{"CAST('6162' AS BYTES)", "unhex('6162')"}
	}
	return both(map[class]string{'w': "CAST('123456789012345678901.5' AS DECIMAL(38, 10))", 'j': `CAST('{"k":1}' AS JSON)`, 'I': "[1, NULL, 3]", 'S': "['a', 'b']"}[c])
}

func (g *generator) leaf(c class, s scope) text {
	if len(s[c]) > 0 && g.IntN(12) > 0 {
		return pick(g.Rand, s[c]...)
	} else if c == 'd' { // alone, Gamay reads a number with a point as a DOUBLE
		return compose("CAST(%s AS DECIMAL(9, 3))", g.literal(c))
	}
	return g.literal(c)
}

var slot = regexp.MustCompile(`\{[^{}]*\}`)

// fill completes one of some templates. part makes the expression for a class.
func (g *generator) fill(templates []string, wanted class, part func(class) text) text {
	template := pick(g.Rand, templates...)
	for g.zoned && template[0] == '!' {
		template = pick(g.Rand, templates...)
	}
	own, other, differs := strings.Cut(strings.TrimPrefix(template, "!"), " ~ ")
	var parts []text
	var numbered []string
	shape := slot.ReplaceAllStringFunc(strings.ReplaceAll(own, "%", "%%"), func(match string) string {
		switch inner := strings.ReplaceAll(match[1:len(match)-1], "%%", "%"); {
		case strings.Contains(inner, "|"):
			parts = append(parts, both(pick(g.Rand, strings.Split(inner, "|")...)))
		case inner == "?":
			parts = append(parts, part(wanted))
		case inner[0] == '=':
			parts = append(parts, g.literal(inner[1]))
		default:
			parts = append(parts, part(inner[0]))
		}
		numbered = append(numbered, fmt.Sprint("$", len(parts)), parts[len(parts)-1].duck)
		return "%s"
	})
	filled := compose(shape, parts...)
	if differs {
		filled.duck = strings.NewReplacer(numbered...).Replace(other)
	}
	return filled
}

func (g *generator) expr(c class, s scope, depth int) text {
	part := func(c class) text { return g.expr(c, s, depth-1-g.IntN(2)) }
	switch {
	case depth <= 0:
		return g.leaf(c, s)
	case g.IntN(8) == 0 && strings.IndexByte(keyClasses, c) >= 0 || len(scalars[c]) == 0:
		return g.fill(ofAnyClass, c, part)
	}
	return g.fill(scalars[c], c, part)
}

// call makes an aggregate or a window function.
func (g *generator) call(c class, s scope, own map[class][]string, ofAny []string) text {
	templates := own[c]
	if len(templates) == 0 || g.IntN(4) == 0 && strings.IndexByte(keyClasses, c) >= 0 {
		templates = ofAny
	}
	return g.fill(templates, c, func(c class) text { return g.expr(c, s, g.IntN(3)/2) })
}

func (g *generator) condition(s scope, depth int) text {
	if depth > 0 && g.IntN(8) == 0 {
		c := g.class("issdxt")
		inner := g.projection([]class{c}, depth-1)
		return pick(g.Rand, compose("%s IN (%s)", g.expr(c, s, 0), inner.text), compose("%s NOT IN (%s)", g.expr(c, s, 0), inner.text),
			compose("%s >= (SELECT max(c0) FROM (%s) AS one)", g.expr(c, s, 0), inner.text), compose("EXISTS (%s)", inner.text))
	}
	return g.expr('b', s, pick(g.Rand, 1, 1, 1, 2, 3))
}

func (g *generator) where(s scope, depth int) text {
	switch g.IntN(5) {
	case 0, 1:
		return text{}
	case 2:
		return compose(" WHERE %s AND %s", g.condition(s, depth), g.condition(s, 0))
	}
	return compose(" WHERE %s", g.condition(s, depth))
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprint("r", g.names)
}

func (g *generator) table(t table) relation {
	alias := g.name()
	r := relation{both(t.name + " AS " + alias), scope{}}
	for _, c := range t.columns {
		r.scope[c.class] = append(r.scope[c.class], both(alias+"."+c.name))
	}
	return r
}

// derived makes a query an entry of FROM, directly or through WITH.
func (g *generator) derived(q query) relation {
	alias := g.name()
	r := relation{compose("(%s) AS "+alias, q.text), scope{}}
	if g.IntN(3) == 0 {
		g.with, r.text = append(g.with, compose(alias+" AS (%s)", q.text)), both(alias)
	}
	for i, c := range q.classes {
		r.scope[c] = append(r.scope[c], both(fmt.Sprintf("%s.c%d", alias, i)))
	}
	return r
}

func (g *generator) classes(from string) []class {
	classes := make([]class, 1+g.IntN(4))
	for i := range classes {
		classes[i] = g.class(from)
	}
	return classes
}

func (g *generator) from(depth int) relation {
	switch n := g.IntN(14); {
	case depth > 0 && n < 3:
		return g.derived(g.query(g.classes(keyClasses), depth-1))
	case depth > 0 && n < 6:
		return g.join(g.from(depth-1), depth-1)
	case n == 6:
		return g.table(pick(g.Rand, g.dimension, g.shared))
	case n == 7 && depth > 0:
		alias := g.name()
		return g.join(relation{both("generate_series(-2, 12, " + pick(g.Rand, "1", "3") + ") AS " + alias + "(n)"), scope{'i': {both(alias + ".n")}}}, 0)
	}
	return g.table(g.events)
}

func (g *generator) join(left relation, depth int) relation {
	key := g.class("iissbda")
	right := g.table(pick(g.Rand, g.dimension, g.shared))
	if g.IntN(3) == 0 {
		right = g.derived(g.limited(g.aggregation([]class{key, g.class(keyClasses)}, 1, depth), 20))
	}
	all := maps.Clone(left.scope)
	for c, list := range right.scope {
		all[c] = slices.Concat(all[c], list)
	}
	on := compose("%s = %s", g.expr(key, left.scope, g.IntN(4)/3), g.expr(key, right.scope, g.IntN(4)/3))
	if g.IntN(2) == 0 {
		on = compose("%s AND %s", on, g.expr('b', all, 1))
	}
	return relation{compose("%s "+pick(g.Rand, "JOIN", "LEFT JOIN")+" %s ON %s", left.text, right.text, on), all}
}

func selectList(items []text) text {
	named := make([]text, len(items))
	for i, item := range items {
		named[i] = compose("%s AS %s", item, both(fmt.Sprint("c", i)))
	}
	return joined(named)
}

func (g *generator) projection(classes []class, depth int) query {
	from := g.from(depth)
	var items []text
	for _, c := range classes {
		items = append(items, g.expr(c, from.scope, g.IntN(4)))
	}
	distinct := pick(g.Rand, "", "", "", "DISTINCT ")
	if slices.Contains(classes, 'n') {
		distinct = ""
	}
	return query{compose("SELECT "+distinct+"%s FROM %s%s", selectList(items), from.text, g.where(from.scope, depth)), classes}
}

// aggregation groups by the first columns, at most keys of them.
func (g *generator) aggregation(classes []class, keys, depth int) query {
	from := g.from(depth)
	var items, by []text
	for i, c := range classes {
		if i < keys && len(by) == i && strings.IndexByte(keyClasses, c) >= 0 && len(from.scope[c]) > 0 {
			items, by = append(items, g.expr(c, from.scope, g.IntN(3))), append(by, both(fmt.Sprint(i+1)))
		} else if items = append(items, g.call(c, from.scope, aggregates, aggregatesOfAnyClass)); g.IntN(6) == 0 && len(scalars[c]) > 0 && c != 'n' {
			items[i] = g.expr(c, scope{c: {items[i]}}, 1)
			items[i] = compose("CASE WHEN count(*) >= 0 THEN %s END", items[i])
		}
	}
	q := compose("SELECT %s FROM %s%s", selectList(items), from.text, g.where(from.scope, depth))
	if len(by) > 0 {
		q = compose("%s GROUP BY %s", q, joined(by))
	}
	if g.IntN(5) == 0 {
		q = compose("%s HAVING %s "+pick(g.Rand, ">", "<>", "<=")+" %s", q, g.call('i', from.scope, aggregates, aggregatesOfAnyClass), g.literal('i'))
	}
	return query{q, classes}
}

// perElement groups by an array, which counts a row once for each element.
func (g *generator) perElement() query {
	from, c := g.table(g.events), g.class("IS")
	array, call, where := from.scope[c][0], g.call('i', from.scope, aggregates, aggregatesOfAnyClass), g.where(from.scope, 0)
	return query{text{
		compose("SELECT %s AS c0, %s AS c1 FROM %s%s GROUP BY %[1]s", array, call, from.text, where).gamay,
		compose("SELECT element AS c0, %[2]s AS c1 FROM %s, unnest(coalesce(%[1]s, [NULL])) AS u(element)%[4]s GROUP BY 1", array, call, from.text, where).duck,
	}, []class{c + 'a' - 'A', 'i'}}
}

// windowed computes window functions over groups, whose keys order them without ties.
func (g *generator) windowed(classes []class, depth int) query {
	inner := g.classes(keyClasses)
	from := g.derived(query{compose("SELECT DISTINCT * FROM (%s) AS groups", g.aggregation(inner, 2, depth).text), inner})
	var all, items []text
	for _, c := range slices.Sorted(maps.Keys(from.scope)) {
		all = append(all, from.scope[c]...)
	}
	for _, c := range classes {
		partition := pick(g.Rand, text{}, compose("PARTITION BY %s ", pick(g.Rand, all...)))
		some := compose("%sORDER BY %s"+pick(g.Rand, "", " DESC", " NULLS FIRST"), partition, pick(g.Rand, all...))
		total := compose("%s, %s", some, joined(all))
		item := g.call(c, from.scope, windows, windowsOfAnyClass)
		items = append(items, text{strings.NewReplacer("TOTAL", total.gamay, "SOME", some.gamay).Replace(item.gamay),
			strings.NewReplacer("TOTAL", total.duck, "SOME", some.duck).Replace(item.duck)})
	}
	return query{compose("SELECT %s FROM %s", selectList(items), from.text), classes}
}

// limited orders by every column, which leaves no choice of rows.
func (g *generator) limited(q query, most int) query {
	var keys []string
	for _, i := range g.Perm(len(q.classes)) {
		keys = append(keys, pick(g.Rand, fmt.Sprint(i+1), fmt.Sprint("c", i))+pick(g.Rand, "", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"))
	}
	q.text = compose("%s ORDER BY "+strings.Join(keys, ", ")+fmt.Sprint(" LIMIT ", 1+g.IntN(most))+pick(g.Rand, "", "", " OFFSET 2"), q.text)
	return q
}

func (g *generator) query(classes []class, depth int) query {
	noisy := slices.Contains(classes, 'n')
	switch n := g.IntN(12); {
	case n == 0 && depth > 0 && !noisy:
		return query{compose("(%s) UNION "+pick(g.Rand, "", "ALL ")+"(%s)", g.query(classes, depth-1).text, g.query(classes, depth-1).text), classes}
	case n == 1 && depth > 0 && !noisy:
		return g.windowed(classes, depth-1)
	case n == 2 && !noisy:
		return query{compose("(%s)", g.limited(g.projection(classes, depth), 50).text), classes}
	case n < 5:
		return g.projection(classes, depth)
	}
	return g.aggregation(classes, g.IntN(3), depth)
}

// statement returns a whole query, and whether its rows have only one right order.
func (g *generator) statement() (_ text, ordered bool) {
	g.with, g.names = nil, 0
	q := g.query(g.classes(shownClasses), pick(g.Rand, 0, 0, 1, 1, 2))
	if g.IntN(40) == 0 {
		g.with, q = nil, g.perElement()
	}
	if ordered = g.IntN(2) == 0 && !slices.Contains(q.classes, 'n') && !strings.HasSuffix(q.gamay, ")"); ordered {
		q = g.limited(q, 40)
	}
	if len(g.with) > 0 {
		q.text = compose("WITH %s %s", joined(g.with), q.text)
	}
	q.duck = strings.ReplaceAll(q.duck, "TIMETYPE", map[bool]string{false: "TIMESTAMP", true: "TIMESTAMPTZ"}[g.zoned])
	return q.text, ordered
}
