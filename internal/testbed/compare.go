package testbed

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
)

// SameRows returns an error unless two answers have the same rows in the same order.
// Integers must be equal, and floats may differ by rounding.
func SameRows(got, want [][]any) error {
	for i := range min(len(got), len(want)) {
		if !sameCell(got[i], want[i]) {
			return fmt.Errorf("row %d is %v, want %v", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%d rows, want %d", len(got), len(want))
	}
	return nil
}

func sameCell(got, want any) bool {
	switch want := want.(type) {
	case []any:
		list, ok := got.([]any)
		for i := 0; ok && i < len(list) && i < len(want); i++ {
			ok = sameCell(list[i], want[i])
		}
		return ok && len(list) == len(want)
	case json.Number:
		number, ok := got.(json.Number)
		if !ok || !strings.ContainsAny(string(number+want), ".eE") {
			return got == want
		}
		x, _ := number.Float64()
		y, _ := want.Float64()
		return math.Abs(x-y) <= 1e-9*max(math.Abs(y), 1)
	}
	return got == want
}
