package webhook

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"latlng/internal/storage/record"
)

func TestAHealthyEndpointEarnsNearlyAllSlots(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL)
	r.flood(h, 1000)
	for _, want := range []int{8, 24, 72, 120, 120} {
		equal(t, "in flight", r.finishAll(h, accepted), want)
	}
}

func TestBusyEndpointsConvergeOnEqualParts(t *testing.T) {
	r := newRig(t)
	a, b := r.hook("a", "http://a.test"), r.hook("b", "http://b.test")
	r.flood(a, 2000)
	for range 4 {
		r.finishAll(a, accepted)
	}
	r.flood(b, 2000)
	for range 6 {
		r.finishAll(nil, accepted)
	}
	if inA, inB := r.flyingFor(a), r.flyingFor(b); min(inA, inB) < 50 {
		t.Fatalf("the slots are split %d to %d", inA, inB)
	}
}

func TestADeadReceiverNeverDelaysALiveOne(t *testing.T) {
	hang := map[string]func(r *rig){
		"one that had earned every slot": func(r *rig) {
			h := r.hook("dead", "http://dead.test")
			r.flood(h, 1000)
			for range 4 {
				r.finishAll(h, accepted)
			}
		},
		"many untried URLs of one host": func(r *rig) {
			for i := range 300 {
				r.flood(r.hook(fmt.Sprint("dead", i), fmt.Sprint("http://dead.test/", i)), 2)
			}
		},
		"many once healthy URLs of one host": func(r *rig) {
			var hooks []*record.Hook
			for i := range 300 {
				hooks = append(hooks, r.hook(fmt.Sprint("dead", i), fmt.Sprint("http://dead.test/", i)))
				r.finish(r.enqueue(hooks[i], "t1"), accepted)
			}
			for _, h := range hooks {
				r.flood(h, 2)
			}
		},
		"many hosts that have timed out": func(r *rig) {
			for i := range 300 {
				r.flood(r.hook(fmt.Sprint("dead", i), fmt.Sprintf("http://dead%d.test", i)), 20)
			}
			for range 10 {
				r.finishAll(nil, timedOut)
			}
		},
	}
	for name, setUp := range hang {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			live := r.hook("live", testURL)
			if name == "many once healthy URLs of one host" {
				r.finish(r.enqueue(live, "t0"), accepted)
			}
			setUp(r)
			r.run()
			r.flood(live, 50)
			for delivered := 0; delivered < 50; {
				n := r.finishAll(live, accepted)
				if delivered += n; n == 0 {
					t.Fatalf("the live endpoint got no slot after %d jobs", delivered)
				}
			}
		})
	}
}

func TestAStalledEndpointLosesItsShareAndCanEarnItBack(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL)
	r.flood(h, 500)
	r.finishAll(h, timedOut)
	equal(t, "in flight while stalled", r.finishAll(h, accepted), 1)
	equal(t, "in flight after a success", r.flyingFor(h), 3)
}

func TestEveryLimitIsUsedAndKept(t *testing.T) {
	for limit := 1; limit <= 9; limit++ {
		r := newRig(t, func(c *Config) { c.Geofence.Concurrency = limit })
		for i := range 12 {
			r.flood(r.hook(fmt.Sprint(i), fmt.Sprintf("http://h%d.test", i%3)), 5)
		}
		for delivered := 0; delivered < 60; {
			n := r.finishAll(nil, accepted)
			if delivered += n; n == 0 || n > limit {
				t.Fatalf("%d in flight under a limit of %d", n, limit)
			}
		}
	}
}

func TestAFloodInOneLaneDoesNotDelayTheOther(t *testing.T) {
	r := newRig(t)
	fence, sub := r.hook("fence", testURL), r.hook("sub", testURL, subscription)
	r.flood(sub, 10*intakeStep)
	job := r.enqueue(fence, "t1")
	r.pass()
	equal(t, "results in the first pass", r.report(accepted, func(l *lease) bool { return l.jobs[0].Number == job }), 1)
}

