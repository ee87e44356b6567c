package migrate

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"latlng/aof"
	"latlng/internal/destination/redact"
)

const (
	connectTimeout = 10 * time.Second
	replyTimeout   = 2 * time.Minute // of silence
	readSize       = 256 << 10
)

// A Server says how to reach a RESP port.
type Server struct {
	Addr           string
	User, Password string
	TLS            *tls.Config // nil for plain TCP
}

// A Refusal is a server's error reply.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// A ConnectionError is a failure to talk to the server at Addr.
type ConnectionError struct {
	Addr string
	Err  error
}

func (e *ConnectionError) Error() string { return e.Addr + ": " + e.Err.Error() }
func (e *ConnectionError) Unwrap() error { return e.Err }

// A client leaves replies as the bytes that came. A general one would decode each into several
// allocations, where a migration only needs to see that millions of them are equal.
type client struct {
	addr   string
	conn   net.Conn
	framer framer
	unread []byte // what has been returned from it is never overwritten
}

func (s Server) dial() (*client, error) {
	c, dialer := &client{addr: s.Addr}, &net.Dialer{Timeout: connectTimeout}
	var err error
	if s.TLS != nil {
		c.conn, err = tls.DialWithDialer(dialer, "tcp", s.Addr, s.TLS)
	} else {
		c.conn, err = dialer.Dial("tcp", s.Addr)
	}
	if err != nil {
		return nil, c.failure(err)
	}
	switch {
	case s.User != "":
		_, err = c.do("AUTH", s.User, s.Password)
	case s.Password != "":
		_, err = c.do("AUTH", s.Password)
	}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		// Redis quotes the arguments of a command that it does not know, cut short if they are long.
		reason, _, _ := strings.Cut(string(refusal), ", with args")
		err = c.failure(Refusal(strings.ReplaceAll(reason, s.Password, redact.Hidden)))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *client) close() { c.conn.Close() }

func (c *client) failure(err error) error { return &ConnectionError{c.addr, err} }

// do runs one command. An error reply is a [Refusal].
func (c *client) do(words ...string) (redcon.RESP, error) {
	var b batch
	b.add(words...)
	replies, err := c.all(&b)
	if err != nil {
		return redcon.RESP{}, err
	}
	if err := refusalOf(replies[0]); err != nil {
		return redcon.RESP{}, fmt.Errorf("%s refused %s: %w", c.addr, words[0], err)
	}
	return replies[0], nil
}

// all runs a batch and returns its replies, errors among them.
func (c *client) all(b *batch) ([]redcon.RESP, error) {
	replies := make([]redcon.RESP, b.len())
	return replies, c.each(b, func(i int, reply redcon.RESP) { replies[i] = reply })
}

// each runs a batch as a pipeline. It reads while it writes, since a server may wait for its replies to be taken.
func (c *client) each(b *batch, handle func(i int, reply redcon.RESP)) error {
	if b.len() == 0 {
		return nil
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = c.conn.Write(b.data) // if this fails, so does a read, perhaps after a reply that says why
	}()
	defer func() { <-written }()
	for i := range b.len() {
		reply, err := c.receive()
		if err != nil {
			c.close()
			return c.failure(err)
		}
		handle(i, reply)
	}
	return nil
}

func (c *client) receive() (redcon.RESP, error) {
	for {
		size, err := c.framer.next(c.unread)
		if size > 0 || err != nil {
			_, reply := redcon.ReadNextRESP(c.unread[:size])
			c.unread = c.unread[size:]
			return reply, err
		}
		if len(c.unread) == cap(c.unread) {
			c.unread = append(make([]byte, 0, max(readSize, 2*len(c.unread))), c.unread...)
		}
		_ = c.conn.SetReadDeadline(time.Now().Add(replyTimeout)) // on a closed connection the read fails too
		n, err := c.conn.Read(c.unread[len(c.unread):cap(c.unread)])
		if c.unread = c.unread[:len(c.unread)+n]; n == 0 && err != nil {
			return redcon.RESP{}, err
		}
	}
}

// A batch is commands to be sent together.
type batch struct {
	data   []byte
	starts []int
}

func (b *batch) len() int { return len(b.starts) }

func (b *batch) reset() { b.data, b.starts = b.data[:0], b.starts[:0] }

func (b *batch) add(words ...string) {
	b.starts = append(b.starts, len(b.data))
	b.data = redcon.AppendArray(b.data, len(words))
	for _, word := range words {
		b.data = redcon.AppendBulkString(b.data, word)
	}
}

func (b *batch) addWords(words [][]byte) {
	b.starts = append(b.starts, len(b.data))
	b.data = redcon.AppendArray(b.data, len(words))
	for _, word := range words {
		b.data = redcon.AppendBulk(b.data, word)
	}
}

// command returns the words of the i-th command.
func (b *batch) command(i int) []string {
	_, command := redcon.ReadNextRESP(b.data[b.starts[i]:])
	return texts(command)
}

func refusalOf(reply redcon.RESP) error {
	if reply.Type == redcon.Error {
		return Refusal(reply.Data)
	}
	return nil
}

// stopsAll reports whether a refusal by latlng is about the server or the user, and not about what was
// sent. Most of those have codes of their own, such as OOM and NOPERM.
func stopsAll(refusal error) bool {
	reason, general := strings.CutPrefix(refusal.Error(), "ERR ")
	return !general || reason == "read only" || strings.Contains(reason, aof.ErrFull.Error())
}

// elements returns an array's elements, and nothing for any other value.
func elements(array redcon.RESP) (all []redcon.RESP) {
	array.ForEach(func(element redcon.RESP) bool {
		all = append(all, element)
		return true
	})
	return all
}

// element returns an array's i-th element, or the zero value.
func element(array redcon.RESP, i int) (found redcon.RESP) {
	if i < array.Count {
		for data, size := array.Data, 0; i >= 0; data, i = data[size:], i-1 {
			size, found = redcon.ReadNextRESP(data)
		}
	}
	return found
}

func texts(array redcon.RESP) (all []string) {
	for _, element := range elements(array) {
		all = append(all, element.String())
	}
	return all
}

func decimal[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }
