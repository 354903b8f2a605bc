package expr

import (
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/errcode"
)

// step is a key or, if index is not noIndex, a position, which counts from the end if negative.
type step struct {
	key   string
	index int
}

const noIndex = 1 << 31

func compilePath(text, _ string) ([]step, error) {
	rest, ok := strings.CutPrefix(text, "$")
	if !ok {
		return []step{{text, noIndex}}, nil
	}
	var path []step
	for ok && rest != "" {
		s := step{index: noIndex}
		switch {
		case strings.HasPrefix(rest, `."`):
			s.key, rest, ok = strings.Cut(rest[2:], `"`)
		case strings.HasPrefix(rest, `['`), strings.HasPrefix(rest, `["`):
			s.key, rest, ok = strings.Cut(rest[2:], rest[1:2]+"]")
		case rest[0] == '.':
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			s.key, rest = rest[1:end], rest[end:]
			ok = s.key != "" && s.key != "*"
		default:
			number, after, closed := strings.Cut(rest[1:], "]")
			index, err := strconv.ParseInt(strings.TrimPrefix(number, "#"), 10, 32)
			s.index, rest, ok = int(index), after, rest[0] == '[' && closed && err == nil
		}
		path = append(path, s)
	}
	if !ok {
		return nil, errcode.InvalidValue.Errorf("%s is not a JSON path such as '$.a.b[0]'; wildcards and filters are not supported", errcode.Quote(text))
	}
	return path, nil
}

// A value of type JSON is valid and has no spaces between tokens, so it is walked without checks.

// find returns the JSON at a path, or "".
func (c *cell) find(document string, path []step) string {
	for _, s := range path {
		isObject := s.index == noIndex
		if document[0] != "[{"[truth(isObject)] {
			return ""
		} else if s.index < 0 {
			s.index += countItems(document)
		}
		for found := false; !found; s.index-- {
			if document = document[1:]; document == "" || document[0] == ']' || document[0] == '}' {
				return ""
			}
			if found = s.index == 0; isObject {
				key := document[:valueLen(document)]
				found, document = c.jsonText(key).Str == s.key, document[len(key)+1:]
			}
			if !found {
				if document = document[valueLen(document):]; document[0] != ',' {
					return ""
				}
			}
		}
	}
	return document[:valueLen(document)]
}

func countItems(array string) (n int) {
	for ; array[0] != ']' && array[1] != ']'; n++ {
		array = array[1+valueLen(array[1:]):]
	}
	return n
}

// valueLen returns the length of the value with which text starts.
func valueLen(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if depth == 0 {
				return i + 1
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth <= 0 {
				return i + 1 + depth
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}
