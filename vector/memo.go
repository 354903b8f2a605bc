package vector

import (
	"math"
	"slices"
)

// Memo remembers a small result for each dictionary value, so that work on a coded vector is done
// once per distinct value and query. It computes only for values that it meets in rows: a
// dictionary also holds other tenants' values, and computing on those could raise their errors.
type Memo struct {
	space   Space
	results []uint32 // by id: the result plus 1, or 0 if unknown; all 0 up to its capacity but for touched
	touched []uint32

	misses            Vector
	unknown, computed []uint32
}

// Computer is the work that a Memo saves.
type Computer interface {
	// Compute writes a result for each of the flat values.
	Compute(values *Vector, results []uint32) error
}

// Reset forgets all results.
func (m *Memo) Reset() {
	for _, id := range m.touched {
		m.results[id] = 0
	}
	m.space, m.touched = 0, m.touched[:0]
}

// Knows reports whether the results are for the Space of d, or Map would forget them.
func (m *Memo) Knows(d *Dictionary) bool { return m.space == d.Space }

// Bytes returns the memory held.
func (m *Memo) Bytes() int { return 4*cap(m.results) + 4*cap(m.touched) + m.misses.Bytes() }

// Map writes the result for each value of v to out. After an error the Memo must be Reset.
func (m *Memo) Map(v *Vector, out []uint32, c Computer) error {
	dict := v.Dict
	if dict == nil {
		return c.Compute(v, out)
	}
	if dict.Space != m.space {
		m.Reset()
		m.space = dict.Space
	}
	if len(m.results) < dict.SpaceSize {
		m.results = Extended(m.results, dict.SpaceSize)
	}
	if m.lookUp(v, out) {
		return nil
	}
	return m.learn(v, out, c)
}

const unknownResult = math.MaxUint32

// lookUp reports whether every result was known. Results are below 1<<31.
func (m *Memo) lookUp(v *Vector, out []uint32) bool {
	results, codes := m.results, v.Codes
	if out = out[:len(codes)]; v.Dict.IDs != nil {
		Gather(out, v.Dict.IDs, codes)
		codes = out
	}
	var union uint32
	for ; len(codes) >= 4 && len(out) >= 4; codes, out = codes[4:], out[4:] {
		a, b, c, d := results[codes[0]]-1, results[codes[1]]-1, results[codes[2]]-1, results[codes[3]]-1
		out[0], out[1], out[2], out[3] = a, b, c, d
		union |= a | b | c | d
	}
	for i, code := range codes {
		out[i] = results[code] - 1
		union |= out[i]
	}
	return union != unknownResult
}

func (m *Memo) learn(v *Vector, out []uint32, c Computer) error {
	id := func(position uint32) uint32 {
		if ids := v.Dict.IDs; ids != nil {
			return ids[v.Codes[position]]
		}
		return v.Codes[position]
	}
	m.unknown = SelectCodes(append(m.unknown[:0], out[:len(v.Codes)]...), unknownResult, 0)
	m.misses.ResetCoded(v.Dict, len(m.unknown))
	known, results, n := len(m.touched), m.results, 0
	m.touched = slices.Grow(m.touched, len(m.unknown))
	fresh, codes := m.touched[known:][:len(m.unknown)], m.misses.Codes
	for _, position := range m.unknown {
		id := id(position)
		fresh[n], codes[n] = id, v.Codes[position]
		n += Bit(results[id] == 0)
		results[id] = 1 // claimed; the result follows below
	}
	m.touched, m.misses.Codes, m.computed = m.touched[:known+n], codes[:n], Resized(m.computed, n)
	m.misses.Flatten()
	if err := c.Compute(&m.misses, m.computed); err != nil {
		return err
	}
	for i, id := range fresh[:n] {
		results[id] = m.computed[i] + 1
	}
	for _, position := range m.unknown {
		out[position] = results[id(position)] - 1
	}
	return nil
}
