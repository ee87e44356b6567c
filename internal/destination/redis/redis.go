// Package redis publishes events on a Redis channel, or adds them to a stream.
//
// It speaks the protocol itself, because every reply that it expects is a line or two. A client
// library would allocate whatever length a reply claims, and the URL may be anyone's.
package redis

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/redcon"

	"latlng/internal/destination"
)

type broker struct {
	address        string
	tls            *destination.TLS
	user, password string
	database       int
	stream         bool
	command        []string // up to the event
}

// Parse reads redis[s]://[[user]:password@]host[:port]/name.
func Parse(u *destination.URL) destination.Broker {
	b := &broker{address: u.Address("6379"), stream: u.Bool("stream", false), database: u.Int("db", 0, 0, math.MaxInt32)}
	if b.user, b.password = u.Login(); b.password == "" { // redis-cli too takes a lone word for the password
		b.user, b.password = "", b.user
	}
	name, maxLen := u.Segments()[0], u.Int("maxlen", 0, 1, math.MaxInt)
	b.tls = u.TLS(u.Scheme == "rediss", "cert", "key")
	switch {
	case !b.stream && maxLen > 0:
		u.Refuse("the option 'maxlen' needs stream=true")
	case !b.stream:
		b.command = []string{"PUBLISH", name}
	case name == "":
		u.Refuse("the URL names no stream: write redis://host/name?stream=true")
	case maxLen > 0:
		b.command = []string{"XADD", name, "MAXLEN", "~", strconv.Itoa(maxLen), "*", "event"}
	default:
		b.command = []string{"XADD", name, "*", "event"}
	}
	return b
}

func (b *broker) Address() string { return b.address }

// Limits has a stream's entries in order, since they are added in one transaction.
func (b *broker) Limits() destination.Limits {
	return destination.Limits{Messages: 256, Bytes: 1 << 20, InOrder: b.stream}
}

type conn struct {
	link   *destination.Link
	socket net.Conn
	in     *bufio.Reader
	stream bool
	prefix []byte // the command, up to the event

	// sent holds the flights whose replies are due, in order. It fills only if the broker is stuck.
	sent chan *destination.Flight

	writing sync.Mutex
	out     []byte
}

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	socket, err := link.Open(link.Context(), b.address, b.tls)
	if err != nil {
		return nil, err
	}
	c := &conn{
		link: link, socket: socket, in: bufio.NewReader(socket), stream: b.stream,
		prefix: appendCommand(nil, 1, b.command...), sent: make(chan *destination.Flight, 256),
	}
	if b.user != "" {
		err = c.prepare("+", "AUTH", b.user, b.password)
	} else if b.password != "" {
		err = c.prepare("+", "AUTH", b.password)
	}
	if err == nil && b.database != 0 {
		err = c.prepare("+", "SELECT", strconv.Itoa(b.database))
	}
	// If MULTI were refused in a flight, the XADDs behind it would still run, and again at each retry.
	// The trial ends with EXEC, since DISCARD would need one more permission.
	if err == nil && b.stream {
		if err = c.prepare("+", "MULTI"); err == nil {
			err = c.prepare("*", "EXEC")
		}
	}
	if err != nil {
		return nil, err
	}
	go func() { link.Fail(c.receive()) }()
	return c, nil
}

// appendCommand appends a command that has some more words to come.
func appendCommand(b []byte, more int, words ...string) []byte {
	b = redcon.AppendArray(b, len(words)+more)
	for _, word := range words {
		b = redcon.AppendBulkString(b, word)
	}
	return b
}

func (c *conn) prepare(kind string, words ...string) error {
	if _, err := c.socket.Write(appendCommand(nil, 0, words...)); err != nil {
		return err
	}
	result, err := c.readReply(kind)
	if err == nil && result.Fault != destination.None {
		reason := result.Error
		if words[0] == "AUTH" { // a server that does not know the command quotes its words
			reason, _, _ = strings.Cut(reason, " ")
		}
		err = fmt.Errorf("%s was refused: %s", words[0], reason)
	}
	return err
}

func (c *conn) Send(f *destination.Flight) {
	c.writing.Lock()
	defer c.writing.Unlock()
	b := c.out[:0]
	if c.stream {
		b = appendCommand(b, 0, "MULTI")
	}
	for i := range f.Messages {
		b = redcon.AppendBulk(append(b, c.prefix...), f.Messages[i].Body)
	}
	if c.stream {
		b = appendCommand(b, 0, "EXEC")
	}
	c.out = b
	select {
	case c.sent <- f:
	case <-c.link.Context().Done():
		return
	}
	// The reader reports a failed write too, and has the broker's reason if it gave one.
	_, _ = c.socket.Write(b)
}

func (c *conn) Close() { c.socket.Close() }

var errMalformed = errors.New("the reply is not Redis's")

// receive reads replies until the connection fails. It also reads while none is due, and so sees at
// once that the broker has gone.
func (c *conn) receive() error {
	for {
		if _, err := c.in.Peek(1); err != nil {
			return err
		}
		var err error
		select {
		case f := <-c.sent:
			if c.stream {
				err = c.readTransaction(f)
			} else {
				err = c.readEach(f, ":")
			}
		default:
			err = c.expect("")
		}
		if err != nil {
			return err
		}
	}
}

func (c *conn) readEach(f *destination.Flight, kind string) error {
	for i := range f.Messages {
		result, err := c.readReply(kind)
		if err != nil {
			return err
		}
		f.Settle(i, result)
	}
	return nil
}

// readTransaction gives up the connection if a command is refused before it runs, as on a replica,
// since a new connection may find the primary.
func (c *conn) readTransaction(f *destination.Flight) error {
	for range 1 + len(f.Messages) {
		if err := c.expect("+"); err != nil {
			return err
		}
	}
	if err := c.expect("*"); err != nil {
		return err
	}
	return c.readEach(f, "$")
}

// expect is readReply, for which an error reply is an error too.
func (c *conn) expect(kind string) error {
	result, err := c.readReply(kind)
	if err == nil && result.Fault != destination.None {
		err = errors.New(result.Error)
	}
	return err
}

// readReply reads an error reply, or one that begins with kind. Of an array it reads only the length.
func (c *conn) readReply(kind string) (destination.Result, error) {
	line, err := c.in.ReadSlice('\n')
	switch {
	case err != nil:
		return destination.Result{}, err
	case line[0] == '-':
		return destination.Failure(destination.Unavailable, errors.New(strings.TrimSpace(string(line[1:])))), nil
	case string(line[:1]) != kind || line[1] == '-':
		return destination.Result{}, errMalformed
	case kind == "$": // an entry's id
		_, err = c.in.ReadSlice('\n')
	}
	return destination.Result{}, err
}
