package rpc

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
)

const (
	maxConnections = 1024
	dialTimeout    = 2 * time.Second
	// controlTimeout bounds a call that is not a query.
	controlTimeout = 24 * time.Hour
	// replyMargin lets a server's own timeout, which says more, arrive before the caller's.
	replyMargin = 250 * time.Millisecond
)

// Client reaches a server in another process. It implements Control.
type Client struct {
	credential Credential
	// Status has connections of its own, so that it neither queues behind queries nor is severed.
	calls, status *fasthttp.HostClient

	mu      sync.Mutex
	open    map[*conn]bool
	severed bool
}

// Dial returns the client of the server at address, over TLS if secure is not nil. It connects when first called.
func Dial(address string, credential Credential, secure *tls.Config) *Client {
	host := func(dial fasthttp.DialFunc) *fasthttp.HostClient {
		return &fasthttp.HostClient{Addr: address, Dial: dial, IsTLS: secure != nil, TLSConfig: secure,
			MaxConns: maxConnections, MaxConnWaitTimeout: time.Second, MaxResponseBodySize: maxMessageBytes,
			NoDefaultUserAgentHeader: true, DisablePathNormalizing: true,
			// Every call may be repeated, and a restarted server leaves dead connections in the pool.
			RetryIfErr: func(_ *fasthttp.Request, _ int, err error) (resetTimeout, retry bool) {
				return false, !errors.Is(err, fasthttp.ErrTimeout) && !errors.Is(err, ErrNoRoute)
			},
		}
	}
	c := &Client{credential: credential, open: map[*conn]bool{}}
	c.calls, c.status = host(c.dial), host(dial)
	return c
}

// ErrNoRoute is in the error of a call whose connection was neither accepted nor refused.
var ErrNoRoute = errors.New("no answer to an attempt to connect")

func dial(address string) (net.Conn, error) {
	plain, err := net.DialTimeout("tcp", address, dialTimeout)
	if failure, ok := errors.AsType[net.Error](err); ok && (failure.Timeout() || errors.Is(err, syscall.EHOSTUNREACH)) {
		return nil, ErrNoRoute // fasthttp would take a timeout for the request's own
	}
	return plain, err
}

var errSevered = errors.New("it has stopped answering")

// conn is a connection that Sever can close.
type conn struct {
	net.Conn
	client *Client
}

func (c *conn) Close() error {
	c.client.mu.Lock()
	delete(c.client.open, c)
	c.client.mu.Unlock()
	return c.Conn.Close()
}

func (c *Client) dial(address string) (net.Conn, error) {
	if !c.admit(nil) {
		return nil, errSevered
	}
	plain, err := dial(address)
	if err != nil {
		return nil, err
	}
	tracked := &conn{plain, c}
	if !c.admit(tracked) {
		return nil, errors.Join(errSevered, plain.Close())
	}
	return tracked, nil
}

// admit reports whether a connection may be made, and tracks it once it has been.
func (c *Client) admit(made *conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if made != nil && !c.severed {
		c.open[made] = true
	}
	return !c.severed
}

// SetSevered makes every call but Status fail at once, those under way too, or lets them work again.
func (c *Client) SetSevered(severed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.severed = severed; severed {
		for tracked := range c.open {
			_ = tracked.Conn.Close() // the call that has it gets the error
		}
		clear(c.open)
	}
}

// call sends what write appends, and hands the reply's body to read.
func (c *Client) call(host *fasthttp.HostClient, path string, deadline time.Time, write func([]byte) []byte, read func([]byte) bool) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.SetRequestURI(path)
	if request.SetHost(host.Addr); host.IsTLS {
		request.URI().SetScheme("https")
	}
	request.Header.SetBytesV(fasthttp.HeaderAuthorization, c.credential)
	request.SwapBody(write(request.SwapBody(nil)[:0]))
	switch err := host.DoDeadline(request, response, deadline.Add(replyMargin)); {
	case errors.Is(err, fasthttp.ErrTimeout):
		return errcode.Timeout.Errorf("server %s did not answer within the time limit", host.Addr)
	case err != nil:
		host.CloseIdleConnections()
		return errcode.Unavailable.Errorf("cannot reach server %s: %w", host.Addr, err)
	case response.StatusCode() == fasthttp.StatusOK && read(response.Body()):
		return nil
	}
	if code, message, ok := strings.Cut(string(response.Body()), "\n"); ok && response.StatusCode() == fasthttp.StatusBadRequest {
		return errcode.Code(code).Errorf("%s", message)
	}
	return errcode.Unavailable.Errorf("%s did not answer as a Gamay server does (status %d)", host.Addr, response.StatusCode())
}

// Query runs one part of a query, and appends the partial result to reply.Partial.
func (c *Client) Query(m Message, part Part, reply *Reply) error {
	return c.call(c.calls, queryPath, m.deadline,
		func(dst []byte) []byte { return m.appendWith(dst, part) },
		func(body []byte) bool { return decodeReply(body, reply) })
}

// ask makes a control call. As fasthttp cannot cancel one, it is left behind if ctx is cancelled.
func ask[T any](ctx context.Context, c *Client, host *fasthttp.HostClient, path string, argument control) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	argument.Timeout = time.Until(deadline)
	body, err := json.Marshal(argument)
	if err != nil {
		return none, err
	}
	var result T
	done := make(chan error, 1)
	go func() {
		done <- c.call(host, path, deadline,
			func(dst []byte) []byte { return append(dst, body...) },
			func(body []byte) bool { return json.Unmarshal(body, &result) == nil })
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			return none, ctx.Err()
		}
		err = <-done // within the margin
	}
	return result, err
}

// Seal implements Control.
func (c *Client) Seal(ctx context.Context, shard Shard) (revision int64, err error) {
	return ask[int64](ctx, c, c.calls, sealPath, control{Shards: []Shard{shard}})
}

// Compact implements Control.
func (c *Client) Compact(ctx context.Context, shard Shard) (revision int64, err error) {
	return ask[int64](ctx, c, c.calls, compactPath, control{Shards: []Shard{shard}})
}

// CatchUp implements Control.
func (c *Client) CatchUp(ctx context.Context, shards []Shard) error {
	_, err := ask[any](ctx, c, c.calls, catchUpPath, control{Shards: shards})
	return err
}

// Prefetch implements Control.
func (c *Client) Prefetch(ctx context.Context, shard Shard, segments []catalog.Segment) error {
	_, err := ask[any](ctx, c, c.calls, prefetchPath, control{Shards: []Shard{shard}, Segments: segments})
	return err
}

// Status implements Control.
func (c *Client) Status(ctx context.Context, partitions bool) ([]ShardStatus, error) {
	return ask[[]ShardStatus](ctx, c, c.status, statusPath, control{Partitions: partitions})
}
