package vector

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

// Dictionary lists the values that codes stand for. Code 0 is always NULL.
type Dictionary struct {
	Kind  Kind
	Words []int64  // integers, or floats as their FloatKey
	Ends  []uint32 // string c is Text[Ends[c-1]:Ends[c]]
	Text  []byte

	// Dictionaries of one Space agree on an id for each value, so that what a query has learnt
	// about a value in one segment holds in the next. IDs maps codes to ids; nil means that
	// the codes are the ids. Every id is below SpaceSize.
	Space     Space
	SpaceSize int
	IDs       []uint32
	numbered  *Dictionary // the values by id, if there are IDs
}

// ByID returns a dictionary whose codes are the ids.
func (d *Dictionary) ByID() *Dictionary { return cmp.Or(d.numbered, d) }

// Space identifies a numbering of values. A dictionary that a query reads has one.
type Space uint64

var lastSpace atomic.Uint64

// NewSpace returns a Space that has not been used.
func NewSpace() Space { return Space(lastSpace.Add(1)) }

// Reset empties the dictionary, leaving only NULL.
func (d *Dictionary) Reset(kind Kind) {
	*d = Dictionary{Kind: kind, Words: d.Words[:0], Ends: d.Ends[:0], Text: d.Text[:0]}
	d.Append(Value{})
}

// Append adds a value, copying a string, and returns its code.
func (d *Dictionary) Append(value Value) uint32 {
	switch d.Kind {
	case Int:
		d.Words = append(d.Words, value.Int)
	case Float:
		d.Words = append(d.Words, FloatKey(value.Float))
	case String:
		d.Text = append(d.Text, value.Str...)
		d.Ends = append(d.Ends, uint32(len(d.Text)))
	}
	return uint32(d.Len() - 1)
}

// Len returns the number of codes, NULL's included.
func (d *Dictionary) Len() int { return len(d.Words) + len(d.Ends) }

// Bytes returns the memory that the values hold.
func (d *Dictionary) Bytes() int { return 8*cap(d.Words) + 4*cap(d.Ends) + cap(d.Text) }

func (d *Dictionary) str(code uint32) string {
	return UnsafeString(d.Text[d.Ends[code-1]:d.Ends[code]])
}

// Value returns the value of a code. A string aliases the dictionary.
func (d *Dictionary) Value(code uint32) Value {
	switch {
	case code == 0:
		return Value{Null: true}
	case d.Kind == Int:
		return Value{Int: d.Words[code]}
	case d.Kind == Float:
		return Value{Float: FloatOfKey(d.Words[code])}
	}
	return Value{Str: d.str(code)}
}

func (d *Dictionary) decode(dst *Vector, codes []uint32) {
	switch d.Kind {
	case Int:
		ints, words, wrapped := dst.Ints[:len(codes)], d.Words, uint32(0)
		for i, c := range codes {
			ints[i] = words[c]
			wrapped |= c - 1
		}
		if wrapped != math.MaxUint32 { // as only NULL's code makes it
			return
		}
	case Float:
		for i, c := range codes {
			dst.Floats[i] = FloatOfKey(d.Words[c])
		}
	case String:
		for i, c := range codes {
			if dst.Strs[i] = ""; c != 0 {
				dst.Strs[i] = d.str(c)
			}
		}
	}
	if slices.Contains(codes, 0) {
		dst.Nulls = Resized(dst.Nulls, len(codes))
		for i, c := range codes {
			dst.Nulls[i] = c == 0
		}
	}
}

// Search returns the first code of a sorted dictionary whose value is at least value, or Len,
// and whether that code's value is equal.
func (d *Dictionary) Search(value Value) (code uint32, found bool) {
	i, found := sort.Find(d.Len()-1, func(i int) int { return Compare(d.Kind, value, d.Value(uint32(i+1))) })
	return uint32(i + 1), found
}

// Codes returns the codes of a sorted dictionary whose values stand in relation op to value, as KeySpan does.
func (d *Dictionary) Codes(op string, value Value) Span {
	code, found := d.Search(value)
	switch {
	case found:
	case op == "=":
		return Nothing
	case op[0] == '<':
		op = "<"
	default:
		op = ">="
	}
	return KeySpan(op, int64(code)).Intersect(Span{1, int64(d.Len() - 1)})
}

// Sorted returns the values in ascending order, and each old code's code among them.
func (d *Dictionary) Sorted() (sorted *Dictionary, recode []uint32) {
	order := make([]uint32, d.Len()-1)
	for i := range order {
		order[i] = uint32(i + 1)
	}
	slices.SortFunc(order, func(a, b uint32) int { return Compare(d.Kind, d.Value(a), d.Value(b)) })
	sorted, recode = new(Dictionary), make([]uint32, d.Len())
	sorted.Reset(d.Kind)
	for _, code := range order {
		recode[code] = sorted.Append(d.Value(code))
	}
	return sorted, recode
}

// Numbering gives the dictionaries of one column, across segments, a common Space.
// It starts a new Space when it is full, which forgets the values that have gone out of use.
type Numbering struct {
	mu     sync.Mutex
	space  Space
	values Interner
}

const (
	maxNumbered      = 1 << 16
	maxNumberedBytes = 4 << 20
)

// Enroll sets the Space and IDs of d. A large dictionary gets a Space of its own.
func (n *Numbering) Enroll(d *Dictionary) {
	if d.Len() > maxNumbered/4 || len(d.Text) > maxNumberedBytes/4 {
		d.Space, d.SpaceSize = NewSpace(), d.Len()
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.space == 0 || n.values.Len() > maxNumbered || len(n.values.Text) > maxNumberedBytes {
		n.space, n.values = NewSpace(), Interner{} // dictionaries of the old Space keep its memory
		n.values.Reset(d.Kind)
	}
	d.IDs = make([]uint32, d.Len())
	same := true
	for code := range d.IDs {
		d.IDs[code] = n.values.Add(d.Value(uint32(code)))
		same = same && int(d.IDs[code]) == code
	}
	if d.numbered = new(n.values.Dictionary); same {
		d.IDs, d.numbered = nil, nil
	}
	d.Space, d.SpaceSize = n.space, n.values.Len()
}
