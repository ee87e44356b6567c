package resp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"latlng/internal/budget"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A testGate lets 0 through, and any other number as the test decides.
type testGate struct {
	asked   chan uint64
	open    chan struct{}
	failure error // set before open is closed
}

func (g *testGate) wait(seq uint64) error {
	if seq == 0 {
		return nil
	}
	select {
	case g.asked <- seq:
	default:
	}
	<-g.open
	return g.failure
}

// A testHandler knows just enough commands to exercise a connection.
type testHandler struct {
	conn            *Conn
	unauthenticated bool
}

func (h *testHandler) Authenticated() bool  { return !h.unauthenticated }
func (h *testHandler) Close()               {}
func (h *testHandler) LogValue() slog.Value { return slog.GroupValue(slog.String("user", "tester")) }

func (h *testHandler) Handle(requests []Request) int {
	c, w, rest := h.conn, h.conn.Writer(), requests[0][1:]
	w.Begin()
	defer w.End()
	switch string(requests[0][0]) {
	case "echo":
		w.Bulk(rest[0])
	case "write":
		seq, _ := strconv.ParseUint(string(rest[0]), 10, 64)
		c.DependOn(seq)
	case "auth":
		h.unauthenticated = false
	case "logout":
		h.unauthenticated = true
	case "resp3":
		c.SetFormat(Format{RESP3: true})
	case "json":
		c.SetFormat(Format{JSON: true})
	case "sub":
		c.Subscribe(ByName, rest)
	case "psub":
		c.Subscribe(ByPattern, rest)
	case "unsub":
		c.Unsubscribe(ByName, rest)
	case "live":
		c.HoldPushes()
		c.Push([]byte("early"), 0)
	case "many":
		n, _ := strconv.Atoi(string(rest[0]))
		w.Array()
		for ; n > 0 && !w.Full(); n-- {
			w.String(kilobyte)
		}
		w.End()
	case "retain":
		n, _ := strconv.Atoi(string(rest[0]))
		c.Retain(n)
	case "quit":
		c.Quit()
	}
	return 1
}

type testServer struct {
	*Server
	t      *testing.T
	hub    Hub
	gate   testGate
	addr   string
	budget budget.Pool
	log    testLog
}

// A wrappedListener hides that its connections are TCP, as TLS does.
type wrappedListener struct{ net.Listener }

type wrappedConn struct{ *net.TCPConn }

func (l wrappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return wrappedConn{conn.(*net.TCPConn)}, nil
}

// eachTransport runs a test on a server of plain TCP, and on one of wrapped connections.
func eachTransport(t *testing.T, change func(*Limits), test func(*testing.T, *testServer)) {
	for _, name := range []string{"tcp", "wrapped"} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			if name == "wrapped" {
				listener = wrappedListener{listener}
			}
			limits := Limits{Connections: 100, RequestBytes: 1 << 20, Arguments: 100, ReplyBytes: 64 << 20, SubscriberBytes: 1 << 20, AuthTime: time.Hour}
			if change != nil {
				change(&limits)
			}
			s := &testServer{t: t, addr: listener.Addr().String(), gate: testGate{asked: make(chan uint64, 100), open: make(chan struct{})}}
			s.Server = NewServer(Config{
				Open: func(c *Conn) Handler { return &testHandler{conn: c} },
				Gate: s.gate.wait, Hub: &s.hub, Limits: limits, Logger: slog.New(slog.NewTextHandler(&s.log, nil)), Budget: &s.budget,
			})
			var serving sync.WaitGroup
			serving.Go(func() { s.Serve(listener) })
			t.Cleanup(func() {
				if err := s.Shutdown(context.Background()); err != nil {
					t.Error(err)
				}
				serving.Wait()
				if held := s.budget.Stats().Held; held != 0 {
					t.Errorf("%d bytes are still counted", held)
				}
			})
			test(t, s)
		})
	}
}

