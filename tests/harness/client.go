package harness

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// An Error is an error reply.
type Error string

func (e Error) Error() string { return string(e) }

// A Client is a plain RESP2 connection, independent of the server's own protocol code.
// Arguments are written as fmt.Print would. A reply is a string, an int, nil, or a []any of those and of Errors.
type Client struct {
	net.Conn // for tests that write raw bytes

	t   testing.TB
	in  *bufio.Reader
	out bytes.Buffer
}

// Dial connects to the server's RESP port.
func (s *Server) Dial() *Client {
	s.t.Helper()
	return Dial(s.t, s.Addr, s.TLS)
}

// Dial connects to a RESP port, by TLS unless config is nil.
func Dial(tb testing.TB, addr string, config *tls.Config) *Client {
	tb.Helper()
	conn, err := net.DialTimeout("tcp", addr, Patience)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(Patience)) // for raw use; each receive renews it
	c := &Client{Conn: conn, t: tb}
	if config != nil {
		c.Conn = tls.Client(conn, config)
	}
	c.in = bufio.NewReader(c.Conn)
	return c
}

// Try sends a command and reads its reply. An error reply comes back as an [Error].
func (c *Client) Try(args ...any) (any, error) {
	c.Send(args...)
	return c.TryReceive()
}

// Do sends a command that must succeed.
func (c *Client) Do(args ...any) any {
	c.t.Helper()
	reply, err := c.Try(args...)
	if err != nil {
		c.t.Fatalf("%.200s: %v", commandLine(args), err)
	}
	return reply
}

// Want sends a command whose reply must equal want once both are JSON, so a []string can stand for a []any.
func (c *Client) Want(want any, args ...any) {
	c.t.Helper()
	gotJSON, _ := json.Marshal(c.Do(args...))
	if wantJSON, _ := json.Marshal(want); !bytes.Equal(gotJSON, wantJSON) {
		c.t.Fatalf("%.200s:\n got %.2000s\nwant %.2000s", commandLine(args), gotJSON, wantJSON)
	}
}

// WantError sends a command that must get an error reply containing part.
func (c *Client) WantError(part string, args ...any) {
	c.t.Helper()
	reply, err := c.Try(args...)
	if refusal, ok := errors.AsType[Error](err); !ok || !strings.Contains(string(refusal), part) {
		c.t.Fatalf("%.200s: got %.200s (error %v), want an error reply with %q", commandLine(args), fmt.Sprint(reply), err, part)
	}
}

// JSON sends a command whose reply must be JSON text, as all are after OUTPUT json.
func (c *Client) JSON(args ...any) gjson.Result {
	c.t.Helper()
	reply := c.Do(args...)
	text, _ := reply.(string)
	if !gjson.Valid(text) {
		c.t.Fatalf("%.200s: got %v, want JSON", commandLine(args), reply)
	}
	return gjson.Parse(text)
}

// Send adds a command to a pipeline, which the next receive writes.
func (c *Client) Send(args ...any) {
	fmt.Fprintf(&c.out, "*%d\r\n", len(args))
	for _, arg := range args {
		word := fmt.Sprint(arg)
		fmt.Fprintf(&c.out, "$%d\r\n%s\r\n", len(word), word)
	}
}

// Receive reads a reply or a message, which must not be an error.
func (c *Client) Receive() any {
	c.t.Helper()
	reply, err := c.TryReceive()
	if err != nil {
		c.t.Fatalf("receiving: %v", err)
	}
	return reply
}

// TryReceive writes what Send has gathered, then reads a reply or a message.
func (c *Client) TryReceive() (any, error) {
	if err := c.SetDeadline(time.Now().Add(Patience)); err != nil {
		return nil, err
	}
	if _, err := c.out.WriteTo(c.Conn); err != nil {
		return nil, err
	}
	reply, err := c.read()
	if refusal, ok := reply.(Error); ok {
		return nil, refusal
	}
	return reply, err
}

// Message reads a subscriber's next message.
func (c *Client) Message() (channel string, body gjson.Result) {
	c.t.Helper()
	reply := c.Receive()
	parts, _ := reply.([]any)
	if len(parts) < 3 || parts[0] != "message" && parts[0] != "pmessage" {
		c.t.Fatalf("got %v, want a message", reply)
	}
	return fmt.Sprint(parts[len(parts)-2]), gjson.Parse(fmt.Sprint(parts[len(parts)-1]))
}

func (c *Client) read() (any, error) {
	line, err := c.in.ReadString('\n')
	if err != nil {
		return nil, err
	}
	text, ended := strings.CutSuffix(line[1:], "\r\n")
	n, notNumber := strconv.Atoi(text)
	switch kind := line[0]; {
	case ended && kind == '+':
		return text, nil
	case ended && kind == '-':
		return Error(text), nil
	case notNumber != nil || kind != ':' && kind != '$' && kind != '*':
		return nil, fmt.Errorf("not RESP2: %q", line)
	case kind == ':':
		return n, nil
	case n < 0:
		return nil, nil
	case kind == '$':
		body := make([]byte, n+2)
		_, err := io.ReadFull(c.in, body)
		return string(body[:n]), err
	}
	items := make([]any, n)
	for i := range items {
		if items[i], err = c.read(); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// commandLine shows a command in a failure's message.
func commandLine(args []any) string { return strings.TrimSpace(fmt.Sprintln(args...)) }
