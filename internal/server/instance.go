package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"latlng/aof"
	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/server/admin"
	"latlng/internal/server/console"
	"latlng/internal/storage/cluster"
	"latlng/internal/version"
)

// An instance is an engine with the front ends that serve it. A single node has one for life.
type instance struct {
	*Server
	engine   *engine.Engine
	commands *command.Service
	handler  *admin.Handler
	live     liveSettings

	ports        ports
	http         []*httpServer // of the admin and ingest ports, if they are on
	stopWatching context.CancelFunc
	loops        sync.WaitGroup
	background   sync.WaitGroup // what the member starts, so it is awaited after the engine has closed
}

// newInstance opens an engine on a log. The member is nil on a single node.
func (s *Server) newInstance(log aof.Log, member *cluster.Member, open func(engine.Config) (*engine.Engine, error)) (*instance, error) {
	parts, channels := s.parts, new(command.Channels)
	parts.Log, parts.Publisher, parts.Outbox.Publish = log, channels, channels.PublishLocal
	policy := retryPolicyOf(s.settings.Current())
	policy.applyTo(&parts.Outbox)
	db, err := open(parts)
	if err != nil {
		return nil, err
	}
	in := &instance{Server: s, engine: db}
	in.live.in, in.live.policy = in, policy
	in.commands = command.New(command.Config{
		Engine: db, Member: member, Channels: channels, Settings: s.settings,
		Logger: s.logger, Version: version.String(), Observe: s.meters.ObserveCommand, Budget: &s.buffers, Throttle: s.throttle,
	})
	in.handler = admin.New(admin.Config{
		Engine: db, Commands: in.commands, Channels: channels, Settings: s.settings, Metrics: s.meters.Handler(), Logger: s.logger,
		Budget: &s.buffers, Throttle: s.throttle, Positions: &s.positions, RESPPort: netip.MustParseAddrPort(s.Addr()).Port(),
	})
	s.meters.Attach(db, in.commands, in.handler.SlowStreams)
	return in, nil
}

func (in *instance) serve(p ports) {
	ctx, cancel := context.WithCancel(context.Background())
	in.ports, in.stopWatching = p, cancel
	in.settings.Watch(ctx, in.live.apply)
	heap := newHeapWatch(ctx, in.settings, &in.buffers, in.commands.SetOverMemory)
	in.loops.Go(func() { heap.run(ctx) })
	in.loops.Go(func() { in.commands.RESP().Serve(p.resp) })
	settings := in.settings.Current()
	if p.admin != nil {
		pages := in.handler.CatchStrayReports(console.Handler(settings.ConsoleTileURL, in.handler))
		server := newHTTPServer(settings, settings.HTTPMaxConnections, pages, in.meters.CountRefusedHTTP, in.logger)
		server.RegisterOnShutdown(in.handler.Close)
		in.serveHTTP("admin", server, p.admin)
	}
	if p.ingest != nil {
		in.serveHTTP("ingest", newIngestServer(settings, in.handler.Ingest(), in.meters.CountRefusedHTTP, in.logger), p.ingest)
	}
}

func (in *instance) serveHTTP(name string, server *httpServer, port net.Listener) {
	in.http = append(in.http, server)
	in.loops.Go(func() {
		if err := server.serve(port); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			in.logger.Error("the "+name+" port has stopped", "error", err)
		}
	})
}

func (in *instance) failed() <-chan struct{} { return in.engine.Failed() }

func (in *instance) close() error {
	in.hangUp()
	in.stopWatching()
	in.loops.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), in.settings.Current().ShutdownTimeout)
	defer cancel()
	if in.engine.Err() != nil {
		cancel() // no result could be recorded
	}
	err := in.engine.Close(ctx)
	in.background.Wait()
	if failure := in.engine.Err(); failure != nil {
		return fmt.Errorf("the log failed: %w", failure)
	}
	return err
}

func (in *instance) hangUp() {
	ctx, cancel := context.WithTimeout(context.Background(), in.settings.Current().ShutdownTimeout)
	defer cancel()
	var closing sync.WaitGroup
	for _, server := range in.http {
		closing.Go(func() { server.stop(ctx) })
	}
	if in.commands.RESP().Shutdown(ctx) != nil {
		in.logger.Warn("hung up on clients that had not taken their replies")
	}
	closing.Wait()
}