func (s *testServer) publish(channel, body string, seq uint64) int {
	all := func(*Conn) bool { return true }
	s.hub.Publish(Message{channel, []byte(body), seq}, all)
	return s.hub.Count(channel, all)
}

type testClient struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (s *testServer) dial() *testClient {
	conn, err := net.Dial("tcp", s.addr)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return &testClient{conn, s.t, bufio.NewReader(conn)}
}

func (c *testClient) send(text string) *testClient {
	c.t.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *testClient) expect(want string) {
	c.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(c.in, got); err != nil || string(got) != want {
		c.t.Fatalf("got %.200q (%v), want %.200q", got[:n], err, want)
	}
}

func (c *testClient) expectLast(want string) {
	c.t.Helper()
	if got, err := io.ReadAll(c.in); err != nil || string(got) != want {
		c.t.Fatalf("got %.200q (%v), want %.200q and the end", got, err, want)
	}
}

func TestPipelineWaitsOnceAtTheGate(t *testing.T) {
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		c := s.dial().send(strings.Repeat("write 7\r\nwrite 9\r\nwrite 8\r\n", 200))
		if seq := <-s.gate.asked; seq != 9 {
			t.Errorf("waited for %d", seq)
		}
		close(s.gate.open)
		c.expect(strings.Repeat("+OK\r\n", 600))
		if n := len(s.gate.asked); n != 0 {
			t.Errorf("waited %d more times", n)
		}
	})
}

func TestFailedGateDiscardsRepliesAndPushes(t *testing.T) {
	eachTransport(t, nil, func(_ *testing.T, s *testServer) {
		subscriber := s.dial().send("sub a\n")
		subscriber.expect("*3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:1\r\n")
		s.publish("a", "never durable", 2)
		writer := s.dial().send("write 1\necho x\n")
		<-s.gate.asked
		<-s.gate.asked
		s.gate.failure = errors.New("sync failed")
		close(s.gate.open)
		const unknown = "-ERR the outcome of every unanswered command is unknown: sync failed\r\n"
		writer.expectLast(unknown)
		subscriber.expectLast(unknown)
	})
}

func TestClientMaySendEverythingBeforeReading(t *testing.T) {
	const n = 24_000 // more than the buffers of a socket hold, each way
	word := strings.Repeat("x", 1000)
	eachTransport(t, nil, func(_ *testing.T, s *testServer) {
		c := s.dial().send(strings.Repeat("*2\r\n$4\r\necho\r\n$1000\r\n"+word+"\r\n", n))
		c.expect(strings.Repeat("$1000\r\n"+word+"\r\n", n))
	})
}

func TestReplyLimitPacesAClientThatReads(t *testing.T) {
	const n = 5000
	word := strings.Repeat("x", 1000)
	eachTransport(t, func(l *Limits) { l.ReplyBytes = 4096 }, func(_ *testing.T, s *testServer) {
		c := s.dial()
		go func() { _, _ = io.WriteString(c, strings.Repeat("echo "+word+"\n", n)) }()
		c.expect(strings.Repeat("$1000\r\n"+word+"\r\n", n))
	})
}

func TestClientThatNeverReadsIsDisconnected(t *testing.T) {
	request := "echo " + strings.Repeat("x", 1000) + "\n"
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		s.mu.Lock()
		s.stallTime = time.Millisecond
		s.mu.Unlock()
		// A unauthenticated is allowed far less than the limit.
		c, sent := s.dial().send("logout\n"), 0
		for ; sent < s.config.Limits.ReplyBytes; sent += len(request) {
			if _, err := io.WriteString(c, request); err != nil {
				break
			}
		}
		if n := s.Stats().SlowClients; n != 1 {
			t.Errorf("counted %d slow clients after %d bytes", n, sent)
		}
	})
}

