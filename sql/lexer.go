package sql

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/decimal"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	symbolToken
	// The kinds from here on carry a Literal.
	stringToken
	numberToken
	paramToken
)

type token struct {
	kind tokenKind
	pos  int
	text string // as written
}

// lowestInteger is lexed with its sign, since without it the number is out of range.
const lowestInteger = "-9223372036854775808"

// wordBytes marks the bytes of unquoted names.
var wordBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= utf8.RuneSelf || c == '_' || isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

type lexer struct {
	text string
	pos  int
}

func newLexer(text string) (lexer, error) {
	if len(text) > MaxLength {
		return lexer{}, errcode.TooLarge.Errorf("the statement is %d bytes long, and the limit on SQL is 1 MiB", len(text))
	}
	if !utf8.ValidString(text) {
		return lexer{}, errcode.Syntax.Errorf("the statement is not valid UTF-8")
	}
	return lexer{text: text}, nil
}

// at returns the byte at pos, or 0 past the end.
func (l *lexer) at(pos int) byte {
	if pos < len(l.text) {
		return l.text[pos]
	}
	return 0
}

func (l *lexer) next() (token, error) {
	if err := l.skipSpace(); err != nil {
		return token{}, err
	}
	start, kind := l.pos, symbolToken
	switch c, following := l.at(start), l.at(start+1); {
	case start == len(l.text):
		kind = endToken
	case isDigit(c) || c == '.' && isDigit(following) || c == '-' && strings.HasPrefix(l.text[start:], lowestInteger):
		kind = numberToken
		if l.scanNumber(); wordBytes[l.at(l.pos)] {
			return token{}, ErrorAt(errcode.Syntax, l.text, start, "a number runs into a name")
		}
	case wordBytes[c]:
		kind = wordToken
		l.scanWord()
	case c == '\'' || c == '"' || c == '`':
		if kind = stringToken; c != '\'' {
			kind = quotedNameToken
		}
		if !l.scanQuoted(c) {
			return token{}, ErrorAt(errcode.Syntax, l.text, start, "the %c here is never closed", c)
		}
	case c == ':' && wordBytes[following]:
		kind = paramToken
		l.pos++
		l.scanWord()
	case c == '-' && following == '>':
		l.pos += 2 + vector.Bit(l.at(start+2) == '>')
	case following == '=' && (c == '<' || c == '>' || c == '!' || c == '='),
		c == '<' && following == '>', c == following && (c == '|' || c == ':' || c == '/'):
		l.pos += 2
	default:
		l.pos++
	}
	return token{kind, start, l.text[start:l.pos]}, nil
}

func (l *lexer) skipSpace() error {
	const byteOrderMark, noBreakSpace = "\ufeff", "\u00a0"
	for {
		switch c := l.at(l.pos); {
		case c == ' ' || '\t' <= c && c <= '\r':
			l.pos++
		case c == '-' && l.at(l.pos+1) == '-':
			if end := strings.IndexAny(l.text[l.pos:], "\r\n"); end >= 0 {
				l.pos += end
			} else {
				l.pos = len(l.text)
			}
		case c == '/' && l.at(l.pos+1) == '*':
			end := strings.Index(l.text[l.pos+2:], "*/")
			if end < 0 {
				return ErrorAt(errcode.Syntax, l.text, l.pos, "the comment here is never closed")
			}
			l.pos += end + 4
		case c == byteOrderMark[0] && strings.HasPrefix(l.text[l.pos:], byteOrderMark):
			l.pos += len(byteOrderMark)
		case c == noBreakSpace[0] && strings.HasPrefix(l.text[l.pos:], noBreakSpace):
			l.pos += len(noBreakSpace)
		default:
			return nil
		}
	}
}

func (l *lexer) scanWord() {
	pos := l.pos
	for pos < len(l.text) && wordBytes[l.text[pos]] {
		pos++
	}
	l.pos = pos
}

func (l *lexer) scanDigits() {
	for isDigit(l.at(l.pos)) {
		l.pos++
	}
}

func (l *lexer) scanNumber() {
	if l.at(l.pos) == '-' {
		l.pos++
	}
	if l.scanDigits(); l.at(l.pos) == '.' {
		l.pos++
		l.scanDigits()
	}
	if l.at(l.pos)|0x20 == 'e' {
		digits := l.pos + 1
		if c := l.at(digits); c == '+' || c == '-' {
			digits++
		}
		if isDigit(l.at(digits)) {
			l.pos = digits
			l.scanDigits()
		}
	}
}

func (l *lexer) scanQuoted(quote byte) bool {
	for {
		end := strings.IndexByte(l.text[l.pos+1:], quote)
		if end < 0 {
			return false
		}
		if l.pos += end + 2; l.at(l.pos) != quote {
			return true
		}
	}
}

// unquote strips the quotes of a token and undoubles those inside.
func unquote(text string) string {
	inner := text[1 : len(text)-1]
	if strings.IndexByte(inner, text[0]) < 0 {
		return inner
	}
	return strings.ReplaceAll(inner, text[:1]+text[:1], text[:1])
}

// literal returns the value of a string, number or parameter token.
func (l *lexer) literal(t token, params Params) (Literal, error) {
	switch t.kind {
	case stringToken:
		return Literal{schema.Varchar, vector.Value{Str: unquote(t.text)}}, nil
	case paramToken:
		if value, ok := params[t.text[1:]]; ok {
			return value, nil
		}
		return Literal{}, ErrorAt(errcode.BadRequest, l.text, t.pos, "params has no value for %s", errcode.Quote(t.text))
	}
	value, ok := ParseNumber(t.text)
	if !ok {
		return Literal{}, ErrorAt(errcode.Overflow, l.text, t.pos, "the number %s is out of range", errcode.Quote(t.text))
	}
	return value, nil
}

// HugeInteger is the type of a whole number that does not fit a BIGINT.
var HugeInteger = schema.Decimal(schema.MaxPrecision, 0)

// ParseNumber reads a BIGINT or a HugeInteger, or a DOUBLE if text has a point or an exponent.
func ParseNumber(text string) (Literal, bool) {
	if strings.ContainsAny(text, ".eE") {
		f, err := strconv.ParseFloat(text, 64)
		if strings.ContainsAny(text, "eE") {
			text = ""
		}
		return Literal{schema.Double, vector.Value{Float: f, Str: text}}, err == nil && !math.IsInf(f, 0)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Literal{schema.BigInt, vector.Value{Int: n}}, true
	}
	digits, _, err := decimal.Parse(text, 0)
	stored := make([]byte, decimal.Len)
	digits.Put(stored)
	return Literal{HugeInteger, vector.Value{Str: string(stored)}}, err == nil
}
