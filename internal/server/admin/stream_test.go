package admin

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"latlng/aof"
	"latlng/internal/config"
)

// follow opens a channel's stream, and returns once it is listening.
func (c client) follow(channel string) *bufio.Reader {
	r, err := c.open("GET /channels/"+channel+"/events", "")
	check(c.t, err)
	c.t.Cleanup(func() { r.Body.Close() })
	in := bufio.NewReader(r.Body)
	c.conforms(r, "", []byte(nextEvent(c.t, in)))
	return in
}

func nextEvent(t *testing.T, in *bufio.Reader) (event string) {
	t.Helper()
	for !strings.HasSuffix(event, "\n\n") {
		line, err := in.ReadString('\n')
		check(t, err)
		event += line
	}
	return event
}

func TestEventStream(t *testing.T) {
	c := start(t, withUsers)
	c.command("SETCHAN c ACCOUNT acme NEARBY fleet DETECT enter POINT 1 2 3")
	own, other := c.as("acme").follow("c"), c.as("zenith").follow("c")
	c.command("SET fleet a POINT 1 2")
	if got := nextEvent(t, own); !strings.HasPrefix(got, `data: {"command":"set"`) {
		t.Errorf("got %q", got)
	}
	c.command("PUBLISH c marker")
	nextEvent(t, own)

	plain := c.as("reader").follow("plain")
	_, err := c.resp.Do("PUBLISH", "plain", "a\r\nevent: b\r\rc\n")
	check(t, err)
	if got, want := nextEvent(t, plain), "data: a\ndata: event: b\ndata: \ndata: c\ndata: \n\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	c.handler.Close()
	if rest, err := io.ReadAll(other); err != nil || len(rest) > 0 {
		t.Errorf("another account's stream got %q, %v", rest, err)
	}
}

func TestStreamThatFallsBehindIsClosed(t *testing.T) {
	c := start(t, func(c *config.Config) { c.MaxSubscriberBuffer = 100 })
	in := c.follow("c")
	c.command("PUBLISH c " + strings.Repeat("x", 101))
	if rest, err := io.ReadAll(in); len(rest) > 0 || c.handler.SlowStreams() != 1 {
		t.Errorf("got %q, %v, and a count of %d", rest, err, c.handler.SlowStreams())
	}
}

// A failingLog lets nothing through the gate once it is broken.
type failingLog struct {
	aof.Log
	broken atomic.Bool
}

func (l *failingLog) Wait(seq uint64) error { return errors.Join(l.Err(), l.Log.Wait(seq)) }

func (l *failingLog) Err() error {
	if l.broken.Load() {
		return errors.New("the disk is gone")
	}
	return nil
}

func TestNothingPassesAFailedGate(t *testing.T) {
	log := &failingLog{Log: aof.NewMemory()}
	c := startOn(t, log)
	c.command("SETCHAN c NEARBY fleet POINT 1 2 3")
	in := c.follow("c")
	log.broken.Store(true)
	if _, err := c.resp.Do("SET", "fleet", "a", "POINT", 1, 2); err == nil {
		t.Fatal("the write was acknowledged")
	}
	if rest, err := io.ReadAll(in); err == nil || len(rest) > 0 {
		t.Errorf("the stream got %q, %v", rest, err)
	}
	for _, line := range []string{"GET /healthz", "GET /channels", "GET /hooks/nosuch", "GET /collections/fleet/objects", "GET " + queuePath, "DELETE /channels/c"} {
		c.do(503, line)
	}
	c.do(200, "GET /metrics") // which tell of no one's data
	log.broken.Store(false)
}

func TestBackup(t *testing.T) {
	start(t).do(409, "GET /admin/backup")
	log, err := aof.Open(aof.Options{Dir: t.TempDir()})
	check(t, err)
	c := startOn(t, log)
	c.command("SET fleet lorry POINT 1 2")
	if body := c.do(200, "GET /admin/backup").body; !strings.Contains(body, "lorry") {
		t.Errorf("the object is not in %q", body)
	}
}
