package vector

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// The seeds are random so that no input can be made to collide.
var (
	stringSeed = maphash.MakeSeed()
	wordSeed   = rand.Uint64()
)

func hashWord(w int64) uint32 {
	hi, lo := bits.Mul64(uint64(w)^wordSeed, 0x9e3779b97f4a7c15)
	return uint32(hi ^ lo>>32)
}

func hashString(s string) uint32 {
	if n := len(s); 4 <= n && n <= 8 { // two loads hold all of it
		b := UnsafeBytes(s)
		return hashWord(int64(binary.LittleEndian.Uint32(b))<<32|int64(binary.LittleEndian.Uint32(b[n-4:]))) + uint32(n)
	}
	return uint32(maphash.String(stringSeed, s))
}

const (
	// A window of integers may be this wide for any number of values, and at most that wide.
	narrowWindow, widestWindow = 1 << 12, 1 << 22
	// In between, it may have this many entries for each value.
	windowPerValue = 64
	// cachedSlots is about how many stay in the processor's cache.
	cachedSlots = 1 << 15
	// A table of fewer than sparseSlots is at most an eighth full, so that a probe rarely takes a second step.
	sparseSlots = 1 << 11
)

// Interner numbers distinct values from 1 in order of arrival; NULL is 0. Call Reset first.
type Interner struct {
	Dictionary
	slots  []slot // open addressing, at most half full
	hashed int
	// unhashed is the number of strings at the end that Adopt has left out of slots.
	unhashed int

	// Integers that lie close together are not hashed: window[w-first] is the code of w.
	// All other entries, up to its capacity, are 0.
	window []uint32
	first  int64

	touched uint32 // keeps reads that only warm the cache from being optimised away
}

type slot struct{ hash, code uint32 }

// Reset forgets all values.
func (in *Interner) Reset(kind Kind) {
	in.clearWindow()
	// The next use probably needs as much room as the last, and clearing more would cost time.
	const fewest, most = 64, 4096
	in.slots, in.hashed = Extended(in.slots[:0], min(max(fewest, min(8<<bits.Len(uint(in.hashed)), max(sparseSlots, 2<<bits.Len(uint(in.hashed))))), most)), 0
	in.unhashed = 0
	in.Dictionary.Reset(kind)
}

func (in *Interner) clearWindow() {
	for i := 0; i < len(in.Words) && len(in.window) > 0; i++ {
		if offset := uint64(in.Words[i] - in.first); offset < uint64(len(in.window)) {
			in.window[offset] = 0
		}
	}
	in.window = in.window[:0]
}

// Bytes returns the memory held.
func (in *Interner) Bytes() int { return in.Dictionary.Bytes() + 8*cap(in.slots) + 4*cap(in.window) }

// Add returns the code of value, copying it if it is new.
func (in *Interner) Add(value Value) uint32 {
	switch {
	case value.Null:
		return 0
	case in.Kind == String:
		return in.addString(value.Str)
	}
	return in.addWord(value.Key(in.Kind))
}

// Find returns the code of value, or 0 if it has not been added.
func (in *Interner) Find(value Value) uint32 {
	switch {
	case value.Null:
		return 0
	case in.Kind == String:
		return in.stringSlot(value.Str, hashString(value.Str)).code
	}
	return in.findWord(value.Key(in.Kind))
}

// AddAll writes the code of each value of the flat vector v to codes.
func (in *Interner) AddAll(v *Vector, codes []uint32) {
	switch {
	case len(v.Nulls) != 0 || v.Kind == Float:
		for i := range codes {
			codes[i] = in.Add(v.Value(i))
		}
	case v.Kind == String:
		for i, s := range v.Strs {
			codes[i] = in.addString(s)
		}
	default:
		in.addWords(v.Ints, codes)
	}
}

// Adopt adds the values of d from code Len on, so that each has its code in d. The values so far
// must be the first of d. Strings are hashed only if a later value must be looked up.
func (in *Interner) Adopt(d *Dictionary) {
	if d.Kind == String && d.Len() > in.Len() {
		in.unhashed += d.Len() - in.Len()
		in.Ends, in.Text = append(in.Ends, d.Ends[len(in.Ends):]...), append(in.Text, d.Text[len(in.Text):]...)
	} else if d.Len() > in.Len() {
		words := d.Words[in.Len():]
		if in.Len() == 1 {
			in.fitWindow(words, narrowWindow)
		}
		for _, w := range words {
			in.addWord(w)
		}
	}
}

func (in *Interner) hashTheRest() {
	first := in.Len() - in.unhashed
	in.unhashed = 0
	for code := uint32(first); int(code) < in.Len(); code++ {
		hash := hashString(in.str(code))
		in.occupy(in.stringSlot(in.str(code), hash), hash, code)
	}
}

