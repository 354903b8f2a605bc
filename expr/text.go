package expr

import (
	"crypto/md5"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var textFunctions = []function{
	special("length len char_length", "s", "In characters; also the length of an array", func(b *Binder, args []*Expr) (*Expr, error) {
		if args[0].Type.IsArray() {
			return bindArrayLength(b, args)
		}
		return typed("length", schema.BigInt, map1(func(_ *cell, s string) int64 { return characters(s) }), text)(b, args)
	}),
	special("octet_length strlen", "s", "In bytes, of text or BYTES", ofBytes("octet_length", schema.BigInt, map1(func(_ *cell, s string) int64 { return int64(len(s)) }))),
	plain("lower lcase", "s", "", schema.Varchar, map1(changeCase(unicode.ToLower)), text),
	plain("upper ucase", "s", "", schema.Varchar, map1(changeCase(unicode.ToUpper)), text),
	trimmer("trim", "Strips those characters, or spaces, from both ends", strings.TrimFunc),
	trimmer("ltrim", "From the start", strings.TrimLeftFunc),
	trimmer("rtrim", "From the end", strings.TrimRightFunc),
	plain("substring substr", "s, start[, length]", "Counts from 1, or from the end if start is negative", schema.Varchar, map3(substring),
		text, whole, wholeOr(math.MaxInt32)),
	plain("left", "s, n", "The first n characters, or all but the last -n", schema.Varchar, map2(func(_ *cell, s string, n int64) string {
		return s[:offsetOf(s, n)]
	}), text, whole),
	plain("right", "s, n", "The last n characters, or all but the first -n", schema.Varchar, map2(func(_ *cell, s string, n int64) string {
		if n == 0 {
			return ""
		}
		return s[offsetOf(s, -max(n, -math.MaxInt64)):]
	}), text, whole),
	plain("strpos instr", "s, part", "Where part first stands, from 1, or 0", schema.BigInt, map2(func(_ *cell, s, part string) int64 {
		if i := strings.Index(s, part); i >= 0 {
			return characters(s[:i]) + 1
		}
		return 0
	}), text, text),
	textTest("contains", strings.Contains), textTest("starts_with", strings.HasPrefix), textTest("ends_with", strings.HasSuffix),
	plain("replace", "s, old, new", "", schema.Varchar, map3(replace), text, text, text),
	plain("split_part", "s, separator, n", "Counts from 1, or from the end if n is negative", schema.Varchar, map3(splitPart), text, text, whole),
	plain("string_split split", "s, separator", "An array of the parts", schema.Varchar.Array(), map2(split), text, text),
	special("concat", "a…", "Joins values as text, skipping NULLs. `a \\|\\| b` is NULL if either is", joiner(false)),
	special("concat_ws", "separator, a…", "", joiner(true)),
	plain("lpad", "s, length[, fill]", "Pads or cuts to that length", schema.Varchar, map3(padder(true)), text, whole, textOr(" ")),
	plain("rpad", "s, length[, fill]", "", schema.Varchar, map3(padder(false)), text, whole, textOr(" ")),
	plain("repeat", "s, n", "", schema.Varchar, map2(func(c *cell, s string, n int64) string {
		if n = min(max(n, 0), math.MaxInt32); !c.fits(n * int64(len(s))) {
			return ""
		}
		return strings.Repeat(s, int(n))
	}), text, whole),
	plain("reverse", "s", "By code point", schema.Varchar, map1(func(_ *cell, s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}), text),
	plain("ascii codepoint", "s", "The first code point, or 0", schema.BigInt, map1(func(_ *cell, s string) int64 {
		first, size := utf8.DecodeRuneInString(s)
		return int64(first) * truth(size > 0)
	}), text),
	plain("chr", "n", "", schema.Varchar, map1(func(c *cell, n int64) string {
		if n != int64(rune(n)) || !utf8.ValidRune(rune(n)) {
			c.fail(errcode.InvalidValue.Errorf("%d is not a code point", n))
		}
		return string(rune(n))
	}), whole),
	special("md5", "s", "In hex, of text or BYTES", ofBytes("md5", schema.Varchar, map1(func(c *cell, s string) string {
		sum := md5.Sum(vector.UnsafeBytes(s))
		return c.text(hex.AppendEncode(c.buf[:0], sum[:]))
	}))),
}

// ofBytes binds a function of the bytes of a VARCHAR or a BYTES.
func ofBytes(name string, result schema.Type, k kernel) bindFunc {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		if args[0].Type == schema.Bytes {
			return b.apply(name, result, k, args...), nil
		}
		return typed(name, result, k, text)(b, args)
	}
}

func textTest(name string, f func(s, part string) bool) function {
	return plain(name, "s, part", "", schema.Boolean, map2(func(_ *cell, s, part string) int64 { return truth(f(s, part)) }), text, text)
}

func isASCII(s string) bool {
	var union byte
	for ; len(s) >= 8; s = s[8:] {
		union |= s[0] | s[1] | s[2] | s[3] | s[4] | s[5] | s[6] | s[7]
	}
	for i := range len(s) {
		union |= s[i]
	}
	return union < utf8.RuneSelf
}

