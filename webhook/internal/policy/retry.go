// Package policy decides what follows a failed attempt: for the job a retry or a dead letter, and for
// its endpoint whether it is down. It does no I/O, reads no clock and draws no random number.
package policy

import (
	"time"

	"latlng/internal/storage/record"
)

const maxJitter = 0.1

// subscriptionSchedule is a documented contract.
var subscriptionSchedule = []time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 10 * time.Hour,
}

// A Retry says whether, and how long after a failure, a job is tried again.
type Retry struct {
	Retries          int             // or record.Forever
	Schedule         []time.Duration // its last delay repeats; if empty, the delay doubles
	Initial, Longest time.Duration
	Hold             time.Duration
}

// For returns the policy of a hook, where p has the server's defaults.
func (p Retry) For(h *record.Hook) Retry {
	d := &h.Delivery
	if p.Schedule = d.Schedule; len(p.Schedule) == 0 && h.Lane() == record.LaneSubscription {
		p.Schedule = subscriptionSchedule
	}
	if len(p.Schedule) > 0 {
		p.Retries = len(p.Schedule)
	}
	if d.HasRetries {
		p.Retries = d.Retries
	}
	if d.HasHold {
		p.Hold = d.Hold
	}
	return p
}

// Delay returns the wait after a job's nth failure, or false if that spent the budget.
// random, from 0 to 1, picks the jitter.
func (p *Retry) Delay(n int, random float64) (time.Duration, bool) {
	if p.Retries != record.Forever && n > p.Retries {
		return 0, false
	}
	if len(p.Schedule) > 0 {
		return p.scheduled(n), true
	}
	return p.backoff(n, random), true
}

// HeldDelay returns the wait after the nth failure that spent no retry. A schedule may shorten it but
// not lengthen it, or a backlog would wait hours for an endpoint that is back.
func (p *Retry) HeldDelay(n int, random float64) time.Duration {
	if len(p.Schedule) > 0 {
		return min(p.scheduled(n), p.backoff(n, random))
	}
	return p.backoff(n, random)
}

func (p *Retry) scheduled(n int) time.Duration { return p.Schedule[min(n, len(p.Schedule))-1] }

func (p *Retry) backoff(n int, random float64) time.Duration {
	delay := p.Longest
	if doublings := n - 1; p.Initial <= p.Longest>>doublings {
		delay = p.Initial << doublings
	}
	return delay - time.Duration(float64(delay)*maxJitter*random)
}

// Holds reports whether a job that was enqueued at one time is still held at another.
func (p *Retry) Holds(enqueued, now int64) bool { return p.Hold > 0 && now-enqueued < int64(p.Hold) }
