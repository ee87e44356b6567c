package policy

import (
	"time"

	"latlng/internal/destination"
)

// downAfter is how many attempts in a row must fail before an endpoint is down. One of them must also
// have begun after the first had ended, so that a burst of failures among successes is no outage.
const downAfter = 3

// A Failure is an attempt of which nothing was accepted.
type Failure struct {
	Began, Ended int64
	Fault        destination.Fault
	Error        string
	RetryAfter   time.Duration
	Probe        bool // the endpoint was down, and its job held
	Untried      bool // it was a probe of an object that had not failed
}

// Health is what an endpoint's attempts say of it. The zero value is an endpoint not yet tried.
type Health struct {
	// The latest outage. Recovered is 0 while it lasts.
	Since, Recovered int64
	Reason           string

	// While it is down: when an object that has not failed may have the next probe, and when any other may.
	NextUntried, NextTried int64

	accepted int64 // when the latest attempt that succeeded began

	// Of the failures since then that may be the endpoint's.
	failures               int
	firstBegan, firstEnded int64
	probes, untriedProbes  int
}

// Down reports whether the endpoint accepts nothing.
func (h *Health) Down() bool { return h.Since != 0 && h.Recovered == 0 }

// BeganFailing returns when the attempts began to fail in ways that may be the endpoint's fault, or 0
// if none has since the last success.
func (h *Health) BeganFailing() int64 {
	if h.failures == 0 {
		return 0
	}
	return h.firstBegan
}

// Accept notes a success, and reports whether it ended an outage.
func (h *Health) Accept(began, ended int64) (recovered bool) {
	if recovered = h.Down(); recovered {
		h.Recovered = ended
	}
	h.accepted, h.failures = max(h.accepted, began), 0
	return recovered
}

// MayBeEndpoints reports whether a fault says anything about the endpoint as a whole.
func MayBeEndpoints(f destination.Fault) bool {
	return f == destination.Unreachable || f == destination.Timeout || f == destination.Unavailable || f == destination.Throttled
}

// Fail notes a failure, and reports whether it began an outage.
func (h *Health) Fail(f *Failure, p *Retry, random float64) (wentDown bool) {
	if !MayBeEndpoints(f.Fault) {
		if f.Probe { // the receiver is answering, and may well take the next job
			h.NextUntried, h.NextTried = f.Ended, f.Ended
		}
		return false
	}
	if h.failures++; h.failures == 1 {
		h.firstBegan, h.firstEnded = f.Began, f.Ended
	}
	if wentDown = !h.Down() && h.failures >= downAfter && f.Began > h.firstEnded; wentDown {
		h.Since, h.Recovered, h.probes, h.untriedProbes, h.NextUntried = h.firstBegan, 0, 0, 0, 0
	}
	if !h.Down() {
		return false
	}
	h.Reason = f.Error
	if wentDown || f.Probe {
		h.probes++
		h.NextTried = f.Ended + int64(p.HeldDelay(h.probes, random))
		// The same object failing again is no news about the others.
		if f.Untried {
			h.untriedProbes++
			h.NextUntried = f.Ended + int64(p.HeldDelay(h.untriedProbes, random))
		}
	}
	if f.RetryAfter > 0 {
		asked := f.Ended + int64(f.RetryAfter)
		h.NextUntried, h.NextTried = max(h.NextUntried, asked), max(h.NextTried, asked)
	}
	return wentDown
}

// Accepting reports whether the last attempt that said anything of the endpoint was a success.
func (h *Health) Accepting() bool { return h.accepted != 0 && h.failures == 0 }

// AcceptedSince reports whether an attempt that began after a job's last one has succeeded. tried is
// when that ended, or 0 if there was none.
func (h *Health) AcceptedSince(tried int64) bool { return tried != 0 && h.accepted > tried }

// Excuses reports whether a held job's failure spends none of its retries.
func (h *Health) Excuses(f destination.Fault, tried int64) bool {
	return f == destination.Throttled || MayBeEndpoints(f) && !h.AcceptedSince(tried)
}
