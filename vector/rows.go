package vector

import "github.com/gamaydb/gamay/schema"

// Rows names some rows of a Source: Picks if it is not nil, otherwise From up to but excluding To.
type Rows struct {
	From, To int
	Picks    []uint32
}

// Range returns the rows from up to but excluding to.
func Range(from, to int) Rows { return Rows{From: from, To: to} }

// Picked returns the listed rows.
func Picked(picks []uint32) Rows { return Rows{Picks: picks} }

// Len returns the number of rows.
func (r Rows) Len() int {
	if r.Picks != nil {
		return len(r.Picks)
	}
	return r.To - r.From
}

// At returns the number of the row at position i.
func (r Rows) At(i int) int {
	if r.Picks != nil {
		return int(r.Picks[i])
	}
	return r.From + i
}

// Batch returns up to BatchRows rows, starting at the given position.
func (r Rows) Batch(position int) Rows { return r.Slice(position, min(position+BatchRows, r.Len())) }

// Slice returns the rows at positions from up to but excluding to.
func (r Rows) Slice(from, to int) Rows {
	if r.Picks != nil {
		return Picked(r.Picks[from:to])
	}
	return Range(r.From+from, r.From+to)
}

// Subset returns the rows at the given ascending positions. It may build them in buf, which
// must be long enough and may be positions or r.Picks itself.
func (r Rows) Subset(positions, buf []uint32) Rows {
	if len(positions) == r.Len() {
		return r
	}
	return r.Pick(positions, buf)
}

// Pick is Subset for positions that may repeat.
func (r Rows) Pick(positions, buf []uint32) Rows {
	buf = buf[:len(positions)]
	if r.Picks != nil {
		Gather(buf, r.Picks, positions)
		return Picked(buf)
	}
	for i, p := range positions {
		buf[i] = p + uint32(r.From)
	}
	return Picked(buf)
}

// Source is anything whose columns can be read by row number.
type Source interface {
	// Read makes dst hold the given rows of a column, flat or coded.
	Read(column int, rows Rows, dst *Vector) error
}

// Batch is a Source held in memory: one vector per column, all of one length.
type Batch []Vector

// Read implements Source.
func (b Batch) Read(column int, rows Rows, dst *Vector) error {
	dst.Take(&b[column], rows)
	return nil
}

// Len returns the number of rows.
func (b Batch) Len() int {
	if len(b) == 0 {
		return 0
	}
	return b[0].Len()
}

// Bytes estimates the memory that the batch holds.
func (b Batch) Bytes() int {
	total := 0
	for i := range b {
		total += b[i].Bytes()
	}
	return total
}

// Clear empties each vector and keeps its kind.
func (b Batch) Clear() {
	for i := range b {
		b[i].Reset(b[i].Kind, 0)
	}
}

// NewBatch returns an empty batch with a vector for each column.
func NewBatch(columns []schema.Column) Batch {
	b := make(Batch, len(columns))
	for i, c := range columns {
		b[i].Kind = KindOf(c.Type)
	}
	return b
}

// AppendRow adds one value to each vector.
func (b Batch) AppendRow(values ...Value) {
	for i := range b {
		switch v, value := &b[i], &values[i]; {
		case value.Null || len(v.Nulls) != 0:
			v.Append(*value)
		case v.Kind == Int:
			v.Ints = append(v.Ints, value.Int)
		case v.Kind == Float:
			v.Floats = append(v.Floats, value.Float)
		default:
			v.Strs = append(v.Strs, v.Own(value.Str))
		}
	}
}