func TestRefusals(t *testing.T) {
	large := "*2\r\n$4\r\necho\r\n$20000\r\n" + strings.Repeat("x", 20000) + "\r\n"
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		s.dial().send("echo a\n*1\r\n$2000000\r\n" + strings.Repeat("x", 2000000)).
			expectLast("$1\r\na\r\n-ERR Protocol error: the request has more than the limit of 1048576 bytes\r\n")
		s.dial().send("POST / HTTP/1.1\r\nHost: a\r\n\r\necho a\r\n").expectLast("")
		s.dial().send("quit\necho a\n").expectLast("+OK\r\n")

		c := s.dial()
		c.send("logout\n").expect("+OK\r\n")
		c.send("auth\n" + large + "logout\n").expect("+OK\r\n" + large[len("*2\r\n$4\r\necho\r\n"):] + "+OK\r\n")
		c.send(large).expectLast("-ERR Protocol error: authentication required for a request of more than 16384 bytes\r\n")
		if n := s.Stats().ProtocolErrors; n != 3 {
			t.Errorf("counted %d protocol errors", n)
		}
	})
}

func TestConnectionLimit(t *testing.T) {
	eachTransport(t, func(l *Limits) { l.Connections = 1 }, func(t *testing.T, s *testServer) {
		s.dial().send("auth\n").expect("+OK\r\n")
		s.dial().send("auth\n").expectLast("-ERR max number of clients reached\r\n")
		if got := s.Stats(); got != (Stats{Connections: 1, Accepted: 1, Refused: 1}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestShutdownAnswersWhatItStarted(t *testing.T) {
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		idle, busy := s.dial(), s.dial().send("write 1\n")
		<-s.gate.asked
		stopped := make(chan error)
		go func() { stopped <- s.Shutdown(context.Background()) }()
		idle.expectLast("")
		close(s.gate.open)
		busy.expectLast("+OK\r\n")
		busy.Close()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

func TestSubscriptions(t *testing.T) {
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		c := s.dial()
		c.send("unsub\n").expect("*3\r\n$11\r\nunsubscribe\r\n$-1\r\n:0\r\n")
		c.send("sub b a\n").expect("*3\r\n$9\r\nsubscribe\r\n$1\r\nb\r\n:1\r\n*3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:2\r\n")
		c.send("resp3\npsub [ac]\n").expect("+OK\r\n>3\r\n$10\r\npsubscribe\r\n$4\r\n[ac]\r\n:3\r\n")
		if n := s.publish("a", "x", 0); n != 2 || !s.hub.Listening("c") || s.hub.Listening("d") {
			t.Errorf("reached %d subscriptions, or listens to the wrong channels", n)
		}
		c.expect(">3\r\n$7\r\nmessage\r\n$1\r\na\r\n$1\r\nx\r\n>4\r\n$8\r\npmessage\r\n$4\r\n[ac]\r\n$1\r\na\r\n$1\r\nx\r\n")
		c.send("unsub\n").expect(">3\r\n$11\r\nunsubscribe\r\n$1\r\na\r\n:2\r\n>3\r\n$11\r\nunsubscribe\r\n$1\r\nb\r\n:1\r\n")
		c.send("quit\n").expectLast("+OK\r\n")
		if s.hub.Listening("a") {
			t.Error("a closed connection is still subscribed")
		}
		s.dial().send("echo a\nlive\necho b\n").expect("$1\r\na\r\n+OK\r\n$5\r\nearly\r\n$1\r\nb\r\n")
	})
}

func TestSlowSubscriberIsDisconnected(t *testing.T) {
	body := strings.Repeat("x", 100_000)
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		slow, fast := s.dial(), s.dial()
		for _, c := range []*testClient{slow, fast} {
			c.send("sub a\n").expect("*3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:1\r\n")
		}
		for range 300 {
			s.publish("a", body, 0)
			fast.expect("*3\r\n$7\r\nmessage\r\n$1\r\na\r\n$100000\r\n" + body + "\r\n")
		}
		if n := s.Stats().SlowSubscribers; n != 1 {
			t.Errorf("counted %d slow subscribers", n)
		}
		if got, _ := io.ReadAll(slow.in); bytes.Count(got, []byte("message")) >= 300 {
			t.Error("the slow subscriber got everything")
		}
	})
}
