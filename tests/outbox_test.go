package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"latlng/tests/harness"
)

// patientAttempts keeps an attempt in flight for as long as its receiver likes.
var patientAttempts = []string{"--webhook-timeout-ms", "600000", "--webhook-lease-ms", "600000"}

const queueCounts = "[pending,leased,dead_letter]"

func queueStatus(server *harness.Server) harness.Response {
	return server.HTTP("GET", "/admin/webhook-queue", "").Want(200)
}

func awaitQueue(t *testing.T, server *harness.Server, counts string) {
	t.Helper()
	harness.Eventually(t, queueCounts+" to be "+counts, func() bool { return queueStatus(server).Get(queueCounts).Raw == counts })
}

// sendMany runs n commands that must succeed, in pipelines.
func sendMany(c *harness.Client, n int, command func(i int) []any) {
	const depth = 1000
	for from := 0; from < n; from += depth {
		for i := from; i < min(n, from+depth); i++ {
			c.Send(command(i)...)
		}
		for range min(depth, n-from) {
			c.Receive()
		}
	}
}

func TestWhatCountsAsDelivered(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--webhook-retry-count", "2", "--webhook-retry-initial-backoff-ms", "1")
	receiver, elsewhere, c := harness.NewReceiver(t), harness.NewReceiver(t), server.Dial()
	receiver.Answer(harness.Status(500), func(w http.ResponseWriter, _ harness.Request) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}, harness.Status(204))
	enterYard(c, receiver)
	attempts := receiver.Take(3)
	for _, r := range attempts {
		expect(t, "POST application/json")(r.Method+" "+r.Header.Get("Content-Type"), nil)
		expect(t, attempts[0].Body)(r.Body, nil)
		expect(t, `["`+r.Header.Get("X-LatLng-Event-Id")+`","`+r.Header.Get("X-LatLng-Job-Id")+`"]`)(r.Get("[event_id,job_id]"), nil)
	}
	awaitQueue(t, server, "[0,0,0]")
	expect(t, "0")(len(elsewhere.Requests()), nil)
}

func TestAnAttemptThatHangsFails(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"--webhook-timeout-ms", "--webhook-lease-ms"} {
		server := harness.New(t, patientAttempts...)
		server.Args = append([]string{"--webhook-retry-count", "1"}, append(server.Args, limit, "50")...)
		server.Start()
		receiver := harness.NewReceiver(t)
		receiver.Answer(harness.Hang) // which answers 200, too late, once it is cancelled
		enterYard(server.Dial(), receiver)
		awaitQueue(t, server, "[0,0,1]")
		server.WaitMetric("latlng_hook_failure_total", 2)
		expect(t, "0")(server.Metric("latlng_hook_success_total"), nil)
	}
}

func TestJobsAndDefinitionsSurvive(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(queue string) error{
		"a compaction": nil, "a deleted queue": os.Remove,
		"a damaged queue": func(queue string) error { return os.WriteFile(queue, []byte("not a database"), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, receiver := harness.Start(t), harness.NewReceiver(t)
			receiver.Answer(harness.Status(500))
			c, fence := server.Dial(), " WITHIN fleet DETECT enter BOUNDS 0 0 1 1"
			c.Want(1, words("SETHOOK dead "+receiver.URL+"/a RETRIES 0"+fence)...)
			c.Want(1, words("SETHOOK waits "+receiver.URL+"/b SCHEDULE 1h"+fence)...)
			c.Want(1, words("SETCHAN talk"+fence)...)
			c.Want("OK", "SET", "fleet", "truck", "POINT", 0.5, 0.5)
			server.WaitMetric("latlng_hook_failure_total", 2)
			state := func() (all string) {
				for _, path := range []string{"/admin/webhook-queue/jobs", "/hooks", "/channels"} {
					all += server.HTTP("GET", path, "").Want(200).Body
				}
				return all
			}
			before := state()
			wantText(t, before, "next_retry_at", "exhausted", "talk")
			if harm == nil {
				c.Want("OK", "AOFSHRINK")
				server.WaitMetric("latlng_compactions_total", 1)
			}
			server.Kill()
			if harm != nil {
				expect(t, "")("", harm(filepath.Join(server.Dir, "latlng.webhooks.sqlite")))
			}
			server.Start()
			expect(t, "[1,0,1]")(queueStatus(server).Get(queueCounts), nil)
			expect(t, before)(state(), nil)
		})
	}
}

