package http

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.uber.org/goleak"

	"latlng/internal/destination"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type client struct {
	*Client
	tb testing.TB
}

func newClient(tb testing.TB, c destination.Config) client {
	c.MaxReply, c.MaxIdle = 1024, 4
	s := New(&c, nil)
	tb.Cleanup(s.Close)
	return client{s, tb}
}

func mustParse(tb testing.TB, text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil {
		tb.Fatal(err)
	}
	return u
}

func target(tb testing.TB, url string) *Target {
	t, err := Parse(mustParse(tb, url))
	if err != nil {
		tb.Fatal(err)
	}
	return t
}

func request(jobs ...uint64) *destination.Request {
	r := &destination.Request{Headers: []record.Pair{{Name: "X-A", Value: "b"}}, Deadline: time.Now().Add(time.Minute)}
	for _, n := range jobs {
		r.Messages = append(r.Messages, destination.Message{Job: serial.ID{Number: n}, Event: serial.ID{Number: n + 100}, Body: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	return r
}

func (c client) send(url string, r *destination.Request) destination.Result {
	return c.Send(c.tb.Context(), target(c.tb, url), r)
}

func (c client) post(url string) destination.Result { return c.send(url, request(1)) }

func (c client) postRestricted(url string) destination.Result {
	r := request(1)
	r.Restricted = true
	return c.send(url, r)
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

func trusting(server *httptest.Server) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return roots
}

func TestKeepsAConnectionAndReplacesAStaleOne(t *testing.T) {
	server, conns := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, strings.Join([]string{r.Method, r.RequestURI, user, password, r.Header.Get("X-A"), string(body)}, " "))
	})
	server.StartTLS()
	url := strings.Replace(server.URL, "//", "//me:p%40ss@", 1) + "/a%20b?c=d#e"
	if got := newClient(t, destination.Config{}).post(url); got.Fault != destination.Unreachable {
		t.Fatalf("an unknown authority: %+v", got)
	}

	c := newClient(t, destination.Config{RootCAs: trusting(server)})
	for i, want := range []int32{2, 2, 3} {
		if i == 2 {
			server.CloseClientConnections()
		}
		if got := c.post(url); string(got.Reply) != `POST /a%20b?c=d me p@ss b {"n":1}` || conns.Load() != want {
			t.Fatalf("request %d: %+v, on connection %d", i, got, conns.Load())
		}
	}
}

func TestEscaping(t *testing.T) {
	for resource, want := range map[string]string{
		"":                       "/",
		"/h?city=München":        "/h?city=M%C3%BCnchen",
		"/a%2Fb/ü?q=%c3%bc+%2C":  "/a%2Fb/%C3%BC?q=%c3%bc+%2C",
		`/{a}?b="|"&c=5%&d=%4`:   "/%7Ba%7D?b=%22%7C%22&c=5%25&d=%254",
		"/a:b@c;d?e[]=f,g/?\xe9": "/a:b@c;d?e[]=f,g/?%E9",
		"/h?":                    "/h?",
	} {
		if got, _, _ := strings.Cut(target(t, "http://a.test"+resource).head, " "); got != want {
			t.Errorf("%q: %s, want %s", resource, got, want)
		}
	}
}

func TestHeadersAndSignatures(t *testing.T) {
	keys := [][]byte{[]byte("the newest key, of some length"), []byte("an older key, of some length"), []byte("the oldest key, of some length")}
	headers := make(chan http.Header, 1)
	server, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, key := range keys {
			verifier, _ := standardwebhooks.NewWebhook(base64.StdEncoding.EncodeToString(key))
			if err := verifier.Verify(body, r.Header); err != nil {
				t.Errorf("with %s: %v", key, err)
			}
		}
		headers <- r.Header
		_, _ = w.Write(body)
	})
	server.Start()
	c := newClient(t, destination.Config{})
	send := func(batched bool, body string, jobs ...uint64) http.Header {
		r := request(jobs...)
		r.Batched, r.SigningKeys = batched, keys
		if got := c.send(server.URL, r); string(got.Reply) != body {
			t.Fatalf("%+v, want %s", got, body)
		}
		return <-headers
	}

	single := send(false, `{"n":1}`, 1)
	for name, want := range map[string]string{
		"User-Agent": "latlng", "Content-Type": "application/json", "X-LatLng-Job-Id": "job_0000000000000000_1",
		"X-LatLng-Event-Id": "evt_0000000000000000_101", "webhook-id": "evt_0000000000000000_101",
	} {
		if got := single.Get(name); got != want {
			t.Errorf("%s: %q", name, got)
		}
	}
	one, two, swapped := send(true, `[{"n":1}]`, 1), send(true, `[{"n":1},{"n":2}]`, 1, 2), send(true, `[{"n":2},{"n":1}]`, 2, 1)
	if id := two.Get("webhook-id"); id == one.Get("webhook-id") || id != swapped.Get("webhook-id") || strings.Contains(id, ".") {
		t.Errorf("the batches' ids: %v, %v, %v", one, two, swapped)
	}
	if one.Get("X-LatLng-Job-Id")+one.Get("X-LatLng-Event-Id") != "" {
		t.Errorf("a batch has one job's ids: %v", one)
	}
}

