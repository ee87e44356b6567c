// Package brokers tests every destination against a server on loopback: first the router alone, and
// then latlng-server. A scheme is skipped if its server is not installed.
package brokers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"latlng/tests/harness"
	"latlng/tests/natstest"
)

func TestMain(m *testing.M) {
	natstest.ServeIfAsked()
	harness.Main(m)
}

// password is in every URL that can have one, and must be seen nowhere else.
const password = "hush-hush"

// A service is a server that a scheme delivers to. It keeps its address across restarts.
type service interface {
	start(testing.TB)
	kill()
	// open readies a topic, or finds it again. read returns what has arrived there, and is called once.
	open(tb testing.TB, topic string) (read func() []delivery)
}

// A delivery is a message as a consumer gets it.
type delivery struct {
	body   string
	header func(name string) string // nil if the scheme has no headers
}

type scheme struct {
	name string
	// url has the host and the topic to fill in, and secureURL, if there is one, the TLS options too.
	url, secureURL string
	// serve returns a service that has not started, at the gate's far end.
	serve func(testing.TB, *gate) service
	// volatile says that a kill loses what a consumer has not read.
	volatile bool
}

const login = "me:" + password + "@"

var schemes = []scheme{
	{"amqp", "amqp://" + login + "%s/%s", "amqps://" + login + "%s/%s?%s", newRabbitMQ, false},
	{"grpc", "grpc://%s/%s", "grpcs://%s/%s?%s", newGRPC, false},
	{"http", "http://" + login + "%s/%s", "", newReceiver, false},
	{"kafka", "kafka://%s/%s", "kafka://%s/%s?auth=tls&%s", newKafka, false},
	{"mqtt", "mqtt://" + login + "%s/fleet/%s", "mqtts://" + login + "%s/fleet/%s?%s", newMosquitto, true},
	{"nats", "nats://%s/%s?user=me&pass=" + password, "", newCoreNATS, true},
	{"nats-jetstream", "nats://" + login + "%s/%s?jetstream=true", "", newJetStream, false},
	{"redis", "redis://" + login + "%s/%s", "rediss://" + login + "%s/%s?%s", newRedisChannels, true},
	{"redis-stream", "redis://" + login + "%s/%s?stream=true&db=3", "", newRedisStreams, false},
	{"sqs", "sqs://" + login + "us-east-1:123456789012/%[2]s.fifo?endpoint=http://%[1]s", "", newMoto, true},
}

// A rig is a running service, which latlng reaches through a gate.
type rig struct {
	scheme
	service
	gate *gate
}

func (s scheme) rig(tb testing.TB) *rig {
	g := newGate(tb, harness.QuietAddr(tb))
	r := &rig{s, s.serve(tb, g), g}
	tb.Cleanup(r.kill)
	r.start(tb)
	return r
}

func (r *rig) urlOf(topic string) string { return fmt.Sprintf(r.url, r.gate.addr, topic) }

// TestSchemes runs the one suite against each scheme. Its tests share a service, so they run in turn.
func TestSchemes(t *testing.T) {
	for _, s := range schemes {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			r := s.rig(t)
			t.Run("delivers", r.testDelivers)
			t.Run("late", r.testLateMessage)
			t.Run("denied", r.testDenied)
			if !slices.Contains([]string{"grpc", "http", "kafka", "sqs"}, s.name) { // these services take anyone
				t.Run("login", r.testWrongPassword)
			}
			if s.secureURL != "" {
				t.Run("tls", r.testTLS)
			}
			if own, ok := r.service.(interface{ testOwn(*testing.T, *rig) }); ok {
				t.Run("own", func(t *testing.T) { own.testOwn(t, r) })
			}
			t.Run("restart", r.testRestart)
			t.Run("server", r.testServer)
		})
	}
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// must returns a function that fails the test if there was an error, and else gives the value.
func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return value
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// findProgram returns the first of the names that is installed.
func findProgram(tb testing.TB, howToInstall string, names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	harness.Missing(tb, filepath.Base(names[0]), howToInstall)
	return ""
}

// A process is a server that runs as a program of its own.
type process struct {
	addr, dir string
	args, env []string
	stop      func()
}

func (p *process) start(tb testing.TB) {
	log := must(os.Create(filepath.Join(p.dir, "output")))(tb)
	defer log.Close()
	cmd, exited := exec.Command(p.args[0], p.args[1:]...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, append(os.Environ(), p.env...), log, log
	check(tb, cmd.Start())
	go func() {
		_ = cmd.Wait() // it reports the kill
		close(exited)
	}()
	p.stop = func() {
		_ = cmd.Process.Kill() // it may be gone
		<-exited
	}
	harness.Eventually(tb, p.args[0], func() bool {
		select {
		case <-exited:
			tb.Fatalf("%s exited:\n%s", p.args[0], must(os.ReadFile(log.Name()))(tb))
		default:
		}
		socket, err := net.DialTimeout("tcp", p.addr, time.Second)
		return err == nil && socket.Close() == nil
	})
}

func (p *process) kill() {
	if p.stop != nil {
		p.stop()
	}
}
