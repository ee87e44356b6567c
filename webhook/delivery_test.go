package webhook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"latlng/internal/storage/record"
)

// A running is an outbox with its goroutines, and a real network.
type running struct {
	writer
	t    *testing.T
	fake *fakeLog
}

func run(t *testing.T, edits ...func(*Config)) *running {
	r := &running{t: t, fake: newFakeLog()}
	config := DefaultConfig()
	config.Log, config.InitialBackoff = r.fake, time.Millisecond
	for _, edit := range edits {
		edit(&config)
	}
	var err error
	if r.outbox, err = Open(config); err != nil {
		t.Fatal(err)
	}
	r.log, r.clock = config.Log, func() int64 { return time.Now().UnixNano() }
	t.Cleanup(r.close)
	return r
}

// close abandons any attempt in flight.
func (r *running) close() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	equal(r.t, "the error of Close", r.outbox.Close(ctx), nil)
}

// awaitRecord returns the first record of a kind, once there is one.
func (r *running) awaitRecord(kind record.Kind) record.Record {
	for {
		var seen uint64
		r.fake.change(func() { seen = r.fake.last })
		if all := r.fake.records(kind); len(all) > 0 {
			return all[0]
		}
		r.fake.await(func() bool { return r.fake.last > seen })
	}
}

func (r *running) awaitDeadLetter() record.Attempt {
	return r.awaitRecord(record.KindWebhookDeadLetter).(*record.WebhookDeadLetter).Attempt
}

type arrival struct {
	header http.Header
	body   []byte
}

func receive(t *testing.T, answer http.HandlerFunc) (url string, arrivals chan arrival) {
	arrivals = make(chan arrival, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{r.Header, body}
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, arrivals
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func verifies(t *testing.T, secret string, a arrival) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	return verifier.Verify(a.body, a.header) == nil
}

func TestHeadersAndSignatures(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusNoContent))
	r := run(t)
	secret, old := NewSecret(), NewSecret()
	h := r.hook("a", url, func(h *record.Hook) {
		d := &h.Delivery
		d.Secret, d.OldSecret, d.OldSecretUntil = secret, old, time.Now().Add(time.Hour).UnixNano()
		d.Headers = []record.Pair{{Name: "X-Token", Value: "sesame"}}
	})
	job := r.enqueue(h, "t1")
	a := <-arrivals
	for name, want := range map[string]string{
		"Content-Type": "application/json", "X-Token": "sesame", "X-LatLng-Job-Id": idOf(job),
		"X-LatLng-Event-Id": "evt_0000000000c0ffee_2", "webhook-id": "evt_0000000000c0ffee_2",
	} {
		equal(t, name, a.header.Get(name), want)
	}
	equal(t, "new, old and foreign secrets", [3]bool{verifies(t, secret, a), verifies(t, old, a), verifies(t, NewSecret(), a)}, [3]bool{true, true, false})
	r.awaitRecord(record.KindWebhookAck)

	older := NewSecret()
	h.Delivery.OldSecretUntil, h.Delivery.OlderSecrets = r.clock(), []record.Secret{{Value: older, Until: r.clock() + int64(time.Hour)}}
	r.write(&record.SetHook{Hook: *h})
	result, err := r.outbox.Test(t.Context(), nil, "a")
	equal(t, "error", err, nil)
	equal(t, "status", result.Attempt.StatusCode, http.StatusNoContent)
	a = <-arrivals
	equal(t, "new, lapsed and older secrets", [3]bool{verifies(t, secret, a), verifies(t, old, a), verifies(t, older, a)}, [3]bool{true, false, true})
	equal(t, "marked", bytes.HasPrefix(a.body, []byte(`{"test":true,`)) && bytes.Contains(a.body, []byte(result.EventID)), true)
}

func TestNothingLeavesBeforeItsBatchIsSynced(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusOK))
	r := run(t)
	h := r.hook("a", url)
	r.fake.change(func() { r.fake.holdSync = true })
	r.enqueue(h, "t1")
	r.fake.await(func() bool { return r.fake.waiters > 0 })
	equal(t, "arrivals before the sync", len(arrivals), 0)
	r.fake.change(func() { r.fake.holdSync = false })
	<-arrivals
}

