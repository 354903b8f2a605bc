package vector

import (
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

func hashString(s string) uint32 { return uint32(maphash.String(stringSeed, s)) }

// Interner numbers distinct values from 1 in order of arrival; NULL is 0. Call Reset first.
type Interner struct {
	Dictionary
	slots []slot // open addressing, at most half full
}

type slot struct{ hash, code uint32 }

// Reset forgets all values.
func (in *Interner) Reset(kind Kind) {
	// The next use probably needs as much room as the last, and clearing more would cost time.
	const fewest, most = 64, 4096
	size := min(max(fewest, 2<<bits.Len(uint(in.Len()))), most)
	in.slots = Extended(in.slots[:0], size)
	in.Dictionary.Reset(kind)
}

// Bytes returns the memory held.
func (in *Interner) Bytes() int { return in.Dictionary.Bytes() + 8*cap(in.slots) }

// Add returns the code of value, copying it if it is new.
func (in *Interner) Add(value Value) uint32 {
	switch {
	case value.Null:
		return 0
	case in.Kind == String:
		return in.addString(value.Str)
	case in.Kind == Float:
		return in.addWord(FloatKey(value.Float))
	}
	return in.addWord(value.Int)
}

// Find returns the code of value, or 0 if it has not been added.
func (in *Interner) Find(value Value) uint32 {
	switch {
	case value.Null:
		return 0
	case in.Kind == String:
		return in.stringSlot(value.Str, hashString(value.Str)).code
	case in.Kind == Float:
		value.Int = FloatKey(value.Float)
	}
	return in.wordSlot(value.Int, hashWord(value.Int)).code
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
		var last int64
		var code uint32
		for i, w := range v.Ints {
			if w != last || code == 0 { // time buckets come in runs
				last, code = w, in.addWord(w)
			}
			codes[i] = code
		}
	}
}

// FindAll is Find for each value of the flat vector v.
func (in *Interner) FindAll(v *Vector, codes []uint32) {
	if v.Kind == Int && len(v.Nulls) == 0 {
		for i, w := range v.Ints {
			codes[i] = in.wordSlot(w, hashWord(w)).code
		}
		return
	}
	for i := range codes {
		codes[i] = in.Find(v.Value(i))
	}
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
	mask := uint32(len(in.slots) - 1)
	for i := hash; ; i++ {
		if s := &in.slots[i&mask]; s.code == 0 || s.hash == hash && in.str(s.code) == text {
			return s
		}
	}
}

func (in *Interner) addWord(w int64) uint32 {
	hash := hashWord(w)
	s := in.wordSlot(w, hash)
	if s.code != 0 {
		return s.code
	}
	in.Words = append(in.Words, w)
	return in.occupy(s, hash)
}

func (in *Interner) addString(text string) uint32 {
	hash := hashString(text)
	s := in.stringSlot(text, hash)
	if s.code != 0 {
		return s.code
	}
	in.Append(Value{Str: text})
	return in.occupy(s, hash)
}

// occupy points s at the newest value.
func (in *Interner) occupy(s *slot, hash uint32) uint32 {
	code := uint32(in.Len() - 1)
	*s = slot{hash, code}
	if 2*in.Len() <= len(in.slots) {
		return code
	}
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
	return code
}
