package resp

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"latlng/internal/budget"
	"latlng/internal/hangup"
	"latlng/internal/transport"
)

// A Handler gives one connection's requests their meaning. Its methods are
// called by the connection's goroutine. If it is also a [slog.LogValuer], which any
// goroutine may call, that describes a client which the server cuts off.
type Handler interface {
	// Handle answers the first n requests, at least one, through the
	// connection's Writer. It is called again with the rest. The requests are
	// valid until it returns.
	Handle(requests []Request) (n int)
	// Authenticated reports whether the client may send requests of full size.
	Authenticated() bool
	// Close is called once, after the last Handle.
	Close()
}

// Replies that add up to this much are sent while their pipeline still runs.
const sendSize = 256 << 10

// A Conn is a client's connection. ID, the addresses, Handler, Subscriptions,
// Push, PushStatus and Close are safe for concurrent use. The other methods are
// for its Handler.
type Conn struct {
	id      int64
	server  *Server
	socket  net.Conn
	raw     *rawSocket // nil unless the socket is plain TCP
	handler Handler
	account *budget.Account
	encode  transport.Encoder // nil if the client speaks RESP; set before any output is queued

	// These belong to the connection's goroutine.
	in        *inbox
	replies   Writer
	building  *buffer     // the memory that replies writes into; nil between pipelines
	seq       uint64      // the highest that any reply so far depends on
	probation *time.Timer // closes the connection; nil once the client has authenticated
	begun     bool        // a request has run, which settles the transport
	native    bool        // requests are in Tile38's native protocol
	onlyJSON  bool        // the transport carries no other format
	quitting  bool
	ended     bool                   // the handler is closed
	holding   bool                   // out.held is set
	topics    [2]map[string]struct{} // by Match
	topicSize int                    // of all topics, in memory
	memory    struct{ input, building, topics, retained budget.Meter }

	subscriptions [2]atomic.Int64 // the sizes of topics
	out           outputQueue
}

// ID returns a number that no other connection to this server has had.
func (c *Conn) ID() int64 { return c.id }

// RemoteAddr returns the client's address.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// LocalAddr returns the address that the client connected to.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// Handler returns the connection's handler.
func (c *Conn) Handler() Handler { return c.handler }

// Writer returns the writer of the connection's replies.
func (c *Conn) Writer() *Writer { return &c.replies }

// SetFormat changes the rendering of replies and pushes. A reply that has been
// begun is begun again, in the new format.
func (c *Conn) SetFormat(format Format) {
	w := &c.replies
	begun := w.abandon()
	format.JSON = format.JSON || c.onlyJSON
	w.format = format
	c.HoldPushes()
	c.out.mu.Lock()
	c.out.format = format
	c.out.mu.Unlock()
	if begun {
		w.Begin()
	}
}

// DependOn holds back the replies until the gate lets seq through.
func (c *Conn) DependOn(seq uint64) { c.seq = max(c.seq, seq) }

// Seq returns the highest number given to DependOn.
func (c *Conn) Seq() uint64 { return c.seq }

// Retain says how much memory the handler keeps between requests, such as for a
// transaction. It counts against [Config.Budget] until the next call.
func (c *Conn) Retain(bytes int) { c.memory.retained.Set(bytes) }

// Quit closes the connection once the replies so far have been sent.
func (c *Conn) Quit() { c.quitting = true }

// Close closes the connection at once, and discards what it has not sent.
func (c *Conn) Close() {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	c.closeLocked()
}

// logCutOff says which client the server has closed, and why.
func (c *Conn) logCutOff(reason string, bytes int64) {
	attrs := []any{"reason", reason, "bytes", bytes, "id", c.id, "addr", c.RemoteAddr().String()}
	if who, ok := c.handler.(slog.LogValuer); ok {
		attrs = append(attrs, slog.Any("", who))
	}
	c.server.config.Logger.Warn("closed a connection", attrs...)
}

