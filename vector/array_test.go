package vector

import (
	"slices"
	"strings"
	"testing"
)

// FuzzArray checks that any bytes can be read as an array, and that arrays of strings come back
// whole and order as their elements do.
func FuzzArray(f *testing.F) {
	f.Add("a,\x00,b\x01", "a,\x01\x01")
	f.Fuzz(func(t *testing.T, a, b string) {
		var v Vector
		for _, kind := range []Kind{Int, Float, String} {
			v.Unnest(&Vector{Kind: String, Strs: []string{a}}, kind, false, nil)
		}
		pack := func(list string) (elements []string, array string) {
			elements = strings.Split(list, ",")
			for _, element := range elements {
				array = string(AppendElement([]byte(array), String, Value{Str: element}))
			}
			if v.Unnest(&Vector{Kind: String, Strs: []string{array}}, String, false, nil); !slices.Equal(v.Strs, elements) {
				t.Fatalf("%q came back as %q", elements, v.Strs)
			}
			return elements, array
		}
		xs, x := pack(a)
		if ys, y := pack(b); slices.Compare(xs, ys) != strings.Compare(x, y) {
			t.Fatalf("%q and %q change their order", xs, ys)
		}
	})
}
