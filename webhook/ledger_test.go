package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

func ids(jobs []Job) (all []string) {
	for _, j := range jobs {
		all = append(all, j.ID)
	}
	return all
}

func TestJobsByHookStatusAndObject(t *testing.T) { inBothSizes(t, testJobsByHookStatusAndObject) }

func testJobsByHookStatusAndObject(t *testing.T, r *rig) {
	a, b := r.hook("a", testURL, retries(0)), r.hook("b", "http://b.test", func(h *record.Hook) { h.Key = "boats" })
	done, dead, failing := r.enqueue(a, "t1"), r.enqueue(a, "t2"), r.enqueue(b, "t1")
	waiting, leased := r.enqueue(b, "t1"), r.enqueue(a, "t1")
	r.finish(done, accepted)
	r.finish(dead, refused)
	r.finish(failing, refused)

	for _, c := range []struct {
		filter Filter
		want   []uint64
	}{
		{Filter{}, []uint64{done, dead, failing, waiting, leased}},
		{Filter{Selector: Selector{Hook: "a"}}, []uint64{done, dead, leased}},
		{Filter{Status: StatusPending}, []uint64{waiting, leased}},
		{Filter{Status: StatusError}, []uint64{failing}},
		{Filter{Status: StatusExhausted, ID: "t2"}, []uint64{dead}},
		{Filter{Status: StatusSuccess}, []uint64{done}},
		{Filter{ID: "t1"}, []uint64{done, failing, waiting, leased}},
		{Filter{Key: "fleet", ID: "t1"}, []uint64{done, leased}},
		{Filter{Key: "boats"}, []uint64{failing, waiting}},
		{Filter{ID: "nobody"}, nil},
	} {
		var want []string
		for _, job := range c.want {
			want = append(want, idOf(job))
		}
		for _, limit := range []int{1, 2, 100} {
			if got := ids(r.list(c.filter, limit)); !slices.Equal(got, want) {
				t.Errorf("%+v by %d: %v, want %v", c.filter, limit, got, want)
			}
		}
	}

	j := r.job(failing)
	equal(t, "attempt", j.Attempts[0], Attempt{Time: moment(r.now), StatusCode: 503, Error: "HTTP 503", Reply: "busy"})
	equal(t, "a retry is ahead", j.NextRetry.After(moment(r.now)), true)
	equal(t, "body", string(j.Body), fmt.Sprintf(`{"id":"t1","job":%d}`, failing))
	r.wait(time.Second)
	r.finish(failing, accepted)
	equal(t, "the attempts of a success", len(r.job(failing).Attempts), 2)
}

func TestCountsAndOldestAge(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL)
	first, began := r.enqueue(h, "t1"), r.now
	r.wait(time.Second)
	equal(t, "with one in flight", r.counts(), Counts{Leased: 1})
	r.enqueue(h, "t1")
	equal(t, "with one behind it", r.counts(), Counts{Pending: 1, Leased: 1, OldestPending: moment(r.now)})
	r.finish(first, timedOut)
	equal(t, "with one to retry", r.counts(), Counts{Pending: 2, Retrying: 1, OldestPending: moment(began)})

	r.hook("b", testURL)
	endpoints := ask(r, func(ctx context.Context) ([]EndpointStatus, error) { return r.outbox.Endpoints(ctx, Selector{}) })
	if e := endpoints[0]; len(endpoints) != 1 || e.Hooks != 2 || e.Pending != 2 || e.Health != HealthStalled || e.LastError.Error != "timeout" {
		t.Fatalf("endpoints: %+v", endpoints)
	}
}

func TestSuccessesAreBoundedInNumberAndTime(t *testing.T) {
	r := newRig(t, func(c *Config) { c.KeepSuccesses, c.KeepSuccessesFor = 3, time.Minute })
	h := r.hook("a", testURL)
	for range 5 {
		r.wait(time.Second)
		r.finish(r.enqueue(h, "t1"), accepted)
	}
	equal(t, "kept", len(r.list(Filter{}, 10)), 3)
	r.wait(time.Minute)
	equal(t, "kept after a minute", len(r.list(Filter{}, 10)), 1)
	equal(t, "purged", r.purge(Filter{Status: StatusSuccess}), 1)
	equal(t, "kept after a purge", len(r.list(Filter{}, 10)), 0)
}

func TestBulkActionsGoInChunks(t *testing.T) {
	const jobs = 4*stepSize + 1
	r := newRig(t)
	h := r.hook("a", testURL, retries(0))
	r.flood(h, jobs)
	for r.finishAll(h, refused) > 0 {
		r.now++
	}
	equal(t, "listed", len(r.list(Filter{Status: StatusExhausted}, maxPage)), jobs)
	equal(t, "redriven", r.redrive(Filter{}), jobs)
	equal(t, "purged", r.purge(Filter{}), jobs)
	equal(t, "redrive records", len(r.fake.records(record.KindWebhookRedrive)), 3)
	equal(t, "purge records", len(r.fake.records(record.KindWebhookPurge)), 5)
	r.restart()
	equal(t, "counts", r.counts(), Counts{})
}

func TestWhatIsOutOfScopeDoesNotExist(t *testing.T) {
	r := newRig(t)
	theirs := r.hook("theirs", testURL, retries(0))
	mine := r.hook("mine", testURL, func(h *record.Hook) { h.Account = "acme" })
	done, dead, own := r.enqueue(theirs, "t1"), r.enqueue(theirs, "t2"), r.enqueue(mine, "t2")
	r.finish(done, accepted)
	r.finish(dead, refused)
	scope := Scope(func(h *record.Hook) bool { return h.Account == "acme" })
	all := Selector{Scope: scope}

	for _, f := range []Filter{{Selector: all}, {Selector: all, ID: "t2"}} {
		equal(t, "listed", fmt.Sprint(ids(r.list(f, 10))), fmt.Sprint([]string{idOf(own)}))
	}
	equal(t, "redriven", r.redrive(Filter{Selector: all}), 0)
	second := func(_ any, err error) error { return err }
	r.call(func(ctx context.Context) {
		o := r.outbox
		for i, c := range []struct{ got, want error }{
			{second(o.Hooks(ctx, Selector{scope, "theirs"})), ErrNoHook},
			{second(o.Pause(ctx, scope, "theirs", "")), ErrNoHook},
			{second(o.Test(ctx, scope, "theirs")), ErrNoHook},
			{second(o.Job(ctx, scope, idOf(done))), ErrNoJob},
			{second(o.Job(ctx, scope, idOf(dead))), ErrNoJob},
			{second(o.Job(ctx, scope, serial.ID{Start: 1, Number: own}.Job())), ErrNoJob},
			{o.RedriveJob(ctx, scope, idOf(dead)), ErrNoJob},
			{o.PurgeJob(ctx, scope, idOf(dead)), ErrNoJob},
			{o.RedriveJob(ctx, scope, idOf(own)), ErrNotFailed},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("call %d: %v, want %v", i, c.got, c.want)
			}
		}
	})
	equal(t, "purged", r.purge(Filter{Selector: all}), 1)
	equal(t, "their dead letters", r.counts().DeadLetter, 1)
}

func TestAQueryGivesUpWithItsContext(t *testing.T) {
	r := newRig(t) // whose worker makes no pass, as during a long rebuild
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.outbox.Counts(ctx, Selector{})
	equal(t, "error", err, context.Canceled)
}
