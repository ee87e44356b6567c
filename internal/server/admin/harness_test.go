package admin

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/tidwall/gjson"

	"latlng/aof"
	"latlng/internal/access"
	"latlng/internal/budget"
	"latlng/internal/command"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/server/positions"
	"latlng/webhook"
)

// withUsers guards both ports. Every password is "pw", and the admin token is "token".
func withUsers(c *config.Config) {
	c.RequirePass, c.AdminToken = "pw", "token"
	for _, u := range []access.User{
		{Name: "reader", Role: access.Read},
		{Name: "writer", Role: access.Write},
		{Name: "vans", Role: access.Admin, Collections: []string{"van*"}},
		{Name: "acme", Role: access.Write, Account: "acme"},
		{Name: "zenith", Role: access.Write, Account: "zenith"},
	} {
		c.Users = append(c.Users, access.Login{User: u, Password: "pw"})
	}
}

// A client uses both front ends of one server.
type client struct {
	t       *testing.T
	handler *Handler
	url     string
	resp    redis.Conn
	edit    func(*http.Request) // adds credentials or other headers
}

func start(t *testing.T, changes ...func(*config.Config)) client {
	return startOn(t, aof.NewMemory(), changes...)
}

func startOn(t *testing.T, log aof.Log, changes ...func(*config.Config)) client {
	settings := config.Default()
	settings.Dir = t.TempDir()
	for _, change := range changes {
		change(&settings)
	}
	store, err := config.NewStore(settings)
	check(t, err)
	channels, logger := new(command.Channels), slog.New(slog.DiscardHandler)
	db, err := engine.Open(engine.Config{Log: log, Outbox: webhook.DefaultConfig(), Publisher: channels, Publishing: settings.EnableAPIEventQueue})
	check(t, err)
	service := command.New(command.Config{Engine: db, Channels: channels, Settings: store, Logger: logger})
	handler := New(Config{
		Engine: db, Commands: service, Channels: channels, Settings: store, Logger: logger,
		Budget: new(budget.Pool), Positions: new(positions.Tally), Throttle: access.NewThrottle(logger),
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, "up 1\n")
		}),
	})
	web := httptest.NewUnstartedServer(handler)
	web.Config.ReadTimeout = settings.HTTPBodyTimeout
	web.Start()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { service.RESP().Serve(listener) })
	conn, err := redis.Dial("tcp", listener.Addr().String(), redis.DialPassword(settings.RequirePass))
	check(t, err)
	t.Cleanup(func() {
		conn.Close()
		handler.Close()
		web.Close()
		check(t, service.RESP().Shutdown(context.Background()))
		serving.Wait()
		check(t, db.Close(context.Background()))
	})
	return client{t: t, handler: handler, url: web.URL, resp: conn, edit: func(*http.Request) {}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c client) as(user string) client {
	c.edit = func(r *http.Request) { r.SetBasicAuth(user, "pw") }
	return c
}

func (c client) with(header, value string) client {
	before := c.edit
	c.edit = func(r *http.Request) {
		before(r)
		r.Header.Set(header, value)
		r.Host = r.Header.Get("Host")
	}
	return c
}

// command sends a line over RESP. Words are parted by spaces, and ~ is a space within one.
func (c client) command(line string) any {
	c.t.Helper()
	var words []any
	for word := range strings.FieldsSeq(line) {
		words = append(words, strings.ReplaceAll(word, "~", " "))
	}
	reply, err := c.resp.Do(words[0].(string), words[1:]...)
	if err != nil {
		c.t.Fatalf("%s: %v", line, err)
	}
	return reply
}

// open sends a request such as "GET /hooks", and leaves the response's body unread.
func (c client) open(line, body string) (*http.Response, error) {
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	c.edit(r)
	return http.DefaultClient.Do(r)
}

type response struct {
	t      *testing.T
	line   string
	header http.Header
	body   string
}

// do sends a request, requires a status, and holds the exchange to the API's description.
func (c client) do(status int, line string, body ...string) response {
	c.t.Helper()
	r, err := c.open(line, strings.Join(body, ""))
	check(c.t, err)
	defer r.Body.Close()
	text, err := io.ReadAll(r.Body)
	check(c.t, err)
	if r.StatusCode != status {
		c.t.Fatalf("%s %.300s: got status %d, want %d: %.500s", line, body, r.StatusCode, status, text)
	}
	c.conforms(r, strings.Join(body, ""), text)
	return response{c.t, line, r.Header, string(text)}
}

// await asks until the value at a gjson path is as wanted. Only asking tells that a result is in the ledger.
func (c client) await(line, path, want string) response {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		if r := c.do(200, line); r.get(path).Raw == want || time.Now().After(deadline) {
			return r.has(path, want)
		}
	}
}

func (r response) get(path string) gjson.Result { return gjson.Get(r.body, path) }

// has requires the JSON at a gjson path, which is empty if nothing is there.
func (r response) has(path, want string) response {
	r.t.Helper()
	if got := strings.TrimSpace(r.get(path).Raw); got != want {
		r.t.Errorf("%s: %s\n got %s\nwant %s\n  in %.500s", r.line, path, got, want, r.body)
	}
	return r
}

// A receiver is an endpoint that passes on what it gets, and replies with the status that it is given.
type receiver struct {
	url      string
	status   atomic.Int32
	requests chan *http.Request
}

func receive(t *testing.T, status int32) *receiver {
	r := &receiver{requests: make(chan *http.Request, 100)}
	r.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests <- request
		w.WriteHeader(int(r.status.Load()))
		_, _ = io.WriteString(w, "noted")
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}