func (in *Interner) addWords(words []int64, codes []uint32) {
	if in.Len() == 1 && len(words) > 0 {
		in.fitWindow(words, narrowWindow)
	} else if len(in.slots) > cachedSlots {
		// Reads that do not wait for one another fetch many slots at once.
		touched, mask := uint32(0), uint32(len(in.slots)-1)
		for _, w := range words {
			touched += in.slots[hashWord(w)&mask].code
		}
		in.touched = touched
	}
	var last int64
	var code uint32
	codes = codes[:len(words)]
	for i, w := range words {
		if offset := uint64(w - in.first); offset < uint64(len(in.window)) && in.window[offset] != 0 {
			codes[i] = in.window[offset]
			continue
		} else if w != last || code == 0 { // time buckets come in runs
			last, code = w, in.addWord(w)
		}
		codes[i] = code
	}
}

// FindAll is Find for each value of the flat vector v.
func (in *Interner) FindAll(v *Vector, codes []uint32) {
	if v.Kind != Int {
		for i := range codes {
			codes[i] = in.Find(v.Value(i))
		}
		return
	}
	for i, w := range v.Ints {
		if offset := uint64(w - in.first); offset < uint64(len(in.window)) {
			codes[i] = in.window[offset]
		} else {
			codes[i] = in.wordSlot(w, hashWord(w)).code
		}
	}
	for i, null := range v.Nulls {
		codes[i] *= uint32(Bit(!null))
	}
}

// Settle spends memory to make Find faster, once all values have been added.
func (in *Interner) Settle() {
	if in.Kind == Int && in.hashed > 0 && in.fitWindow(in.Words[1:], narrowWindow+4*windowPerValue*in.Len()) {
		in.moveToWindow()
	}
}

// fitWindow lays a new, empty window over words, with a margin, unless it would be wider than most.
func (in *Interner) fitWindow(words []int64, most int) bool {
	span := Nothing
	for _, w := range words {
		span = span.With(w)
	}
	width := uint64(span.Max - span.Min)
	if width >= uint64(min(most, widestWindow)) {
		return false
	}
	in.clearWindow()
	margin := int(width/8) + 16
	in.first, in.window = span.Min-int64(margin), Resized(in.window, int(width)+2*margin)
	return true
}

func (in *Interner) findWord(w int64) uint32 {
	if offset := uint64(w - in.first); offset < uint64(len(in.window)) {
		return in.window[offset]
	}
	return in.wordSlot(w, hashWord(w)).code
}

func (in *Interner) wordSlot(w int64, hash uint32) *slot {
	mask := uint32(len(in.slots) - 1)
	for i := hash; ; i++ {
		if s := &in.slots[i&mask]; s.code == 0 || s.hash == hash && in.Words[s.code] == w {
			return s
		}
	}
}

func (in *Interner) stringSlot(text string, hash uint32) *slot {
	if in.unhashed > 0 {
		in.hashTheRest()
	}
	mask := uint32(len(in.slots) - 1)
	for i := hash; ; i++ {
		if s := &in.slots[i&mask]; s.code == 0 || s.hash == hash && in.str(s.code) == text {
			return s
		}
	}
}

func (in *Interner) addWord(w int64) uint32 {
	if offset := uint64(w - in.first); offset < uint64(len(in.window)) {
		if in.window[offset] == 0 {
			in.window[offset], in.Words = uint32(len(in.Words)), append(in.Words, w)
		}
		return in.window[offset]
	}
	hash := hashWord(w)
	s := in.wordSlot(w, hash)
	if s.code != 0 {
		return s.code
	}
	in.Words = append(in.Words, w)
	return in.occupy(s, hash, uint32(in.Len()-1))
}

func (in *Interner) addString(text string) uint32 {
	hash := hashString(text)
	s := in.stringSlot(text, hash)
	if s.code != 0 {
		return s.code
	}
	return in.occupy(s, hash, in.Append(Value{Str: text}))
}

// occupy points s at a value, and returns its code.
func (in *Interner) occupy(s *slot, hash, code uint32) uint32 {
	*s = slot{hash, code}
	switch in.hashed++; {
	case 8*in.hashed < len(in.slots), 2*in.hashed < len(in.slots) && len(in.slots) >= sparseSlots:
	case in.Kind == Int && 4*in.hashed > in.Len() && in.fitWindow(in.Words[1:], windowPerValue*in.Len()):
		in.moveToWindow()
	default:
		in.grow()
	}
	return code
}

// moveToWindow puts all integers into a new window that covers them.
func (in *Interner) moveToWindow() {
	in.slots, in.hashed = Extended(in.slots[:0], min(len(in.slots), cachedSlots)), 0
	for code, w := range in.Words[1:] {
		in.window[w-in.first] = uint32(code + 1)
	}
}

func (in *Interner) grow() {
	old := in.slots
	in.slots = make([]slot, 2*len(old))
	mask := uint32(len(in.slots) - 1)
	for _, moved := range old {
		if moved.code == 0 {
			continue
		}
		i := moved.hash
		for in.slots[i&mask].code != 0 {
			i++
		}
		in.slots[i&mask] = moved
	}
}
