package router

import (
	"context"
	"fmt"
	"io"
	"net"
	neturl "net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/redcon"
	"go.uber.org/goleak"

	"latlng/internal/destination"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A network has a Redis at every address. Its answers wait while the release is shut, and the host
// "dead" never lets a connection open.
type network struct {
	t      *testing.T
	router *Router
	dials  atomic.Int32
	open   atomic.Int32
	limit  int32 // of open connections, if not 0

	mu        sync.Mutex
	release   chan struct{}
	published []string
}

type counted struct {
	net.Conn
	closed func()
}

func (c counted) Close() error {
	c.closed()
	return c.Conn.Close()
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, release: make(chan struct{})}
	close(n.release)
	n.router = New(destination.Config{MaxIdle: 1, Dial: n.dial})
	t.Cleanup(n.router.Close)
	return n
}

func (n *network) dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.dials.Add(1)
	if strings.HasPrefix(address, "dead:") {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if n.limit != 0 && n.open.Load() >= n.limit {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("socket", syscall.EMFILE)}
	}
	n.open.Add(1)
	client, server := net.Pipe()
	answers, gone := make(chan chan struct{}, 100), make(chan struct{})
	go func() {
		defer close(answers)
		defer close(gone)
		for in := redcon.NewReader(server); ; {
			command, err := in.ReadCommand()
			if err != nil {
				return
			}
			n.mu.Lock()
			n.published = append(n.published, string(command.Args[len(command.Args)-1]))
			answers <- n.release
			n.mu.Unlock()
		}
	}()
	go func() {
		for release := range answers {
			select {
			case <-release:
				_, _ = io.WriteString(server, ":0\r\n")
			case <-gone:
			}
		}
	}()
	return counted{client, sync.OnceFunc(func() { n.open.Add(-1) })}, nil
}

func (n *network) shut() (open func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	release := make(chan struct{})
	n.release = release
	return func() { close(release) }
}

// send gives each message a second. A message's object is its first letter.
func (n *network) send(url string, bodies ...string) []destination.Result {
	e, err := Parse(url, false)
	if err != nil {
		n.t.Fatal(err)
	}
	r := &destination.Request{Deadline: time.Now().Add(time.Second)}
	for _, body := range bodies {
		r.Messages = append(r.Messages, destination.Message{ID: []byte(body[:1]), Ordered: true, Body: []byte(body)})
	}
	results := make([]destination.Result, len(bodies))
	n.router.Send(n.t.Context(), e, r, results)
	return results
}

func (n *network) want(results []destination.Result, faults ...destination.Fault) {
	n.t.Helper()
	if !slices.EqualFunc(results, faults, func(r destination.Result, f destination.Fault) bool { return r.Fault == f }) {
		n.t.Errorf("got %+v, want the faults %v", results, faults)
	}
}

// wantOpen also requires that there has been one dial.
func (n *network) wantOpen(open int32) {
	n.t.Helper()
	if synctest.Wait(); n.dials.Load() != 1 || n.open.Load() != open {
		n.t.Errorf("%d dials and %d connections, want 1 and %d", n.dials.Load(), n.open.Load(), open)
	}
}

func (n *network) wantPublished(want string) {
	n.t.Helper()
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	if got := strings.Join(n.published, " "); got != want {
		n.t.Errorf("%q was published, want %q", got, want)
	}
}

func TestRequestsShareAConnectionUntilItIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, before := newNetwork(t), goleak.IgnoreCurrent()
		var senders sync.WaitGroup
		for range 50 {
			senders.Go(func() { n.want(n.send("redis://a/c", "a1"), destination.None) })
		}
		senders.Wait()
		time.Sleep(idleTime - time.Second)
		n.send("redis://a/c", "a2")
		time.Sleep(idleTime - time.Second)
		n.wantOpen(1)
		time.Sleep(time.Second)
		n.wantOpen(0)
		goleak.VerifyNone(t, before)
		n.want(n.send("redis://a/c", "a3"), destination.None)
	})
}

