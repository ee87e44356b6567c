package destination

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
)

// A Link is the sockets of one Conn. Breaking it closes them all and refuses more, so that whatever
// a client library has buffered, or means to retry, can never be sent.
type Link struct {
	dialer Dialer
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	sockets map[*linkSocket]struct{} // nil once the link is broken
	cause   Result
	leaving bool // nothing is in flight, and the client is saying goodbye
}

// NewLink returns a link with no socket yet.
func NewLink(d Dialer) *Link {
	l := &Link{dialer: d, sockets: map[*linkSocket]struct{}{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Context ends when the link is broken.
func (l *Link) Context() context.Context { return l.ctx }

// Dial opens a socket outside the denied networks.
func (l *Link) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := l.ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	conn, err := l.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, unreachableError{err}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets == nil {
		conn.Close()
		return nil, net.ErrClosed
	}
	s := &linkSocket{conn, l}
	l.sockets[s] = struct{}{}
	return s, nil
}

// Open is Dial, followed by a handshake unless t is nil.
func (l *Link) Open(ctx context.Context, address string, t *TLS) (net.Conn, error) {
	if t == nil {
		return l.Dial(ctx, "tcp", address)
	}
	config, err := l.TLSConfig(t, address)
	if err != nil {
		return nil, err
	}
	socket, err := l.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return Handshake(ctx, socket, config)
}

// Handshake begins TLS on a socket, which it closes if that fails.
func Handshake(ctx context.Context, socket net.Conn, config *tls.Config) (net.Conn, error) {
	stream := tls.Client(socket, config)
	if err := stream.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, unreachableError{err}
	}
	return stream, nil
}

// Fail breaks the link because of an error on its connection, which may be nil.
func (l *Link) Fail(err error) {
	l.Break(Failure(Unavailable, cmp.Or(err, io.EOF)))
}

// Leave says that nothing is in flight, or will be. From then on a socket's last bytes are still
// sent after it is closed.
func (l *Link) Leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaving = true
}

// Break ends the link. The cause of the first call is the result of all that is in flight.
func (l *Link) Break(cause Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets == nil {
		return
	}
	for s := range l.sockets {
		s.close()
	}
	l.sockets, l.cause = nil, cause
	l.cancel()
}

// Cause returns what the link was broken with, and whether it is broken.
func (l *Link) Cause() (cause Result, broken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cause, l.sockets == nil
}

type linkSocket struct {
	net.Conn
	link *Link
}

func (s *linkSocket) Close() error {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	delete(s.link.sockets, s)
	return s.close()
}

// close drops what has not been sent. After a plain close the kernel would go on sending it, perhaps
// once a retry has overtaken it.
func (s *linkSocket) close() error {
	if tcp, ok := s.Conn.(*net.TCPConn); ok && !s.link.leaving {
		_ = tcp.SetLinger(0) // it fails only if the socket is closed
	}
	return s.Conn.Close()
}

// An unreachableError says that no connection was made, through whatever a client wraps it in.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }
