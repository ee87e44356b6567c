package admin

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"latlng/internal/access"
	"latlng/internal/config"
)

func TestEveryRouteIsGuarded(t *testing.T) {
	c := start(t, withUsers)
	for _, r := range routes() {
		line := r.method + " " + regexp.MustCompile(`{\w+}`).ReplaceAllString(r.path, "x")
		c.as("default").with("Origin", "https://elsewhere.invalid").do(403, line)
		if r.role == access.Anyone {
			c.do(200, line)
			continue
		}
		if c.do(401, line).header.Get("WWW-Authenticate") == "" {
			t.Errorf("%s: no challenge", line)
		}
		c.with("Authorization", "Bearer wrong").do(401, line)
		c.as("stranger").do(401, line)
		if r.role > access.Read {
			c.as("reader").do(403, line)
		}
		if r.role > access.Write {
			c.as("writer").do(403, line)
		}
	}
	c.with("Authorization", "Bearer token").do(200, "GET /admin/webhook-queue")
	c.with("Authorization", "bearer pw").do(200, "GET /admin/webhook-queue")
	c.as("reader").do(200, "GET /metrics")
	c.as("vans").do(403, "GET /metrics")
	c.as("vans").do(403, "GET /admin/backup")
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	c := start(t)
	c.with("Origin", c.url).do(200, "GET /hooks")
	for _, origin := range []string{"null", "http://127.0.0.1:1", "http://localhost.invalid"} {
		c.with("Origin", origin).do(403, "POST /hooks", yard)
	}
	for host, status := range map[string]int{"localhost:9852": 200, "[::1]:9852": 200, "127.0.0.1": 200, "rebound.invalid": 403, "127.0.0.1.invalid:9852": 403} {
		c.with("Host", host).do(status, "GET /hooks")
	}
	start(t, withUsers).as("reader").with("Host", "db.invalid").do(200, "GET /hooks")
}

func TestUsersHaveOnlyTheirOwn(t *testing.T) {
	c := start(t, withUsers)
	root, acme, zenith, vans := c.as("default"), c.as("acme"), c.as("zenith"), c.as("vans")
	acme.do(403, "POST /hooks", edited(yard, "account", `"zenith"`))
	own := acme.do(201, "POST /hooks", yard).has("account", `"acme"`).has("restricted", "true")
	for _, other := range []client{zenith, vans} {
		other.do(200, "GET /hooks").has("hooks", "[]")
		other.do(200, "GET /hooks?account=acme").has("hooks", "[]")
		other.do(200, "GET /admin/webhook-queue/hooks").has("hooks", "[]")
		other.do(403, "POST /hooks", edited(yard, "collection", `"vans"`))
		for _, line := range []string{"GET /hooks/yard", "DELETE /hooks/yard", "GET /hooks/yard/occupants", "POST /admin/webhook-queue/hooks/yard/pause"} {
			other.do(404, line)
		}
	}

	// An admin's edit lifts a limit only if the admin also chooses the endpoint.
	root.do(200, "PUT /hooks/yard", own.body).has("restricted", "true")
	root.do(200, "PUT /hooks/yard", edited(own.body, "endpoint", `"https://other.invalid/"`)).has("restricted", "")
	sub := vans.do(201, "PUT /subscriptions/s", `{"endpoint":"https://example.invalid/","events":["object.*"]}`).has("scope", `["van*"]`)
	root.do(200, "PUT /subscriptions/s", sub.body).has("scope", `["van*"]`)

	c.command("SET cars a POINT 1 2")
	vans.do(200, "GET /collections").has("collections", "[]")
	vans.do(403, "GET /collections/cars/objects")
	vans.do(403, "GET /collections/cars/objects/a")
}

func TestHiddenHeaderCannotBeSentElsewhere(t *testing.T) {
	c := start(t, withUsers)
	listed := c.as("default").do(201, "POST /hooks", edited(yard, "headers.X-Key", `"k3y"`)).body
	elsewhere := edited(listed, "failover", `["https://other.invalid/"]`)
	c.as("writer").do(400, "POST /hooks", elsewhere).has("member", `"headers.X-Key"`)
	c.as("writer").do(200, "POST /hooks", edited(listed, "endpoint", `"https://example.invalid/v2"`))
	c.as("default").do(200, "POST /hooks", elsewhere)
}

func TestBodyThatNeverEnds(t *testing.T) {
	c := start(t, func(c *config.Config) { c.HTTPBodyTimeout = 250 * time.Millisecond })
	in := c.follow("c")
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "POST /hooks HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n{")
	check(t, err)
	if reply, _ := io.ReadAll(conn); !strings.HasPrefix(string(reply), "HTTP/1.1 408") {
		t.Errorf("got %q", reply)
	}
	// The stream is older than that timeout by now, and must still work.
	c.command("PUBLISH c late")
	if got := nextEvent(t, in); got != "data: late\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestRefusals(t *testing.T) {
	c := start(t, func(c *config.Config) { c.HTTPMaxBodySize = int64(len(yard)) })
	c.do(201, "POST /hooks", yard)
	c.do(413, "POST /hooks", yard+" ")
	unsized := c
	unsized.edit = func(r *http.Request) { r.ContentLength, r.Body = -1, io.NopCloser(strings.NewReader(yard+" ")) }
	unsized.do(413, "POST /hooks")

	c.do(404, "GET /nowhere").has("error", `"no such route: /openapi.json lists them"`)
	if allowed := c.do(405, "POST /hooks/yard").header.Get("Allow"); allowed != "GET, PUT, DELETE, PATCH" {
		t.Errorf("Allow is %q", allowed)
	}
	c.command("READONLY yes")
	for _, line := range []string{"DELETE /hooks/yard", "POST /admin/webhook-queue/hooks/yard/purge"} {
		c.do(409, line).has("error", `"read only"`)
	}
}
