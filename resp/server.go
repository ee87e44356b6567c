package resp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"latlng/internal/budget"
	"latlng/internal/hangup"
)

// Config describes a Server. Every field but Budget is required.
type Config struct {
	// Open returns the handler of a new connection.
	Open func(*Conn) Handler
	// Gate blocks until output that depends on seq may leave the process. Once
	// it has failed for a number, it must fail for that number again.
	Gate   func(seq uint64) error
	Hub    *Hub
	Limits Limits
	Logger *slog.Logger
	// Budget, if set, bounds the buffers of all connections together, with those of other servers that share it.
	Budget *budget.Pool
}

// Limits bound what clients can make a Server hold.
type Limits struct {
	Connections  int
	RequestBytes int
	Arguments    int // in one request
	// ReplyBytes bounds one reply. A connection with more than this unsent runs
	// no request, and is closed if its client reads nothing for ten seconds.
	ReplyBytes int
	// SubscriberBytes is how far a client may fall behind its pushes.
	SubscriberBytes int
	// AuthTime is how long a new connection has to finish its TLS handshake and
	// become authenticated.
	AuthTime time.Duration
}

// Stats counts connections: those open now, and the rest since the start.
type Stats struct {
	Connections     int
	Accepted        int64
	Refused         int64 // for the limit on connections
	ProtocolErrors  int64 // closed for a request that was malformed, too large or HTTP
	SlowClients     int64 // closed for not reading their replies
	SlowSubscribers int64 // closed for falling behind their pushes
}

// A Server accepts connections and serves them.
type Server struct {
	config    Config
	stallTime time.Duration // tests shorten it
	stopping  atomic.Bool   // written under mu
	serving   sync.WaitGroup
	refuser   *hangup.Refuser

	accepted, refused, protocolErrors, slowClients, slowSubscribers atomic.Int64

	mu        sync.Mutex
	keepAlive time.Duration
	listeners []net.Listener
	conns     map[*Conn]struct{}
}

const acceptPause = 50 * time.Millisecond

// NewServer returns a server that is not yet listening.
func NewServer(config Config) *Server {
	config.Budget = cmp.Or(config.Budget, new(budget.Pool))
	refuser := hangup.NewRefuser(config.Limits.Connections, appendError(nil, "max number of clients reached"))
	return &Server{config: config, stallTime: stallTime, conns: map[*Conn]struct{}{}, refuser: refuser}
}

// Serve accepts connections until the listener is closed, as Shutdown does.
func (s *Server) Serve(listener net.Listener) {
	s.mu.Lock()
	s.listeners = append(s.listeners, listener)
	if s.stopping.Load() {
		_ = listener.Close()
	}
	s.mu.Unlock()
	for failing := false; ; {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err == nil:
			s.admit(socket)
		default:
			// Such as running out of descriptors, which passes as clients leave.
			if !failing {
				s.config.Logger.Warn("cannot accept connections", "error", err)
			}
			time.Sleep(acceptPause)
		}
		failing = err != nil
	}
}

func (s *Server) admit(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Load() {
		_ = hangup.Transport(socket).Close()
		return
	}
	if len(s.conns) >= s.config.Limits.Connections {
		s.refused.Add(1)
		s.refuser.Refuse(socket)
		return
	}
	c := &Conn{id: s.accepted.Add(1), server: s, socket: socket, raw: newRawSocket(socket)}
	c.replies.limit = s.config.Limits.ReplyBytes
	c.out.progress = make(chan struct{}, 1)
	c.openAccount()
	c.handler = s.config.Open(c)
	setKeepAlive(socket, s.keepAlive)
	s.conns[c] = struct{}{}
	s.serving.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
}

// SetKeepAlive sets how long a connection, open or future, is silent before
// TCP probes it. Zero, the initial value, turns the probes off.
func (s *Server) SetKeepAlive(idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepAlive = idle
	for c := range s.conns {
		setKeepAlive(c.socket, idle)
	}
}

func setKeepAlive(socket net.Conn, idle time.Duration) {
	if tcp, ok := hangup.Transport(socket).(*net.TCPConn); ok {
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: idle > 0, Idle: idle})
	}
}

// Conns returns the open connections, oldest first.
func (s *Server) Conns() []*Conn {
	s.mu.Lock()
	conns := slices.Collect(maps.Keys(s.conns))
	s.mu.Unlock()
	conns = slices.DeleteFunc(conns, func(c *Conn) bool { return c.out.closed.Load() })
	slices.SortFunc(conns, func(a, b *Conn) int { return cmp.Compare(a.id, b.id) })
	return conns
}

// Stats returns the counts.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{
		Connections:     len(s.conns),
		Accepted:        s.accepted.Load(),
		Refused:         s.refused.Load(),
		ProtocolErrors:  s.protocolErrors.Load(),
		SlowClients:     s.slowClients.Load(),
		SlowSubscribers: s.slowSubscribers.Load(),
	}
}

// Shutdown stops accepting connections and starting requests, and waits until
// every request that was started has had its reply. If ctx ends first, it closes
// the remaining connections and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stopping.Store(true)
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	for c := range s.conns {
		_ = c.socket.SetReadDeadline(time.Now())
	}
	s.mu.Unlock()

	drained := make(chan struct{})
	go func() {
		s.serving.Wait()
		s.refuser.Wait()
		close(drained)
	}()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		for _, c := range s.Conns() {
			c.Close()
		}
		return ctx.Err()
	}
}