func TestTheQueueCountsEveryAcknowledgedWriteAndFlushEmptiesIt(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, append([]string{"--webhook-concurrency-limit", "1"}, patientAttempts...)...)
	receiver, release, c := harness.NewReceiver(t), make(chan struct{}), server.Dial()
	receiver.Answer(harness.Hold(release))
	enterYard(c, receiver)
	receiver.Next()
	for n := int64(1); n <= 20; n++ {
		c.Want("OK", "SET", "fleet", n, "POINT", 45, 45)
		if q := queueStatus(server); q.Get("pending").Int() != n || q.Get("leased").Int() != 1 {
			t.Fatalf("after %d writes: %s", n, q.Body)
		}
	}
	c.Want("OK", "FLUSHDB")
	close(release)
	for range 2 {
		expect(t, "[0,0,0]")(queueStatus(server).Get(queueCounts), nil)
		server.Dial().Want([]any{}, "HOOKS", "*")
		server.Dial().Want([]any{}, "KEYS", "*")
		server.Kill()
		server.Start()
	}
	expect(t, "1")(len(receiver.Requests()), nil)
}

func TestMemoryStorageResumesAKeptQueue(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--storage", "memory", "--webhook-queue-path", filepath.Join(t.TempDir(), "queue"))
	receiver := harness.NewReceiver(t)
	receiver.Answer(harness.Hang, harness.Status(200))
	enterYard(server.Dial(), receiver)
	first := receiver.Next()
	server.Kill()
	server.Start()
	expect(t, first.Body)(receiver.Next().Body, nil)
	server.Dial().Want([]any{}, "KEYS", "*")
}

func TestARefusedJobBacksOffUntilItIsADeadLetter(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	server := harness.Start(t, "--webhook-retry-count", "3", "--webhook-retry-initial-backoff-ms", "5")
	gone.Close()
	enterYard(server.Dial(), &harness.Receiver{URL: gone.URL})
	awaitQueue(t, server, "[0,0,1]")
	server.WaitMetric("latlng_hook_attempts_total", 4)
}

func TestEachRetryWaitsTwiceAsLongAsTheLast(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t, "--webhook-retry-count", "4", "--webhook-retry-initial-backoff-ms", "40"), harness.NewReceiver(t)
	receiver.Answer(harness.Status(500))
	enterYard(server.Dial(), receiver)
	awaitQueue(t, server, "[0,0,1]")
	began := server.HTTP("GET", "/admin/webhook-queue/jobs/"+receiver.Next().Get("job_id").Str, "").Want(200).Get("attempts.#.time").Array()
	expect(t, "5")(len(began), nil)
	// A busy machine can only lengthen a wait, so the least that jitter allows always holds.
	for i, least := 1, 35*time.Millisecond; i < len(began); i, least = i+1, 2*least {
		if waited := began[i].Time().Sub(began[i-1].Time()); waited < least {
			t.Errorf("retry %d came after %v, want at least %v", i, waited, least)
		}
	}
}

func TestAutomaticCompactionKeepsJobs(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, append([]string{"--compaction-min-size", "16kb"}, patientAttempts...)...)
	receiver, c := harness.NewReceiver(t), server.Dial()
	receiver.Answer(harness.Hang, harness.Status(200))
	enterYard(c, receiver)
	first := receiver.Next()
	sendMany(c, 1000, func(i int) []any { return []any{"SET", "ships", i % 250, "POINT", 1, 1} })
	server.WaitMetric("latlng_compactions_total", 1)
	server.Kill()
	server.Start()
	expect(t, first.Body)(receiver.Next().Body, nil)
	server.Dial().Want(250, "SCAN", "ships", "COUNT")
}

func TestOrderSpansHooksAndADeadEndpointDelaysNoOther(t *testing.T) {
	t.Parallel()
	server, dead, live := harness.Start(t, patientAttempts...), harness.NewReceiver(t), harness.NewReceiver(t)
	dead.Answer(harness.Hang)
	live.Answer(harness.Status(500), harness.Status(200))
	c := server.Dial()
	enterYard(c, dead)
	sendMany(c, 300, func(i int) []any { return []any{"SET", "fleet", i, "POINT", 45, 45} })
	for _, name := range []string{"a", "b"} {
		c.Want(1, words("SETHOOK "+name+" "+live.URL+" WITHIN fleet DETECT enter BOUNDS 0 0 1 1")...)
	}
	c.Want("OK", "SET", "fleet", "van", "POINT", 0.5, 0.5)
	for _, hook := range []string{"a", "a", "b"} {
		expect(t, hook)(live.Next().Get("hook"), nil)
	}
}

func TestATruncatedBatchTakesItsJobWithIt(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t, patientAttempts...), harness.NewReceiver(t)
	receiver.Answer(harness.Hang)
	c := server.Dial()
	enterYard(c, receiver)
	c.Want("OK", "SET", "fleet", "latecomer", "POINT", 45, 45)
	server.Kill()
	log := filepath.Join(server.Dir, "latlng-00000001.aof")
	// The cut leaves the object's record whole, and falls in the body of its job.
	expect(t, "")("", os.Truncate(log, int64(strings.Index(readFile(t, log), `"latecomer"`))))
	server.Start()
	server.Dial().Want([]any{0, []string{"truck"}}, "SCAN", "fleet", "IDS")
	awaitQueue(t, server, "[0,1,0]")
}
