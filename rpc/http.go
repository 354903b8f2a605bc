package rpc

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
)

// The paths carry the protocol's version.
const (
	queryPath   = "/rpc/1/query"
	sealPath    = "/rpc/1/seal"
	compactPath = "/rpc/1/compact"
	statusPath  = "/rpc/1/status"
)

const (
	maxMessageBytes = exec.AdminMemory
	maxConnections  = 1024
	// controlTimeout bounds a call that is not a query.
	controlTimeout = 24 * time.Hour
	// replyMargin lets a server's own timeout, which says more, arrive before the caller's.
	replyMargin = 250 * time.Millisecond
)

// credential proves knowledge of the secret, and is good for this cluster only.
func credential(secret, clusterID string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(clusterID))
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// NewHTTPServer returns the transport through which brokers reach server. It also answers GET /health.
func NewHTTPServer(server Server, secret, clusterID string) *fasthttp.Server {
	expected := credential(secret, clusterID)
	trusted := func(header *fasthttp.RequestHeader) bool {
		return hmac.Equal(header.Peek(fasthttp.HeaderAuthorization), expected)
	}
	return &fasthttp.Server{
		HeaderReceived: func(header *fasthttp.RequestHeader) (config fasthttp.RequestConfig) {
			if trusted(header) { // a request carries the rows that are joined
				config.MaxRequestBodySize = maxMessageBytes
			}
			return config
		},
		NoDefaultServerHeader: true, NoDefaultDate: true, CloseOnShutdown: true,
		ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		Handler: func(ctx *fasthttp.RequestCtx) {
			if string(ctx.Path()) == "/health" {
				ctx.SetBodyString("OK")
				return
			}
			err := errcode.Unavailable.Errorf("the broker and the server differ in GAMAY_CLUSTER_SECRET or in their etcd")
			if trusted(&ctx.Request.Header) {
				err = serve(ctx, server)
			}
			if err != nil {
				ctx.Error(string(errcode.Of(err))+"\n"+err.Error(), fasthttp.StatusBadRequest)
			}
		},
	}
}

func serve(ctx *fasthttp.RequestCtx, server Server) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic in a call from a broker", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if string(ctx.Path()) == queryPath {
		request, err := decodeRequest(ctx.PostBody())
		if err != nil {
			return err
		}
		reply := Reply{FreshAsOf: math.MaxInt64, Partial: ctx.Response.SwapBody(nil)[:0]}
		if err := server.Query(request, &reply); err != nil {
			return err
		}
		ctx.Response.SwapBody(appendReplyTrailer(&reply))
		return nil
	}
	call, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	var result any
	switch string(ctx.Path()) {
	case sealPath:
		result, err = onShard(call, ctx.PostBody(), server.Seal)
	case compactPath:
		result, err = onShard(call, ctx.PostBody(), server.Compact)
	case statusPath:
		result, err = server.Status(call)
	default:
		err = errcode.Unavailable.Errorf("this server's release has no %s", ctx.Path())
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(ctx).Encode(result)
}

func onShard(ctx context.Context, body []byte, do func(context.Context, Shard) (int64, error)) (int64, error) {
	var shard Shard
	if err := json.Unmarshal(body, &shard); err != nil {
		return 0, err
	}
	return do(ctx, shard)
}

// client is a Server in another process.
type client struct {
	host       *fasthttp.HostClient
	credential []byte
}

// Dial returns the server at address. It connects when first called.
func Dial(address, secret, clusterID string) Server {
	return &client{credential: credential(secret, clusterID), host: &fasthttp.HostClient{
		Addr: address, MaxConns: maxConnections, MaxConnWaitTimeout: time.Second, MaxResponseBodySize: maxMessageBytes,
		NoDefaultUserAgentHeader: true, DisablePathNormalizing: true, DialDualStack: true,
		// Every call may be repeated, and a restarted server leaves dead connections in the pool.
		RetryIfErr: func(_ *fasthttp.Request, _ int, err error) (resetTimeout, retry bool) {
			return false, !errors.Is(err, fasthttp.ErrTimeout)
		},
	}}
}

// call sends what write appends, and hands the reply's body to read.
func (c *client) call(path string, deadline time.Time, write func([]byte) []byte, read func([]byte) bool) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.SetRequestURI(path)
	request.SetHost(c.host.Addr)
	request.Header.SetBytesV(fasthttp.HeaderAuthorization, c.credential)
	request.SwapBody(write(request.SwapBody(nil)[:0]))
	switch err := c.host.DoDeadline(request, response, deadline.Add(replyMargin)); {
	case errors.Is(err, fasthttp.ErrTimeout):
		return errcode.Timeout.Errorf("server %s did not answer within the time limit", c.host.Addr)
	case err != nil:
		c.host.CloseIdleConnections()
		return errcode.Unavailable.Errorf("cannot reach server %s: %w", c.host.Addr, err)
	case response.StatusCode() == fasthttp.StatusOK && read(response.Body()):
		return nil
	}
	if code, message, ok := strings.Cut(string(response.Body()), "\n"); ok && response.StatusCode() == fasthttp.StatusBadRequest {
		return errcode.Code(code).Errorf("%s", message)
	}
	return errcode.Unavailable.Errorf("%s did not answer as a Gamay server does (status %d)", c.host.Addr, response.StatusCode())
}

func (c *client) Query(request *Request, reply *Reply) error {
	return c.call(queryPath, request.Call.Deadline,
		func(dst []byte) []byte { return appendRequest(dst, request) },
		func(body []byte) bool { return decodeReply(body, reply) })
}

func (c *client) control(ctx context.Context, path string, argument, result any) error {
	body, err := json.Marshal(argument)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	return c.call(path, deadline,
		func(dst []byte) []byte { return append(dst, body...) },
		func(body []byte) bool { return json.Unmarshal(body, result) == nil })
}

func (c *client) Seal(ctx context.Context, shard Shard) (revision int64, err error) {
	err = c.control(ctx, sealPath, shard, &revision)
	return revision, err
}

func (c *client) Compact(ctx context.Context, shard Shard) (revision int64, err error) {
	err = c.control(ctx, compactPath, shard, &revision)
	return revision, err
}

func (c *client) Status(ctx context.Context) (status []ConsumerStatus, err error) {
	err = c.control(ctx, statusPath, nil, &status)
	return status, err
}
