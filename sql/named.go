package sql

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var parameterTypes = []schema.Type{schema.Boolean, schema.Int, schema.BigInt, schema.Double, schema.Varchar, schema.Timestamp, schema.Date}

func (p *parser) createQuery(replace bool) *CreateQuery {
	s := &CreateQuery{Replace: replace, Query: schema.Query{Name: p.plainName("a query's name")}}
	if p.accept("(") && !p.accept(")") {
		p.list(func() { s.Parameters = append(s.Parameters, p.parameter(s.Parameters)) })
		p.expect(")")
	}
	p.expect("as")
	s.SQL, p.params = strings.TrimSpace(p.text[p.token.pos:]), Samples(s.Parameters)
	p.query()
	return s
}

// plainName reads a name that needs no escaping in a URL or a key.
func (p *parser) plainName(what string) string {
	pos, name := p.token.pos, p.name(what)
	isOdd := func(r rune) bool {
		return r != '_' && r != '-' && (r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	}
	if len(name) > schema.MaxNameLength || strings.ContainsFunc(name, isOdd) {
		p.fail(errcode.Syntax, pos, "%s is up to %d ASCII letters, digits, '_' and '-'", what, schema.MaxNameLength)
	}
	return name
}

func (p *parser) parameter(earlier []schema.Parameter) schema.Parameter {
	const most = 200
	pos := p.token.pos
	param := schema.Parameter{Name: p.plainName("a parameter's name"), Type: p.typeName(), Optional: p.accept("default")}
	if param.Optional && !p.accept("null") {
		sign := "-"[:vector.Bit(p.accept("-"))]
		param.Default = new(sign + p.optionValue().Value)
	}
	switch _, err := argument(param, param.Default, time.UTC); {
	case len(earlier) == most:
		p.fail(errcode.LimitExceeded, pos, "a query has at most %d parameters", most)
	case strings.HasPrefix(param.Name, "_"):
		p.fail(errcode.InvalidQuery, pos, "a parameter's name cannot start with '_', which marks an option in a URL")
	case slices.ContainsFunc(earlier, func(other schema.Parameter) bool { return other.Name == param.Name }):
		p.fail(errcode.InvalidQuery, pos, "parameter %q is declared twice", param.Name)
	case !slices.Contains(parameterTypes, param.Type):
		p.fail(errcode.Unsupported, pos, "a parameter is one of %v; CAST it to %s in the query", parameterTypes, param.Type)
	case err != nil:
		p.fail(errcode.InvalidValue, pos, "%v", err)
	}
	return param
}

// Samples returns a value for each parameter, for checking a query: its default, or any.
func Samples(parameters []schema.Parameter) Params {
	samples := Params{}
	for _, param := range parameters {
		text := param.Default
		if !param.Optional && param.Type == schema.Date {
			text = new("2000-01-01")
		} else if !param.Optional {
			text = new("1")
		}
		samples[param.Name], _ = argument(param, text, time.UTC) // a bad default has been reported
	}
	return samples
}

// Arguments returns the value of each of a query's parameters, in its type. Times without an offset are in zone.
func Arguments(q *schema.Query, given Params, zone *time.Location) (Params, error) {
	for name := range given {
		if !slices.ContainsFunc(q.Parameters, func(param schema.Parameter) bool { return param.Name == name }) {
			return nil, errcode.BadRequest.Errorf("query %s has no parameter %s", Signature(q), errcode.Quote(name))
		}
	}
	arguments := make(Params, len(q.Parameters))
	for _, param := range q.Parameters {
		text := param.Default
		if literal, ok := given[param.Name]; ok {
			text = literal.text()
		} else if !param.Optional {
			return nil, errcode.BadRequest.Errorf("query %s needs a value for %q", Signature(q), param.Name)
		}
		var err error
		if arguments[param.Name], err = argument(param, text, zone); err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

// text returns nil for NULL.
func (l Literal) text() *string {
	switch v := l.Value; {
	case v.Null:
		return nil
	case l.Type == HugeInteger:
		return new(string(decimal.Get([]byte(v.Str)).Append(nil, 0)))
	case l.Type == schema.Varchar || v.Str != "": // which has a number's digits
		return &v.Str
	case l.Type == schema.Boolean:
		return new(strconv.FormatBool(v.Int != 0))
	case l.Type == schema.Double:
		return new(strconv.FormatFloat(v.Float, 'g', -1, 64))
	}
	return new(strconv.FormatInt(l.Value.Int, 10))
}

func argument(param schema.Parameter, given *string, zone *time.Location) (Literal, error) {
	if given == nil {
		return Literal{Value: vector.Value{Null: true}}, nil
	}
	l, text, valid := Literal{Type: param.Type}, *given, false
	n, err := strconv.ParseInt(text, 10, 64)
	switch l.Value.Int = n; param.Type {
	case schema.Boolean:
		flag, err := strconv.ParseBool(text)
		l.Value, valid = vector.Bool(flag), err == nil
	case schema.Int, schema.BigInt:
		l.Type = schema.BigInt // as every whole number that is written out
		valid = err == nil && (param.Type == schema.BigInt || n == int64(int32(n)))
	case schema.Double:
		f, err := strconv.ParseFloat(text, 64)
		l.Value, valid = vector.Value{Float: f}, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
		if strings.Trim(text, "-.0123456789") == "" { // its digits count too, as those of a number that is written out
			l.Value.Str = text + ".0"[:2*vector.Bit(!strings.Contains(text, "."))]
		}
	case schema.Varchar:
		l.Value, valid = vector.Value{Str: text}, utf8.ValidString(text)
	case schema.Timestamp:
		if valid = err == nil && calendar.Min <= n && n <= calendar.Max; err != nil {
			l.Value.Int, valid = calendar.Parse(text, zone)
		}
	case schema.Date:
		day, err := time.Parse(time.DateOnly, text)
		l.Value.Int, valid = day.UnixMilli(), err == nil && day.UnixMilli() >= calendar.Min
	}
	if !valid {
		hint := ""
		if param.Type == schema.Timestamp {
			hint = "; it takes ISO 8601 or epoch milliseconds, and in a URL '+' is written %2B"
		}
		return l, errcode.InvalidValue.Errorf("parameter %q is %s, and cannot be %s%s", param.Name, param.Type, errcode.Quote(text), hint)
	}
	return l, nil
}

// Signature returns a query's name and parameters, as CREATE QUERY takes them.
func Signature(q *schema.Query) string {
	declared := make([]string, len(q.Parameters))
	for i, param := range q.Parameters {
		switch declared[i] = QuoteName(param.Name) + " " + param.Type.String(); {
		case param.Default != nil:
			declared[i] += " DEFAULT " + QuoteString(*param.Default)
		case param.Optional:
			declared[i] += " DEFAULT NULL"
		}
	}
	return fmt.Sprintf("%s(%s)", QuoteName(q.Name), strings.Join(declared, ", "))
}
