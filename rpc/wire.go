package rpc

import (
	"encoding/binary"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// Message is a Request but for its Part. It shares no memory with it, so a call that has been given up may go on.
type Message struct {
	common   []byte
	deadline time.Time
}

// Encode returns the request's Message.
func (r *Request) Encode() Message {
	const usualRest = 128
	dst := make([]byte, 0, len(r.SQL)+usualRest)
	dst = binary.AppendUvarint(vector.AppendString(dst, r.SQL), uint64(len(r.Params)))
	for name, literal := range r.Params {
		dst = binary.AppendUvarint(vector.AppendString(dst, name), uint64(literal.Type))
		dst = vector.AppendValue(vector.AppendFlag(dst, literal.Value.Null), vector.KindOf(literal.Type), literal.Value)
		if literal.Type == schema.Double {
			dst = vector.AppendString(dst, literal.Value.Str)
		}
	}
	dst = vector.AppendString(r.Call.Scope.AppendWire(dst), r.Call.Zone.String())
	for _, n := range [...]int64{r.Call.Now, int64(r.MaxStaleness), int64(r.Statement), int64(r.Stage)} {
		dst = binary.AppendVarint(dst, n)
	}
	for _, flag := range [...]bool{r.Call.PlainScan, r.ExactEpoch, r.WaitForLatest, r.EarlierScan, r.LaterScan} {
		dst = vector.AppendFlag(dst, flag)
	}
	dst = binary.AppendUvarint(dst, uint64(len(r.Needs)))
	for _, stage := range r.Needs {
		rows := r.Call.Inputs[stage]
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(stage)), uint64(len(rows)))
		for i := range rows {
			dst = vector.AppendVector(append(dst, byte(rows[i].Kind)), &rows[i])
		}
	}
	return Message{dst, r.Call.Deadline}
}

func (m Message) appendWith(dst []byte, part Part) []byte {
	// The deadline travels as a duration, so the clocks need not agree.
	dst = binary.AppendVarint(append(dst, m.common...), int64(time.Until(m.deadline)))
	dst = binary.AppendUvarint(vector.AppendFlag(dst, part.Finish), uint64(len(part.Shards)))
	for _, s := range part.Shards {
		dst = vector.AppendString(dst, s.TableID)
		for _, n := range [...]int64{int64(s.Number), int64(s.Of), s.Epoch, s.Revision} {
			dst = binary.AppendVarint(dst, n)
		}
	}
	return dst
}

func decodeInputs(d *vector.Decoder, r *Request) {
	for range d.Count() {
		stage, columns := d.Uint(), d.Count()
		if stage >= plan.MostStages {
			d.Fail()
			return
		}
		rows := make(vector.Batch, columns)
		for i := range rows {
			rows[i].Kind = vector.Kind(min(d.Uint(), uint64(vector.String)))
			d.Vector(&rows[i])
		}
		r.Needs, r.Call.Inputs = append(r.Needs, int(stage)), vector.Extended(r.Call.Inputs, int(stage)+1)
		r.Call.Inputs[stage] = rows
	}
}

// decodeRequest returns a request whose strings alias data.
func decodeRequest(data []byte) (*Request, error) {
	d := vector.NewDecoder(data)
	r := &Request{SQL: d.Str()}
	for range d.Count() {
		name, typ, null := d.Str(), d.Uint(), d.Flag()
		if typ > uint64(schema.Date) && typ != uint64(sql.HugeInteger) {
			d.Fail()
			break
		}
		literal := sql.Literal{Type: schema.Type(typ), Value: d.Value(vector.KindOf(schema.Type(typ)))}
		if literal.Type == schema.Double {
			literal.Value.Str = d.Str()
		}
		if literal.Value.Null = null; r.Params == nil {
			r.Params = sql.Params{}
		}
		r.Params[name] = literal
	}
	r.Call.Scope = tenancy.DecodeScope(&d)
	zone := d.Str()
	r.Call.Now, r.MaxStaleness = d.Int(), time.Duration(d.Int())
	r.Statement, r.Stage = uint64(d.Int()), int(d.Int())
	r.Call.PlainScan, r.ExactEpoch, r.WaitForLatest = d.Flag(), d.Flag(), d.Flag()
	r.EarlierScan, r.LaterScan = d.Flag(), d.Flag()
	decodeInputs(&d, r)
	r.Call.Deadline, r.Finish = time.Now().Add(time.Duration(d.Int())), d.Flag()
	for range d.Count() {
		r.Shards = append(r.Shards, Shard{ShardID{d.Str(), int(d.Int())}, int(d.Int()), d.Int(), d.Int()})
	}
	if d.Err() != nil {
		return nil, d.Err()
	}
	var err error
	r.Call.Zone, err = calendar.Zone(zone)
	return r, err
}

// A reply is the partial result and then a trailer, since the trailer is known last.
//
//	| partial | fresh as of i64 | has gaps u8 |
const replyTrailerLen = 9

func appendReplyTrailer(r *Reply) []byte {
	return vector.AppendFlag(binary.LittleEndian.AppendUint64(r.Partial, uint64(r.FreshAsOf)), r.HasGaps)
}

func decodeReply(data []byte, r *Reply) bool {
	end := len(data) - replyTrailerLen
	if end < 0 {
		return false
	}
	r.Partial = append(r.Partial, data[:end]...)
	r.Include(int64(binary.LittleEndian.Uint64(data[end:])), data[len(data)-1] != 0)
	return true
}
