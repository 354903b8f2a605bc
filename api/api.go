// Package api is Gamay's HTTP interface: routes, and the encodings of requests and results.
//
// Invariants:
//   - Every route but /health turns the token into a Scope before it reads the body.
//   - A failure has a true status and a JSON body. No request can end the process.
//   - Nothing of a request is kept after its handler returns.
package api

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/broker"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/tenancy/auth"
	"github.com/gamaydb/gamay/vector"
)

const (
	maxHeaderBytes = 16 << 10
	// clientTimeout is how long a client may take to send a request or to read a reply.
	clientTimeout = time.Minute
	idleTimeout   = 5 * time.Minute
)

// Config says what the interface serves.
type Config struct {
	Broker *broker.Broker
	Auth   *auth.Authority
	// CORSOrigins lists the web origins whose pages may call it; "*" allows any.
	CORSOrigins []string
}

type service struct{ Config }

// call is an authenticated request.
type call struct {
	*fasthttp.RequestCtx
	scope   tenancy.Scope
	arrived time.Time
}

// NewServer returns the HTTP server, ready to Serve.
func NewServer(config Config) *fasthttp.Server {
	return &fasthttp.Server{
		Handler: (&service{config}).handle, ErrorHandler: refuseMalformed, Logger: quiet{},
		// Imports have no limit on size, so each route bounds its own body.
		StreamRequestBody: true, DisablePreParseMultipartForm: true,
		ReadBufferSize: maxHeaderBytes, WriteBufferSize: maxHeaderBytes,
		ReadTimeout: clientTimeout, WriteTimeout: clientTimeout, IdleTimeout: idleTimeout,
		NoDefaultServerHeader: true, NoDefaultDate: true, CloseOnShutdown: true, SecureErrorLogMessage: true,
	}
}

// quiet drops fasthttp's reports of clients that misbehave, with which anyone could fill the log.
type quiet struct{}

func (quiet) Printf(string, ...any) {}

func (s *service) handle(ctx *fasthttp.RequestCtx) {
	c := call{RequestCtx: ctx, arrived: ctx.Time()}
	defer func() {
		if cause := recover(); cause != nil {
			c.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	if preflight := s.allowOrigin(ctx); preflight {
		return
	}
	if err := s.route(&c); err != nil {
		c.fail(err)
	}
}

func (s *service) route(c *call) (err error) {
	path := vector.UnsafeString(c.Path())
	if path == "/health" {
		c.SetBodyString("OK")
		return nil
	}
	if c.scope, err = s.authenticate(c); err != nil {
		return err
	}
	method, serve := fasthttp.MethodPost, (func(*service, *call) error)(nil)
	switch _, isImport := between(path, importPrefix, importSuffix); {
	case path == "/v1/query":
		serve = func(s *service, c *call) error { return s.query(c, (*queryRequest).readStatement) }
	case path == "/v1/batch":
		serve = func(s *service, c *call) error { return s.query(c, (*queryRequest).readBatch) }
	case strings.HasPrefix(path, namedPrefix) && path != namedPrefix:
		method, serve = fasthttp.MethodGet, func(s *service, c *call) error { return s.query(c, (*queryRequest).readURL) }
	case path == "/v1/tokens":
		serve = (*service).mintToken
	case isImport:
		serve = (*service).importFile
	default:
		return errcode.NotFound.Errorf("there is nothing at %s", errcode.Quote(path))
	}
	if string(c.Method()) != method {
		c.Response.Header.Set(fasthttp.HeaderAllow, method)
		return wrongMethod.Errorf("%s takes %s", errcode.Quote(path), method)
	}
	return serve(s, c)
}

const (
	namedPrefix                = "/v1/queries/"
	importPrefix, importSuffix = "/v1/tables/", "/import"
)

func between(s, prefix, suffix string) (string, bool) {
	s, hasPrefix := strings.CutPrefix(s, prefix)
	s, hasSuffix := strings.CutSuffix(s, suffix)
	return s, hasPrefix && hasSuffix
}

func (s *service) authenticate(c *call) (tenancy.Scope, error) {
	scheme, token, _ := bytes.Cut(c.Request.Header.Peek(fasthttp.HeaderAuthorization), []byte(" "))
	token = bytes.TrimSpace(token)
	if bytes.EqualFold(scheme, []byte("Basic")) {
		pair, _ := base64.StdEncoding.AppendDecode(nil, token)
		_, token, _ = bytes.Cut(pair, []byte(":"))
	} else if !bytes.EqualFold(scheme, []byte("Bearer")) {
		token = nil
	}
	if len(token) == 0 {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("send a token, as Authorization: Bearer TOKEN or as the password of Basic")
	}
	return s.Auth.Verify(vector.UnsafeString(token), c.arrived)
}

// allowOrigin adds the CORS headers for a listed origin, and reports whether that answers the request.
func (s *service) allowOrigin(ctx *fasthttp.RequestCtx) (preflight bool) {
	if len(s.CORSOrigins) == 0 {
		return false
	}
	header, origin := &ctx.Response.Header, string(ctx.Request.Header.Peek(fasthttp.HeaderOrigin))
	header.Set(fasthttp.HeaderVary, fasthttp.HeaderOrigin)
	if origin == "" || !slices.Contains(s.CORSOrigins, origin) && !slices.Contains(s.CORSOrigins, "*") {
		return false
	}
	header.Set(fasthttp.HeaderAccessControlAllowOrigin, origin)
	header.Set(fasthttp.HeaderAccessControlExposeHeaders, fasthttp.HeaderRetryAfter)
	if !ctx.IsOptions() {
		return false
	}
	header.Set(fasthttp.HeaderAccessControlAllowMethods, "GET, POST")
	header.Set(fasthttp.HeaderAccessControlAllowHeaders, "Authorization, Content-Type, Idempotency-Key")
	header.Set(fasthttp.HeaderAccessControlMaxAge, "7200")
	ctx.SetStatusCode(fasthttp.StatusNoContent)
	return true
}
