package webhook

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"latlng/internal/destination"
	"latlng/internal/storage/record"
)

const day = 24 * time.Hour

func TestAHeldBacklogRidesOutAnOutage(t *testing.T) {
	for name, failure := range map[string]destination.Result{"no connection": unreachable, "503": refused, "timeout": timedOut, "429": throttled} {
		t.Run(name, func(t *testing.T) {
			inBothSizes(t, func(t *testing.T, r *rig) {
				h := r.hook("a", testURL, hold(day), retries(0))
				began := r.now
				jobs := r.crossings(10, 10, h)
				r.serve(time.Minute, always(failure))
				outage := r.hooks("a")[0].Outage
				if !outage.Down() || outage.Reason != failure.Error || outage.Since.Sub(moment(began)) > time.Second {
					t.Fatalf("outage: %+v", outage)
				}
				equal(t, "endpoints down", r.outbox.Stats().Lanes[0].EndpointsDown, 1)

				probes, probed := r.serve(time.Hour, always(failure)), map[string]bool{}
				if len(probes) < 120 || len(probes) > 135 { // one in 27 to 30 s
					t.Errorf("%d probes in an hour", len(probes))
				}
				for _, job := range slices.Concat(probes...) {
					probed[jobs[job]] = true
				}
				equal(t, "objects probed", len(probed), 10)

				logged := r.fake.last
				r.serve(time.Hour, always(failure))
				equal(t, "batches logged in another hour", r.fake.last-logged, 0)

				r.restart()
				maps.Copy(jobs, r.crossings(20, 2, h))
				r.serve(time.Hour, always(failure))
				inOrder(t, r.serve(31*time.Second, always(accepted)), jobs)
				outage = r.hooks("a")[0].Outage
				equal(t, "recovered", !outage.Down() && !outage.Recovered.IsZero(), true)
				equal(t, "counts", r.counts(), Counts{})
				equal(t, "endpoints down", r.outbox.Stats().Lanes[0].EndpointsDown, 0)
			})
		})
	}
}

func TestAJobIsHeldOnlyWhileItIsYoungerThanTheHold(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		h := r.hook("a", testURL, hold(time.Hour))
		r.flood(h, 30)
		r.serve(30*time.Minute, always(refused))
		r.flood(h, 5)
		r.serve(29*time.Minute, always(refused))
		equal(t, "dead letters within the hold", r.counts().DeadLetter, 0)
		r.serve(5*time.Minute, always(refused))
		equal(t, "dead letters after it", r.counts().DeadLetter, 30)
		for _, j := range r.list(Filter{Status: StatusExhausted}, 100) {
			equal(t, "failures", j.Failures, 9)
		}
	})
}

func TestAHookWithoutAHoldIsNotHeldBesideOneThatIs(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		r.crossings(50, 1, r.hook("held", testURL, hold(day)))
		r.serve(time.Minute, always(unreachable))
		r.flood(r.hook("plain", testURL), 10)
		r.serve(time.Minute, always(unreachable))
		equal(t, "dead letters of each", [2]int{r.hooks("held")[0].DeadLetter, r.hooks("plain")[0].DeadLetter}, [2]int{0, 10})
	})
}

func TestAJobThatTheReceiverCannotTakeDiesAndSlowsNoOther(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		h := r.hook("a", testURL, hold(day))
		poison := r.enqueue(h, "van0")
		r.crossings(1, 50, h)
		answer := func(l *lease) destination.Result {
			if l.jobs[0].Number == poison {
				return refused
			}
			return accepted
		}
		r.serve(time.Hour, answer)
		equal(t, "failures while nothing else is accepted", r.job(poison).Failures, 0)
		for range 60 {
			job := r.enqueue(h, "other")
			if !slices.Contains(slices.Concat(r.serve(10*time.Millisecond, answer)...), job) {
				t.Fatal("a job waited for the probes of another")
			}
			r.serve(5*time.Second, answer)
		}
		equal(t, "counts", r.counts(), Counts{DeadLetter: 1})
		equal(t, "status", r.job(poison).Status, StatusExhausted)
	})
}

func TestWhichFailuresSpendAHeldJobsRetries(t *testing.T) {
	for _, c := range []struct {
		result              destination.Result
		alone, amongSuccess int
	}{{unreachable, 0, 1}, {timedOut, 0, 1}, {refused, 0, 1}, {throttled, 0, 0}, {notFound, 2, 2}, {unreadable, 2, 2}} {
		for accepting, want := range map[bool]int{false: c.alone, true: c.amongSuccess} {
			r := newRig(t)
			h := r.hook("a", testURL, hold(day))
			job := r.enqueue(h, "t1")
			r.finish(job, c.result)
			if r.wait(time.Millisecond); accepting {
				r.finish(r.enqueue(h, "t2"), accepted)
			}
			r.wait(time.Second)
			r.finish(job, c.result)
			equal(t, fmt.Sprint(c.result.Error, " with others accepted: ", accepting), r.job(job).Failures, want)
		}
	}
}

func TestProbesObeyRetryAfter(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL, hold(day))
	r.flood(h, 100)
	later := refused
	later.RetryAfter = 10 * time.Minute
	r.serve(time.Minute, always(later))
	r.crossings(5, 1, h)
	equal(t, "probes in an hour", len(r.serve(time.Hour, always(later))), 6)
}

