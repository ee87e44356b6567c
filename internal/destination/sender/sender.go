// Package sender POSTs webhooks over kept HTTP/1.1 connections.
//
// The calling goroutine writes the request and reads the reply itself, with
// net/http's parser. That takes well under half the CPU of an http.Client,
// which hands each request between three goroutines. It follows no redirect,
// uses no proxy, and reads a bounded amount of any reply.
package sender

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// ErrTimeout is the error of a request that met its deadline.
var ErrTimeout = errors.New("timeout")

// Config sets up a Sender.
type Config struct {
	Networks Networks
	RootCAs  *x509.CertPool // nil means the system's
	MaxReply int            // bytes read of a reply's body; a longer one costs its connection
	MaxIdle  int            // connections kept, in all

	// Dial, if set, replaces the network, and with it the check of Networks.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Request is one POST.
type Request struct {
	Target     *Target
	Restricted bool   // internal networks are closed to it
	Header     []byte // valid header lines, each ending in CRLF
	Body       []byte
	Deadline   time.Time
}

// A Reply is what matters of a response.
type Reply struct {
	Status     int
	RetryAfter string // the header, as sent
	Start      []byte // the first bytes of the body
}

// A Sender is safe for concurrent use.
type Sender struct {
	config Config
	tls    *tls.Config
	idle   pool
}

// New returns a Sender with no connection yet.
func New(c Config) *Sender {
	return &Sender{
		config: c,
		tls:    &tls.Config{RootCAs: c.RootCAs, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		idle:   pool{limit: c.MaxIdle},
	}
}

// Close closes the kept connections, and those in use as their requests end.
func (s *Sender) Close() { s.idle.close() }

// Post sends the request. It returns an error only if no status arrived.
func (s *Sender) Post(ctx context.Context, r *Request) (Reply, error) {
	reply, err := s.post(ctx, r)
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return Reply{}, ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return Reply{}, ErrTimeout
	}
	return Reply{}, err
}

func (s *Sender) post(ctx context.Context, r *Request) (Reply, error) {
	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	route := r.Target.route
	route.restricted = r.Restricted
	if c := s.idle.take(route); c != nil {
		// While the connection was idle, the receiver may have closed it, silently or with a 408, or
		// sent stray bytes. That says nothing about this request, which gets a new one.
		reply, err := s.exchange(ctx, c, r)
		stale := errors.Is(err, errNoReply) || errors.Is(err, errMalformed) || reply.Status == http.StatusRequestTimeout
		if !stale || errors.Is(err, os.ErrDeadlineExceeded) {
			return reply, err
		}
	}
	c, err := s.connect(ctx, route, r.Deadline)
	if err != nil {
		return Reply{}, err
	}
	return s.exchange(ctx, c, r)
}

// exchange runs one request on c, then keeps or closes c.
func (s *Sender) exchange(ctx context.Context, c *conn, r *Request) (Reply, error) {
	stop := context.AfterFunc(ctx, c.close)
	reply, reusable, err := c.roundTrip(r, s.config.MaxReply)
	if stop() && reusable {
		s.idle.keep(c)
	} else {
		c.close()
	}
	return reply, err
}

func (s *Sender) connect(ctx context.Context, to route, deadline time.Time) (*conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	dial := s.config.Dial
	if dial == nil {
		dial = s.dialer(to.restricted).DialContext
	}
	socket, err := dial(ctx, "tcp", to.address)
	if err != nil {
		return nil, err
	}
	if !to.secure {
		return newConn(to, socket, socket), nil
	}
	config := s.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(to.address) // Parse joined them
	stream := tls.Client(socket, config)
	if err := stream.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, err
	}
	return newConn(to, socket, stream), nil
}

// dialer checks each address after it is resolved and before it is connected,
// so that no DNS answer can get round the check.
func (s *Sender) dialer(restricted bool) *net.Dialer {
	return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		if !s.config.Networks.Permits(resolved.Addr(), restricted) {
			return fmt.Errorf("%s is in a denied network", resolved.Addr())
		}
		return nil
	}}
}
