package http

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"time"
)

const (
	maxReplyHead = 64 << 10 // status lines and headers, interim replies included
	replyStart   = 256      // bytes of a reply's body that are handed back
)

var (
	errNoReply   = errors.New("no reply")
	errEarly     = errors.New("the receiver answered before it was sent a request")
	errMalformed = errors.New("the reply is not HTTP, or is cut short")
	errLongHead  = errors.New("the reply's headers are too long")
)

// A route is all that decides whether two requests may share a connection.
type route struct {
	address    string
	secure     bool
	restricted bool
}

// A conn is a connection to a receiver, used by one request at a time.
type conn struct {
	route  route
	socket *socket    // closed directly, since closing a TLS stream writes, and so may block
	close  func()     // closes socket
	layers []*records // one for each TLS stream: the proxy's and the receiver's
	budget io.LimitedReader
	in     *bufio.Reader // reads through budget
	out    *bufio.Writer

	// A proxy that forwards requests needs the origin before each path, and its own credentials.
	origin, proxyHeader string

	opened time.Time
	idle   time.Time // since when; zero until its first request has ended
}

// attach makes c read and write the stream.
func (c *conn) attach(stream io.ReadWriter) {
	c.budget = io.LimitedReader{R: stream, N: maxReplyHead}
	c.in, c.out = bufio.NewReader(&c.budget), bufio.NewWriter(stream)
}

// checkSilent fails if the receiver has sent anything that no request asked for, which would be
// taken for the next one's reply. It costs one system call.
func (c *conn) checkSilent() error {
	c.socket.polling = true
	_, err := c.in.Peek(1)
	c.socket.polling = false
	switch {
	case err == nil:
		return errEarly
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: %w", errNoReply, err)
	case !c.idle.IsZero() && slices.ContainsFunc(c.layers, (*records).partial): // on a new connection it is a session ticket
		return errEarly
	}
	return nil
}

func (c *conn) roundTrip(d *draft, deadline time.Time, maxBody int) (r reply, reusable bool, err error) {
	c.budget.N = int64(maxReplyHead + maxBody)
	if err := c.socket.SetDeadline(deadline); err != nil {
		return reply{}, false, fmt.Errorf("%w: %w", errNoReply, err)
	}
	if err := c.checkSilent(); err != nil {
		return reply{}, false, err
	}
	// A receiver may refuse a request and hang up before it is all written, so
	// the reply is worth reading even after a failed write.
	unsent := c.write(d)
	if _, err := c.in.Peek(1); err != nil {
		return reply{}, false, fmt.Errorf("%w: %w", errNoReply, err)
	}
	response, err := c.readHead() //nolint:bodyclose // Close would read the whole body; closing the connection ends it instead
	if err != nil {
		return reply{}, false, err
	}
	r = reply{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After")}
	whole := true
	if response.Body != http.NoBody {
		r.start, whole = readBody(response.Body, maxBody)
	}
	rest, _ := c.in.Peek(c.in.Buffered())
	r.followed = whole && bytes.HasPrefix(rest, []byte("HTTP/"))
	return r, unsent == nil && whole && !response.Close && len(rest) == 0 && r.status >= http.StatusOK, nil
}

func (c *conn) write(d *draft) error {
	end := len(d.head) - len("\r\n")
	b := append(c.out.AvailableBuffer(), "POST "...)
	b = append(append(b, c.origin...), d.head[:end]...)
	b = append(append(b, c.proxyHeader...), d.head[end:]...)
	_, _ = c.out.Write(b) // errors stick until Flush
	_, _ = c.out.Write(d.body)
	return c.out.Flush()
}

// readHead reads up to the body of the final response.
func (c *conn) readHead() (*http.Response, error) {
	for {
		response, err := http.ReadResponse(c.in, nil)
		if err == nil {
			if response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols {
				return response, nil
			}
			continue
		}
		if _, network := errors.AsType[net.Error](err); network {
			return nil, err
		}
		if c.budget.N == 0 {
			return nil, errLongHead
		}
		return nil, errMalformed // the parser's message quotes the reply at any length
	}
}

// readBody returns the start of a body, and whether it ended within the limit.
func readBody(body io.Reader, limit int) (start []byte, whole bool) {
	start, err := io.ReadAll(io.LimitReader(body, int64(min(replyStart, limit))))
	if err != nil {
		return start, false
	}
	_, err = io.CopyN(io.Discard, body, int64(limit-len(start))+1)
	return append([]byte(nil), start...), errors.Is(err, io.EOF)
}
