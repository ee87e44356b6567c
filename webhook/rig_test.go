package webhook

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"latlng/aof"
	"latlng/internal/destination"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testStart = 0xc0ffee

// A writer stands in for the engine.
type writer struct {
	log    aof.Log
	outbox *Outbox
	number uint64
	clock  func() int64
	packer record.Packer
}

func (w *writer) write(records ...record.Record) {
	batch := encode(records...)
	w.outbox.Submit(w.log.Append(w.packer.Pack(batch)), batch)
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

func hold(d time.Duration) func(*record.Hook) {
	return func(h *record.Hook) { h.Delivery.HasHold, h.Delivery.Hold = true, d }
}

func batch(n int) func(*record.Hook) { return func(h *record.Hook) { h.Delivery.Batch = n } }

// moveTo changes a hook's URL.
func (w *writer) moveTo(h *record.Hook, url string) {
	h.Delivery.URLs = []string{url}
	w.write(&record.SetHook{Hook: *h})
}

func (w *writer) newJob(h *record.Hook, object string) *record.WebhookEnqueue {
	w.number += 2
	job := &record.WebhookEnqueue{
		Job: w.number, Event: w.number - 1, Start: testStart, Hook: h.ID, Lane: h.Lane(), Time: w.clock(),
		Account: []byte(h.Account), Key: []byte(h.Key), ID: []byte(object), Body: fmt.Appendf(nil, `{"id":%q,"job":%d}`, object, w.number),
	}
	if h.Ordered() {
		job.Order = 1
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
	sizes  sizes
	fake   *fakeLog
	worker *worker
	now    int64
	next   int64    // as the last pass returned
	flying []*lease // in the order in which they were launched
}

// tiny sizes put a few jobs in each chunk and each window, so that a small test uses every place.
var tiny = sizes{store.Limits{ChunkBytes: 300, TailBytes: 1000}, schedule.Limits{WindowBytes: 2000, WindowsBytes: 4000, Step: 3}}

func newRig(tb testing.TB, edits ...func(*Config)) *rig {
	return newSizedRig(tb, defaultSizes, edits...)
}

func newSizedRig(tb testing.TB, s sizes, edits ...func(*Config)) *rig {
	r := &rig{t: tb, config: DefaultConfig(), sizes: s, fake: newFakeLog(), now: time.Now().Add(time.Hour).UnixNano()}
	r.config.Log, r.clock = r.fake, func() int64 { return r.now }
	for _, edit := range edits {
		edit(&r.config)
	}
	r.log = r.config.Log
	r.start()
	r.run()
	tb.Cleanup(r.kill)
	return r
}

// inBothSizes runs a test whose result must not depend on where the jobs are kept.
func inBothSizes(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("in the window", func(t *testing.T) { test(t, newRig(t)) })
	t.Run("in chunks and rows", func(t *testing.T) { test(t, newSizedRig(t, tiny)) })
}

func (r *rig) start() {
	var err error
	if r.outbox, r.worker, err = prepare(r.config, r.sizes); err != nil {
		r.t.Fatal(err)
	}
	r.worker.launch = func(l *lease) { r.flying = append(r.flying, l) }
}

// kill stops the worker without letting it tidy up.
func (r *rig) kill() {
	r.outbox.abort()
	r.worker.discard()
	if j := r.worker.journal; j != nil {
		_ = j.Close() // it may be closed already
	}
	r.flying = nil
}

func (r *rig) restart() {
	r.kill()
	r.start()
}

func (r *rig) pass() {
	r.t.Helper()
	// Waiting for the loader's next portion makes each pass do the same in every run.
	for l := r.worker.loader; l != nil && l.stage != knowsPending && len(l.portions) == 0; {
		runtime.Gosched()
	}
	if r.next = r.worker.pass(r.now); r.worker.store.Err() != nil {
		r.t.Fatal(r.worker.store.Err())
	}
}

// run makes passes until the worker would sleep.
func (r *rig) run() {
	r.t.Helper()
	r.pass()
	for passes := 0; r.next != 0 && r.next <= r.now || r.worker.loader != nil; passes++ {
		if r.pass(); passes > 100_000 {
			r.t.Fatal("the worker never rests")
		}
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
	accepted    = destination.Result{Status: http.StatusOK}
	refused     = destination.Result{Fault: destination.Unavailable, Status: http.StatusServiceUnavailable, Error: "HTTP 503", Reply: []byte("busy")}
	unreachable = destination.Result{Fault: destination.Unreachable, Error: "connection refused"}
	timedOut    = destination.Result{Fault: destination.Timeout, Error: "timeout"}
	throttled   = destination.Result{Fault: destination.Throttled, Status: http.StatusTooManyRequests, Error: "HTTP 429"}
	notFound    = destination.Result{Fault: destination.Rejected, Status: http.StatusNotFound, Error: "HTTP 404"}
	unreadable  = destination.Result{Fault: destination.Unreadable, Status: http.StatusBadRequest, Error: "HTTP 400"}
	gone        = destination.Result{Fault: destination.Gone, Status: http.StatusGone, Error: "HTTP 410"}
	shortage    = destination.Result{Fault: destination.Shortage, Error: "too many open files"}
)

func (l *lease) numbers() (all []uint64) {
	for _, j := range l.jobs {
		all = append(all, j.Number)
	}
	return all
}

// report ends the attempts that match, without a pass.
func (r *rig) report(result destination.Result, match func(*lease) bool) (n int) {
	r.flying = slices.DeleteFunc(r.flying, func(l *lease) bool {
		if !match(l) {
			return false
		}
		n++
		l.outcome = outcome{began: r.now, ended: r.now, results: slices.Repeat([]destination.Result{result}, len(l.jobs)), timedOut: result.Fault == destination.Timeout}
		r.worker.mailbox.report(l)
		return true
	})
	return n
}

// serve plays a receiver for a while, and returns the jobs of each attempt that it saw. Each takes a
// millisecond.
func (r *rig) serve(d time.Duration, answer func(*lease) destination.Result) (attempts [][]uint64) {
	for end := r.now + int64(d); ; {
		if r.run(); len(r.flying) == 0 {
			if r.next == 0 || r.next >= end {
				r.now = max(r.now, end)
				return attempts
			}
			r.now = r.next
			continue
		}
		r.now += int64(time.Millisecond)
		for _, l := range slices.Clone(r.flying) {
			attempts = append(attempts, l.numbers())
			r.report(answer(l), func(other *lease) bool { return other == l })
		}
	}
}

func always(result destination.Result) func(*lease) destination.Result {
	return func(*lease) destination.Result { return result }
}

func (r *rig) finish(job uint64, o destination.Result) {
	r.t.Helper()
	r.run()
	if r.report(o, func(l *lease) bool { return l.jobs[0].Number == job }) != 1 {
		r.t.Fatalf("job %d is not in flight", job)
	}
	r.run()
}

// finishAll ends the attempts in flight for one hook, or all if it is nil, and counts them.
func (r *rig) finishAll(h *record.Hook, o destination.Result) int {
	r.run()
	defer r.run()
	return r.report(o, func(l *lease) bool { return h == nil || l.jobs[0].Hook == h.ID })
}

func (r *rig) flyingFor(h *record.Hook) (n int) {
	r.run()
	for _, l := range r.flying {
		if l.jobs[0].Hook == h.ID {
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
		got = append(got, l.numbers()...)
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
