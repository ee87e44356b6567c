package server

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"latlng/internal/storage/vfs"
	"latlng/internal/storage/vfs/crashfs"
	"latlng/tests/harness"
)

// A heldDisk can hold its syncs, and then let them succeed or fail.
type heldDisk struct {
	vfs.FS
	holding  atomic.Bool
	released chan struct{}
	outcome  error // set before released is closed
}

type heldFile struct {
	vfs.File
	disk *heldDisk
}

func (d *heldDisk) Create(path string) (vfs.File, error) {
	f, err := d.FS.Create(path)
	return heldFile{f, d}, err
}

func (d *heldDisk) Edit(path string) (vfs.File, error) {
	f, err := d.FS.Edit(path)
	return heldFile{f, d}, err
}

func (f heldFile) Sync() error {
	if f.disk.holding.Load() {
		if <-f.disk.released; f.disk.outcome != nil {
			return f.disk.outcome
		}
	}
	return f.File.Sync()
}

// An exit is a connection by which news of a write can leave, and the text that would tell of it.
type exit struct {
	name, news string
	conn       *harness.Client
}

// heard reads until the news comes or the connection ends.
func (e exit) heard() bool {
	var text []byte
	for part := make([]byte, 4096); !strings.Contains(string(text), e.news); {
		n, err := e.conn.Read(part)
		if text = append(text, part[:n]...); err != nil {
			return strings.Contains(string(text), e.news)
		}
	}
	return true
}

// openExits makes a write while the disk is held, and asks about it in every way. It returns once the
// server has run the commands, so that their replies have only the gate left to pass.
func openExits(t *testing.T, s *Server, disk *heldDisk, hookURL string) (exits []exit) {
	send := func(addr, name, request, news string) exit {
		e := exit{name, news, harness.Dial(t, addr, nil)}
		if _, err := io.WriteString(e.conn, request+"\r\n"); err != nil {
			t.Fatal(err)
		}
		return e
	}
	listen := func(addr, name, request, confirmation string) {
		e := send(addr, name, request, confirmation)
		if !e.heard() {
			t.Fatalf("%s was not confirmed", name)
		}
		exits = append(exits, exit{name, "lorry", e.conn})
	}
	get := func(path string) string {
		return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
	}
	awaitCalls := func(want int64) {
		harness.Eventually(t, "the commands to run", func() bool { return calls(s) >= want })
	}

	c := harness.Dial(t, s.Addr(), nil)
	c.Do("SETHOOK", "hook", hookURL, "NEARBY", "fleet", "DETECT", "enter", "POINT", 1, 2, 100)
	c.Do("SETCHAN", "yard", "NEARBY", "fleet", "POINT", 1, 2, 100)
	c.Do("SET", "old", "a", "POINT", 1, 2)
	listen(s.Addr(), "a channel", "SUBSCRIBE yard", ":1")
	listen(s.Addr(), "a pattern", "PSUBSCRIBE y*", ":1")
	listen(s.Addr(), "a live fence", "NEARBY fleet FENCE POINT 1 2 100", "+OK")
	listen(s.Addr(), "MONITOR", "MONITOR", "+OK")
	c.Do("CONFIG", "SET", "http_transport", "yes")
	const upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
	listen(s.Addr(), "a WebSocket", get("/SUBSCRIBE+yard")+upgrade, "subscribe")
	listen(s.AdminAddr(), "an event stream", get("/channels/yard/events"), "listening")

	disk.holding.Store(true)
	for _, ask := range []struct{ request, news string }{
		{"SET fleet lorry POINT 1 2", "+OK"},
		{"DROP old", ":1"},
		{"EXISTS fleet lorry", ":1"},
		{"SCAN old COUNT", ":0"},
		{"KEYS *", "fleet"},
		{"NEARBY fleet IDS POINT 1 2", "lorry"},
		{"OCCUPANTS yard", "lorry"},
		{"JOBS", "lorry"},
		{"SERVER", "num_objects"},
		{"$10 SCAN fleet", "lorry"},
		{get("/SCAN+fleet"), "lorry"},
		{get("/fleet/0/0/0.mvt"), "lorry"},
		{`EVAL "return redis.call('SCAN', 'fleet', 'IDS')" 0`, "lorry"},
	} {
		before := calls(s)
		exits = append(exits, send(s.Addr(), ask.request, ask.request, ask.news))
		awaitCalls(before + 1)
	}
	// No command marks a backup's progress, so it goes ahead of those that have one.
	exits = append(exits, send(s.AdminAddr(), "a backup", get("/admin/backup"), "lorry"))
	for _, path := range []string{"/collections/fleet/objects", "/admin/webhook-queue/jobs"} {
		before := calls(s)
		exits = append(exits, send(s.AdminAddr(), path, get(path), "lorry"))
		awaitCalls(before + 1)
	}
	return exits
}

func calls(s *Server) (n int64) {
	for _, count := range s.running.(*instance).commands.Counts() {
		n += count.Calls
	}
	return n
}

func TestMetricsAnswerWhileTheSyncIsHeld(t *testing.T) {
	disk := &heldDisk{FS: crashfs.New(1), released: make(chan struct{})}
	s := startOn(t, disk)
	defer closeCleanly(t, s)
	defer close(disk.released)
	openExits(t, s, disk, harness.NewReceiver(t).URL)

	if text := scrapeOf(t, s); !strings.Contains(text, "\nlatlng_objects 1\n") || strings.Contains(text, "lorry") || strings.Contains(text, "fleet") {
		t.Errorf("want the totals and no name, got\n%s", text)
	}
}

func TestMetricsAnswerWhileTheEngineIsLocked(t *testing.T) {
	s := startOn(t, crashfs.New(1))
	defer closeCleanly(t, s)
	harness.Dial(t, s.Addr(), nil).Do("SET", "fleet", "lorry", "POINT", 1, 2)
	scrapeOf(t, s)

	tx := s.running.(*instance).engine.Begin("") // as a writer does that waits for room in the log
	defer tx.Commit()
	if text := scrapeOf(t, s); !strings.Contains(text, "\nlatlng_objects 1\n") {
		t.Errorf("want the last figures, got\n%s", text)
	}
}

// The sync that succeeds shows that each exit does carry the news which the one that fails keeps in.
func TestNothingLeavesBeforeTheSync(t *testing.T) {
	for name, outcome := range map[string]error{"the sync succeeds": nil, "the sync fails": errors.New("the disk is gone")} {
		t.Run(name, func(t *testing.T) {
			disk := &heldDisk{FS: crashfs.New(1), released: make(chan struct{}), outcome: outcome}
			s, receiver := startOn(t, disk), harness.NewReceiver(t)
			exits := openExits(t, s, disk, receiver.URL)
			close(disk.released)
			if outcome == nil {
				defer closeCleanly(t, s)
				receiver.Next()
			} else {
				<-s.Failed()
				if err := s.Close(); !errors.Is(err, outcome) || len(receiver.Requests()) > 0 {
					t.Errorf("the server stopped with %v, after %d webhooks", err, len(receiver.Requests()))
				}
			}
			for _, e := range exits {
				if heard := e.heard(); heard != (outcome == nil) {
					t.Errorf("%s told of the write: %v", e.name, heard)
				}
			}
		})
	}
}
