package webhook

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"latlng/internal/storage/record"
)

const (
	maxRetryAfter = time.Hour
	maxJitter     = 0.1
)

// subscriptionSchedule is a documented contract.
var subscriptionSchedule = []time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 10 * time.Hour,
}

// A retryPolicy says whether, and how long after a failure, a job is tried again.
type retryPolicy struct {
	retries          int             // or record.Forever
	schedule         []time.Duration // its last delay repeats; if empty, the delay doubles
	initial, longest time.Duration
}

func newRetryPolicy(h *record.Hook, c *Config) retryPolicy {
	p := retryPolicy{retries: c.Retries, schedule: h.Delivery.Schedule, initial: c.InitialBackoff, longest: c.MaxBackoff}
	if len(p.schedule) == 0 && h.Lane() == record.LaneSubscription {
		p.schedule = subscriptionSchedule
	}
	if len(p.schedule) > 0 {
		p.retries = len(p.schedule)
	}
	if h.Delivery.HasRetries {
		p.retries = h.Delivery.Retries
	}
	return p
}

// delay returns the wait after a job's nth failure, or false if that spent the budget.
// random, from 0 to 1, picks the jitter.
func (p retryPolicy) delay(n int, random float64) (time.Duration, bool) {
	if p.retries != record.Forever && n > p.retries {
		return 0, false
	}
	if len(p.schedule) > 0 {
		return p.schedule[min(n, len(p.schedule))-1], true
	}
	delay := p.longest
	if doublings := n - 1; p.initial <= p.longest>>doublings {
		delay = p.initial << doublings
	}
	return delay - time.Duration(float64(delay)*maxJitter*random), true
}

// parseRetryAfter reads the header in either of its forms. What is malformed asks for no wait.
func parseRetryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}

// verdict returns the record that an attempt's outcome calls for, given the job's earlier failures.
func verdict(job uint64, failures int, o *outcome, p retryPolicy, random float64) record.Record {
	ended := o.Time + int64(o.Duration)
	switch {
	case o.succeeded():
		return &record.WebhookAck{Job: job}
	case o.gone: // the hook is paused instead, and the job keeps its budget
		return &record.WebhookRetryScheduled{Job: job, Failures: failures, Due: ended, Attempt: o.Attempt}
	}
	failures++
	delay, again := p.delay(failures, random)
	if !again {
		return &record.WebhookDeadLetter{Job: job, Failures: failures, Attempt: o.Attempt}
	}
	return &record.WebhookRetryScheduled{Job: job, Failures: failures, Due: ended + int64(max(delay, o.retryAfter)), Attempt: o.Attempt}
}
