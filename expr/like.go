package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

// anyCharacter stands for _ in a compiled pattern. It cannot occur in UTF-8.
const anyCharacter = 0xff

// pattern is a LIKE pattern split at each %.
type pattern []string

func compileLike(text, escape string) (pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errcode.InvalidValue.Errorf("ESCAPE takes one character, not %s", errcode.Quote(escape))
	}
	var p pattern
	var piece []byte
	for rest := text; rest != ""; rest = rest[1:] {
		switch {
		case escape != "" && strings.HasPrefix(rest, escape):
			if rest = rest[len(escape):]; rest == "" {
				return nil, errcode.InvalidValue.Errorf("the pattern %s ends with its escape character", errcode.Quote(text))
			}
			piece = append(piece, rest[0])
		case rest[0] == '%':
			p, piece = append(p, string(piece)), piece[:0]
		case rest[0] == '_':
			piece = append(piece, anyCharacter)
		default:
			piece = append(piece, rest[0])
		}
	}
	return append(p, string(piece)), nil
}

// cutPiece matches piece at the start of s and returns the rest.
func cutPiece(s, piece string) (string, bool) {
	for i := range len(piece) {
		size := 1
		if s == "" || piece[i] != anyCharacter && piece[i] != s[0] {
			return "", false
		} else if piece[i] == anyCharacter {
			_, size = utf8.DecodeRuneInString(s)
		}
		s = s[size:]
	}
	return s, true
}

// findPiece matches piece as early in s as it can and returns the rest. If toEnd, nothing may be left.
func findPiece(s, piece string, toEnd bool) (string, bool) {
	if strings.IndexByte(piece, anyCharacter) < 0 {
		if toEnd {
			return "", strings.HasSuffix(s, piece)
		}
		_, rest, found := strings.Cut(s, piece)
		return rest, found
	}
	for start := range s {
		if rest, ok := cutPiece(s[start:], piece); ok && (!toEnd || rest == "") {
			return rest, true
		}
	}
	return "", false
}

func (p pattern) matches(s string) bool {
	s, ok := cutPiece(s, p[0])
	for i := 1; ok && i < len(p); i++ {
		s, ok = findPiece(s, p[i], i == len(p)-1)
	}
	return ok && s == ""
}

func bindLike(ignoreCase bool) bindFunc {
	name, fold := "like", func(_ *cell, s string) string { return s }
	if ignoreCase {
		name, fold = "ilike", changeCase(unicode.ToLower)
	}
	compile := func(text, escape string) (pattern, error) {
		return compileLike(fold(&cell{}, text), fold(&cell{}, escape))
	}
	return typed(name, schema.Boolean, map3(func(c *cell, s, text, escape string) int64 {
		p, ok := compiled(c, text, escape, compile)
		return truth(ok && p.matches(fold(c, s)))
	}), text, text, textOr(""))
}
