package webhook

import (
	"context"
	"fmt"
	"hash/fnv"
	"net/http"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"latlng/aof"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testStart = 0xc0ffee

// A writer stands in for the engine.
type writer struct {
	log    aof.Log
	outbox *Outbox
	number uint64
	clock  func() int64
}

func (w *writer) write(records ...record.Record) {
	batch := encode(records...)
	w.outbox.Submit(w.log.Append(batch), batch)
}

// hook registers a hook after applying the edits.
func (w *writer) hook(name, url string, edits ...func(*record.Hook)) *record.Hook {
	w.number++
	h := &record.Hook{ID: w.number, Name: name, Key: "fleet", Delivery: record.Delivery{URLs: []string{url}}}
	for _, edit := range edits {
		edit(h)
	}
	w.write(&record.SetHook{Hook: *h})
	return h
}

func subscription(h *record.Hook) { h.Kind = record.Subscription }

func retries(n int) func(*record.Hook) {
	return func(h *record.Hook) { h.Delivery.HasRetries, h.Delivery.Retries = true, n }
}

func (w *writer) newJob(h *record.Hook, object string) *record.WebhookEnqueue {
	w.number += 2
	job := &record.WebhookEnqueue{
		Job: w.number, Event: w.number - 1, Start: testStart, Hook: h.ID, Lane: h.Lane(), Time: w.clock(),
		Account: []byte(h.Account), Key: []byte(h.Key), ID: []byte(object), Body: fmt.Appendf(nil, `{"id":%q,"job":%d}`, object, w.number),
	}
	if h.Ordered() {
		digest := fnv.New64a()
		fmt.Fprint(digest, h.Delivery.URLs, "/", object)
		job.Order = digest.Sum64()
	}
	return job
}

func (w *writer) enqueue(h *record.Hook, object string) uint64 {
	job := w.newJob(h, object)
	w.write(job)
	return job.Job
}

// flood enqueues one job for each of n objects.
func (w *writer) flood(h *record.Hook, n int) {
	for chunk := 0; chunk < n; chunk += 500 {
		var jobs []record.Record
		for i := chunk; i < min(n, chunk+500); i++ {
			jobs = append(jobs, w.newJob(h, fmt.Sprint("truck", i)))
		}
		w.write(jobs...)
	}
}

func idOf(job uint64) string { return serial.ID{Start: testStart, Number: job}.Job() }

// A rig drives a worker pass by pass, with its own clock and no network.
type rig struct {
	writer
	t      testing.TB
	config Config
	fake   *fakeLog
	worker *worker
	now    int64
	next   int64    // as the last pass returned
	flying []*lease // in the order in which they were launched
}

func newRig(tb testing.TB, edits ...func(*Config)) *rig {
	r := &rig{t: tb, config: DefaultConfig(), fake: newFakeLog(), now: time.Now().Add(time.Hour).UnixNano()}
	r.config.Log, r.clock = r.fake, func() int64 { return r.now }
	for _, edit := range edits {
		edit(&r.config)
	}
	r.log = r.config.Log
	r.start()
	tb.Cleanup(r.kill)
	return r
}

func (r *rig) start() {
	var err error
	if r.outbox, r.worker, err = prepare(r.config); err != nil {
		r.t.Fatal(err)
	}
	r.worker.launch = func(l *lease) { r.flying = append(r.flying, l) }
	r.worker.load()
}

// kill stops the worker without letting it tidy up.
func (r *rig) kill() {
	r.outbox.abort()
	_ = r.worker.store.close()
	r.flying = nil
}

func (r *rig) restart() {
	r.kill()
	r.start()
}

func (r *rig) pass() {
	r.t.Helper()
	if r.next = r.worker.pass(r.now); r.worker.store.err != nil {
		r.t.Fatal(r.worker.store.err)
	}
}

// run makes passes until the worker would sleep.
func (r *rig) run() {
	r.t.Helper()
	for r.pass(); r.next != 0 && r.next <= r.now; {
		r.pass()
	}
}

func (r *rig) wait(d time.Duration) {
	r.t.Helper()
	r.now += int64(d)
	r.run()
}

// call runs a query or an action, making the passes that it needs.
func (r *rig) call(f func(ctx context.Context)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(context.Background())
	}()
	for {
		select {
		case <-done:
			r.run()
			return
		case <-r.worker.mailbox.wake:
			r.run()
		}
	}
}