// scripted is a network whose connections answer their requests with the replies in turn, and then
// send the filler for ever. It counts them.
func scripted(filler string, replies ...string) (destination.Config, *int) {
	dials := new(int)
	return destination.Config{Dial: func(context.Context, string, string) (net.Conn, error) {
		*dials++
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			in := bufio.NewReader(server)
			for _, text := range replies {
				if !readRequest(in) {
					return
				}
				_, _ = io.WriteString(server, text)
			}
			for err := error(nil); err == nil && filler != ""; {
				_, err = io.WriteString(server, filler)
			}
		}()
		return client, nil
	}}, dials
}

func readRequest(in *bufio.Reader) bool {
	r, err := http.ReadRequest(in)
	if err == nil {
		_, err = io.Copy(io.Discard, r.Body)
	}
	return err == nil
}

func answer(status int) string {
	return fmt.Sprintf("HTTP/1.1 %d So\r\nContent-Length: 0\r\n\r\n", status)
}

func TestReplies(t *testing.T) {
	for name, c := range map[string]struct {
		reply, filler string
		fault         destination.Fault
		err           string
	}{
		"an interim reply":    {reply: "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 Done\r\n\r\n"},
		"an endless body":     {reply: "HTTP/1.0 200 OK\r\n\r\n", filler: "more"},
		"a body cut short":    {reply: "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nso"},
		"307":                 {answer(307), "", destination.Rejected, "HTTP 307 Temporary Redirect"},
		"400":                 {answer(400), "", destination.Unreadable, "HTTP 400 Bad Request"},
		"404":                 {answer(404), "", destination.Rejected, "HTTP 404 Not Found"},
		"408":                 {answer(408), "", destination.Unavailable, "HTTP 408 Request Timeout"},
		"410":                 {answer(410), "", destination.Gone, "HTTP 410 Gone"},
		"413":                 {answer(413), "", destination.Unreadable, "HTTP 413 Request Entity Too Large"},
		"422":                 {answer(422), "", destination.Unreadable, "HTTP 422 Unprocessable Entity"},
		"429":                 {answer(429), "", destination.Throttled, "HTTP 429 Too Many Requests"},
		"503":                 {answer(503), "", destination.Unavailable, "HTTP 503 Service Unavailable"},
		"599":                 {answer(599), "", destination.Unavailable, "HTTP 599"},
		"endless headers":     {"HTTP/1.1 200 OK\r\n", "A: " + strings.Repeat("b", 999) + "\r\n", destination.Unavailable, errLongHead.Error()},
		"endless interims":    {"HTTP/1.1 100 Go\r\n\r\n", strings.Repeat("HTTP/1.1 100 Go\r\n\r\n", 50), destination.Unavailable, errLongHead.Error()},
		"some other protocol": {"-ERR unknown command\r\n", "", destination.Unavailable, errMalformed.Error()},
		"a hang-up":           {"", "", destination.Unavailable, "no reply: EOF"},
	} {
		config, _ := scripted(c.filler, c.reply)
		if got := newClient(t, config).post("http://receiver.test"); got.Fault != c.fault || got.Error != c.err || len(got.Reply) > replyStart {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"7": 7 * time.Second, "99999999999999": time.Hour, "-1": 0, "soon": 0,
			date(time.Minute): time.Minute, date(-time.Minute): 0, date(48 * time.Hour): time.Hour,
		} {
			config, _ := scripted("", "HTTP/1.0 429 No\r\nRetry-After: "+value+"\r\n\r\n")
			if got := newClient(t, config).post("http://receiver.test"); got.RetryAfter != want {
				t.Errorf("%s: %v", value, got.RetryAfter)
			}
		}
	})
}

