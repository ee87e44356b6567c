package schedule

import (
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

// maxFailed bounds the objects that an endpoint keeps track of while it is down.
const maxFailed = 1 << 14

// An Outage says how an endpoint's held jobs are tried. While it is down, they start only as
// probes: one at a time, and each object in turn.
type Outage struct {
	Down bool
	// An object that has not failed may be probed from Untried on, and any other from Tried on. The
	// two are apart so that an object whose jobs the receiver cannot take delays no other.
	Untried, Tried int64
}

// A Probe says whether an attempt is one, and of what.
type Probe byte

// The kinds of probe.
const (
	NoProbe Probe = iota
	OfUntried
	OfTried
)

// SetOutage says whether the endpoint is down, and when it may be probed.
func (e *Endpoint) SetOutage(o Outage) {
	changed := o.Down != e.outage.Down
	if e.outage = o; changed {
		e.failed = nil
	}
	for q := range e.eachQueue {
		if changed {
			q.endLookahead() // it may have skipped jobs for being held
			q.refile()
		}
		q.wake()
	}
	e.planProbe()
}

func objectOf(job *store.Entry) int64 { return objectKey(0, new(job.Job())) }

// hasFailed reports whether the endpoint is down, and has refused a job or another of its object.
func (e *Endpoint) hasFailed(job *store.Entry) bool {
	return e.outage.Down && (job.Tried != 0 || e.failed[objectOf(job)] != 0)
}

func (e *Endpoint) planProbe() {
	var at int64
	if e.outage.Down {
		if e.held[0].Len() > 0 {
			at = max(1, e.outage.Untried)
		}
		waiting := e.held[1].Len() > 0
		for q := range e.eachQueue {
			waiting = waiting || q.heldRows
		}
		if waiting {
			at = timer.Earliest(at, max(1, e.outage.Tried))
		}
	}
	e.scheduler.timers.Set(&e.probe, at)
}

// sendProbe lets one held line start.
func (e *Endpoint) sendProbe() {
	defer e.planProbe()
	now := e.scheduler.Now
	var l *line
	kind := OfUntried
	if e.outage.Tried <= now {
		e.readHeldRow()
	}
	if min(e.outage.Untried, e.outage.Tried) <= now {
		l = e.nextUntried()
	}
	if l == nil && e.outage.Tried <= now {
		l, kind = e.nextTried(), OfTried
	}
	if l == nil {
		return
	}
	if e.failed == nil || len(e.failed) >= maxFailed {
		e.failed, e.round = map[int64]int{}, 1
	}
	first := l.jobs[0]
	e.failed[objectOf(&first.Entry)], l.probe = e.round, kind
	first.member.queue.file(l)
	// A probe's result schedules the next. If its job is purged first there is no result, so set a time for that case.
	next := now + 2*int64(first.member.hook.options.Timeout)
	e.outage.Untried, e.outage.Tried = next, next
}

// nextUntried takes turns between the oldest and the newest, so that a good event does not wait for
// a probe of every bad one before it.
func (e *Endpoint) nextUntried() *line {
	for untried := &e.held[0]; untried.Len() > 0; {
		l := untried.Front()
		if e.newestNext {
			l = untried.Back()
		}
		if !e.hasFailed(&l.jobs[0].Entry) {
			e.newestNext = !e.newestNext
			return l
		}
		e.held[1].Join(&l.link)
	}
	return nil
}

// nextTried gives each object one probe in a round, although one without order has many lines.
func (e *Endpoint) nextTried() *line {
	tried := &e.held[1]
	if tried.Len() == 0 {
		return nil
	}
	for range tried.Len() {
		if l := tried.Rotate(); e.failed[objectOf(&l.jobs[0].Entry)] < e.round {
			return l
		}
	}
	e.round++
	return tried.Front()
}

// readHeldRow brings back one line from each queue's rows, so that those get their turns too.
func (e *Endpoint) readHeldRow() {
	for q := range e.eachQueue {
		if q.heldRows {
			first := q.store.Held(q.spool.ID(), 1, 0)
			q.heldRows = first != nil
			q.readLines(first, 0)
			q.tidy()
		}
	}
}
