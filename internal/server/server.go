// Package server wires the log, the engine, the commands and the ports into one running database.
//
// It starts them from the inside out and stops them from the outside in, so nothing
// is ever asked of a part that is not running. It touches no signal and never exits
// the process, so a program can run a server beside other work.
package server

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"sync"

	"latlng/internal/access"
	"latlng/internal/budget"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/server/metrics"
	"latlng/internal/server/positions"
	"latlng/internal/storage/vfs"
	"latlng/internal/version"
)

// A Server is a running database.
type Server struct {
	settings *config.Store
	logger   *slog.Logger
	meters   *metrics.Metrics
	parts    engine.Config // without the log and the publisher, which are an instance's
	ports    ports

	buffers      budget.Pool // of the connections on all ports
	throttle     *access.Throttle
	positions    positions.Tally
	certificates currentCertificates
	reloading    sync.Mutex

	// running is the one instance of a single node, or the node that runs one after another.
	running interface {
		failed() <-chan struct{}
		close() error
	}
}

// Start recovers the data and begins to serve, logging to out. If a setting or a port
// is at fault, it fails before it touches the data directory.
func Start(settings *config.Store, out io.Writer) (*Server, error) {
	return start(settings, out, vfs.OS{})
}

func start(settings *config.Store, out io.Writer, disk vfs.FS) (*Server, error) {
	paceCollector()
	c := settings.Current()
	s := &Server{settings: settings, logger: newLogger(settings, out), meters: metrics.New(c.WebhookMaxDeadLetters)}
	s.throttle = access.NewThrottle(s.logger)
	s.meters.Guard(&s.buffers, s.throttle)
	s.meters.ShowPositions(&s.positions)
	found, err := readCertificates(c)
	if err != nil {
		return nil, err
	}
	s.certificates.Store(found)
	if s.parts, err = engineConfig(c, s.meters, s.logger); err != nil {
		return nil, err
	}
	s.parts.Outbox.ClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &s.certificates.Load().webhook, nil
	}
	if err := s.fitDescriptors(openFileLimit()); err != nil {
		return nil, err
	}
	if s.ports, err = openPorts(c, &s.certificates, s.logger); err != nil {
		return nil, err
	}
	s.logger.Info("starting", "version", version.String(), "storage", c.Storage, "dir", c.Dir, "fsync", c.Fsync)
	if saved := settings.Changed(); len(saved) > 0 {
		s.logger.Info("read saved settings", "file", s.savedFile(), "names", saved)
	}
	s.warnOfOverrides()
	reportTile38Files(c.Dir, s.logger)

	if c.Storage == config.StorageJetStream {
		s.running, err = s.startNode(disk)
	} else {
		s.running, err = s.startAlone(disk)
	}
	if err != nil {
		s.ports.close()
		return nil, err
	}
	if s.ports.ingest != nil {
		s.logger.Info("taking positions", "ingest_listen", s.ports.ingest.Addr().String(), "tls", found.ingest != nil)
	}
	s.logger.Info("ready", "listen", s.Addr(), "admin_listen", s.AdminAddr(), "tls", c.TLSCertFile != "")
	return s, nil
}

func (s *Server) startAlone(disk vfs.FS) (*instance, error) {
	log, err := openLog(s.settings.Current(), disk, s.meters, s.logger)
	if err != nil {
		return nil, err
	}
	in, err := s.newInstance(log, nil, engine.Open)
	if err == nil {
		in.serve(s.ports)
	}
	return in, err
}

// Addr is the address of the RESP port.
func (s *Server) Addr() string { return s.ports.resp.Addr().String() }

// AdminAddr is the address of the HTTP port, or empty if it is off.
func (s *Server) AdminAddr() string {
	if s.ports.admin == nil {
		return ""
	}
	return s.ports.admin.Addr().String()
}

// Failed is closed when the log fails. Memory can then no longer be trusted: call Close, which says why.
// A node of a cluster rejoins it instead.
func (s *Server) Failed() <-chan struct{} { return s.running.failed() }

// Close stops the server. Clients get shutdown_timeout_ms to take their replies, which after a
// failure say that the outcome is unknown, and then webhook attempts get as long to finish.
// A nil result means that every write is durable. Call it once.
func (s *Server) Close() error {
	s.logger.Info("stopping")
	err := s.running.close()
	if err == nil {
		s.logger.Info("stopped")
	}
	return err
}

func newLogger(settings *config.Store, out io.Writer) *slog.Logger {
	level := new(slog.LevelVar)
	settings.Watch(context.Background(), func(c *config.Config) { level.Set(c.LogLevel) })
	options := &slog.HandlerOptions{Level: level}
	if settings.Current().LogFormat == config.LogJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
