package plan

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the functions to docs/sql.md")

func TestTheManualListsEveryFunction(t *testing.T) {
	const path, marker = "../../docs/sql.md", "<!-- The rest is written by: go test ./query/plan -update -->\n"
	old, err := os.ReadFile(path)
	prose, _, found := strings.Cut(string(old), marker)
	if err != nil || !found {
		t.Fatalf("%s has no marker: %v", path, err)
	}
	page := []byte(prose + marker)
	for _, family := range Reference() {
		page = fmt.Appendf(page, "\n### %s\n\n| Function | Also | Meaning |\n|---|---|---|\n", family.Title)
		for _, f := range family.Functions {
			name, synonyms, _ := strings.Cut(strings.ToUpper(f.Names), " ")
			page = fmt.Appendf(page, "| `%s(%s)` | %s | %s |\n", name, f.Args, strings.ReplaceAll(synonyms, " ", ", "), f.Doc)
		}
	}
	if *update {
		err = os.WriteFile(path, page, 0o600)
	} else if string(page) != string(old) {
		t.Error("docs/sql.md is out of date; run: go test ./query/plan -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}