func TestADeadBrokerDelaysOnlyItself(t *testing.T) {
	for _, url := range []string{"amqp://dead/q", "grpc://dead", "http://dead", "kafka://dead/t", "mqtt://dead/t", "nats://dead/s", "redis://dead", "sqs://k:s@r:1/q?endpoint=http://dead"} {
		synctest.Test(t, func(t *testing.T) {
			n, start := newNetwork(t), time.Now()
			var senders sync.WaitGroup
			for range 3 {
				senders.Go(func() { n.want(n.send(url, "a1"), destination.Timeout) })
			}
			synctest.Wait()
			n.want(n.send("redis://a/c", "b1"), destination.None)
			other := time.Since(start)
			if senders.Wait(); other != 0 || time.Since(start) != time.Second {
				t.Errorf("%s took %v, and another broker %v", url, time.Since(start), other)
			}
		})
	}
}

func TestAnOverdueMessageHoldsBackOnlyItsObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		open := n.shut()
		n.want(n.send("redis://a/c", "a1"), destination.Timeout)
		n.want(n.send("redis://a/c", "a1"), destination.Timeout)
		time.AfterFunc(time.Second/2, open)
		n.want(n.send("redis://a/c", "a1", "b1"), destination.Timeout, destination.None)
		n.want(n.send("redis://a/c", "a1"), destination.None)
		n.wantPublished("a1 b1 a1")
		n.wantOpen(1)
	})
}

// Two hooks have an attempt for one object overdue, and the broker answers only the later.
func TestEveryOverdueFlightHoldsBackItsObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker, messages := must(parseBroker(must(neturl.Parse("redis://a/c")), false)), []destination.Message{{ID: []byte("a"), Ordered: true}}
		c := newConnection(destination.Dialer{}, broker)
		flights := []*destination.Flight{destination.NewFlight(messages, nil), destination.NewFlight(messages, nil)}
		for _, f := range flights {
			c.watch(f, []object{objectOf(&messages[0])})
		}
		for answered, f := range []*destination.Flight{flights[1], flights[0]} {
			f.SettleRest(destination.Result{})
			synctest.Wait()
			if sendable, _, _ := c.sendable(messages); len(sendable) != answered {
				t.Errorf("%d messages may be sent after %d answers", len(sendable), answered+1)
			}
		}
		if len(c.overdue) != 0 {
			t.Errorf("still overdue: %v", c.overdue)
		}
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestASilentConnectionIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		n.shut()
		n.want(n.send("redis://a/c", "a1"), destination.Timeout)
		n.shut()()
		time.Sleep(patience - time.Second)
		n.wantOpen(1)
		time.Sleep(time.Second)
		n.wantOpen(0)
		n.want(n.send("redis://a/c", "a1"), destination.None)
	})
}

func TestCloseEndsARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		n.shut()
		time.AfterFunc(time.Millisecond, n.router.Close)
		n.want(n.send("redis://a/c", "a1"), destination.Unavailable)
		n.want(n.send("redis://a/c", "a1"), destination.Unreachable)
		n.wantOpen(0)
	})
}

func TestAShortageOfSockets(t *testing.T) {
	n := newNetwork(t)
	n.limit = 1
	n.want(n.send("redis://a/c", "a1"), destination.None)
	n.want(n.send("redis://b/c", "a1"), destination.None) // in place of the idle connection

	n.limit = -1
	for _, url := range []string{"amqp://a/q", "grpc://a", "http://a", "kafka://a/t", "mqtt://a/t", "nats://a/s", "redis://c", "sqs://k:s@r:1/q?endpoint=http://a"} {
		if got := n.send(url, "a1")[0]; got.Fault != destination.Shortage {
			t.Errorf("%s: %+v", url, got)
		}
	}
}

func TestLocal(t *testing.T) {
	var got []string
	n := &network{t: t, router: New(destination.Config{Publish: func(channel string, body []byte) { got = append(got, fmt.Sprintf("%s %s", channel, body)) }})}
	n.want(n.send("local://Yard:north%2F1", "a1", "a2"), destination.None, destination.None)
	if want := []string{"Yard:north/1 a1", "Yard:north/1 a2"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
