package sender

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	maxReplyHead = 64 << 10 // status lines and headers, interim replies included
	replyStart   = 256      // bytes of a reply's body that are handed back
)

var (
	errNoReply   = errors.New("no reply")
	errMalformed = errors.New("the reply is not HTTP, or is cut short")
	errLongHead  = errors.New("the reply's headers are too long")
)

// A conn is a connection to a receiver, used by one request at a time.
type conn struct {
	route  route
	socket net.Conn // closed directly, since closing a TLS stream writes, and so may block
	budget io.LimitedReader
	in     *bufio.Reader // reads through budget
	out    *bufio.Writer
	expiry *time.Timer // the pool's
}

func newConn(to route, socket net.Conn, stream io.ReadWriter) *conn {
	c := &conn{route: to, socket: socket, budget: io.LimitedReader{R: stream}, out: bufio.NewWriter(stream)}
	c.in = bufio.NewReader(&c.budget)
	return c
}

func (c *conn) close() { c.socket.Close() }

func (c *conn) roundTrip(r *Request, maxBody int) (reply Reply, reusable bool, err error) {
	c.budget.N = int64(maxReplyHead + maxBody)
	if err := c.socket.SetDeadline(r.Deadline); err != nil {
		return Reply{}, false, fmt.Errorf("%w: %w", errNoReply, err)
	}
	// A receiver may refuse a request and hang up before it is all written, so
	// the reply is worth reading even after a failed write.
	unsent := c.write(r)
	if _, err := c.in.Peek(1); err != nil {
		return Reply{}, false, fmt.Errorf("%w: %w", errNoReply, err)
	}
	response, err := c.readHead() //nolint:bodyclose // Close would read the whole body; closing the connection ends it instead
	if err != nil {
		return Reply{}, false, err
	}
	reply = Reply{Status: response.StatusCode, RetryAfter: response.Header.Get("Retry-After")}
	whole := true
	if response.Body != http.NoBody {
		reply.Start, whole = readBody(response.Body, maxBody)
	}
	reusable = unsent == nil && whole && !response.Close && c.in.Buffered() == 0 && reply.Status >= http.StatusOK
	return reply, reusable, nil
}

func (c *conn) write(r *Request) error {
	b := c.out.AvailableBuffer()
	b = append(b, r.Target.head...)
	b = append(b, r.Header...)
	b = append(b, "Content-Length: "...)
	b = strconv.AppendInt(b, int64(len(r.Body)), 10)
	b = append(b, "\r\n\r\n"...)
	_, _ = c.out.Write(b) // errors stick until Flush
	_, _ = c.out.Write(r.Body)
	return c.out.Flush()
}

// readHead reads up to the body of the final response.
func (c *conn) readHead() (*http.Response, error) {
	for {
		response, err := http.ReadResponse(c.in, nil)
		var network net.Error
		switch {
		case errors.As(err, &network):
			return nil, err
		case err != nil && c.budget.N == 0:
			return nil, errLongHead
		case err != nil:
			return nil, errMalformed // the parser's message quotes the reply at any length
		case response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols:
			return response, nil
		}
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
