package webhook

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"latlng/internal/destination"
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
	equal(t, "the batch that a job behind a dead letter waits for", r.flying[0].seq, r.fake.last)
	equal(t, "redriven", r.redrive(Filter{}), 1)
	r.wantFlying(first, second)
	r.finish(second, accepted)
	r.wantFlying(first, third)
	r.restart()
	r.wait(0)
	equal(t, "the budget of a redriven job", r.job(first).Failures, 0)
}

func TestPausedJobsHoldUpNothingAndKeepTheirOrder(t *testing.T) {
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

// inOrder fails unless the attempts had each of the jobs once, and those of one object in order.
func inOrder(t *testing.T, attempts [][]uint64, objects map[uint64]string) {
	t.Helper()
	last, sent := map[string]uint64{}, 0
	for _, job := range slices.Concat(attempts...) {
		if object, wanted := objects[job]; wanted {
			if job <= last[object] {
				t.Fatalf("job %d of %s came after job %d", job, object, last[object])
			}
			last[object], sent = job, sent+1
		}
	}
	equal(t, "jobs sent", sent, len(objects))
}

// crossings enqueues rounds of jobs for some objects, with the hooks in turn.
func (w *writer) crossings(objects, rounds int, hooks ...*record.Hook) map[uint64]string {
	jobs := map[uint64]string{}
	for round := range rounds {
		for i := range objects {
			jobs[w.enqueue(hooks[round%len(hooks)], fmt.Sprint("van", i))] = fmt.Sprint("van", i)
		}
	}
	return jobs
}

func TestAStuckObjectAPausedHookAndASlowOneDoNotStopTheWindow(t *testing.T) {
	for name, block := range map[string]func(*rig){
		"an object that waits for a retry": func(r *rig) {
			h := r.hook("other", testURL)
			r.finish(r.enqueue(h, "van0"), notFound)
			r.crossings(1, 200, h)
		},
		"an object whose attempt hangs": func(r *rig) { r.crossings(1, 200, r.hook("other", testURL)) },
		"many objects that wait for a retry": func(r *rig) {
			r.flood(r.hook("other", testURL), 200)
			r.serve(time.Second, always(notFound))
		},
		"a paused hook": func(r *rig) {
			h := r.hook("other", testURL)
			r.pause("other")
			r.flood(h, 200)
		},
		"a hook with a rate": func(r *rig) {
			r.flood(r.hook("other", testURL, func(h *record.Hook) { h.Delivery.Rate = 0.001 }), 200)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSizedRig(t, tiny, func(c *Config) { c.InitialBackoff = time.Minute })
			block(r)
			h := r.hook("a", testURL)
			r.enqueue(h, "free")
			r.run()
			r.wait(time.Second)
			equal(t, "in flight", r.flyingFor(h), 1)
		})
	}
}

func TestTheOrdinaryPathRunsNoSQLForEachJob(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL)
	r.pause("a")
	const jobs = 20_000
	r.flood(h, jobs)
	r.resume("a")
	equal(t, "attempts", len(r.serve(time.Minute, always(accepted))), jobs)
	var changes int
	if r.worker.store.One("SELECT total_changes()", nil, &changes); changes == 0 || changes > jobs/100 {
		t.Errorf("%d rows were written for %d jobs", changes, jobs)
	}
}

func TestAHookKeepsItsOrderAcrossAChangeOfURL(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		const old = "http://old.test"
		h, stays := r.hook("a", old, retries(record.Forever)), r.hook("stays", old, retries(record.Forever))
		jobs := r.crossings(5, 10, h)
		r.flood(stays, 20)
		r.serve(time.Second, always(refused))
		for r.wait(time.Minute); r.flyingFor(h) == 0; r.wait(time.Minute) {
			r.finishAll(stays, refused)
		}
		hanging := len(r.flying)
		r.moveTo(h, testURL)
		maps.Copy(jobs, r.crossings(5, 10, h))
		r.run()
		for _, l := range r.flying[hanging:] {
			equal(t, "the hook of an attempt beside those to the old URL", l.hook.definition.Name, "stays")
		}
		r.finishAll(nil, refused)
		var arrived [][]uint64
		r.serve(time.Second, func(l *lease) destination.Result { // less than their backoff
			if l.settings.urls != testURL {
				return refused
			}
			arrived = append(arrived, l.numbers())
			return accepted
		})
		inOrder(t, arrived, jobs)
	})
}

func TestRedrivenJobsGoOldestFirstAcrossHooks(t *testing.T) {
	for _, before := range []string{"nothing", "a compaction", "a snapshot of format 1"} {
		t.Run("after "+before, func(t *testing.T) {
			inBothSizes(t, func(t *testing.T, r *rig) {
				enter, exit := r.hook("enter", testURL, retries(0)), r.hook("exit", testURL, retries(0))
				jobs := r.crossings(20, 4, enter, exit)
				r.serve(time.Second, always(refused))
				if before != "nothing" {
					equal(t, "error", r.fake.compact(), nil)
					if before != "a compaction" {
						r.fake.clearOrder()
					}
					r.restart()
				}
				equal(t, "redriven", r.redrive(Filter{}), len(jobs))
				inOrder(t, r.serve(time.Second, func(l *lease) destination.Result {
					for _, other := range r.flying {
						if other != l && jobs[other.jobs[0].Number] == jobs[l.jobs[0].Number] {
							t.Fatalf("jobs %v and %v are in flight together", l.numbers(), other.numbers())
						}
					}
					return accepted
				}), jobs)
			})
		})
	}
}

func TestPurgeOfALeasedJobHoldsItsLineUntilTheAttemptEnds(t *testing.T) {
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

func TestResumingManyHooksDoesNotReadTheirBacklogOnceForEach(t *testing.T) {
	r := newRig(t)
	var hooks []*record.Hook
	for i := range 100 {
		hooks = append(hooks, r.hook(fmt.Sprint(i), testURL))
		r.pause(fmt.Sprint(i))
	}
	jobs := map[uint64]string{}
	for i := range 30_000 {
		jobs[r.enqueue(hooks[i%100], fmt.Sprint("van", i%1000))] = fmt.Sprint("van", i%1000)
	}
	for _, h := range hooks {
		r.resume(h.Name)
		r.now += int64(time.Millisecond)
	}
	inOrder(t, r.serve(time.Minute, always(accepted)), jobs)
	var changes int
	if r.worker.store.One("SELECT total_changes()", nil, &changes); changes > 500 {
		t.Errorf("%d rows were written", changes)
	}
}
