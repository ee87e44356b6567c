package webhook

import (
	"context"
	"slices"
	"testing"
	"time"

	"latlng/internal/storage/record"
)

func TestRetryPolicies(t *testing.T) {
	const ms, s, m, h = time.Millisecond, time.Second, time.Minute, time.Hour
	server := defaultsOf(new(DefaultConfig())).retry
	for name, c := range map[string]struct {
		hook record.Hook
		want []time.Duration
	}{
		"default":      {record.Hook{}, []time.Duration{200 * ms, 400 * ms, 800 * ms, 1600 * ms, 3200 * ms, 6400 * ms, 12800 * ms, 25600 * ms}},
		"none":         {record.Hook{Delivery: record.Delivery{HasRetries: true}}, nil},
		"schedule":     {record.Hook{Delivery: record.Delivery{Schedule: []time.Duration{s, m}}}, []time.Duration{s, m}},
		"both":         {record.Hook{Delivery: record.Delivery{Schedule: []time.Duration{s, m}, HasRetries: true, Retries: 3}}, []time.Duration{s, m, m}},
		"subscription": {record.Hook{Kind: record.Subscription}, []time.Duration{5 * s, 5 * m, 30 * m, 2 * h, 5 * h, 10 * h, 10 * h}},
	} {
		var got []time.Duration
		for p, n := server.For(&c.hook), 1; ; n++ {
			delay, again := p.Delay(n, 0)
			if !again {
				break
			}
			got = append(got, delay)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}

	forever := server.For(&record.Hook{Delivery: record.Delivery{HasRetries: true, Retries: record.Forever}})
	for _, n := range []int{9, 40, 64, 65, 1_000_000} {
		delay, again := forever.Delay(n, 1)
		equal(t, "goes on", again, true)
		equal(t, "the longest delay with the most jitter", delay, 27*s)
	}
}

func TestBudgetAndDueTimeSurviveARestart(t *testing.T) {
	r := newRig(t)
	job := r.enqueue(r.hook("a", testURL, retries(1)), "t1")
	later := refused
	later.RetryAfter = time.Minute
	r.finish(job, later)
	equal(t, "error", r.fake.compact(), nil)
	r.restart()
	r.run()
	r.wait(time.Minute - 1)
	r.wantFlying()
	equal(t, "the next pass", r.next, r.now+1)
	r.wait(1)
	r.finish(job, refused)
	equal(t, "status", r.job(job).Status, StatusExhausted)
	r.wait(time.Hour)
	r.wait(time.Hour)
	equal(t, "the next pass when idle", r.next, 0)
}

func TestGonePausesTheHookAndKeepsTheJob(t *testing.T) {
	r := newRig(t)
	job := r.enqueue(r.hook("a", testURL, retries(0)), "t1")
	r.finish(job, gone)
	equal(t, "error", r.fake.compact(), nil)
	r.restart()
	r.wait(time.Hour)
	r.wantFlying()
	status := r.hooks("a")[0]
	equal(t, "reason", status.PauseReason, goneReason)
	equal(t, "last error", status.LastError.StatusCode, 410)
	r.resume("a")
	r.wantFlying(job)
}

func TestEachAttemptUsesCurrentSettingsAndJobsOutliveTheirHook(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", "http://wrong.test")
	job := r.enqueue(h, "t1")
	r.run()
	h.Delivery.URLs = []string{testURL}
	r.write(&record.SetHook{Hook: *h}, &record.DeleteHook{Hook: h.ID})
	r.hook("a", "http://successor.test")
	r.finish(job, gone) // from the old URL, so it pauses nothing
	equal(t, "URL", r.flying[0].settings.urls, testURL)

	equal(t, "error", r.fake.compact(), nil)
	r.restart()
	r.wantFlying(job)
	equal(t, "URL after a restart", r.flying[0].settings.urls, testURL)
	hooks := r.hooks("a")
	if len(hooks) != 2 || hooks[0].Deleted || hooks[0].Leased != 0 || !hooks[1].Deleted || hooks[1].Leased != 1 {
		t.Fatalf("hooks: %+v", hooks)
	}
	r.finish(job, accepted)
	equal(t, "hooks left", len(r.worker.hooks), 1)
	equal(t, "endpoints left", len(r.worker.lanes[0].endpoints), 1)
}

func TestAResultWaitsForRoomInTheLog(t *testing.T) {
	r := newRig(t)
	job := r.enqueue(r.hook("a", testURL), "t1")
	r.fake.full = true
	r.finish(job, accepted)
	equal(t, "leased", r.counts().Leased, 1)
	r.fake.full = false
	r.wait(time.Duration(reserveRetry))
	equal(t, "acks", len(r.fake.records(record.KindWebhookAck)), 1)
	r.wantFlying()
}

func TestFlushWithAttemptsInFlight(t *testing.T) {
	r := newRig(t)
	h := r.hook("a", testURL)
	r.flood(h, 20)
	r.run()
	r.write(&record.Flush{})
	r.run()
	if r.flying[0].ctx.Err() == nil {
		t.Fatal("the attempts were not cancelled")
	}
	r.finishAll(h, refused)
	r.wait(time.Hour)
	equal(t, "counts", r.counts(), Counts{})
	equal(t, "retries logged", len(r.fake.records(record.KindWebhookRetryScheduled)), 0)
	r.restart()
	equal(t, "counts after a restart", r.counts(), Counts{})
}

func TestTheServersOwnShortageCostsAJobNothing(t *testing.T) {
	r := newRig(t)
	job := r.enqueue(r.hook("a", testURL, retries(0)), "t1")
	if attempts := len(r.serve(time.Second, always(shortage))); attempts < 2 || attempts > 25 {
		t.Errorf("%d attempts in a second", attempts)
	}
	listed := r.job(job)
	equal(t, "status and attempts", [2]int{int(listed.Status), len(listed.Attempts)}, [2]int{int(StatusPending), 0})
	equal(t, "health", r.hooks("a")[0].Outage, Outage{})
	equal(t, "attempts once it has passed", len(r.serve(time.Second, always(accepted))), 1)
}

func TestReconfigureChangesTheDefaultsOfWaitingJobs(t *testing.T) {
	r := newRig(t)
	job := r.enqueue(r.hook("a", testURL), "t1")
	r.finish(job, notFound)
	c := r.config
	c.Retries = 1
	r.call(func(ctx context.Context) { equal(t, "error", r.outbox.Reconfigure(ctx, c), nil) })
	equal(t, "further attempts", len(r.serve(time.Hour, always(notFound))), 1)
}
