package format

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// readUsual fills d.row from a record of the usual kind, several times faster than the general
// decoder: the fields of the last one in the same order, with flat values and no escapes.
// For any other record, and any that must be refused, it reports false and leaves the word to that decoder.
func (d *JSONDecoder) readUsual(record string) bool {
	rest, separator := record, byte('{')
	for i := range d.lastFields {
		f := &d.lastFields[i]
		if rest == "" || rest[0] != separator {
			break
		}
		if rest, separator = skipSpace(rest[1:]), ','; f.label == "" || !strings.HasPrefix(rest, f.label) {
			return false
		}
		var ignored vector.Value
		value, to := &ignored, schema.Varchar
		if f.position != schema.NoColumn {
			if d.present[f.position] {
				return false
			}
			value, to, d.present[f.position] = &d.row[f.position], d.table.Columns[f.position].Type, true
		}
		rest = skipSpace(rest[len(f.label):])
		length := readScalar(rest, to, value)
		if length == 0 || to.IsArray() {
			return false
		}
		rest = rest[length:]
	}
	return separator == ',' && (rest == "}" || rest == "}\n")
}

// labelOf returns a name as readUsual expects it, or "" if the name needs escapes.
func labelOf(name string) string {
	if length, _ := plainLength(name + `"`); length < len(name) {
		return ""
	}
	return `"` + name + `":`
}

func skipSpace(s string) string {
	if s != "" && s[0] == ' ' {
		return s[1:]
	}
	return s
}

// readScalar converts the value at the start of s and returns its length, or 0.
func readScalar(s string, to schema.Type, value *vector.Value) (length int) {
	var err error
	switch {
	case s == "":
	case s[0] == '"':
		n, ascii := plainLength(s[1:])
		if n+1 == len(s) || s[n+1] != '"' {
			return 0
		} else if length = n + 2; ascii && to == schema.Varchar {
			value.Null, value.Str = false, s[1:n+1]
		} else {
			*value, err = fromText(to, s[1:n+1])
		}
	case strings.HasPrefix(s, "null"):
		*value, length = vector.Value{Null: true}, len("null")
	case strings.HasPrefix(s, "true"), strings.HasPrefix(s, "false"):
		length = len("true") + vector.Bit(s[0] == 'f')
		*value, err = fromBool(to, s[0] == 't')
	default:
		length, err = readNumber(s, to, value)
	}
	return length * vector.Bit(err == nil)
}

// plainLength returns the number of bytes before the first quote, backslash or control character,
// and whether they are sure to be ASCII.
func plainLength(s string) (n int, ascii bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var union uint64
	for ; n+8 <= len(s); n += 8 {
		word := binary.LittleEndian.Uint64(vector.UnsafeBytes(s[n : n+8]))
		// Subtracting borrows from the top bit of a byte that is less, and the lowest such byte is exact.
		stops := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & highs
		if union |= word; stops != 0 {
			return n + bits.TrailingZeros64(stops)/8, union&highs == 0
		}
	}
	for ; n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\'; n++ {
		union |= uint64(s[n])
	}
	return n, union&highs == 0
}

// Up to this many digits, an integer is exact as a float, and so is the power of ten that it is divided by.
const exactDigits = 15

// readNumber reads a number without an exponent.
func readNumber(s string, to schema.Type, value *vector.Value) (length int, err error) {
	start, digits, scale := vector.Bit(s[0] == '-'), int64(0), 1.0
	for length = start; length < len(s) && s[length]-'0' <= 9; length++ {
		digits = digits*10 + int64(s[length]-'0')
	}
	if length == start || s[start] == '0' && length > start+1 {
		return 0, nil
	}
	if length+1 < len(s) && s[length] == '.' && s[length+1]-'0' <= 9 {
		for length++; length < len(s) && s[length]-'0' <= 9; length++ {
			digits, scale = digits*10+int64(s[length]-'0'), scale*10
		}
	}
	switch sign, exact := int64(1-2*start), length-start <= exactDigits; {
	case exact && to == schema.Double:
		value.Null, value.Float = false, float64(digits)/scale*float64(sign)
	case exact && scale == 1 && (to.IsInteger() || to == schema.Timestamp):
		value.Null, value.Int = false, sign*digits
		_, err = fromInt(to, value.Int) // only to check it, since copying its result would take as long again
	default:
		*value, err = fromNumber(to, s[:length])
	}
	return length, err
}