func TestAFailedLogStopsDelivery(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusOK))
	r := run(t)
	h := r.hook("a", url)
	r.fake.change(func() { r.fake.holdSync = true })
	r.enqueue(h, "t1")
	r.fake.await(func() bool { return r.fake.waiters > 0 })
	r.fake.fail(io.ErrShortWrite)
	<-r.outbox.stopped
	if _, err := r.outbox.Counts(t.Context(), Selector{}); !errors.Is(err, ErrUnavailable) || !errors.Is(err, io.ErrShortWrite) {
		t.Fatalf("a query gave %v", err)
	}
	equal(t, "arrivals", len(arrivals), 0)
}

func TestALeaseShorterThanTheTimeout(t *testing.T) {
	url, _ := receive(t, hang)
	r := run(t, func(c *Config) { c.Lease, c.Timeout = 20*time.Millisecond, time.Hour })
	r.enqueue(r.hook("a", url, retries(1)), "t1")
	equal(t, "error", r.awaitDeadLetter().Error, leaseExpired)
	s := r.outbox.Stats()
	for ; s.Lanes[0].Attempts < 2; s = r.outbox.Stats() {
		_, _ = r.outbox.Counts(t.Context(), Selector{}) // the figures are published before it is answered
	}
	equal(t, "stats", s.Lanes[0], LaneStats{DeadLetter: 1, Attempts: 2, Failures: 2, Retries: 1, DeadLetters: 1})
}

func TestFailoverPastARefusalAndAHang(t *testing.T) {
	refusing, _ := receive(t, status(http.StatusGone))
	hanging, _ := receive(t, hang)
	healthy, arrivals := receive(t, status(http.StatusOK))
	r := run(t)
	r.enqueue(r.hook("a", refusing, func(h *record.Hook) {
		h.Delivery.URLs, h.Delivery.Timeout = []string{refusing, hanging, healthy}, 400*time.Millisecond
	}), "t1")
	<-arrivals
	r.awaitRecord(record.KindWebhookAck)
	equal(t, "pauses", len(r.fake.records(record.KindWebhookPause)), 0)
}

func TestRetryAfterAndGone(t *testing.T) {
	busy, _ := receive(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		http.Error(w, "later\xff", http.StatusTooManyRequests)
	})
	r := run(t)
	r.enqueue(r.hook("a", busy), "t1")
	retry := r.awaitRecord(record.KindWebhookRetryScheduled).(*record.WebhookRetryScheduled)
	equal(t, "delay", time.Duration(retry.Due-retry.Attempt.Time)-retry.Attempt.Duration, 2*time.Minute)
	equal(t, "reply", retry.Attempt.Reply, "later\uFFFD\n")

	away, _ := receive(t, status(http.StatusGone))
	r.enqueue(r.hook("b", away), "t1")
	equal(t, "reason", r.awaitRecord(record.KindWebhookPause).(*record.WebhookPause).Reason, goneReason)
}

func TestCloseAbandonsAnAttemptWithoutSpendingItsBudget(t *testing.T) {
	url, arrivals := receive(t, hang)
	r := run(t)
	r.enqueue(r.hook("a", url, retries(0)), "t1")
	<-arrivals
	r.close()
	equal(t, "batches in the log", r.fake.last, 2)
	if _, err := r.outbox.Counts(t.Context(), Selector{}); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("a query gave %v", err)
	}
}

func TestCloseLetsAnAttemptFinish(t *testing.T) {
	release := make(chan struct{})
	url, arrivals := receive(t, func(http.ResponseWriter, *http.Request) { <-release })
	r := run(t)
	r.enqueue(r.hook("a", url), "t1")
	<-arrivals
	r.outbox.drain()
	close(release)
	equal(t, "error", r.outbox.Close(t.Context()), nil)
	equal(t, "acks", len(r.fake.records(record.KindWebhookAck)), 1)
}

func TestCredentialsAreNeverShown(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusOK))
	var logged bytes.Buffer
	r := run(t, func(c *Config) {
		c.DenyNetworks, c.Logger = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, slog.New(slog.NewTextHandler(&logged, nil))
	})
	job := r.enqueue(r.hook("a", strings.Replace(url, "//", "//user:sesame@", 1), retries(0)), "t1")
	failure := r.awaitDeadLetter().Error
	listed, err := r.outbox.Job(t.Context(), nil, idOf(job))
	equal(t, "error", err, nil)
	r.close()
	equal(t, "arrivals", len(arrivals), 0)
	equal(t, "endpoint", listed.Endpoint, url+"/")
	if text := failure + logged.String(); strings.Contains(text, "sesame") || strings.Count(text, "denied network") != 2 {
		t.Fatalf("error and log: %s", text)
	}
}

