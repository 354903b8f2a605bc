package sql

import (
	"strings"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Shape is a statement with its literals and parameters taken out. Statements with equal Keys
// have syntax trees that differ only in the values of their Literals.
type Shape struct {
	Key      []byte
	Literals []Literal // strings alias the statement
}

// literalMark cannot occur in UTF-8, so no statement can imitate another's Key.
const literalMark = 0xff

// Scan makes s the shape of text, reusing its buffers. It is several times cheaper than parsing.
func (s *Shape) Scan(text string, params Params) error {
	s.Key, s.Literals = s.Key[:0], s.Literals[:0]
	l, err := newLexer(text)
	if err != nil {
		return err
	}
	copied := 0
	for {
		t, err := l.next()
		if err != nil {
			return err
		}
		if t.kind == endToken {
			s.Key = append(s.Key, text[copied:]...)
			return nil
		}
		if t.kind < stringToken {
			continue
		}
		literal, err := l.literal(t, params)
		if err != nil {
			return err
		}
		s.Key = append(append(s.Key, text[copied:t.pos]...), literalMark, byte(literal.Type), byte(vector.Bit(literal.Type == schema.Double && literal.Value.Str != "")))
		s.Literals, copied = append(s.Literals, literal), l.pos
	}
}

// IsQuery reports whether text starts as a query or an EXPLAIN does.
func IsQuery(text string) bool {
	l := lexer{text: text}
	t, err := l.next()
	return err == nil && (t.is("select") || t.is("with") || t.is("(") || t.is("explain"))
}

// Heading returns a statement up to its first parenthesis or literal, which says what it does and holds no secret.
func Heading(text string) string {
	const mostWords = 8
	var words []string
	l := lexer{text: text}
	for t, err := l.next(); err == nil && (t.kind == wordToken || t.kind == quotedNameToken) && len(words) < mostWords; t, err = l.next() {
		words = append(words, t.text)
	}
	return strings.Join(words, " ")
}
