package sender

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newSender(tb testing.TB, c Config) *Sender {
	c.MaxReply, c.MaxIdle = 1024, 4
	s := New(c)
	tb.Cleanup(s.Close)
	return s
}

func request(tb testing.TB, url string) *Request {
	target, err := Parse(url)
	if err != nil {
		tb.Fatal(err)
	}
	return &Request{Target: target, Header: []byte("X-A: b\r\n"), Body: []byte("{}"), Deadline: time.Now().Add(time.Minute)}
}

// serve returns a server that is not started yet, and the count of its connections.
func serve(tb testing.TB, handler http.HandlerFunc) (*httptest.Server, *atomic.Int32) {
	server, conns := httptest.NewUnstartedServer(handler), new(atomic.Int32)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			conns.Add(1)
		}
	}
	tb.Cleanup(server.Close)
	return server, conns
}

func TestKeepsAConnectionAndReplacesAStaleOne(t *testing.T) {
	server, conns := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, strings.Join([]string{r.Method, r.RequestURI, user, password, r.Header.Get("X-A"), string(body)}, " "))
	})
	server.StartTLS()
	url := strings.Replace(server.URL, "//", "//me:p%40ss@", 1) + "/a%20b?c=d#e"
	if _, err := newSender(t, Config{}).Post(t.Context(), request(t, url)); err == nil {
		t.Fatal("an unknown authority was trusted")
	}

	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	s := newSender(t, Config{RootCAs: roots})
	for i, want := range []int32{2, 2, 3} {
		if i == 2 {
			server.CloseClientConnections()
		}
		reply, err := s.Post(t.Context(), request(t, url))
		if err != nil || string(reply.Start) != "POST /a%20b?c=d me p@ss b {}" || conns.Load() != want {
			t.Fatalf("request %d: %q, %v, on connection %d", i, reply.Start, err, conns.Load())
		}
	}
}

// scripted is a network on which every request gets the same bytes, and then the filler for ever.
func scripted(reply, filler string) Config {
	return Config{Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			_, err := http.ReadRequest(bufio.NewReader(server))
			for text := reply; err == nil && text != ""; text = filler {
				_, err = io.WriteString(server, text)
			}
		}()
		return client, nil
	}}
}

func TestReplies(t *testing.T) {
	for name, c := range map[string]struct {
		reply, filler string
		status        int
		err           error
	}{
		"a redirect":          {reply: "HTTP/1.1 307 Moved\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n", status: 307},
		"an interim reply":    {reply: "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 Done\r\n\r\n", status: 204},
		"an endless body":     {reply: "HTTP/1.0 200 OK\r\n\r\n", filler: "more", status: 200},
		"a body cut short":    {reply: "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nso", status: 200},
		"endless headers":     {reply: "HTTP/1.1 200 OK\r\n", filler: "A: " + strings.Repeat("b", 999) + "\r\n", err: errLongHead},
		"endless interims":    {reply: "HTTP/1.1 100 Go\r\n\r\n", filler: strings.Repeat("HTTP/1.1 100 Go\r\n\r\n", 50), err: errLongHead},
		"some other protocol": {reply: "-ERR unknown command\r\n", err: errMalformed},
		"a hang-up":           {err: errNoReply},
	} {
		reply, err := newSender(t, scripted(c.reply, c.filler)).Post(t.Context(), request(t, "http://receiver.test"))
		if reply.Status != c.status || !errors.Is(err, c.err) || len(reply.Start) > replyStart {
			t.Errorf("%s: %d with %d bytes, %v", name, reply.Status, len(reply.Start), err)
		}
	}
}

func TestWhatAnIdleConnectionWasSentCostsTheNextRequestNothing(t *testing.T) {
	for _, late := range []string{"", "HTTP/1.1 408 Request Timeout\r\n\r\n", "a body after a 204"} {
		s := newSender(t, Config{Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() {
				defer server.Close()
				in := bufio.NewReader(server)
				for _, text := range []string{"HTTP/1.1 204 Done\r\n\r\n", late} {
					if r, err := http.ReadRequest(in); err == nil {
						_, _ = io.Copy(io.Discard, r.Body)
						_, _ = io.WriteString(server, text)
					}
				}
			}()
			return client, nil
		}})
		for range 2 {
			if reply, err := s.Post(t.Context(), request(t, "http://receiver.test")); err != nil || reply.Status != http.StatusNoContent {
				t.Errorf("after %q: %d, %v", late, reply.Status, err)
			}
		}
	}
}

func TestDeadlineAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		if r.URL.Path == "/cancel" {
			cancel()
		}
		<-r.Context().Done()
	})
	server.Start()
	s, hasty := newSender(t, Config{}), request(t, server.URL)
	hasty.Deadline = time.Now().Add(20 * time.Millisecond)
	if _, err := s.Post(ctx, hasty); !errors.Is(err, ErrTimeout) {
		t.Errorf("past the deadline: %v", err)
	}
	if _, err := s.Post(ctx, request(t, server.URL+"/cancel")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestTheDialerDeniesALoopbackReceiver(t *testing.T) {
	server, conns := serve(t, func(http.ResponseWriter, *http.Request) {})
	server.Start()
	loopback := []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	denied := func(s *Sender, url string, restricted bool) bool {
		r := request(t, url)
		r.Restricted = restricted
		_, err := s.Post(t.Context(), r)
		return err != nil && strings.Contains(err.Error(), "denied network")
	}

	closed := newSender(t, Config{Networks: Networks{Deny: loopback}})
	if !denied(closed, server.URL, false) || !denied(closed, strings.Replace(server.URL, "127.0.0.1", "localhost", 1), false) || conns.Load() != 0 {
		t.Error("a denied network was reached")
	}
	if s := newSender(t, Config{}); denied(s, server.URL, false) || !denied(s, server.URL, true) {
		t.Error("a restricted request must not use the connection of one that is not")
	}
	if denied(newSender(t, Config{Networks: Networks{Allow: loopback}}), server.URL, true) {
		t.Error("an allowed network was denied")
	}
}

func TestPermits(t *testing.T) {
	n := Networks{Deny: DefaultDeny(), Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("169.254.0.0/16")}}
	for want, addresses := range map[[2]bool]string{ // for an ordinary request, and for a restricted one
		{false, false}: "169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16",
		{true, false}:  "127.0.0.1 ::1 0.0.0.0 :: ::ffff:127.0.0.1 10.2.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd12::1 224.0.0.1",
		{true, true}:   "10.1.2.3 203.0.113.7 2001:db8::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			addr := netip.MustParseAddr(text)
			if got := [2]bool{n.Permits(addr, false), n.Permits(addr, true)}; got != want {
				t.Errorf("%s: %v, want %v", text, got, want)
			}
		}
	}
}

// BenchmarkPost includes the receiver's work.
func BenchmarkPost(b *testing.B) {
	server, _ := serve(b, func(http.ResponseWriter, *http.Request) {})
	server.Start()
	s, r := newSender(b, Config{}), request(b, server.URL)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Post(b.Context(), r); err != nil {
			b.Fatal(err)
		}
	}
}
