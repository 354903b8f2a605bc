package api

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/gamaydb/gamay/errcode"
)

const (
	// maxBodyBytes holds the longest statement even if each of its bytes is escaped.
	maxBodyBytes = 8 << 20
	// drainTime is how long a refused request may go on sending.
	drainTime = 2 * time.Second
)

var (
	errBodyTooLarge = errcode.TooLarge.Errorf("the request's body passes the limit of 8 MiB")
	errBodyCut      = errcode.BadRequest.Errorf("the request's body was cut short")
)

// body reads a request's body. Unlike fasthttp's stream it does not take a connection that
// ends early for the end of the body, which would let part of a file be imported.
type body struct {
	call *call
	// missing counts down from Content-Length, and is negative if the body is chunked.
	missing int
	// patient renews the time limit with each read, for a body of any size.
	patient bool
}

func (c *call) body() body { return body{call: c, missing: c.Request.Header.ContentLength()} }

func (b *body) Read(p []byte) (int, error) {
	stream := b.call.RequestBodyStream()
	if stream == nil {
		return 0, io.EOF
	}
	if b.patient {
		_ = b.call.Conn().SetReadDeadline(time.Now().Add(clientTimeout)) // if this fails, so does the read
	}
	n, err := stream.Read(p)
	b.missing -= n
	if err != nil && (!errors.Is(err, io.EOF) || b.missing > 0) {
		return n, errBodyCut
	}
	return n, err
}

// readInto reads a whole body of bounded size.
func (b *body) readInto(buf *bytes.Buffer) error {
	if b.missing > maxBodyBytes {
		return errBodyTooLarge
	}
	for buf.Reset(); buf.Len() <= maxBodyBytes; {
		buf.Grow(bytes.MinRead)
		room := buf.AvailableBuffer()
		n, err := b.Read(room[:cap(room)])
		if buf.Write(room[:n]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errBodyTooLarge
}

// discardBody lets a client finish sending, since many read the reply only after that.
func (c *call) discardBody() {
	stream := c.RequestBodyStream()
	if stream == nil {
		return
	}
	_ = c.Conn().SetReadDeadline(time.Now().Add(drainTime))
	if _, err := io.Copy(io.Discard, stream); err != nil {
		c.SetConnectionClose()
	}
}
