package schedule

import (
	"latlng/webhook/internal/ring"
	"latlng/webhook/internal/timer"
)

// An Endpoint is where some hooks send their jobs. Their lines are shared.
type Endpoint struct {
	scheduler *Scheduler
	onReady   func(bool)
	queues    [2]*queue          // live and redriven; nil while no hook has used it
	ready     ring.Ring[*member] // those with a job to start, in turn

	outage     Outage
	failed     map[int64]int // while it is down: the objects that have failed, with the round of their last probe
	round      int
	newestNext bool                // whose turn it is among the untried: the line that came last, or first
	held       [2]ring.Ring[*line] // while it is down: the lines of untried objects, and the rest
	probe      timer.Timer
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
