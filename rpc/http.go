package rpc

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
)

// The paths carry the protocol's version.
const (
	queryPath    = "/rpc/1/query"
	sealPath     = "/rpc/1/seal"
	compactPath  = "/rpc/1/compact"
	catchUpPath  = "/rpc/1/catch-up"
	prefetchPath = "/rpc/1/prefetch"
	statusPath   = "/rpc/1/status"
)

const maxMessageBytes = exec.AdminMemory

// Credential proves knowledge of the cluster's secret.
type Credential []byte

// NewCredential returns the one that is good for one server of one cluster.
func NewCredential(secret, clusterID, serverID string) Credential {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(clusterID + "/" + serverID))
	return hex.AppendEncode(nil, mac.Sum(nil))
}

var errStranger = errcode.Unavailable.Errorf("the broker and the server differ in GAMAY_CLUSTER_SECRET, or another server has taken the address")

// control is the body of a call that is not a query.
type control struct {
	Timeout    time.Duration
	Shards     []Shard
	Segments   []catalog.Segment
	Partitions bool
}

// NewHTTPServer returns the transport through which brokers reach server. It also answers GET /health.
func NewHTTPServer(server Server, expected Credential) *fasthttp.Server {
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
				if ctx.SetBodyString("OK"); !server.Ready() {
					ctx.Error("its shards are loading or catching up", fasthttp.StatusServiceUnavailable)
				}
				return
			}
			err := errStranger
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
	var body control
	if err := json.Unmarshal(ctx.PostBody(), &body); err != nil {
		return err
	}
	call, cancel := context.WithTimeout(context.Background(), body.Timeout)
	defer cancel()
	var result any
	switch string(ctx.Path()) {
	case sealPath:
		result, err = server.Seal(call, body.Shards[0])
	case compactPath:
		result, err = server.Compact(call, body.Shards[0])
	case catchUpPath:
		err = server.CatchUp(call, body.Shards)
	case prefetchPath:
		err = server.Prefetch(call, body.Shards[0], body.Segments)
	case statusPath:
		result, err = server.Status(call, body.Partitions)
	default:
		err = errcode.Unavailable.Errorf("this server's release has no %s", ctx.Path())
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(ctx).Encode(result)
}
