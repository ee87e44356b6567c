package webhook

import (
	"context"
	"testing"
	"time"

	"latlng/internal/storage/record"
)

const testURL = "http://receiver.test/events"

func TestOrderHoldsAcrossHooksAndRetries(t *testing.T) {
	r := newRig(t)
	a, b := r.hook("a", testURL), r.hook("b", testURL)
	first, second, third, other := r.enqueue(b, "t1"), r.enqueue(a, "t1"), r.enqueue(b, "t1"), r.enqueue(a, "t2")
	r.wantFlying(first, other)
	r.finish(first, refused)
	r.wantFlying(other)
	r.wait(200 * time.Millisecond)
	r.finish(first, accepted)
	r.wantFlying(second, other)
	r.finish(second, accepted)
	r.wantFlying(third, other)
}

func TestUnorderedJobsGoTogether(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL, func(h *record.Hook) { h.Delivery.Order = record.OrderNone })
	r.wantFlying(r.enqueue(h, "t1"), r.enqueue(h, "t1"))
}

func TestDeadAndRedrivenJobsBlockNothing(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL, retries(0))
	first, second, third := r.enqueue(h, "t1"), r.enqueue(h, "t1"), r.enqueue(h, "t1")
	r.finish(first, refused)
	r.wantFlying(second)
	equal(t, "the gate of a job behind a dead letter", r.flying[0].gate, r.fake.last)
	equal(t, "redriven", r.redrive(Filter{}), 1)
	r.wantFlying(first, second)
	r.finish(second, accepted)
	r.wantFlying(first, third)
	r.restart()
	r.wait(0)
	equal(t, "the budget of a redriven job", r.job(first).Failures, 0)
}

func TestPausedJobsStepAsideAndKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	a, b := r.hook("a", testURL), r.hook("b", testURL)
	a1, a2, b1 := r.enqueue(a, "t1"), r.enqueue(a, "t1"), r.enqueue(b, "t1")
	r.finish(a1, refused)
	equal(t, "changed", r.pause("a"), true)
	equal(t, "changed again", r.pause("a"), false)
	a3 := r.enqueue(a, "t1")
	r.wait(time.Minute)
	r.wantFlying(b1)
	equal(t, "changed", r.resume("a"), true)
	r.wantFlying(b1) // still one at a time
	r.finish(b1, accepted)
	for _, job := range []uint64{a1, a2, a3} {
		r.wantFlying(job)
		r.finish(job, accepted)
	}
}

func TestPauseOfALargeBacklog(t *testing.T) {
	r := newRig(t)
	a, b := r.hook("a", testURL), r.hook("b", testURL)
	first := r.enqueue(a, "t1")
	for range 3 * stepSize {
		r.enqueue(a, "t1")
	}
	behind := r.enqueue(b, "t1")
	r.finish(first, refused)
	r.pause("a")
	r.finish(behind, accepted)
	r.resume("a")
	r.wait(time.Second)
	r.wantFlying(first)
}

func TestALargeBacklogStartsBeforeAllOfItHasRejoined(t *testing.T) {
	r := newRig(t)
	a := r.hook("a", testURL)
	failing := r.enqueue(a, "t1")
	r.finish(failing, refused)
	r.pause("a")
	r.enqueue(a, "t1")
	free := r.enqueue(a, "t2")
	for range 20 * stepSize {
		r.enqueue(a, "t2")
	}
	r.run()
	h := r.worker.hooks[int64(a.ID)]
	r.worker.setPause(&record.WebhookPause{Hook: a.ID}, r.fake.last, r.now)
	for len(r.flying) == 0 {
		r.pass()
	}
	equal(t, "still rejoining", h.sweep != nil, true)
	r.wantFlying(free)
}

func TestPurgeOfALeasedJobHoldsItsChainUntilTheAttemptEnds(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL)
	first, second := r.enqueue(h, "t1"), r.enqueue(h, "t1")
	r.run()
	r.call(func(ctx context.Context) { equal(t, "error", r.outbox.PurgeJob(ctx, nil, idOf(first)), nil) })
	r.wantFlying(first)
	r.finish(first, refused)
	r.wantFlying(second)
	equal(t, "retries logged", len(r.fake.records(record.KindWebhookRetryScheduled)), 0)
}
