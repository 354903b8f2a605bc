package api

import (
	"bytes"
	"strconv"
	"strings"
	"sync"

	"github.com/go-faster/jx"
	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

const (
	largestPooledBody = 256 << 10
	mostBatched       = 64
	largestBatchReply = 64 << 20
)

// queryRequest is a request to one of the routes that run queries. Its texts alias its buffers.
type queryRequest struct {
	broker.Request
	raw     bytes.Buffer
	text    []byte
	decoder jx.Decoder
}

var queryRequests = sync.Pool{New: func() any { return new(queryRequest) }}

// query runs the request that read fills in.
func (s *service) query(c *call, read func(*queryRequest, *call) error) error {
	r := queryRequests.Get().(*queryRequest)
	defer func() {
		if clear(r.Queries); r.raw.Cap() <= largestPooledBody {
			queryRequests.Put(r)
		}
	}()
	r.Request, r.text = broker.Request{Scope: c.scope, Queries: r.Queries[:0], Options: broker.DefaultOptions()}, r.text[:0]
	if err := read(r, c); err != nil {
		return err
	}
	reply := c.Response.SwapBody(nil)[:0]
	if r.Batch {
		reply = append(reply, `{"results":[`...)
	}
	start := len(reply)
	err := s.Broker.Execute(&r.Request, c.arrived, func(i int, answer *broker.Answer) error {
		if i == 0 {
			reply = reply[:start]
		} else if len(reply) > largestBatchReply {
			return errcode.LimitExceeded.Errorf("the answers before it pass the limit of %d MiB for a batch", largestBatchReply>>20)
		}
		reply = appendAnswer(separate(reply, i), answer, c.arrived)
		return nil
	})
	if err != nil {
		return err
	} else if r.Batch {
		reply = append(reply, "]}"...)
	}
	c.SetContentType(jsonType)
	c.Response.SwapBody(append(reply, '\n'))
	c.compress()
	return nil
}

// readStatement reads the body of POST /v1/query, and readBatch that of POST /v1/batch.
func (r *queryRequest) readStatement(c *call) error { return r.readBody(c, false) }
func (r *queryRequest) readBatch(c *call) error     { return r.readBody(c, true) }

func (r *queryRequest) readBody(c *call, batch bool) error {
	body := c.body()
	if err := body.readInto(&r.raw); err != nil {
		return err
	}
	return r.decode(r.raw.Bytes(), batch)
}

// readURL reads GET /v1/queries/NAME, whose arguments are options if they start with an underscore.
func (r *queryRequest) readURL(c *call) error {
	c.discardBody()
	c.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	q := broker.Query{Name: strings.TrimPrefix(string(c.Path()), namedPrefix), Params: sql.Params{}}
	for name, text := range c.QueryArgs().All() {
		value := sql.Literal{Type: schema.Varchar, Value: vector.Value{Str: string(text)}}
		if _, repeated := q.Params[string(name)]; repeated {
			return errcode.BadRequest.Errorf("the URL has parameter %s twice", errcode.Quote(string(name)))
		} else if option, isOption := strings.CutPrefix(string(name), "_"); !isOption {
			q.Params[string(name)] = value
		} else if err := setOption(&r.Options, option, typed(value)); err != nil {
			return err
		}
	}
	r.Queries = append(r.Queries, q)
	return nil
}

// typed takes text for the number or the boolean that it spells, if it does.
func typed(text sql.Literal) sql.Literal {
	if n, err := strconv.ParseInt(text.Value.Str, 10, 64); err == nil {
		return sql.Literal{Type: schema.BigInt, Value: vector.Value{Int: n}}
	} else if text.Value.Str == "true" || text.Value.Str == "false" {
		return sql.Literal{Type: schema.Boolean, Value: vector.Bool(text.Value.Str == "true")}
	}
	return text
}
