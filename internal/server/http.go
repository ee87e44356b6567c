package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"latlng/internal/config"
)

const (
	httpIdleTimeout    = 2 * time.Minute
	httpMaxHeaderBytes = 64 << 10
)

// httpServer adds to net/http's server a limit on connections, and a stop that no unused connection delays.
type httpServer struct {
	http.Server
	limit int

	mu       sync.Mutex
	stopping bool
	conns    map[net.Conn]http.ConnState // the open ones
}

// newHTTPServer sets no write timeout, because backups and event streams take as long as they take.
func newHTTPServer(c *config.Config, handler http.Handler, logger *slog.Logger) *httpServer {
	h := &httpServer{limit: c.HTTPMaxConnections, conns: map[net.Conn]http.ConnState{}}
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

func (h *httpServer) track(conn net.Conn, state http.ConnState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case state == http.StateClosed || state == http.StateHijacked:
		delete(h.conns, conn)
	case state == http.StateNew && (h.stopping || len(h.conns) >= h.limit):
		_ = conn.Close()
	default:
		h.conns[conn] = state
	}
}

// stop lets requests finish until ctx ends.
func (h *httpServer) stop(ctx context.Context) {
	h.mu.Lock()
	h.stopping = true
	for conn, state := range h.conns {
		// Shutdown would wait five seconds for these, and browsers keep one ready.
		if state == http.StateNew {
			_ = conn.Close()
		}
	}
	h.mu.Unlock()
	if h.Shutdown(ctx) != nil {
		_ = h.Close()
	}
}