func TestRoom(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Geofence.Depth, c.Geofence.DeadLetters = 5, 2 })
	room := func() int { return r.outbox.Room(record.LaneGeofence) }
	h := r.hook("a", testURL, retries(0))
	first, second, third := r.enqueue(h, "t1"), r.enqueue(h, "t2"), r.enqueue(h, "t3")
	equal(t, "before the worker has seen the jobs", room(), 2)
	r.finish(first, accepted)
	equal(t, "after a delivery", room(), 3)
	r.finish(second, refused)
	equal(t, "below the limit on dead letters", room(), 4)
	r.finish(third, refused)
	equal(t, "at that limit", room(), 0)
	equal(t, "in the other lane", r.outbox.Room(record.LaneSubscription), r.config.Subscription.Depth)
	r.restart()
	equal(t, "before the queue is rebuilt", room(), 0)
	r.run()
	equal(t, "after a restart", room(), 0)
	r.redrive(Filter{})
	equal(t, "after a redrive", room(), 3)
	r.restart()
	equal(t, "before redriven jobs are rebuilt", room(), 3)
	r.run()
	r.finishAll(h, refused)
	r.write(&record.Flush{})
	equal(t, "as soon as a flush is submitted", room(), 5)
}

func TestRate(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL, func(h *record.Hook) { h.Delivery.Rate = 500 })
	r.flood(h, 600)
	sent := 0
	for range 200 { // passes that come later than the jobs fall due
		sent += r.finishAll(h, accepted)
		r.wait(5 * time.Millisecond)
	}
	if sent < 495 || sent > 500 {
		t.Fatalf("%d attempts in a second", sent)
	}
	r.finishAll(h, accepted)
	r.wait(time.Hour)
	equal(t, "attempts after a long quiet", r.flyingFor(h), 1)
}

func TestAttemptsAndIdleConnectionsFitTheCap(t *testing.T) {
	for _, limit := range []int{3, 30, 200, 400, 10_000} {
		c := DefaultConfig()
		c.MaxConnections = limit
		idle := c.fitConnections()
		inFlight := c.Geofence.Concurrency + c.Subscription.Concurrency
		if inFlight+idle != min(limit, 576) || inFlight < min(limit/2, 192) {
			t.Errorf("under a cap of %d: %d in flight and %d idle", limit, inFlight, idle)
		}
	}
}

func TestANewURLOnAHostThatHangsIsTriedAtOnceAndASlowHostIsNotCutShort(t *testing.T) {
	r := newRig(t)
	for i := range 640 {
		r.enqueue(r.hook(fmt.Sprint(i), fmt.Sprint("http://host.test/", i)), "t1")
	}
	r.run()
	r.wait(time.Second)
	r.wait(time.Second)
	late := r.hook("late", "http://host.test/late")
	r.enqueue(late, "t1")
	equal(t, "its attempts, and all", [2]int{r.flyingFor(late), len(r.flying)}, [2]int{1, 65})
	for len(r.flying) > 0 {
		for _, l := range r.flying {
			equal(t, "the timeout", l.timeout(), r.config.Timeout)
		}
		r.wait(time.Second)
		r.finishAll(nil, accepted)
	}
}

func TestAHealthyURLDoesNotWaitForAllThatHangOnItsHost(t *testing.T) {
	const hanging, timeout = 640, 5 * time.Second
	for place, patience := range map[int]time.Duration{0: 0, hanging / 4: 2 * timeout, hanging / 2: 2 * timeout, hanging: timeout + time.Second} {
		r := newRig(t)
		var healthy uint64
		for i := range hanging + 1 {
			if job := r.enqueue(r.hook(fmt.Sprint(i), fmt.Sprint("http://host.test/", i), retries(0)), "t1"); i == place {
				healthy = job
			}
		}
		began, ends, cutShort := r.now, map[uint64]int64{}, 0
		for r.run(); r.report(accepted, func(l *lease) bool { return l.jobs[0].Number == healthy }) == 0; r.wait(50 * time.Millisecond) {
			r.report(timedOut, func(l *lease) bool {
				job := l.jobs[0].Number
				if ends[job] = cmp.Or(ends[job], r.now+int64(l.timeout())); r.now < ends[job] {
					return false
				}
				if delete(ends, job); l.slot.Brief {
					cutShort++
				}
				return true
			})
		}
		if waited := time.Duration(r.now - began); waited > patience {
			t.Errorf("in place %d it waited %v", place, waited)
		}
		r.run()
		if dead := r.counts().DeadLetter; dead > 128 {
			t.Errorf("%d jobs died, with %d attempts cut short", dead, cutShort)
		}
	}
}
