package aggregate

import (
	"math"

	"github.com/gamaydb/gamay/vector"
)

const (
	// A tally has this many keys for each group: 16 octaves.
	tallyBits = stepBits + 4
	// It is used for up to this many groups, once each has had so many values on average.
	mostTalliedGroups, valuesBeforeTally = 1024, 256
)

// tally counts the usual values of a long scan with one look-up each. Its counts belong to
// the histograms, and are moved there before those are read.
type tally struct {
	counts   []uint32 // by group<<tallyBits | key-firstKey; empty while it is not in use
	firstKey uint32
	values   int // added since the last move
}

// prepareTally reports whether the tally is to take the next n values.
func (h *histograms) prepareTally(n int) bool {
	t := &h.tally
	if t.values += n; t.values > math.MaxInt32 {
		h.moveTally()
	}
	if len(h.groups) > mostTalliedGroups || t.values < valuesBeforeTally*len(h.groups)+1<<tallyBits {
		return false
	}
	if len(t.counts) == 0 {
		// It ends two octaves above the greatest so far, and lies among the normal numbers.
		const first, end = zeroOctave + subnormalOctaves + 1, zeroOctave + infiniteOctave
		top := uint32(first)
		for _, octave := range h.laneOctaves {
			top = max(top, octave*uint32(vector.Bit(octave < end)))
		}
		t.firstKey = max(min(top+3, end)<<stepBits-1<<tallyBits, first<<stepBits)
	}
	t.counts = vector.Extended(t.counts, len(h.groups)<<tallyBits)
	return true
}

// add counts values from position i on, and stops at the first that lies outside.
func (t *tally) add(ids []uint32, floats []float64, i int) int {
	counts, firstKey := t.counts, t.firstKey
	for ids = ids[:len(floats)]; i < len(floats); i++ {
		offset := normalKey(math.Float64bits(floats[i])) - firstKey
		if offset >= 1<<tallyBits {
			break
		}
		counts[ids[i]<<tallyBits|offset]++
	}
	return i
}

func (h *histograms) moveTally() {
	t := &h.tally
	for i, count := range t.counts {
		if count != 0 {
			h.add(uint32(i>>tallyBits), t.firstKey+uint32(i%(1<<tallyBits)), int64(count))
		}
	}
	t.counts, t.values = t.counts[:0], 0
}