// openAccount gives the connection its place in the budget.
func (c *Conn) openAccount() {
	c.account = c.server.config.Budget.Open(func(held int64) {
		c.Close()
		c.logCutOff(budget.Reason, held)
	})
	m := &c.memory
	for _, meter := range []*budget.Meter{&m.input, &m.building, &m.topics, &m.retained, &c.out.memory} {
		meter.Account = c.account
	}
	c.replies.memory = &m.building
}

func (c *Conn) serve() {
	var refusal error
	idle := false // nothing is in flight either way, so there is nothing to linger for
	c.probation = time.AfterFunc(c.server.config.Limits.AuthTime, c.Close)
	defer c.probation.Stop()
	c.handshake()
	c.endProbation()
	for refusal == nil && c.active() {
		if c.read() != nil {
			idle = c.out.unsent() == 0
			break
		}
		c.meterInput()
		refusal = c.runPipeline()
		// After a full buffer more is on its way, and need not wait for the gate.
		awaited := !c.in.filled()
		c.in.trim()
		c.meterInput()
		c.send(awaited)
	}
	if refusal != nil && !c.begun && !c.native {
		refusal = c.serveHTTP(refusal)
	}
	c.endSession()
	if refusal != nil {
		c.server.protocolErrors.Add(1)
		if !errors.Is(refusal, errHTTP) {
			c.acquireBuffer()
			c.replies.buf = appendError(c.replies.buf, "Protocol error: "+refusal.Error())
			c.send(true)
		}
	}
	if c.awaitBacklog(0) && !idle {
		hangup.Linger(c.socket)
	}
	c.Close()
	c.out.senders.Wait()
	c.account.Close()
}

func (c *Conn) endSession() {
	if !c.ended {
		c.ended = true
		c.UnsubscribeAll()
		c.handler.Close()
	}
}

// handshake completes TLS, if the connection has it. A failure comes back from the first read.
func (c *Conn) handshake() {
	if secure, ok := c.socket.(*tls.Conn); ok {
		_ = secure.Handshake()
	}
}

func (c *Conn) endProbation() {
	if c.probation != nil && c.handler.Authenticated() {
		c.probation.Stop()
		c.probation = nil
	}
}

func (c *Conn) active() bool {
	return !c.quitting && !c.out.closed.Load() && !c.account.Evicted() && !c.server.stopping.Load()
}

func (c *Conn) read() error {
	if c.raw != nil {
		return c.raw.read(&c.in)
	}
	if c.in == nil {
		c.in = newInbox(recordSize)
	}
	n, err := c.socket.Read(c.in.room())
	c.in.received(n)
	if n > 0 {
		return nil // the next read fails again
	}
	return err
}

// meterInput counts a buffer that has grown for a large request. One of the usual size is
// held only while there is input, or by TLS, and the limit on connections bounds those.
func (c *Conn) meterInput() {
	size := 0
	if cap(c.in.data) > readSize {
		size = cap(c.in.data)
		c.account.Progress()
	}
	c.memory.input.Set(size)
}

// runPipeline runs the requests that have arrived, up to a malformed one.
func (c *Conn) runPipeline() error {
	if !c.begun && !c.native {
		if err := c.detectNative(); err != nil {
			return err
		}
	}
	for c.active() {
		requests, err := c.in.parse(c.limits())
		if len(requests) == 0 {
			return err
		}
		for c.begun = true; len(requests) > 0 && c.active(); {
			c.acquireBuffer()
			requests = requests[c.handler.Handle(requests):]
			c.endProbation()
			if c.holding {
				c.releasePushes()
			}
			if len(c.replies.buf) >= sendSize {
				c.send(false)
			}
		}
	}
	return nil
}

func (c *Conn) limits() requestLimits {
	l := c.server.config.Limits
	limits := requestLimits{bytes: l.RequestBytes, arguments: l.Arguments, inline: maxInline, native: c.native}
	if !c.handler.Authenticated() {
		limits.bytes, limits.arguments, limits.unauthenticated = min(l.RequestBytes, strangerRequestBytes), min(l.Arguments, strangerArguments), true
	}
	return limits
}
