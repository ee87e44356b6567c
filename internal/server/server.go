// Package server wires the log, the engine, the commands and both ports into one running database.
//
// It starts them from the inside out and stops them from the outside in, so nothing
// is ever asked of a part that is not running. It touches no signal and never exits
// the process, so a program can run a server beside other work.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"

	"latlng/internal/admin"
	"latlng/internal/command"
	"latlng/internal/config"
	"latlng/internal/console"
	"latlng/internal/engine"
	"latlng/internal/metrics"
	"latlng/internal/version"
	"latlng/internal/vfs"
)

// A Server is a running database.
type Server struct {
	settings *config.Store
	logger   *slog.Logger
	ports    ports
	engine   *engine.Engine
	commands *command.Service
	http     *httpServer // nil if the admin port is off

	stopWatching context.CancelFunc
	loops        sync.WaitGroup
}

// Start recovers the data and begins to serve, logging to out. If a setting or a port
// is at fault, it fails before it touches the data directory.
func Start(settings *config.Store, out io.Writer) (*Server, error) {
	return start(settings, out, vfs.OS{})
}

func start(settings *config.Store, out io.Writer, disk vfs.FS) (*Server, error) {
	paceCollector()
	c := settings.Current()
	s := &Server{settings: settings, logger: newLogger(settings, out)}
	meters, channels := metrics.New(), new(command.Channels)
	parts, err := engineConfig(c, meters, s.logger)
	if err != nil {
		return nil, err
	}
	if s.ports, err = openPorts(c); err != nil {
		return nil, err
	}
	s.logger.Info("starting", "version", version.String(), "storage", c.Storage, "dir", c.Dir, "fsync", c.Fsync)
	if saved := settings.Changed(); len(saved) > 0 {
		s.logger.Info("read saved settings", "file", filepath.Join(c.Dir, config.SavedFile), "names", saved)
	}

	parts.Publisher = channels
	if parts.Log, err = openLog(c, disk, meters, s.logger); err == nil {
		s.engine, err = engine.Open(parts)
	}
	if err != nil {
		s.ports.close()
		return nil, err
	}
	settings.Watch(func(c *config.Config) { s.engine.SetPublishing(c.EnableAPIEventQueue) })
	s.commands = command.New(command.Config{
		Engine: s.engine, Channels: channels, Settings: settings,
		Logger: s.logger, Version: version.String(), Observe: meters.ObserveCommand,
	})
	s.serve(meters, channels)
	s.logger.Info("ready", "listen", s.Addr(), "admin_listen", s.AdminAddr(), "tls", c.TLSCertFile != "")
	return s, nil
}

func (s *Server) serve(meters *metrics.Metrics, channels *command.Channels) {
	handler := admin.New(admin.Config{
		Engine: s.engine, Commands: s.commands, Channels: channels, Settings: s.settings, Metrics: meters.Handler(), Logger: s.logger,
	})
	meters.Attach(s.engine, s.commands, handler.SlowStreams)

	ctx, cancel := context.WithCancel(context.Background())
	s.stopWatching = cancel
	heap := newHeapWatch(s.settings, s.commands.SetOverMemory)
	s.loops.Go(func() { heap.run(ctx) })
	s.loops.Go(func() { s.commands.RESP().Serve(s.ports.resp) })
	if s.ports.admin == nil {
		return
	}
	settings := s.settings.Current()
	s.http = newHTTPServer(settings, console.Handler(settings.ConsoleTileURL, handler), s.logger)
	s.http.RegisterOnShutdown(handler.Close)
	s.loops.Go(func() {
		if err := s.http.Serve(s.ports.admin); !errors.Is(err, http.ErrServerClosed) {
			s.logger.Error("the admin port has stopped", "error", err)
		}
	})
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
func (s *Server) Failed() <-chan struct{} { return s.engine.Failed() }

// Close stops the server. Clients get shutdown_timeout_ms to take their replies, which after a
// failure say that the outcome is unknown, and then webhook attempts get as long to finish.
// A nil result means that every write is durable. Call it once.
func (s *Server) Close() error {
	s.logger.Info("stopping")
	s.closePorts()
	s.stopWatching()
	s.loops.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), s.settings.Current().ShutdownTimeout)
	defer cancel()
	if s.engine.Err() != nil {
		cancel() // no result could be recorded
	}
	err := s.engine.Close(ctx)
	if failure := s.engine.Err(); failure != nil {
		return fmt.Errorf("the log failed: %w", failure)
	}
	if err == nil {
		s.logger.Info("stopped")
	}
	return err
}

func (s *Server) closePorts() {
	ctx, cancel := context.WithTimeout(context.Background(), s.settings.Current().ShutdownTimeout)
	defer cancel()
	var closing sync.WaitGroup
	if s.http != nil {
		closing.Go(func() { s.http.stop(ctx) })
	}
	if s.commands.RESP().Shutdown(ctx) != nil {
		s.logger.Warn("hung up on clients that had not taken their replies")
	}
	closing.Wait()
}

func newLogger(settings *config.Store, out io.Writer) *slog.Logger {
	level := new(slog.LevelVar)
	settings.Watch(func(c *config.Config) { level.Set(c.LogLevel) })
	options := &slog.HandlerOptions{Level: level}
	if settings.Current().LogFormat == config.LogJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