func TestASQLiteErrorRebuildsTheQueue(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusOK))
	path := filepath.Join(t.TempDir(), "what?a#name 100%.sqlite")
	equal(t, "error", os.WriteFile(path, []byte("not a database"), 0o644), nil)
	r := run(t, func(c *Config) { c.Path = path })
	h := r.hook("a", url)
	_, err := r.outbox.Pause(t.Context(), nil, "a", "")
	equal(t, "error", err, nil)
	r.flood(h, 20)
	for round := range uint64(2) { // the second rebuild is delayed, and drops the intake meanwhile
		err = r.outbox.mail.ask(t.Context(), knowsAll, func(w *worker) (bool, error) {
			w.store.Script("DROP TABLE dead")
			w.store.RemoveDead([]uint64{1})
			return true, nil
		})
		equal(t, "the error of the query", err, errRebuilding)
		r.flood(h, 10)
		counts, err := r.outbox.Counts(t.Context(), Selector{})
		for ; errors.Is(err, ErrUnavailable); counts, err = r.outbox.Counts(t.Context(), Selector{}) {
			time.Sleep(firstRepairDelay / 10)
		}
		equal(t, "pending", counts.Pending, 30+10*int(round))
		equal(t, "queue errors", r.outbox.Stats().QueueErrors, round+1)
	}
	_, err = r.outbox.Resume(t.Context(), nil, "a")
	equal(t, "error", err, nil)
	seen := map[string]bool{}
	for len(seen) < 40 {
		seen[string((<-arrivals).body)] = true
	}
}

func TestDeliveriesAndPurgesGoOnWhenTheFileCannotGrow(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusOK))
	path := filepath.Join(t.TempDir(), "queue.sqlite")
	r := run(t, func(c *Config) { c.Path = path })
	kept, purged := r.hook("kept", url), r.hook("purged", url)
	for _, name := range []string{"kept", "purged"} {
		_, err := r.outbox.Pause(t.Context(), nil, name, "")
		equal(t, "error", err, nil)
	}
	inStore := func(f func(w *worker)) {
		_ = r.outbox.mail.ask(t.Context(), knowsAll, func(w *worker) (bool, error) { f(w); return true, nil }) // f may break it
	}
	counted := func(queueErrors uint64) Counts {
		for {
			counts, err := r.outbox.Counts(t.Context(), Selector{})
			if err == nil && r.outbox.Stats().QueueErrors == queueErrors {
				return counts
			}
		}
	}
	inStore(func(w *worker) { w.store.Script("PRAGMA max_page_count = 1") })
	r.flood(kept, 500)
	r.flood(purged, 20_000)
	equal(t, "pending", counted(1).Pending, 20_500)
	_, err := os.Stat(path)
	equal(t, "the file has made room for the log", errors.Is(err, os.ErrNotExist), true)

	n, err := r.outbox.Purge(t.Context(), Filter{Selector: Selector{Hook: "purged"}})
	equal(t, "purged", n, 20_000)
	equal(t, "error", err, nil)

	inStore((*worker).checkDisk)
	equal(t, "pending once the disk has room", counted(1).Pending, 500)
	_, err = os.Stat(path)
	equal(t, "the error of the file", err, nil)
	_, err = r.outbox.Resume(t.Context(), nil, "kept")
	equal(t, "error", err, nil)
	for range 500 {
		<-arrivals
	}
}

func TestAnOutboxThatIsNeverStartedSendsAndLogsNothing(t *testing.T) {
	url, arrivals := receive(t, status(http.StatusOK))
	r := run(t, func(c *Config) { c.Start = make(chan struct{}) })
	r.enqueue(r.hook("a", url), "t1")
	equal(t, "error", r.outbox.Close(t.Context()), nil)
	equal(t, "arrivals and batches", [2]int{len(arrivals), int(r.fake.last)}, [2]int{0, 2})
}
