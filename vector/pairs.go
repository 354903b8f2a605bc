package vector

import "math/bits"

// maxDensePairBits caps the direct-addressed table at 4 MiB.
const maxDensePairBits = 20

// Pairs numbers distinct pairs of small integers from 1 in order of arrival. Folding several
// columns of codes through it, one at a time, numbers their combinations. Call Reset first.
type Pairs struct {
	pairs Interner // its hash table is filled only once the pairs outgrow dense
	// dense[left<<rightBits|right] is a pair's number. All other entries, up to its capacity, are 0.
	dense               []uint32
	leftBits, rightBits uint
	hashed              bool
	words               []int64
}

// Reset forgets all pairs, in time proportional to their number.
func (p *Pairs) Reset() {
	if !p.hashed {
		p.clearDense()
	}
	p.pairs.Reset(Int)
	p.hashed = false
}

// Len returns one more than the highest number given out.
func (p *Pairs) Len() int { return p.pairs.Len() }

// Bytes returns the memory held.
func (p *Pairs) Bytes() int { return p.pairs.Bytes() + 4*cap(p.dense) }

// Split returns the pair that has the given number.
func (p *Pairs) Split(number uint32) (left, right uint32) {
	w := p.pairs.Words[number]
	return uint32(w >> 32), uint32(w)
}

// Fold replaces left[i] by the number of (left[i], right[i]). Inputs are below their sizes.
func (p *Pairs) Fold(left, right []uint32, leftSize, rightSize int) {
	p.fit(uint(bits.Len(uint(leftSize-1))), uint(bits.Len(uint(rightSize-1))))
	right = right[:len(left)]
	if p.hashed {
		p.words = Resized(p.words, len(left))
		for i, l := range left {
			p.words[i] = int64(l)<<32 | int64(right[i])
		}
		p.pairs.addWords(p.words, left)
		return
	}
	dense, shift := p.dense, p.rightBits&31
	for i, l := range left {
		number := &dense[l<<shift|right[i]]
		if *number == 0 {
			*number = uint32(len(p.pairs.Words))
			p.pairs.Words = append(p.pairs.Words, int64(l)<<32|int64(right[i]))
		}
		left[i] = *number
	}
}

// Find is Fold for pairs that may be unknown, which get 0. It changes nothing.
func (p *Pairs) Find(left, right []uint32) {
	for i, l := range left {
		switch w := int64(l)<<32 | int64(right[i]); {
		case p.hashed:
			left[i] = p.pairs.findWord(w)
		case len(p.dense) == 0 || l>>p.leftBits != 0 || right[i]>>p.rightBits != 0:
			left[i] = 0
		default:
			left[i] = p.dense[l<<p.rightBits|right[i]]
		}
	}
}

// fit lays the table out again if the inputs have outgrown it.
func (p *Pairs) fit(leftBits, rightBits uint) {
	if p.hashed || len(p.dense) != 0 && leftBits <= p.leftBits && rightBits <= p.rightBits {
		return
	}
	p.clearDense()
	if p.Len() > 1 {
		leftBits, rightBits = max(leftBits, p.leftBits), max(rightBits, p.rightBits)
	}
	if leftBits+rightBits > maxDensePairBits {
		known := p.pairs.Words[1:]
		p.pairs.Reset(Int)
		for _, w := range known { // rewrites each word where it already stands
			p.pairs.addWord(w)
		}
		p.hashed = true
		return
	}
	p.leftBits, p.rightBits = leftBits, rightBits
	p.dense = Resized(p.dense, 1<<(leftBits+rightBits))
	for number := 1; number < p.Len(); number++ {
		*p.denseEntry(number) = uint32(number)
	}
}

func (p *Pairs) denseEntry(number int) *uint32 {
	left, right := p.Split(uint32(number))
	return &p.dense[left<<p.rightBits|right]
}

func (p *Pairs) clearDense() {
	for number := 1; number < p.Len(); number++ {
		*p.denseEntry(number) = 0
	}
}
