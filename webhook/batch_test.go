package webhook

import (
	"maps"
	"slices"
	"testing"
	"time"

	"latlng/internal/destination"
)

func TestABatchNeverWaitsToFillAndHasOneHooksJobs(t *testing.T) {
	r := newRig(t)
	a, b := r.hook("a", testURL, batch(3)), r.hook("b", testURL, batch(3))
	first := r.enqueue(a, "t1")
	r.wantFlying(first)
	a1, a2, b1, a3 := r.enqueue(a, "t1"), r.enqueue(a, "t1"), r.enqueue(b, "t1"), r.enqueue(a, "t1")
	got := r.serve(time.Second, always(accepted))
	if want := [][]uint64{{first}, {a1, a2}, {b1}, {a3}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("attempts: %v, want %v", got, want)
	}
}

func TestABatchKeepsToItsLimits(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL, batch(100))
	r.pause("a")
	jobs := r.crossings(10, 50, h)
	for range 5 {
		large := r.newJob(h, "large")
		large.Body = make([]byte, 400<<10)
		r.write(large)
		jobs[large.Job] = "large"
	}
	r.resume("a")
	attempts := r.serve(time.Second, func(l *lease) destination.Result {
		size := 1
		for _, j := range l.jobs {
			size += len(j.Job().Body) + 1
		}
		if len(l.jobs) > 100 || size > 1<<20 {
			t.Errorf("an attempt has %d jobs and %d bytes", len(l.jobs), size)
		}
		return accepted
	})
	inOrder(t, attempts, jobs)
	equal(t, "attempts", len(attempts), 8)
}

func TestOneBadEventOfABatchDiesAlone(t *testing.T) {
	for name, result := range map[string]destination.Result{"400": unreadable, "500": refused} {
		t.Run(name, func(t *testing.T) {
			inBothSizes(t, func(t *testing.T, r *rig) {
				h := r.hook("a", testURL, batch(50), retries(2), hold(day))
				r.pause("a")
				jobs := r.crossings(10, 7, h)
				bad := r.enqueue(h, "van3")
				maps.Copy(jobs, r.crossings(10, 7, h))
				r.resume("a")
				var arrived [][]uint64
				for range 120 {
					r.enqueue(h, "other")
					r.serve(time.Second, func(l *lease) destination.Result {
						if slices.Contains(l.numbers(), bad) {
							return result
						}
						arrived = append(arrived, l.numbers())
						return accepted
					})
				}
				inOrder(t, arrived, jobs)
				equal(t, "counts", r.counts(), Counts{DeadLetter: 1})
			})
		})
	}
}

func TestASplitSpendsNoRetry(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL, batch(64), retries(0))
	jobs := r.crossings(4, 16, h)
	var arrived [][]uint64
	r.serve(time.Second, func(l *lease) destination.Result {
		if len(l.jobs) > 4 {
			return unreadable
		}
		arrived = append(arrived, l.numbers())
		return accepted
	})
	inOrder(t, arrived, jobs)
	equal(t, "failures", r.outbox.Stats().Lanes[0].Failures, 0)
}

func TestAMessageOverWhichABrokerHangsUpDiesAlone(t *testing.T) {
	for _, budget := range []int{0, 8} {
		r := newRig(t)
		h := r.hook("a", "mqtt://broker.test/events", retries(budget))
		bad := r.enqueue(h, "large")
		r.flood(h, 99)
		r.serve(time.Hour, func(l *lease) destination.Result {
			if slices.Contains(l.numbers(), bad) {
				return refused
			}
			return accepted
		})
		equal(t, "counts", r.counts(), Counts{DeadLetter: 1})
	}
}
