package expr

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Matching takes time in proportion to the text and to the compiled program.
const longestRegexp, largestRegexpProgram = 4096, 10_000

var regexpFunctions = []function{
	special("regexp_matches regexp_like", "s, pattern[, flags]", "Whether it matches anywhere. The flags are `i` (any case) and `s` (a dot matches a newline)",
		anyElement("regexp_matches", typed("regexp_matches", schema.Boolean, map3(matcher("")), text, text, textOr("")))),
	plain("regexp_full_match", "s, pattern[, flags]", "Whether it matches all of s", schema.Boolean, map3(matcher(wholeText)), text, text, textOr("")),
	plain("regexp_extract", "s, pattern[, group[, default]]", "The first match or a group of it; without a match, default or `''`",
		schema.Varchar, mapRow(extractMatch), text, text, wholeOr(0), textOr("")),
	plain("regexp_replace", "s, pattern, new[, flags]", "Replaces the first match, or all with the flag `g`. In new, `\\1` is a group",
		schema.Varchar, mapRow(replaceMatches), text, text, text, textOr("")),
}

// wholeText is a flag that no query can write.
const wholeText = "\xff"

// expression is a compiled regular expression.
type expression struct {
	*regexp.Regexp
	// required is text that every match holds. Looking for it is much faster than matching.
	required string
}

func compileRegexp(pattern, flags string) (*expression, error) {
	if len(pattern) > longestRegexp {
		return nil, errcode.LimitExceeded.Errorf("a regular expression passes the limit of %d bytes", longestRegexp)
	}
	full := pattern
	tree, err := syntax.Parse(full, syntax.Perl)
	for i := 0; i < len(flags) && err == nil; i++ {
		switch flag := flags[i : i+1]; flag {
		case "i", "s":
			full = "(?" + flag + ")" + full
		case wholeText:
			full = `\A(?:` + full + `)\z`
		case "g", "c":
		default:
			return nil, errcode.InvalidValue.Errorf("%s are not flags of a regular expression; those are i, s and g", errcode.Quote(strings.TrimSuffix(flags, wholeText)))
		}
		tree, err = syntax.Parse(full, syntax.Perl)
	}
	if err != nil {
		return nil, errcode.InvalidValue.Errorf("%s is not a regular expression: %w", errcode.Quote(pattern), err)
	}
	if program, err := syntax.Compile(tree.Simplify()); err != nil || len(program.Inst) > largestRegexpProgram {
		return nil, errcode.LimitExceeded.Errorf("the regular expression %s repeats too much", errcode.Quote(pattern))
	}
	compiled, err := regexp.Compile(full)
	return &expression{compiled, requiredText(tree)}, err
}

func requiredText(tree *syntax.Regexp) (longest string) {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 {
			return string(tree.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if required := requiredText(part); len(required) > len(longest) {
				longest = required
			}
		}
	default:
	}
	return longest
}

// candidate returns the compiled pattern, or nil if it cannot match s.
func (c *cell) candidate(s, pattern, flags string) *expression {
	if e, ok := compiled(c, pattern, flags, compileRegexp); ok && strings.Contains(s, e.required) {
		return e
	}
	return nil
}

func matcher(moreFlags string) func(*cell, string, string, string) int64 {
	return func(c *cell, s, pattern, flags string) int64 {
		e := c.candidate(s, pattern, flags+moreFlags)
		return truth(e != nil && e.MatchString(s))
	}
}

func extractMatch(c *cell, args []*vector.Vector) string {
	s, group := args[0].Strs[c.row], args[2].Ints[c.row]
	if e := c.candidate(s, args[1].Strs[c.row], ""); e != nil {
		if bounds := e.FindStringSubmatchIndex(s); 0 <= group && group < int64(len(bounds)/2) && bounds[2*group] >= 0 {
			return s[bounds[2*group]:bounds[2*group+1]]
		}
	}
	return args[3].Strs[c.row]
}

func replaceMatches(c *cell, args []*vector.Vector) string {
	s, with, flags := args[0].Strs[c.row], args[2].Strs[c.row], args[3].Strs[c.row]
	e := c.candidate(s, args[1].Strs[c.row], flags)
	if e == nil {
		return s
	}
	built, copied := c.buf[:0], 0
	for _, bounds := range e.FindAllStringSubmatchIndex(s, 1-2*vector.Bit(strings.Contains(flags, "g"))) {
		built, copied = append(built, s[copied:bounds[0]]...), bounds[1]
		for i := 0; i < len(with) && c.fits(int64(len(built))); i++ {
			if with[i] != '\\' {
				built = append(built, with[i])
			} else if i++; i < len(with) && with[i] == '\\' {
				built = append(built, '\\')
			} else if i == len(with) || with[i]-'0' > 9 || int(with[i]-'0') > e.NumSubexp() {
				c.fail(errcode.InvalidValue.Errorf("in %s, a backslash must be followed by another or by the number of a group", errcode.Quote(with)))
			} else if group := bounds[2*(with[i]-'0'):]; group[0] >= 0 {
				built = append(built, s[group[0]:group[1]]...)
			}
		}
	}
	return c.text(append(built, s[copied:]...))
}
