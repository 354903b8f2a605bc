package exec

import (
	"time"

	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/vector"
)

// A partial result is the Stats, whether it is finished, and then batches, each preceded by a 1
// and the last followed by a 0. A batch is the result's columns if finished, the keys and the
// states of some groups if grouped, and otherwise the plan's Outputs. Nothing is trimmed that
// could still matter after a merge.

// AppendPartial appends what the run has gathered, for another run of the plan to Merge.
// If finish is set this run has seen all rows, and sends the result itself.
func (r *Run) AppendPartial(dst []byte, finish bool) (_ []byte, err error) {
	defer checkUnaltered(&err, r.kept...)
	defer pagefile.Guard(&err, pagefile.Protect())
	dst = vector.AppendFlag(r.Stats.appendWire(dst), finish)
	switch {
	case finish:
		if err := r.finish(); err != nil {
			return nil, err
		}
		dst = appendBatch(vector.AppendFlag(dst, true), r.result.Rows)
	case r.groups != nil:
		dst = r.appendGroups(dst)
	default:
		rows, v := r.rows.sorted(), r.context.Vector()
		for at := 0; at < rows.Len(); at += vector.BatchRows {
			dst = vector.AppendFlag(dst, true)
			for i := range r.rows.rows {
				v.Take(&r.rows.rows[i], rows.Batch(at))
				dst = vector.AppendVector(dst, v)
			}
		}
	}
	return vector.AppendFlag(dst, false), nil
}

func appendBatch(dst []byte, batch vector.Batch) []byte {
	for i := range batch {
		dst = vector.AppendVector(dst, &batch[i])
	}
	return dst
}

func (r *Run) appendGroups(dst []byte) []byte {
	g, v := r.groups, r.context.Vector()
	all := g.all()
	for at := 0; at < all.Len(); at += vector.BatchRows {
		dst = vector.AppendFlag(dst, true)
		for key := range g.keys {
			g.readKey(key, all.Batch(at), v)
			v.Flatten()
			dst = vector.AppendVector(dst, v)
		}
		g.export(all.Batch(at))
		for _, state := range g.states {
			dst = appendBatch(dst, state)
		}
	}
	return dst
}

// Merge adds a partial result. A finished one must be the only thing added to the run.
func (r *Run) Merge(partial []byte) error {
	d := vector.NewDecoder(partial)
	if r.Stats.addWire(&d); r.plan.Timed {
		defer r.timeMerging(time.Now())
	}
	r.finished = d.Flag()
	for d.Flag() {
		var err error
		switch {
		case r.finished:
			r.adoptResult(&d)
		case r.groups != nil:
			err = r.mergeGroups(&d)
		default:
			if n := readBatch(&d, r.received(), anyLength); d.Err() == nil {
				err = r.rows.add(input{src: &r.incoming}, vector.Range(0, n))
			}
		}
		if err == nil {
			err = r.endBatch()
		}
		if err != nil {
			return err
		}
	}
	return d.Err()
}

// received returns vectors for the incoming keys or outputs.
func (r *Run) received() vector.Batch {
	if r.incoming == nil {
		exprs := r.plan.Outputs
		if r.groups != nil {
			exprs = r.plan.Keys
		}
		for _, e := range exprs {
			r.incoming = append(r.incoming, vector.Vector{Kind: e.Kind()})
		}
	}
	return r.incoming
}

const anyLength = -1

// readBatch decodes vectors that must all have the given length, or else one length, and returns it.
func readBatch(d *vector.Decoder, batch vector.Batch, length int) int {
	for i := range batch {
		if d.Vector(&batch[i]); length != anyLength && batch[i].Len() != length {
			d.Fail()
		}
		length = batch[i].Len()
	}
	return length
}

func (r *Run) adoptResult(d *vector.Decoder) {
	readBatch(d, r.result.Rows, anyLength)
	for i := range r.result.Rows {
		if v := &r.result.Rows[i]; v.Kind == vector.String {
			for row, s := range v.Strs {
				v.Strs[row] = v.Own(s)
			}
		}
	}
}

func (r *Run) mergeGroups(d *vector.Decoder) error {
	g := r.groups
	n := readBatch(d, r.received(), anyLength)
	for _, state := range g.states {
		n = readBatch(d, state, n)
	}
	if d.Err() != nil || n <= 0 {
		return d.Err()
	}
	return g.merge(r.incoming, g.states, n)
}
