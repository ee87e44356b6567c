package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"latlng/tests/harness"
)

func TestBackupThenRestore(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	receiver.Answer(harness.Status(http.StatusInternalServerError), harness.Status(http.StatusOK))
	c := server.Dial()
	fenceOnce(c, "yard", receiver.URL)
	c.Do("SET", "fleet", "dead", "FIELD", "speed", 7, "POINT", 0.5, 0.5)
	dead := receiver.Next()
	server.WaitMetric("latlng_webhook_jobs_dead_letter", 1)
	c.Do("PAUSEHOOK", "yard")
	c.Do("SET", "fleet", "pending", "POINT", 0.25, 0.25)
	objects, hooks := c.Do("SCAN", "fleet"), c.Do("HOOKS", "*")

	file := filepath.Join(t.TempDir(), "monday.backup")
	server.Tool("backup", file).Succeeds("Saved")
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v (%v)", info, err)
	}
	// The original goes on, and uses up ids that the backup knows nothing of.
	c.Do("RESUMEHOOK", "yard")
	pending := receiver.Next()
	c.Do("SET", "fleet", "later", "POINT", 0.5, 0.5)
	later := receiver.Next()
	server.Stop()

	restored := harness.New(t)
	harness.StartTool(t, nil, "restore", file, "--dir", restored.Dir).Succeeds("Restored")
	restored.Start()
	c = restored.Dial()
	c.Want(objects, "SCAN", "fleet")
	c.Want(hooks, "HOOKS", "*")
	restored.Tool("queue", "resume", "yard").Succeeds("is resumed")
	if got := receiver.Next(); got.Body != pending.Body {
		t.Errorf("the pending job is %s, want %s", got.Body, pending.Body)
	}
	restored.Tool("queue", "job", dead.Get("job_id").Str).Succeeds("exhausted", "500")
	restored.Tool("queue", "redrive", "--job", dead.Get("job_id").Str).Succeeds("1 job")
	if got := receiver.Next(); got.Body != dead.Body {
		t.Errorf("the dead letter is %s, want %s", got.Body, dead.Body)
	}
	c.Do("SET", "fleet", "later", "POINT", 0.5, 0.5)
	fresh := receiver.Next()
	for _, earlier := range []harness.Request{dead, pending, later} {
		for _, id := range []string{"event_id", "job_id"} {
			if fresh.Get(id).Str == earlier.Get(id).Str {
				t.Errorf("the %s %q came again after the restore", id, fresh.Get(id).Str)
			}
		}
	}
}

func TestFailedBackupKeepsTheLastOne(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.Dial().Do("SET", "fleet", "truck", "POINT", 1, 1)
	whole := []byte(server.HTTP(http.MethodGet, "/admin/backup", "").Want(http.StatusOK).Body)
	flipped := append([]byte(nil), whole...)
	flipped[len(flipped)/2] ^= 1

	file := harness.WriteFile(t, "monday.backup", "the last one")
	for _, body := range [][]byte{whole[:len(whole)-1], flipped, nil} {
		faulty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		server.Tool("backup", file, "--admin-addr", faulty.Listener.Addr().String()).Fails("not a whole backup")
		faulty.Close()
	}
	harness.Start(t, "--storage", "memory").Tool("backup", file).Fails()
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) != 1 || readFile(t, file) != "the last one" {
		t.Fatalf("the directory has %v, and the file %q", left, readFile(t, file))
	}
}
