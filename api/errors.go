package api

import (
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/errcode"
)

const wrongMethod errcode.Code = "method_not_allowed"

// statuses has the codes whose status is not 400.
var statuses = map[errcode.Code]int{
	errcode.Unauthenticated: fasthttp.StatusUnauthorized,
	errcode.Forbidden:       fasthttp.StatusForbidden,
	errcode.UnknownTable:    fasthttp.StatusNotFound,
	errcode.NotFound:        fasthttp.StatusNotFound,
	wrongMethod:             fasthttp.StatusMethodNotAllowed,
	errcode.TooLarge:        fasthttp.StatusRequestEntityTooLarge,
	errcode.Unavailable:     fasthttp.StatusServiceUnavailable,
	errcode.Timeout:         fasthttp.StatusGatewayTimeout,
	errcode.Corrupt:         fasthttp.StatusInternalServerError,
	errcode.Internal:        fasthttp.StatusInternalServerError,
}

func (c *call) fail(err error) {
	code, message := errcode.Of(err), err.Error()
	status, ok := statuses[code]
	if !ok {
		status = fasthttp.StatusBadRequest
	}
	switch status {
	case fasthttp.StatusInternalServerError:
		slog.Error("a request failed", "path", string(c.Path()), "error", err)
		if !c.scope.IsAdmin() { // the details may name files, or values that are not the tenant's
			message = "the query failed inside Gamay; the log has the cause"
		}
	case fasthttp.StatusUnauthorized:
		c.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
	case fasthttp.StatusServiceUnavailable:
		c.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
	}
	c.discardBody()
	c.SetStatusCode(status)
	c.reply(map[string]any{"error": map[string]any{"code": code, "message": message}})
}

func (c *call) reply(document any) {
	body, _ := json.Marshal(document) // only strings and numbers
	c.SetContentType(jsonType)
	c.SetBody(append(body, '\n'))
}

// refuseMalformed answers a request that is not valid HTTP.
func refuseMalformed(ctx *fasthttp.RequestCtx, err error) {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		err = errcode.TooLarge.Errorf("the request's line and headers pass the limit of %d KiB", maxHeaderBytes>>10)
	} else {
		err = errcode.BadRequest.Errorf("the request is not complete and valid HTTP/1.1")
	}
	(&call{RequestCtx: ctx}).fail(err)
}
