package expr

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzJSONPath checks that a path which starts with an index finds what encoding/json finds.
func FuzzJSONPath(f *testing.F) {
	f.Add(`[{"a\"": [1, {"b": "]\\"}], "c": null}, 2.5, []]`, `$[0]['a"'][-1].b`)
	f.Add(`[[], "x", true]`, `$[-1]`)
	f.Fuzz(func(t *testing.T, text, written string) {
		document, err := ParseJSON(text)
		path, pathErr := compilePath(written, "")
		if err != nil || pathErr != nil {
			return
		}
		found := (&cell{}).find(document.Str, path)
		if found != "" && (!json.Valid([]byte(found)) || !strings.Contains(document.Str, found)) {
			t.Fatalf("found %s", found)
		}
		var items []json.RawMessage
		if len(path) != 1 || path[0].index == noIndex || json.Unmarshal([]byte(document.Str), &items) != nil {
			return
		}
		want := ""
		if i := path[0].index + len(items)*int(truth(path[0].index < 0)); 0 <= i && i < len(items) {
			want = string(items[i])
		}
		if found != want {
			t.Fatalf("found %s, want %s", found, want)
		}
	})
}