func characters(s string) int64 {
	if isASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(s))
}

// offsetOf returns the byte that lies n characters from the start of s, or -n from its end.
func offsetOf(s string, n int64) int {
	if n < 0 {
		n = max(n+characters(s), 0)
	}
	if n >= int64(len(s)) || isASCII(s[:n+1]) {
		return int(min(n, int64(len(s))))
	}
	for offset := range s {
		if n--; n < 0 {
			return offset
		}
	}
	return len(s)
}

func substring(_ *cell, s string, start, length int64) string {
	const far = 1 << 40
	from := min(max(start, -far), far) - 1
	if start < 0 {
		from += characters(s) + 1
	}
	to := from + min(max(length, -far), far)
	from, to = max(min(from, to), 0), max(from, to, 0)
	s = s[offsetOf(s, from):]
	return s[:offsetOf(s, to-from)]
}

func changeCase(change func(rune) rune) func(*cell, string) string {
	var ascii [256]byte
	for c := range rune(utf8.RuneSelf) {
		ascii[c] = byte(change(c))
	}
	return func(c *cell, s string) string {
		if !isASCII(s) {
			return strings.Map(change, s)
		}
		changed := vector.Resized(c.buf, len(s))
		for i := range changed {
			changed[i] = ascii[s[i]]
		}
		return c.text(changed)
	}
}

func trimmer(name, doc string, trim func(string, func(rune) bool) string) function {
	return plain(name, "s[, characters]", doc, schema.Varchar, map2(func(_ *cell, s, set string) string {
		if set == defaultTrim {
			return trim(s, func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r) })
		}
		return trim(s, func(r rune) bool { return strings.ContainsRune(set, r) })
	}), text, textOr(defaultTrim))
}

// defaultTrim stands for every kind of space. It is not UTF-8, so no query can write it.
const defaultTrim = "\xff"

func replace(c *cell, s, old, with string) string {
	if old == "" || len(with) > len(old) && !c.fits(int64(len(s))+int64(strings.Count(s, old))*int64(len(with)-len(old))) {
		return s
	}
	built := c.buf[:0]
	for {
		before, after, found := strings.Cut(s, old)
		if built = append(built, before...); !found {
			return c.text(built)
		}
		built, s = append(built, with...), after
	}
}

func splitPart(_ *cell, s, separator string, n int64) string {
	if n < 0 {
		if n += int64(strings.Count(s, separator)) + 2; separator == "" {
			n -= 2
		}
	}
	for part := range strings.SplitSeq(s, separator) {
		if n--; n == 0 {
			return part
		}
	}
	return ""
}

func split(c *cell, s, separator string) string {
	array := c.buf[:0]
	for part := range strings.SplitSeq(s, separator) {
		array = vector.AppendElement(array, vector.String, vector.Value{Str: part})
	}
	return c.text(array)
}

func padder(left bool) func(*cell, string, int64, string) string {
	return func(c *cell, s string, length int64, fill string) string {
		missing := max(length, 0) - characters(s)
		if missing <= 0 || !c.fits(length) {
			return s[:offsetOf(s, max(length, 0))]
		} else if fill == "" {
			c.fail(errcode.InvalidValue.Errorf("there is nothing to pad with"))
			return ""
		}
		built := c.buf[:0]
		if !left {
			built = append(built, s...)
		}
		for each := characters(fill); missing > 0; missing -= each {
			built = append(built, fill[:offsetOf(fill, missing)]...)
		}
		if left {
			built = append(built, s...)
		}
		return c.text(built)
	}
}

func (b *Binder) castAll(args []*Expr, to schema.Type) (err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = b.Cast(args[i], to)
	}
	return err
}

// join skips NULLs.
func join(c *cell, separator string, parts []*vector.Vector) string {
	built, joined := c.buf[:0], 0
	for _, v := range parts {
		if !v.IsNull(c.row) && c.fits(int64(len(built))) {
			built = append(append(built, separator[:len(separator)*min(joined, 1)]...), v.Strs[c.row]...)
			joined++
		}
	}
	return c.text(built)
}

func joinAll(c *cell, args []*vector.Vector) string { return join(c, "", args) }

func joiner(separated bool) bindFunc {
	name, k := "concat", withNulls(mapRow(joinAll))
	if separated {
		name, k = "concat_ws", withNulls(mapRow(func(c *cell, args []*vector.Vector) string {
			if args[0].IsNull(c.row) {
				c.null()
				return ""
			}
			return join(c, args[0].Strs[c.row], args[1:])
		}))
	}
	return func(b *Binder, args []*Expr) (*Expr, error) {
		if err := b.castAll(args, schema.Varchar); err != nil {
			return nil, err
		}
		return b.apply(name, schema.Varchar, k, args...), nil
	}
}

func bindConcatenate(b *Binder, args []*Expr) (*Expr, error) {
	if err := b.castAll(args, schema.Varchar); err != nil {
		return nil, err
	}
	return b.apply("||", schema.Varchar, mapRow(joinAll), args...), nil
}
