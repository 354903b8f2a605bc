package peers

import (
	"cmp"
	"slices"
)

// Runs is how many times each figure is measured.
const Runs = 3

// Median returns the run whose figure is in the middle.
func Median[Run any, Figure cmp.Ordered](runs []Run, figure func(Run) Figure) Run {
	return slices.SortedFunc(slices.Values(runs), func(a, b Run) int { return cmp.Compare(figure(a), figure(b)) })[len(runs)/2]
}
