package server

import (
	"bytes"
	"log"
	"log/slog"
	"net/http"
	"time"

	"latlng/internal/config"
)

const (
	ingestIdleTimeout    = time.Minute
	ingestMaxHeaderBytes = 8 << 10
)

// newIngestServer is newHTTPServer for a port that strangers can reach.
func newIngestServer(c *config.Config, handler http.Handler, refused func(), logger *slog.Logger) *httpServer {
	h := newHTTPServer(c, c.IngestMaxConnections, handler, refused, logger)
	h.IdleTimeout, h.MaxHeaderBytes, h.evictsIdle = ingestIdleTimeout, ingestMaxHeaderBytes, true
	h.ErrorLog = log.New(quietHandshakes{logger}, "", 0)
	return h
}

// quietHandshakes is a log for net/http that scanners cannot flood.
type quietHandshakes struct{ logger *slog.Logger }

func (q quietHandshakes) Write(line []byte) (int, error) {
	write := q.logger.Warn
	if bytes.HasPrefix(line, []byte("http: TLS handshake error")) {
		write = q.logger.Debug
	}
	write(string(bytes.TrimSpace(line)))
	return len(line), nil
}
