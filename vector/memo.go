package vector

import "math"

// Memo remembers a small result for each dictionary value, so that work on a coded vector is done
// once per distinct value and query. It computes only for values that it meets in rows: a
// dictionary also holds other tenants' values, and computing on those could raise their errors.
type Memo struct {
	space   Space
	results []uint32 // by id: the result plus 1, or 0 if unknown; all 0 up to its capacity but for touched
	touched []uint32

	misses   Vector
	computed []uint32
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
	if err := m.learn(v, out, c); err != nil {
		return err
	}
	m.lookUp(v, out)
	return nil
}

const unknownResult = math.MaxUint32

// lookUp reports whether every result was known. Results are below 1<<31.
func (m *Memo) lookUp(v *Vector, out []uint32) bool {
	results, ids, codes := m.results, v.Dict.IDs, v.Codes
	out = out[:len(codes)]
	var union uint32
	if ids == nil {
		for i, code := range codes {
			out[i] = results[code] - 1
			union |= out[i]
		}
	} else {
		for i, code := range codes {
			result := results[ids[code]] - 1
			out[i] = result
			union |= result
		}
	}
	return union != unknownResult
}

func (m *Memo) learn(v *Vector, out []uint32, c Computer) error {
	known := len(m.touched)
	m.misses.ResetCoded(v.Dict, 0)
	for i, code := range v.Codes {
		if out[i] != unknownResult {
			continue
		}
		id := code
		if v.Dict.IDs != nil {
			id = v.Dict.IDs[code]
		}
		if m.results[id] == 0 {
			m.results[id] = 1 // claimed; the result follows below
			m.touched = append(m.touched, id)
			m.misses.Codes = append(m.misses.Codes, code)
		}
	}
	m.misses.Flatten()
	m.computed = Resized(m.computed, m.misses.Len())
	if err := c.Compute(&m.misses, m.computed); err != nil {
		return err
	}
	for i, id := range m.touched[known:] {
		m.results[id] = m.computed[i] + 1
	}
	return nil
}
