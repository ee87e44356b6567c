package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"latlng/internal/config"
	"latlng/internal/storage/vfs"
	"latlng/internal/storage/vfs/crashfs"
	"latlng/tests/harness"
)

func TestMain(m *testing.M) {
	// BuntDB's goroutine notices that it was closed only at its next tick.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/tidwall/buntdb.(*DB).backgroundManager"))
}

func startOn(t *testing.T, disk vfs.FS, args ...string) *Server {
	t.Helper()
	settings, err := config.Load(append([]string{"--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}, args...), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := start(settings, io.Discard, disk)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func closeCleanly(t *testing.T, s *Server) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

func TestServersShareAProcessAndLeaveNothingBehind(t *testing.T) {
	first := startOn(t, vfs.OS{}, "--maxmemory", "1tb", "--autogc", "1")
	second := startOn(t, vfs.OS{}, "--storage", "memory", "--admin-listen=")
	a, b := harness.Dial(t, first.Addr(), nil), harness.Dial(t, second.Addr(), nil)
	a.Want("OK", "SET", "fleet", "truck", "POINT", 1, 2)
	b.Want([]string{}, "KEYS", "*")
	if second.AdminAddr() != "" {
		t.Errorf("the admin port is off, yet at %s", second.AdminAddr())
	}
	closeCleanly(t, first)
	closeCleanly(t, second)
	for _, addr := range []string{first.Addr(), first.AdminAddr(), second.Addr()} {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			t.Fatalf("the port was not released: %v", err)
		}
		listener.Close()
	}
}

func TestAFailedLogIsToldToTheClientAndTheCaller(t *testing.T) {
	disk := crashfs.New(1)
	s := startOn(t, disk)
	c := harness.Dial(t, s.Addr(), nil)
	c.Want("OK", "SET", "fleet", "a", "POINT", 1, 2)
	disk.StopAt(disk.Ops() + 1)
	closed := make(chan error)
	go func() {
		<-s.Failed()
		closed <- s.Close()
	}()
	c.WantError("unknown", "SET", "fleet", "b", "POINT", 1, 2)
	if err := <-closed; !errors.Is(err, crashfs.ErrDown) {
		t.Errorf("Close returned %v, want the disk's error", err)
	}
}

func TestHTTPConnectionsAreLimited(t *testing.T) {
	s := startOn(t, vfs.OS{}, "--storage", "memory", "--http-max-connections", "1")
	defer closeCleanly(t, s)
	served := func() bool {
		conn := harness.Dial(t, s.AdminAddr(), nil)
		_, _ = io.WriteString(conn, "GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n") // a refusal shows in the answer
		answer, _ := io.ReadAll(conn)
		return strings.Contains(string(answer), "200 "+http.StatusText(http.StatusOK))
	}
	holder := harness.Dial(t, s.AdminAddr(), nil)
	response, err := http.Get("http://" + s.AdminAddr() + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusServiceUnavailable || string(body) != tooManyClientsBody {
		t.Errorf("a second connection got %s: %s", response.Status, body)
	}
	holder.Close()
	harness.Eventually(t, "the place to be free again", served)
}

func TestRefusedWritesAreReported(t *testing.T) {
	disk := crashfs.New(1)
	s := startOn(t, disk, "--webhook-max-queue-depth", "1")
	defer closeCleanly(t, s)
	c := harness.Dial(t, s.Addr(), nil)
	wantReasons := func(want string) {
		t.Helper()
		response, err := http.Get("http://" + s.AdminAddr() + "/status")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		status, _ := io.ReadAll(response.Body)
		info, metrics := c.Do("INFO").(string), scrapeOf(t, s)
		for _, reason := range []string{"queue_full", "disk_full"} {
			for text, part := range map[string]string{
				string(status): `"writes_refused":["` + reason + `"]`, info: "writes_refused_" + reason + ":1", metrics: `latlng_writes_refused{reason="` + reason + `"} 1`,
			} {
				if strings.Contains(text, part) != (reason == want) {
					t.Errorf("while the reason is %q, it is %v that this shows: %s", want, reason != want, part)
				}
			}
		}
	}
	c.Do("SETHOOK", "yard", harness.NewReceiver(t).URL, "NEARBY", "fleet", "DETECT", "enter", "POINT", 1, 2, 100)
	c.Do("PAUSEHOOK", "yard")
	wantReasons("")
	c.Do("SET", "fleet", "a", "POINT", 1, 2)
	c.WantError("full", "SET", "fleet", "b", "POINT", 1, 2)
	wantReasons("queue_full")
	c.Do("PURGE", "yard")
	wantReasons("")

	disk.SetCapacity(1)
	for err := error(nil); err == nil; { // the log has some room in hand
		_, err = c.Try("SET", "notes", "a", "STRING", strings.Repeat("x", 64<<10))
	}
	wantReasons("disk_full")
	disk.SetCapacity(1 << 40)
}
