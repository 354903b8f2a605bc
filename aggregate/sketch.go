package aggregate

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// A sketch is a HyperLogLog. Its estimate depends on its registers alone, however they are held,
// so every order of merging gives the same number. The hash and the packed forms are stored:
//
//	| a byte for each register |                 if the length is that many
//	| entries of 3 bytes, little-endian |        otherwise: register<<6 | rank
const (
	registerBits = 14
	registers    = 1 << registerBits
	rankBits     = 6
	highestRank  = 64 - registerBits + 1
	entryLen     = 3
	// largestTable is the size past which a sketch gets a byte for each register.
	largestTable = registers / 8
)

var sketchFamily = &family{name: "hll", stored: true, coded: true, parts: oneString,
	heavyBytes: func(values int) int { return min(3*values, 1<<14) },
	new:        func(State) Accumulator { return &sketches{} }}

func bindSketch(_ *expr.Binder, args []*expr.Expr) (Call, error) {
	return Call{State: State{Arg: args[0], family: sketchFamily}, Type: schema.BigInt}, nil
}

func entryOf(hash uint64) uint32 {
	return uint32(hash>>(64-registerBits))<<rankBits | uint32(bits.LeadingZeros64(hash<<registerBits|1<<(registerBits-1))+1)
}

// mix is the output function of SplitMix64.
func mix(key int64) uint64 {
	z := uint64(key) + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// sketch starts as a hash table of entries, so that a million small groups stay small.
type sketch struct {
	ranks   *[registers]uint8
	entries []uint32 // open addressing by register, at most half full
	used    int
}

type sketches struct {
	groups       []sketch
	held         int
	memo         vector.Memo
	entries, ids []uint32
	keys         []int64
	packed       []byte
}

func (a *sketches) Reset() {
	a.groups, a.held = a.groups[:0], 0
	a.memo.Reset()
}

func (a *sketches) Grow(groups int) { a.groups = vector.Extended(a.groups, groups) }
func (a *sketches) Bytes() int      { return 40*cap(a.groups) + a.held + a.memo.Bytes() }

// Compute implements vector.Computer. NULL's entry is 0, which raises no register.
func (a *sketches) Compute(values *vector.Vector, entries []uint32) error {
	for i, key := range keysOf(values, &a.keys) {
		if entries[i] = 0; values.IsNull(i) {
			continue
		} else if values.Kind == vector.String {
			entries[i] = entryOf(xxhash.Sum64String(values.Strs[i]))
		} else {
			entries[i] = entryOf(mix(key))
		}
	}
	return nil
}

func (a *sketches) Add(groups Groups, values *vector.Vector) {
	a.entries = vector.Resized(a.entries, groups.N)
	_ = a.memo.Map(values, a.entries, a) // Compute cannot fail
	a.ids = groups.list(a.ids)
	all, ids := a.groups, a.ids[:len(a.entries)]
	for i, entry := range a.entries {
		if ranks := all[ids[i]].ranks; ranks != nil {
			// Wider integers, since with bytes the compiler would branch, and at random.
			rank := &ranks[entry>>rankBits%registers]
			*rank = uint8(max(uint32(*rank), entry%(1<<rankBits)))
		} else {
			a.insert(&all[ids[i]], entry)
		}
	}
}

func (a *sketches) raise(s *sketch, entry uint32) {
	if s.ranks == nil {
		a.insert(s, entry)
		return
	}
	rank := &s.ranks[entry>>rankBits%registers]
	*rank = max(*rank, uint8(entry%(1<<rankBits)))
}

func (a *sketches) insert(s *sketch, entry uint32) {
	if entry == 0 {
		return
	} else if 2*s.used >= len(s.entries) {
		a.enlarge(s, max(2*len(s.entries), 4))
		a.raise(s, entry)
		return
	}
	for i, mask := entry>>rankBits, uint32(len(s.entries)-1); ; i++ {
		if slot := &s.entries[i&mask]; *slot == 0 || *slot>>rankBits == entry>>rankBits {
			s.used, *slot = s.used+vector.Bit(*slot == 0), max(*slot, entry)
			return
		}
	}
}

func (a *sketches) enlarge(s *sketch, size int) {
	old := s.entries
	if a.held -= 4 * len(old); size > largestTable {
		*s, a.held = sketch{ranks: new([registers]uint8)}, a.held+registers
	} else {
		*s, a.held = sketch{entries: make([]uint32, size)}, a.held+4*size
	}
	for _, entry := range old {
		a.raise(s, entry)
	}
}

func (s *sketch) eachEntry(use func(entry uint32)) {
	for _, entry := range s.entries {
		if entry != 0 {
			use(entry)
		}
	}
	for register := 0; s.ranks != nil && register < registers; register++ {
		if rank := s.ranks[register]; rank != 0 {
			use(uint32(register)<<rankBits | uint32(rank))
		}
	}
}

func (a *sketches) Export(groups vector.Rows, state vector.Batch) {
	for i := range groups.Len() {
		s := &a.groups[groups.At(i)]
		a.packed = a.packed[:0]
		if s.ranks != nil && entryLen*(registers-bytes.Count(s.ranks[:], []byte{0})) >= registers {
			a.packed = append(a.packed, s.ranks[:]...)
		} else {
			s.eachEntry(func(entry uint32) { a.packed = append(a.packed, byte(entry), byte(entry>>8), byte(entry>>16)) })
		}
		state[0].Append(vector.Value{Str: vector.UnsafeString(a.packed)})
	}
}

func (a *sketches) Merge(groups Groups, state vector.Batch) error {
	for i, packed := range state[0].Strs {
		s := &a.groups[groups.At(i)]
		if len(packed) != registers && len(packed)%entryLen != 0 {
			return errcode.Corrupt.Errorf("malformed sketch of distinct values")
		} else if len(packed) > entryLen*largestTable/2 && s.ranks == nil {
			a.enlarge(s, registers)
		}
		if len(packed) == registers {
			for register, rank := range vector.UnsafeBytes(packed) {
				s.ranks[register] = uint8(max(uint32(s.ranks[register]), uint32(rank)%(1<<rankBits)))
			}
			continue
		}
		for ; packed != ""; packed = packed[entryLen:] {
			a.raise(s, (uint32(packed[0])|uint32(packed[1])<<8|uint32(packed[2])<<16)%(registers<<rankBits))
		}
	}
	return nil
}

func (a *sketches) Result(_ *Call, groups vector.Rows, out *vector.Vector) error {
	for i := range out.Ints {
		s, counts := &a.groups[groups.At(i)], [1 << rankBits]int{}
		for _, entry := range s.entries {
			counts[entry%(1<<rankBits)]++
		}
		if counts[0] = registers - s.used; s.ranks != nil {
			for rank, seen := 0, 0; seen < registers; rank++ {
				counts[rank] = bytes.Count(s.ranks[:], []byte{byte(rank)})
				seen += counts[rank]
			}
		}
		out.Ints[i] = estimate(counts[:highestRank+1])
	}
	return nil
}

// estimate takes the number of registers with each rank. It is Otmar Ertl's improved estimator,
// which needs no table of biases, without its term for sets of nearly 2^64 values.
func estimate(counts []int) int64 {
	if counts[0] == registers {
		return 0
	}
	var sum float64
	for rank := len(counts) - 1; rank > 0; rank-- {
		sum = (sum + float64(counts[rank])) / 2
	}
	x := float64(counts[0]) / registers
	sigma := x
	for weight, before := 1.0, -1.0; sigma != before; weight *= 2 {
		x, before = x*x, sigma
		sigma += x * weight
	}
	return int64(min(math.Round(registers*registers/(2*math.Ln2)/(sum+registers*sigma)), 1<<62))
}
