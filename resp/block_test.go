package resp

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
)

// A blockingHandler adds the command block, which waits to be released.
type blockingHandler struct {
	testHandler
	release chan struct{}
	events  chan string
}

func (h *blockingHandler) Handle(requests []Request) int {
	if string(requests[0][0]) != "block" {
		return h.testHandler.Handle(requests)
	}
	w := h.conn.Writer()
	w.Begin()
	defer w.End()
	h.conn.Block(func(ctx context.Context) {
		h.events <- "blocked"
		select {
		case <-h.release:
			w.Status("released")
		case <-ctx.Done():
			w.NullArray()
		}
	})
	return 1
}

func (h *blockingHandler) Close() { h.events <- "closed" }

// whileBlocked runs a test with a client whose first request has been answered, and whose second is blocked.
func whileBlocked(t *testing.T, behind string, test func(*testServer, *testClient, *blockingHandler)) {
	eachTransport(t, nil, func(t *testing.T, s *testServer) {
		h := &blockingHandler{release: make(chan struct{}), events: make(chan string, 4)}
		s.mu.Lock()
		s.config.Open = func(c *Conn) Handler {
			h.conn = c
			return h
		}
		s.mu.Unlock()
		c := s.dial().send("echo before\nblock\n" + behind)
		c.expect("$6\r\nbefore\r\n")
		if event := <-h.events; event != "blocked" {
			t.Fatal(event)
		}
		test(s, c, h)
	})
}

func TestBlockKeepsWhatArrivesBehindIt(t *testing.T) {
	whileBlocked(t, "echo a\nec", func(_ *testServer, c *testClient, h *blockingHandler) {
		c.send("ho b\n" + strings.Repeat("echo c\n", 20_000))
		close(h.release)
		c.expect("+released\r\n$1\r\na\r\n$1\r\nb\r\n" + strings.Repeat("$1\r\nc\r\n", 20_000))
		c.send("echo d\n").expect("$1\r\nd\r\n")
	})
}

func TestBlockEndsWhenTheClientGoes(t *testing.T) {
	whileBlocked(t, "block\n", func(_ *testServer, c *testClient, h *blockingHandler) {
		c.send("echo unread\n")
		_ = c.Conn.(*net.TCPConn).CloseWrite()
		if event := <-h.events; event != "closed" {
			c.t.Errorf("a request ran for a client that had gone: %s", event)
		}
	})
}

func TestBlockEndsAtShutdown(t *testing.T) {
	whileBlocked(t, "", func(s *testServer, c *testClient, _ *blockingHandler) {
		go s.Shutdown(context.Background()) //nolint:errcheck // the test's cleanup checks it
		c.expectLast("*-1\r\n")
		c.Close()
	})
}

func TestBlockEndsWhenTooMuchArrives(t *testing.T) {
	whileBlocked(t, "", func(_ *testServer, c *testClient, _ *blockingHandler) {
		word := strings.Repeat("c", 1000)
		n := blockedInput/len(word) + 1
		go io.WriteString(c, strings.Repeat("echo "+word+"\n", n)) //nolint:errcheck // the replies show it
		c.expect("*-1\r\n" + strings.Repeat("$1000\r\n"+word+"\r\n", n))
	})
}