func TestWhatCrossesARequestOnAKeptConnectionCostsItNothing(t *testing.T) {
	for _, late := range []string{"", answer(408), "a body after a 204", answer(200) + answer(500)} {
		config, dials := scripted("", answer(204), late)
		c := newClient(t, config)
		for range 2 {
			if got := c.post("http://receiver.test"); got.Status != http.StatusNoContent {
				t.Errorf("after %q: %+v", late, got)
			}
		}
		if *dials != 2 {
			t.Errorf("after %q: %d connections", late, *dials)
		}
	}
}

func TestWhenAConnectionIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		status, dials int
		pause         time.Duration
	}{
		"a 4xx": {404, 1, 0}, "a 5xx": {503, 4, 0}, "young": {200, 1, maxAge / 4}, "old": {200, 2, maxAge / 3}, "idle": {200, 4, idleTime + 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			config, dials := scripted("", slices.Repeat([]string{answer(c.status)}, 5)...)
			client := newClient(t, config)
			for range 4 {
				client.post("http://receiver.test")
				time.Sleep(c.pause)
			}
			if *dials != c.dials {
				t.Errorf("%s: %d connections, want %d", name, *dials, c.dials)
			}
		})
	}
}

func TestOneFailureLeavesAReplacedServer(t *testing.T) {
	const kept = 3
	var dials atomic.Int32
	var dialing, senders sync.WaitGroup
	dialing.Add(kept)
	c := newClient(t, destination.Config{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		server, _ := scripted("", answer(204))
		if dials.Add(1) <= kept {
			dialing.Done()
			dialing.Wait()
			server, _ = scripted("", answer(204), answer(503))
		}
		return server.Dial(ctx, network, address)
	}})
	for range kept {
		senders.Go(func() { c.post("http://receiver.test") })
	}
	senders.Wait()
	if first, second := c.post("http://receiver.test"), c.post("http://receiver.test"); first.Status != 503 || second.Status != 204 {
		t.Errorf("%+v, and then %+v", first, second)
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
	c, hasty := newClient(t, destination.Config{}), request(1)
	hasty.Deadline = time.Now().Add(20 * time.Millisecond)
	if got := c.send(server.URL, hasty); got.Fault != destination.Timeout || got.Error != "timeout" {
		t.Errorf("past the deadline: %+v", got)
	}
	if got := c.Send(ctx, target(t, server.URL+"/cancel"), request(1)); got.Error != context.Canceled.Error() {
		t.Errorf("cancelled: %+v", got)
	}
}

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

func denied(r destination.Result) bool {
	return r.Fault == destination.Unreachable && strings.Contains(r.Error, "denied network")
}

func byName(url string) string { return strings.Replace(url, "127.0.0.1", "localhost", 1) }

func TestTheDialerDeniesALoopbackReceiver(t *testing.T) {
	server, conns := serve(t, func(http.ResponseWriter, *http.Request) {})
	server.Start()
	closed := newClient(t, destination.Config{Networks: destination.Networks{Deny: loopback}})
	if !denied(closed.post(server.URL)) || !denied(closed.post(byName(server.URL))) || conns.Load() != 0 {
		t.Error("a denied network was reached")
	}
	if c := newClient(t, destination.Config{}); denied(c.post(server.URL)) || !denied(c.postRestricted(server.URL)) {
		t.Error("a restricted request must not use the connection of one that is not")
	}
	if denied(newClient(t, destination.Config{Networks: destination.Networks{Allow: loopback}}).postRestricted(server.URL)) {
		t.Error("an allowed network was denied")
	}
}

// BenchmarkPost includes the receiver's work.
func BenchmarkPost(b *testing.B) {
	server, _ := serve(b, func(http.ResponseWriter, *http.Request) {})
	server.Start()
	c, to, r := newClient(b, destination.Config{}), target(b, server.URL), request(1)
	b.ReportAllocs()
	for b.Loop() {
		if got := c.Send(b.Context(), to, r); got.Fault != destination.None {
			b.Fatal(got.Error)
		}
	}
}
