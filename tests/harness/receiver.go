package harness

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A Request is one webhook attempt, as it arrived.
type Request struct {
	Method, Path string
	Header       http.Header
	Body         string
	At           time.Time

	// Gone is closed once the sender has given up, or the request has been answered.
	Gone <-chan struct{}
}

// Get reads a gjson path from the body.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Events returns the events of a batch, or the one event of any other request.
func (r Request) Events() []gjson.Result { return gjson.Parse(r.Body).Array() }

// An Answer scripts a receiver's reply. It may block, and is called concurrently.
type Answer func(http.ResponseWriter, Request)

// Status answers with a status code.
func Status(code int) Answer {
	return func(w http.ResponseWriter, _ Request) { w.WriteHeader(code) }
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r Request) { <-r.Gone }

// Hold answers 200 once release is closed.
func Hold(release <-chan struct{}) Answer {
	return func(_ http.ResponseWriter, r Request) {
		select {
		case <-release:
		case <-r.Gone:
		}
	}
}

// A Receiver is a webhook endpoint. It records each request on arrival, before it answers; at first, with 200.
type Receiver struct {
	URL string

	t       testing.TB
	arrived chan struct{}

	mu       sync.Mutex
	script   []Answer // never empty: the last one stays
	requests []Request
	taken    int
}

// NewReceiver starts an http:// endpoint.
func NewReceiver(tb testing.TB) *Receiver { return NewTLSReceiver(tb, nil) }

// NewTLSReceiver starts an https:// endpoint, or an http:// one if config is nil.
func NewTLSReceiver(tb testing.TB, config *tls.Config) *Receiver {
	r := &Receiver{t: tb, arrived: make(chan struct{}, 1), script: []Answer{Status(http.StatusOK)}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	if server.TLS = config; config != nil {
		server.StartTLS()
	} else {
		server.Start()
	}
	tb.Cleanup(func() {
		server.Config.Close() // ends hanging answers, which Close would wait for
		server.Close()
	})
	r.URL = server.URL
	return r
}

// Answer scripts the coming requests, one answer each. The last answer repeats.
func (r *Receiver) Answer(first Answer, then ...Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = append([]Answer{first}, then...)
}

func (r *Receiver) serve(w http.ResponseWriter, incoming *http.Request) {
	body, err := io.ReadAll(incoming.Body)
	if err != nil {
		return // the sender died in mid-request
	}
	request := Request{incoming.Method, incoming.URL.RequestURI(), incoming.Header, string(body), time.Now(), incoming.Context().Done()}
	r.mu.Lock()
	answer := r.script[0]
	if len(r.script) > 1 {
		r.script = r.script[1:]
	}
	r.requests = append(r.requests, request)
	r.mu.Unlock()
	select {
	case r.arrived <- struct{}{}:
	default:
	}
	answer(w, request)
}

// Requests returns all that have arrived, taken or not, in order.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.requests) // entries are never changed
}

// Until waits until the requests so far satisfy done, and returns them.
func (r *Receiver) Until(done func([]Request) bool) []Request {
	r.t.Helper()
	timeout := time.After(Patience)
	for {
		all := r.Requests()
		if done(all) {
			return all
		}
		select {
		case <-r.arrived:
		case <-timeout:
			r.t.Fatalf("gave up waiting for webhooks; %d arrived", len(all))
		}
	}
}

// Take waits for the next n requests that no earlier Take or Next returned.
func (r *Receiver) Take(n int) []Request {
	r.t.Helper()
	r.mu.Lock()
	from := r.taken
	r.taken += n
	r.mu.Unlock()
	return r.Until(func(all []Request) bool { return len(all) >= from+n })[from : from+n]
}

// Next waits for the next request.
func (r *Receiver) Next() Request {
	r.t.Helper()
	return r.Take(1)[0]
}