func TestTheLogTellsOfAnOutageAndHowToRideItOut(t *testing.T) {
	var logged bytes.Buffer
	r := newRig(t, func(c *Config) { c.Logger = slog.New(slog.NewTextHandler(&logged, nil)) })
	h := r.hook("a", testURL)
	r.flood(h, 20)
	r.serve(time.Hour, always(refused))
	r.flood(h, 20)
	r.serve(time.Hour, always(refused))
	r.finish(r.enqueue(h, "t1"), accepted)
	for _, text := range []string{`"endpoint down"`, "HOLD 24h", `"endpoint recovered"`} {
		equal(t, text, strings.Count(logged.String(), text), 1)
	}
}

func TestFailuresAmongSuccessesAreNoOutage(t *testing.T) {
	r := newRig(t)
	r.flood(r.hook("a", testURL, hold(day)), 3000)
	n := 0
	r.serve(time.Hour, func(l *lease) destination.Result {
		if n++; n%10 < 2 && l.jobs[0].Attempts == 0 {
			return refused
		}
		return accepted
	})
	equal(t, "outages", r.outbox.Stats().Lanes[0].Outages, 0)
	equal(t, "counts", r.counts(), Counts{})
}

func TestAFullLaneHasAReserveForHooksThatKeepUp(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Geofence.Depth = 1000 })
	stuck, healthy := r.hook("stuck", "http://dead.test", hold(day)), r.hook("healthy", testURL)
	sibling := r.hook("sibling", "http://dead.test", hold(day))
	r.flood(stuck, 1000)
	fits := func(h *record.Hook, jobs int) bool { return r.outbox.InReserve(record.LaneGeofence, h.ID, jobs, jobs) }
	equal(t, "room", r.outbox.Room(record.LaneGeofence), 0)
	equal(t, "before the worker has seen the jobs", [2]bool{fits(stuck, 1), fits(healthy, 1)}, [2]bool{false, true})
	r.worker.mailbox.collect(&r.worker.mail)
	equal(t, "while it is taking them", fits(stuck, 1), false)
	r.serve(time.Minute, always(unreachable))
	equal(t, "during the outage", [3]bool{fits(stuck, 1), fits(sibling, 1), fits(healthy, 1)}, [3]bool{false, false, true})
	equal(t, "a small backlog and a large one", [2]bool{fits(healthy, 100), fits(healthy, 101)}, [2]bool{true, false})
	r.flood(r.hook("third", "http://third.test"), 100)
	equal(t, "once the reserve is used up", fits(healthy, 1), false)
}

func TestABacklogThatPassesALimitByItselfLeavesTheReserveAlone(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Geofence.Depth, c.Geofence.DeadLetters = 1500, 1000 })
	stuck, healthy := r.hook("stuck", "http://dead.test", retries(0)), r.hook("healthy", testURL)
	fits := func(h *record.Hook) bool { return r.outbox.InReserve(record.LaneGeofence, h.ID, 1, 1) }
	r.flood(stuck, 1500)
	r.serve(time.Minute, always(notFound))
	equal(t, "once it has died", [2]bool{fits(stuck), fits(healthy)}, [2]bool{false, true})
	r.pause("stuck")
	r.flood(stuck, 1500)
	r.redrive(Filter{})
	equal(t, "once it is redriven", [2]bool{fits(stuck), fits(healthy)}, [2]bool{false, true})
}

func TestAGoodEventIsNotProbedAfterAllTheBadOnes(t *testing.T) {
	for name, c := range map[string]struct {
		order    record.Order
		objects  int
		patience time.Duration
	}{"one object without order": {record.OrderNone, 1, time.Second}, "many objects": {record.OrderObject, 12, time.Minute}} {
		t.Run(name, func(t *testing.T) {
			inBothSizes(t, func(t *testing.T, r *rig) {
				h := r.hook("a", testURL, hold(day), func(h *record.Hook) { h.Delivery.Order = c.order })
				for i := range 100 {
					r.enqueue(h, fmt.Sprint("bad", i%c.objects))
					r.serve(time.Second/4, always(refused))
				}
				good := r.enqueue(h, "good")
				r.serve(c.patience, func(l *lease) destination.Result {
					if l.jobs[0].Number == good {
						return accepted
					}
					return refused
				})
				equal(t, "status", r.job(good).Status, StatusSuccess)
			})
		})
	}
}

func TestTheBacklogOfAFewStuckObjectsStaysInChunks(t *testing.T) {
	for name, edit := range map[string]func(*record.Hook){"held": hold(day), "not held": retries(record.Forever)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			h := r.hook("a", testURL, edit, batch(100))
			jobs := r.crossings(20, 1000, h)
			r.serve(time.Hour, always(refused))
			maps.Copy(jobs, r.crossings(21, 100, h))
			probed := false
			r.serve(time.Minute, func(l *lease) destination.Result {
				probed = probed || jobs[l.jobs[0].Number] == "van20"
				return refused
			})
			equal(t, "the object behind them was tried", probed, true)
			equal(t, "there are rows", r.worker.store.One("SELECT 1 FROM waiting", nil, new(int)), false)
			inOrder(t, r.serve(time.Minute, always(accepted)), jobs)
		})
	}
}

func TestAShortHoldEndsBehindALongOnesBacklog(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		r.flood(r.hook("long", testURL, hold(day)), 200)
		r.serve(time.Minute, always(refused))
		r.enqueue(r.hook("short", testURL, hold(time.Second)), "van")
		r.serve(5*time.Minute, always(refused))
		equal(t, "dead letters", r.counts().DeadLetter, 1)
	})
}
