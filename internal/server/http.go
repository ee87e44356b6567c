package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"latlng/internal/config"
	"latlng/internal/hangup"
)

const (
	httpIdleTimeout    = 2 * time.Minute
	httpMaxHeaderBytes = 64 << 10
)

const tooManyClientsBody = `{"error":"max number of clients reached"}` + "\n"

var tooManyClients = fmt.Appendf(nil, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"+
	"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(tooManyClientsBody), tooManyClientsBody)

// httpServer adds to net/http's server a limit on connections, and a stop that no unused connection delays.
type httpServer struct {
	http.Server
	limit   int
	refuser *hangup.Refuser
	refused func() // counts one
	// evictsIdle has a new connection take the place of one that has no request under way, so that
	// nobody can fill the port by connecting and saying nothing.
	evictsIdle bool

	mu       sync.Mutex
	stopping bool
	conns    map[net.Conn]connState // the open ones
}

type connState struct {
	state http.ConnState
	since time.Time
}

// newHTTPServer sets no write timeout, because backups and event streams take as long as they take.
func newHTTPServer(c *config.Config, limit int, handler http.Handler, refused func(), logger *slog.Logger) *httpServer {
	h := &httpServer{limit: limit, refused: refused, conns: map[net.Conn]connState{}}
	h.refuser = hangup.NewRefuser(h.limit, tooManyClients)
	h.refuser.AfterRequest = true
	h.Server = http.Server{
		Handler:           handler,
		ReadHeaderTimeout: c.HTTPHeaderTimeout,
		ReadTimeout:       c.HTTPBodyTimeout,
		IdleTimeout:       httpIdleTimeout,
		MaxHeaderBytes:    httpMaxHeaderBytes,
		ConnState:         h.track,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	return h
}

// serve returns once the listener is closed, and so are the connections that it refused.
func (h *httpServer) serve(listener net.Listener) error {
	defer h.refuser.Wait()
	return h.Serve(limitedListener{listener, h})
}

// A limitedListener refuses connections while its server is full. The count is exact, because
// net/http reports a new connection before it accepts another.
type limitedListener struct {
	net.Listener
	server *httpServer
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.server.full() {
			return conn, err
		}
		l.server.refused()
		l.server.refuser.Refuse(conn)
	}
}

func (h *httpServer) full() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.conns) >= h.limit && h.evictsIdle {
		h.evictIdle()
	}
	return len(h.conns) >= h.limit
}

// evictIdle closes whichever of a few connections has waited longest for a request. mu must be held.
func (h *httpServer) evictIdle() {
	const sample = 16
	var oldest net.Conn
	seen := 0
	for conn, c := range h.conns {
		if c.state == http.StateActive {
			continue
		}
		if seen == 0 || c.since.Before(h.conns[oldest].since) {
			oldest = conn
		}
		if seen++; seen == sample {
			break
		}
	}
	if seen == 0 {
		return
	}
	delete(h.conns, oldest)
	if secure, ok := oldest.(*tls.Conn); ok {
		oldest = secure.NetConn() // TLS would wait to say goodbye
	}
	_ = oldest.Close()
}

func (h *httpServer) track(conn net.Conn, state http.ConnState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case state == http.StateClosed || state == http.StateHijacked:
		delete(h.conns, conn)
	case state == http.StateNew && h.stopping:
		_ = conn.Close()
	default:
		h.conns[conn] = connState{state, time.Now()}
	}
}

// stop lets requests finish until ctx ends.
func (h *httpServer) stop(ctx context.Context) {
	h.mu.Lock()
	h.stopping = true
	for conn, c := range h.conns {
		// Shutdown would wait five seconds for these, and browsers keep one ready.
		if c.state == http.StateNew {
			_ = conn.Close()
		}
	}
	h.mu.Unlock()
	if h.Shutdown(ctx) != nil {
		_ = h.Close()
	}
}
