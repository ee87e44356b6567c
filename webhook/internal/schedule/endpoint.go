package schedule

import (
	"latlng/webhook/internal/ring"
	"latlng/webhook/internal/timer"
)

// An Outage says how an endpoint's held jobs are tried. While it is down, they start only as
// probes: one at a time, and each object in turn.
type Outage struct {
	Down bool
	// A job that has never failed may be a probe from Untried on, and any other from Tried on. The
	// two are apart so that a job which the receiver cannot take delays no other.
	Untried, Tried int64
	// Suspect says that the jobs which failed may themselves be the cause, so that it is worth
	// making room to find an untried one.
	Suspect bool
}

// An Endpoint is where some hooks send their jobs. Their lines are shared.
type Endpoint struct {
	scheduler *Scheduler
	onReady   func(bool)
	queues    [2]*queue          // live and redriven; nil while no hook has used it
	ready     ring.Ring[*member] // those with a job to start, in turn

	outage Outage
	held   [2]ring.Ring[*line] // while it is down: those that have never failed, and the rest
	probe  timer.Timer
}

// NewEndpoint returns an endpoint. onReady is told whether it has a job to start, at least whenever
// that changes, and must not call the scheduler.
func (s *Scheduler) NewEndpoint(onReady func(bool)) *Endpoint {
	e := &Endpoint{scheduler: s, onReady: onReady}
	e.probe.Fire = e.sendProbe
	return e
}

func index(second bool) int {
	if second {
		return 1
	}
	return 0
}

func (e *Endpoint) queue(redriven bool) *queue {
	if e.queues[index(redriven)] == nil {
		e.queues[index(redriven)] = e.scheduler.newQueue(e, redriven)
	}
	return e.queues[index(redriven)]
}

func (e *Endpoint) eachQueue(yield func(*queue) bool) {
	for _, q := range e.queues {
		if q != nil && !yield(q) {
			return
		}
	}
}

func (e *Endpoint) changed() { e.onReady(e.ready.Len() > 0) }

// Turns returns the number of hooks that have a job to start.
func (e *Endpoint) Turns() int { return e.ready.Len() }

// SetOutage says whether the endpoint is down, and when it may be probed.
func (e *Endpoint) SetOutage(o Outage) {
	changed := o.Down != e.outage.Down
	e.outage = o
	for q := range e.eachQueue {
		if changed {
			q.refile()
		}
		q.wake()
	}
	e.planProbe()
}

// wantsUntried reports whether a job that has never failed would be sent now, if one were at hand.
func (e *Endpoint) wantsUntried() bool {
	return e.outage.Down && e.outage.Suspect && e.held[0].Len() == 0 && e.outage.Untried <= e.scheduler.Now
}

func (e *Endpoint) planProbe() {
	s, at := e.scheduler, int64(0)
	if e.outage.Down {
		if e.held[0].Len() > 0 || e.outage.Untried > s.Now {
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
	s.timers.Set(&e.probe, at)
}

// sendProbe lets one held line start.
func (e *Endpoint) sendProbe() {
	s := e.scheduler
	defer e.planProbe()
	turn := &e.held[0]
	if turn.Len() == 0 || e.outage.Untried > s.Now {
		for q := range e.eachQueue {
			q.wake()
		}
		if e.outage.Tried > s.Now {
			return
		}
		e.readHeldRow()
		if turn.Len() == 0 {
			turn = &e.held[1]
		}
	}
	if turn.Len() == 0 {
		return
	}
	l := turn.Front()
	m := l.jobs[0].member
	l.probe = true
	m.queue.file(l)
	// A probe's result schedules the next. If its job is purged first there is no result, so set a time for that case.
	next := s.Now + 2*int64(m.hook.options.Timeout)
	e.outage.Untried, e.outage.Tried = next, next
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
