package errcode

import (
	"fmt"
	"strings"
)

// Suggest returns the end of a message that offers the nearest of names, or "" if none is near.
func Suggest(wrong string, names []string) string {
	const longest = 128
	if len(wrong) > longest {
		return ""
	}
	best, least, wrong := "", len(wrong)/3+2, strings.ToLower(wrong)
	for _, name := range names {
		lower := strings.ToLower(name[:min(len(name), longest)])
		edits := distance(wrong, lower)
		if len(wrong) >= 3 && strings.Contains(lower, wrong) {
			edits = min(edits, 2)
		}
		if edits < least && edits < len(wrong) {
			best, least = name, edits
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			if row[j+1] = previous[j]; a[i] != b[j] {
				row[j+1] = 1 + min(previous[j], previous[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
