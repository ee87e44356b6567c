package admin

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
)

const (
	pullFence = " WITHIN fleet FENCE DETECT enter BOUNDS 0 0 10 10"
	pullGroup = "/streams/jobs/groups/g"
)

func TestPullReadsAndAcknowledges(t *testing.T) {
	c := start(t)
	c.do(404, "GET /streams/jobs")
	c.do(404, "POST "+pullGroup+"/read").has("error", `"no hook feeds the stream"`)
	c.command("SETHOOK yard stream://jobs" + pullFence)
	c.do(200, "POST "+pullGroup+"/read?wait_ms=1").has("entries", "[]")
	c.command("SET fleet a POINT 1 1")
	c.command("SET fleet b POINT 1 1")

	read := c.do(200, "POST "+pullGroup+"/read?count=1&consumer=ann").has("entries.#.event.id", `["a"]`).has("entries.0.deliveries", "1")
	c.do(200, "GET /streams/jobs").has("@this", `{"group":"g","length":2,"pending":1,"consumers":{"ann":1}}`)
	ids := `{"ids":` + read.get("entries.#.id").Raw + `}`
	c.do(409, "POST /streams/jobs/groups/other/read")
	c.do(409, "POST /streams/jobs/groups/other/ack", ids)
	c.do(200, "POST "+pullGroup+"/ack", ids).has("count", "1")
	c.do(200, "POST "+pullGroup+"/ack", ids).has("count", "0")

	c.do(400, "POST "+pullGroup+"/ack", `{}`).has("member", `"ids"`)
	c.do(400, "POST "+pullGroup+"/ack", `{"ids":["1-1","x"]}`).has("member", `"ids.1"`)
	c.do(400, "POST "+pullGroup+"/read", `{"count":1}`).has("member", `"count"`)
	c.do(400, "POST "+pullGroup+"/read?wait_ms=-1").has("member", `"wait_ms"`)

	c.do(200, "DELETE "+pullGroup).has("changed", "true")
	c.do(200, "POST /streams/jobs/groups/other/read").has("entries.#.event.id", `["b"]`)
}

func TestPullKeepsAccountsApart(t *testing.T) {
	c := start(t, withUsers)
	c.command("SETHOOK yard stream://jobs ACCOUNT acme" + pullFence)
	c.command("SET fleet a POINT 1 1")
	c.command("SET fleet b POINT 1 1")
	c.as("zenith").do(404, "POST "+pullGroup+"/read")
	c.as("zenith").do(403, "POST "+pullGroup+"/read?account=acme")
	c.as("reader").do(403, "POST "+pullGroup+"/read?account=acme")
	c.as("vans").do(403, "POST "+pullGroup+"/read?account=acme")
	c.as("acme").do(200, "POST "+pullGroup+"/read?count=1").has("entries.#.event.id", `["a"]`)
	c.as("vans").do(403, "DELETE "+pullGroup+"?account=acme")
	c.as("writer").do(200, "POST "+pullGroup+"/read?account=acme").has("entries.#.event.id", `["b"]`)
}

// read calls the handler itself, so that the answer is seen even if ctx has ended.
func (c client) read(ctx context.Context, query string) response {
	w := httptest.NewRecorder()
	c.handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, c.url+pullGroup+"/read"+query, nil))
	return response{t: c.t, body: w.Body.String()}
}

// poll starts a long poll of a stream that has no group, and returns once the poll has given it one.
func (c client) poll(ctx context.Context) <-chan response {
	done := make(chan response, 1)
	go func() { done <- c.read(ctx, "?wait_ms=300000") }()
	c.await("GET /streams/jobs", "group", `"g"`)
	return done
}

func TestLongPollEnds(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(c client, leave func())
		want string
	}{
		"with an event":   {func(c client, _ func()) { c.command("SET fleet a POINT 1 1") }, `["a"]`},
		"with the server": {func(c client, _ func()) { c.handler.Close() }, "[]"},
		"with its client": {func(c client, leave func()) { leave(); c.command("SET fleet a POINT 1 1") }, "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.command("SETHOOK yard stream://jobs" + pullFence)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			polled := c.poll(ctx)
			test.end(c, leave)
			(<-polled).has("entries.#.event.id", test.want)
		})
	}
}

func TestReadEndedBeforeItBegins(t *testing.T) {
	c := start(t)
	c.command("SETHOOK yard stream://jobs" + pullFence)
	c.command("SET fleet a POINT 1 1")
	ended, end := context.WithCancel(t.Context())
	end()
	c.read(ended, "?wait_ms=300000").has("entries", "[]")
	// An empty answer would tell a caller that does not wait that there is no backlog.
	c.read(ended, "").has("error", `"the server is stopping"`)
	c.do(200, "POST "+pullGroup+"/read").has("entries.#.deliveries", "[1]")
}
