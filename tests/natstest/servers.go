// Package natstest embeds real NATS servers in a test, on loopback, with JetStream syncing every write.
package natstest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"latlng/tests/harness"
)

// Servers are one NATS server, or a cluster of them. Each keeps its ports and its store across restarts.
type Servers struct {
	t       testing.TB
	options []*server.Options
	running []*server.Server // nil where one is stopped
}

// Start starts n servers, and waits until JetStream works.
func Start(tb testing.TB, n int, adjust ...func(*server.Options)) *Servers {
	tb.Helper()
	s := &Servers{t: tb, running: make([]*server.Server, n)}
	var routes []*url.URL
	for i := range n {
		o := &server.Options{
			ServerName: fmt.Sprint("nats", i), Host: "127.0.0.1", Port: quietPort(tb), NoLog: true, NoSigs: true,
			JetStream: true, StoreDir: tb.TempDir(), SyncAlways: true,
		}
		if n > 1 {
			// Unless told not to advertise, the servers would show a client the way round its proxy.
			o.Cluster = server.ClusterOpts{Name: "test", Host: o.Host, Port: quietPort(tb), NoAdvertise: true}
			routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint(o.Host, ":", o.Cluster.Port)})
		}
		for _, change := range adjust {
			change(o)
		}
		s.options = append(s.options, o)
	}
	for _, o := range s.options {
		o.Routes = routes
	}
	tb.Cleanup(s.StopAll)
	s.StartAll()
	return s
}

// quietPort returns a free port below those that systems give to outgoing connections, so that it
// is still free when its server restarts.
func quietPort(tb testing.TB) int {
	for range 100 {
		port := 10_000 + rand.IntN(20_000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && listener.Close() == nil {
			return port
		}
	}
	tb.Fatal("found no free port")
	return 0
}

// Addrs returns the servers' client addresses.
func (s *Servers) Addrs() (addrs []string) {
	for _, o := range s.options {
		addrs = append(addrs, fmt.Sprint(o.Host, ":", o.Port))
	}
	return addrs
}

// URL lists every server.
func (s *Servers) URL() string { return urlOf(s.Addrs()) }

func urlOf(addrs []string) string { return "nats://" + strings.Join(addrs, ",nats://") }

// Restart starts a stopped server, and does not wait for it to rejoin.
func (s *Servers) Restart(i int) {
	s.t.Helper()
	started, err := server.NewServer(s.options[i].Clone())
	if err != nil {
		s.t.Fatal(err)
	}
	s.running[i] = started
	if started.Start(); !started.ReadyForConnections(harness.Patience) {
		s.t.Fatalf("NATS server %d did not start", i)
	}
}

// Stop stops a server, if it runs.
func (s *Servers) Stop(i int) {
	if running := s.running[i]; running != nil {
		running.Shutdown()
		running.WaitForShutdown()
		s.running[i] = nil
	}
}

// StopAll stops every server.
func (s *Servers) StopAll() {
	for i := range s.running {
		s.Stop(i)
	}
}

// StartAll starts the servers that are stopped, and waits until JetStream has them all.
func (s *Servers) StartAll() {
	s.t.Helper()
	for i, running := range s.running {
		if running == nil {
			s.Restart(i)
		}
	}
	harness.Eventually(s.t, "JetStream to elect a leader", func() bool {
		return len(s.running) == 1 || slices.ContainsFunc(s.running, func(r *server.Server) bool {
			return len(r.JetStreamClusterPeers()) == len(s.running)
		})
	})
}

// LeaderOf returns the server that leads a stream.
func (s *Servers) LeaderOf(stream string) (i int) {
	s.t.Helper()
	harness.Eventually(s.t, "a leader of "+stream, func() bool {
		i = slices.IndexFunc(s.running, func(r *server.Server) bool {
			return r != nil && r.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream)
		})
		return i >= 0
	})
	return i
}
