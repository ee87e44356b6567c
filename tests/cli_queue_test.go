package tests

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// fenceOnce makes a hook on the unit square that never retries.
func fenceOnce(c *harness.Client, name, url string) {
	c.Want(1, "SETHOOK", name, url, "RETRIES", 0, "WITHIN", "fleet", "DETECT", "enter", "BOUNDS", 0, 0, 1, 1)
}

func TestQueueToolExplainsAndMends(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	receiver.Answer(func(w http.ResponseWriter, _ harness.Request) { http.Error(w, "no database", http.StatusBadGateway) })
	c := server.Dial()
	fenceOnce(c, "yard", receiver.URL)
	c.Do("SET", "fleet", "truck7", "POINT", 0.5, 0.5)
	failed := receiver.Next()
	job := failed.Get("job_id").Str
	server.WaitMetric("latlng_webhook_jobs_dead_letter", 1)

	server.Tool("queue", "jobs", "--id", "truck7").Succeeds(job, "exhausted", "502", "no database", "latlng queue redrive yard\n")
	server.Tool("queue", "jobs", "--id", "truck8").Succeeds("No jobs")
	server.Tool("queue", "job", job).Succeeds(failed.Body, "no database")
	server.Tool("queue", "status").Succeeds("yard", "failing", "no database")
	server.Tool("queue", "status", "yard", "--json").Succeeds(`"dead_letter":1`)
	server.Tool("queue", "status", "dock").Fails("hook")
	server.Tool("queue", "test", "yard").Fails("not delivered", "no database")
	server.Tool("queue", "test", "yard", "--json").Fails("not delivered")

	receiver.Answer(harness.Status(http.StatusOK))
	server.Tool("queue", "test", "yard").Succeeds("Delivered")
	receiver.Take(3)
	server.Tool("queue", "redrive", "yard").Succeeds("Redrove 1 job\n")
	if again := receiver.Next(); again.Body != failed.Body {
		t.Fatalf("redrove %s, want %s", again.Body, failed.Body)
	}
}

func TestQueueToolPausesPagesAndPurges(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	c := server.Dial()
	fenceOnce(c, "yard", receiver.URL)
	server.Tool("queue", "pause", "yard", "--reason", "moving house").Succeeds("is now paused")
	for _, id := range []string{"a", "b", "c"} {
		c.Do("SET", "fleet", id, "POINT", 0.5, 0.5)
	}
	server.Tool("queue", "status", "yard").Succeeds("moving house")
	first := server.Tool("queue", "jobs", "yard", "--limit", "2")
	first.Succeeds("hook is paused", "latlng queue resume yard\n")
	rest := gjson.Parse(server.Tool("queue", "jobs", "--json", "--cursor", first.Await(`--cursor (\d+)`)).Succeeds())
	if ids := rest.Get("jobs.#.id").Raw; ids != `["c"]` {
		t.Fatalf("the second page has %s", ids)
	}

	server.Tool("queue", "purge", "yard").Fails("nothing was purged")
	server.Tool("queue", "purge", "-y").Fails("choose the jobs")
	server.Tool("queue", "purge", "-y", "yard", "--job", "x").Fails("choose the jobs")
	server.Tool("queue", "purge", "-y", "yard", "--id", "").Fails("--id is empty")
	server.Tool("queue", "purge", "-y", "").Fails("empty")
	server.Tool("queue", "purge", "-y", "yard", "--id", "a").Succeeds("Purged 1 job\n")
	server.Tool("queue", "purge", "-y", "--job", rest.Get("jobs.0.job_id").Str).Succeeds("Purged 1 job\n")
	server.Tool("queue", "resume", "yard").Succeeds("is resumed")
	if id := receiver.Next().Get("id").Str; id != "b" {
		t.Fatalf("delivered %s, want b", id)
	}
}

func TestQueueToolKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const awkward = "a'/?\x1b[2J\r\t\u009b\u202e$(z)"
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	receiver.Answer(func(w http.ResponseWriter, _ harness.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, awkward)
	})
	c := server.Dial()
	fenceOnce(c, awkward, receiver.URL)
	fenceOnce(c, "..", receiver.URL)
	c.Do("SET", "fleet", awkward, "POINT", 0.5, 0.5)
	job := receiver.Next().Get("job_id").Str
	server.WaitMetric("latlng_webhook_jobs_dead_letter", 2)

	for _, args := range [][]string{
		{"queue", "status"}, {"queue", "status", ".."}, {"queue", "jobs"}, {"queue", "job", job}, {"queue", "jobs", "--json"},
		{"queue", "pause", awkward}, {"hook", "list"}, {"hook", "list", "--json"},
	} {
		out := server.Tool(args...).Succeeds(`\u009b\u202e`)
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%q printed %q", args, out)
		}
	}
	server.Tool("queue", "test", "..").Fails(`\u001b[2J`)
	server.Tool("queue", "jobs", awkward).Succeeds(`redrive 'a'\''/?`)
	if name := gjson.Get(server.Tool("queue", "status", awkward, "--json").Succeeds(), "hook").Str; name != awkward {
		t.Errorf("JSON names the hook %q", name)
	}
}

func TestQueueToolSignsInByTLS(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	server := harness.Start(t, "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile, "--requirepass", "sesame",
		"--admin-token", "ticket", "--users", `[{name = "ann", password = "hers", role = "read"}]`)
	status := func(args ...string) *harness.Tool {
		return server.Tool(append([]string{"queue", "status", "--tls-ca", cert.CertFile}, args...)...)
	}
	status().Fails("--token")
	status("--password", "sesame").Succeeds("HOOK")
	status("--token", "ticket").Succeeds("HOOK")
	status("--user", "ann", "--password", "hers").Succeeds("HOOK")
	status("--addr", server.Addr).Fails("name it with --admin-addr")
	server.Tool("queue", "status", "--tls").Fails("certificate")
	server.Tool("bench", "move", "--scale", "0.001", "--tls-ca", cert.CertFile, "--password", "sesame").Succeeds("writes/s")
}

func TestQueueToolNeverSaysOKBesideDeadLetters(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	receiver.Answer(harness.Status(http.StatusBadRequest), harness.Status(http.StatusOK))
	c := server.Dial()
	fenceOnce(c, "yard", receiver.URL)
	for i, id := range []string{"refused", "accepted"} {
		c.Do("SET", "fleet", id, "POINT", 0.5, 0.5)
		server.WaitMetric("latlng_hook_attempts_total", float64(i+1))
	}
	server.Tool("queue", "status").Succeeds("yard  dead-letters")
	server.Tool("queue", "status", "yard").Succeeds("dead-letters")
	c.Want(1, "PURGE", "yard")
	server.Tool("queue", "status").Succeeds("yard  ok")
}
