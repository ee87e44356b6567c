// Package natstest runs real NATS servers for tests, on loopback, with JetStream syncing every write.
//
// The server is embedded in the test binary, and each runs in a process of its own, so that a test
// can kill it outright. A package's TestMain must first call [ServeIfAsked].
package natstest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"latlng/tests/harness"
)

const configVariable = "NATSTEST_CONFIG"

// ServeIfAsked returns at once in a test's own process. In one that Start made, it is the server.
func ServeIfAsked() {
	path := os.Getenv(configVariable)
	if path == "" {
		return
	}
	options, err := server.ProcessConfigFile(path)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	if s.Start(); !s.ReadyForConnections(harness.Patience) {
		log.Fatal("the NATS server did not start")
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin) // it ends with the test, however that does
	os.Exit(0)
}

// Servers are one NATS server, or a cluster of them. Each keeps its ports and its store across restarts.
type Servers struct {
	Addrs []string // for clients

	t       testing.TB
	configs []string    // paths
	running []*exec.Cmd // nil where one is down
}

// Start starts n servers. Each line is added to their configuration. JetStream may take a moment more.
func Start(tb testing.TB, n int, lines ...string) *Servers {
	tb.Helper()
	s := &Servers{t: tb, running: make([]*exec.Cmd, n)}
	var routes []string
	for range n {
		s.Addrs, routes = append(s.Addrs, harness.QuietAddr(tb)), append(routes, harness.QuietAddr(tb))
	}
	for i := range n {
		dir := tb.TempDir()
		text := fmt.Sprintf("server_name: \"%d\"\nlisten: %q\njetstream { store_dir: %q, sync_interval: always }\n", i, s.Addrs[i], dir)
		if n > 1 {
			// Unless told not to advertise, the servers would show a client the way round its proxy.
			text += fmt.Sprintf("cluster { name: test, listen: %q, routes: [%s], no_advertise: true }\n", routes[i], urlOf(routes))
		}
		s.configs = append(s.configs, filepath.Join(dir, "nats.conf"))
		if err := os.WriteFile(s.configs[i], []byte(text+strings.Join(lines, "\n")), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	tb.Cleanup(s.KillAll)
	s.Revive()
	return s
}

// URL lists every server.
func (s *Servers) URL() string { return urlOf(s.Addrs) }

func urlOf(addrs []string) string { return "nats://" + strings.Join(addrs, ",nats://") }

// Revive starts the servers that are down.
func (s *Servers) Revive() {
	s.t.Helper()
	// Together, since a server that stands for election alone waits seconds to try again.
	var starting sync.WaitGroup
	errs := make([]error, len(s.running))
	for i := range s.running {
		if s.running[i] == nil {
			starting.Go(func() { errs[i] = s.start(i) })
		}
	}
	starting.Wait()
	if err := errors.Join(errs...); err != nil {
		s.t.Fatalf("starting NATS: %v", err)
	}
}

func (s *Servers) start(i int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), configVariable+"="+s.configs[i]), os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running[i] = cmd
	_, err = bufio.NewReader(out).ReadString('\n')
	return err
}

// Kill ends a server with SIGKILL, if it runs.
func (s *Servers) Kill(i int) {
	if cmd := s.running[i]; cmd != nil {
		_ = cmd.Process.Kill() // it may be gone
		_ = cmd.Wait()         // which reports the kill
		s.running[i] = nil
	}
}

// KillAll kills every server.
func (s *Servers) KillAll() {
	for i := range s.running {
		s.Kill(i)
	}
}

// Stream describes a stream, once its servers have a leader.
func (s *Servers) Stream(name string) (info *jetstream.StreamInfo) {
	s.t.Helper()
	conn, err := nats.Connect(s.URL(), nats.RetryOnFailedConnect(true))
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		s.t.Fatal(err)
	}
	harness.Eventually(s.t, "a leader of "+name, func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second) // a stream with no leader may not answer
		defer cancel()
		stream, err := js.Stream(ctx, name)
		if err == nil {
			info = stream.CachedInfo()
		}
		return err == nil && info.Cluster != nil && info.Cluster.Leader != ""
	})
	return info
}

// LeaderOf returns the server that leads a stream.
func (s *Servers) LeaderOf(stream string) int {
	s.t.Helper()
	i, err := strconv.Atoi(s.Stream(stream).Cluster.Leader)
	if err != nil {
		s.t.Fatal(err)
	}
	return i
}