// ask is call for what must succeed.
func ask[T any](r *rig, f func(context.Context) (T, error)) (result T) {
	r.t.Helper()
	var err error
	if r.call(func(ctx context.Context) { result, err = f(ctx) }); err != nil {
		r.t.Fatal(err)
	}
	return result
}

func (r *rig) counts() Counts {
	return ask(r, func(ctx context.Context) (Counts, error) { return r.outbox.Counts(ctx, Selector{}) })
}

func (r *rig) hooks(name string) []HookStatus {
	return ask(r, func(ctx context.Context) ([]HookStatus, error) { return r.outbox.Hooks(ctx, Selector{Hook: name}) })
}

func (r *rig) job(number uint64) Job {
	return ask(r, func(ctx context.Context) (Job, error) { return r.outbox.Job(ctx, nil, idOf(number)) })
}

// list reads every page.
func (r *rig) list(f Filter, limit int) (jobs []Job) {
	for cursor := uint64(0); ; {
		page := ask(r, func(ctx context.Context) (Page, error) { return r.outbox.Jobs(ctx, f, cursor, limit) })
		jobs = append(jobs, page.Jobs...)
		if cursor = page.Cursor; cursor == 0 {
			return jobs
		}
	}
}

func (r *rig) redrive(f Filter) int {
	return ask(r, func(ctx context.Context) (int, error) { return r.outbox.Redrive(ctx, f) })
}

func (r *rig) purge(f Filter) int {
	return ask(r, func(ctx context.Context) (int, error) { return r.outbox.Purge(ctx, f) })
}

func (r *rig) pause(name string) bool {
	return ask(r, func(ctx context.Context) (bool, error) { return r.outbox.Pause(ctx, nil, name, "by hand") })
}

func (r *rig) resume(name string) bool {
	return ask(r, func(ctx context.Context) (bool, error) { return r.outbox.Resume(ctx, nil, name) })
}

var (
	accepted = outcome{Attempt: record.Attempt{Status: http.StatusOK}}
	refused  = outcome{Attempt: record.Attempt{Status: http.StatusServiceUnavailable, Error: "HTTP 503", Reply: "busy"}}
	timedOut = outcome{Attempt: record.Attempt{Error: "timeout"}, timedOut: true}
	gone     = outcome{Attempt: record.Attempt{Status: http.StatusGone, Error: "HTTP 410"}, gone: true}
)

// report ends the attempts that match, without a pass.
func (r *rig) report(o outcome, match func(*lease) bool) (n int) {
	o.Time = r.now
	r.flying = slices.DeleteFunc(r.flying, func(l *lease) bool {
		if !match(l) {
			return false
		}
		n++
		l.outcome = o
		r.worker.mailbox.report(l)
		return true
	})
	return n
}

func (r *rig) finish(job uint64, o outcome) {
	r.t.Helper()
	r.run()
	if r.report(o, func(l *lease) bool { return l.job.Job == job }) != 1 {
		r.t.Fatalf("job %d is not in flight", job)
	}
	r.run()
}

// finishAll ends the attempts in flight for one hook, or all if it is nil, and counts them.
func (r *rig) finishAll(h *record.Hook, o outcome) int {
	r.run()
	defer r.run()
	return r.report(o, func(l *lease) bool { return h == nil || l.job.Hook == h.ID })
}

func (r *rig) flyingFor(h *record.Hook) (n int) {
	r.run()
	for _, l := range r.flying {
		if l.job.Hook == h.ID {
			n++
		}
	}
	return n
}

func (r *rig) wantFlying(want ...uint64) {
	r.t.Helper()
	r.run()
	var got []uint64
	for _, l := range r.flying {
		got = append(got, l.job.Job)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.t.Fatalf("in flight: %v, want %v", got, want)
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}
