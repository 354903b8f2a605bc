package loadtest

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"github.com/valyala/fasthttp"
)

// connection sends one client's queries. The driver shares its cores with what it measures,
// so it does without what a general client spends on each request: a pool, timers, a parsed URL.
type connection struct {
	target *url.URL

	deadline time.Time
	socket   net.Conn
	replies  *bufio.Reader
	body     jx.Writer
	request  []byte
	response fasthttp.Response
}

func (c *connection) open(ctx context.Context) (err error) {
	dial, port := (&net.Dialer{Timeout: requestTimeout}).DialContext, "80"
	if c.target.Scheme == "https" {
		dial, port = (&tls.Dialer{NetDialer: &net.Dialer{Timeout: requestTimeout}}).DialContext, "443"
	}
	if c.socket, err = dial(ctx, "tcp", net.JoinHostPort(c.target.Hostname(), cmp.Or(c.target.Port(), port))); err != nil {
		c.socket = nil
		return err
	}
	c.replies, c.deadline = bufio.NewReaderSize(c.socket, 16<<10), time.Time{}
	return nil
}

func (c *connection) close() {
	if c.socket != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
}

// query leaves the reply in c.response.
func (c *connection) query(ctx context.Context, token string, sql []byte) error {
	if c.socket == nil {
		if err := c.open(ctx); err != nil {
			return err
		}
	}
	if time.Until(c.deadline) < requestTimeout {
		c.deadline = time.Now().Add(requestTimeout + time.Second)
		_ = c.socket.SetDeadline(c.deadline) // if this fails, so does the write
	}
	c.body.Buf = append(c.body.Buf[:0], `{"sql":`...)
	c.body.ByteStr(sql)
	c.body.ObjEnd()
	c.request = c.request[:0]
	for _, part := range [...]string{"POST ", strings.TrimSuffix(c.target.Path, "/"), "/v1/query HTTP/1.1\r\nHost: ", c.target.Host,
		"\r\nAuthorization: Bearer ", token, "\r\nContent-Type: application/json\r\nContent-Length: "} {
		c.request = append(c.request, part...)
	}
	c.request = append(append(strconv.AppendInt(c.request, int64(len(c.body.Buf)), 10), "\r\n\r\n"...), c.body.Buf...)
	if _, err := c.socket.Write(c.request); err != nil {
		return err
	}
	err := c.response.Read(c.replies)
	if c.response.ConnectionClose() {
		c.close()
	}
	return err
}
