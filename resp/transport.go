package resp

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"time"

	"latlng/internal/transport"
)

// httpStart matches the start of an HTTP request whose first line is too long to be seen whole.
var httpStart = regexp.MustCompile(`^[A-Z]+ (?:/|https?://)`)

// switchTransport is called when a connection's first request is not RESP. It returns nil if the
// handler knows no other transport.
func (c *Conn) switchTransport() transport.Session {
	host, ok := c.handler.(transport.Host)
	if !ok {
		return nil
	}
	// What is queued is no longer what the socket is given, so nothing may be written directly.
	c.raw, c.onlyJSON = nil, true
	c.replies.format, c.out.format = Format{JSON: true}, Format{JSON: true}
	return host.SwitchTransport()
}

// serveHTTP takes over if the first request, which was refused as RESP, is HTTP. It returns the refusal that stands.
func (c *Conn) serveHTTP(refusal error) error {
	data := c.in.data[c.in.start:]
	overlong := !bytes.Contains(data[:min(len(data), c.limits().line())], []byte("\n"))
	if longURL := overlong && httpStart.Match(data); !longURL && !errors.Is(refusal, errHTTP) {
		return refusal
	}
	if session := c.switchTransport(); session != nil && transport.ServeHTTP(link{c}, session) {
		return nil
	}
	return errHTTP
}

// A link is a connection as package transport sees it.
type link struct{ c *Conn }

func (l link) Abort() { l.c.Close() }

func (l link) Read(p []byte) (int, error) {
	in := l.c.in
	if in.empty() {
		return l.c.socket.Read(p)
	}
	n := copy(p, in.data[in.start:])
	in.start += n
	return n, nil
}

func (l link) Write(p []byte) (n int, err error) {
	for step := range slices.Chunk(p, writeStep) {
		written, err := l.c.socket.Write(step)
		if n += written; err != nil {
			return n, err
		}
		l.c.out.signal()
		if n < len(p) {
			l.c.account.Progress()
		}
	}
	return n, nil
}

// SetReadDeadline does not undo that of Shutdown.
func (l link) SetReadDeadline(t time.Time) {
	// It fails only on a closed socket, where the read does too.
	if _ = l.c.socket.SetReadDeadline(t); l.c.server.stopping.Load() {
		_ = l.c.socket.SetReadDeadline(time.Now())
	}
}

func (l link) Limits() (bytes, arguments int) {
	l.c.endProbation()
	limits := l.c.limits()
	return limits.bytes, limits.arguments
}

func (l link) Hold(bytes int) {
	l.c.account.Progress()
	l.c.memory.input.Set(bytes)
}

func (l link) Run(words [][]byte) {
	c := l.c
	if c.HoldPushes(); c.active() {
		c.acquireBuffer()
		c.handler.Handle([]Request{words})
		c.endProbation()
	}
	// Block may have undone the deadline of Shutdown.
	l.SetReadDeadline(time.Time{})
	// A WebSocket may stay open for days, and needs no buffer for requests.
	c.in = &inbox{data: bytes.Clone(c.in.data[c.in.start:])}
	c.memory.input.Set(len(c.in.data))
}

func (l link) Release(encode transport.Encoder) {
	c := l.c
	c.encode = encode
	c.releasePushes()
	c.send(false)
}

func (l link) Drain() {
	l.c.endSession()
	l.c.awaitBacklog(0)
}
