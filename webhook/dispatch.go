package webhook

import (
	"context"
	"time"

	"latlng/internal/destination"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/slots"
)

const (
	// shortagePause is how long no attempt starts after the process has run out of descriptors.
	shortagePause = int64(50 * time.Millisecond)

	slotTick = int64(250 * time.Millisecond)
	// briefAttempt is the longest that an attempt in a brief slot may take. If that is too short, the
	// job is not charged, and tries again among the endpoints that are slow.
	briefAttempt = 500 * time.Millisecond
)

// A lease is the right to make one attempt at some jobs of one hook. It holds their lines, and a slot,
// from its start until its result is settled, even if the jobs are purged in between.
type lease struct {
	// The courier reads these, and writes outcome.
	ctx      context.Context
	seq      uint64 // the batch that must be synced first
	settings *settings
	slot     slots.Slot
	jobs     []*schedule.Job
	outcome  outcome

	queue    *queue // if that has been replaced, the result changes nothing
	hook     *hook
	endpoint *endpoint
	probe    schedule.Probe
	verdicts []verdict
}

// barriers holds, for each line, the batch that must be synced before its next attempt. A job may
// pass a dead letter, say, only once no crash can bring that job back to life. Lines share entries,
// which at worst makes an attempt wait for a sync that it did not need.
type barriers struct {
	all   uint64
	lines [1 << 12]uint64
}

func (b *barriers) raise(line int64, seq uint64) {
	if line != 0 {
		b.lines[uint64(line)%uint64(len(b.lines))] = seq
	}
}

func (b *barriers) raiseAll(seq uint64) { b.all = max(b.all, seq) }

func (b *barriers) of(line int64) uint64 {
	if line == 0 {
		return 0
	}
	return max(b.all, b.lines[uint64(line)%uint64(len(b.lines))])
}

// dispatch starts as many attempts as there are slots for.
func (w *worker) dispatch() {
	// The attempts of a queue that was replaced have been cancelled, but may not have ended.
	if w.shouldStop() || w.orphans > 0 || w.shortage.At() != 0 {
		return
	}
	for _, ln := range w.lanes {
		for slot, quota := ln.slots.Next(); slot != nil && w.store.Err() == nil; slot, quota = ln.slots.Next() {
			for ; quota > 0; quota-- {
				l := w.take(slot.Owner, nil)
				if l == nil {
					break
				}
				l.slot = ln.slots.Take(slot)
				w.inFlight++
				w.launch(l)
			}
		}
		if ln.slots.WantsTicks() && w.tick.At() == 0 {
			w.timers.Set(&w.tick, w.scheduler.Now+slotTick)
		}
	}
}

func (w *worker) tickSlots() {
	for _, ln := range w.lanes {
		ln.slots.Tick()
	}
}

// timeout returns how long the attempt may take.
func (l *lease) timeout() time.Duration {
	if l.slot.Brief {
		return min(l.settings.timeout/4, briefAttempt)
	}
	return l.settings.timeout
}

// cutShort reports whether a job's attempt failed only because it was brief.
func (l *lease) cutShort(i int) bool {
	return l.slot.Brief && l.outcome.timedOut && l.outcome.results[i].Fault != destination.None
}

// take leases an endpoint's next jobs, or returns nil if it has none that allow lets through.
func (w *worker) take(e *endpoint, allow func(hook uint64) bool) *lease {
	if len(w.spareLeases) == 0 {
		w.spareLeases = append(w.spareLeases, &lease{})
	}
	last := len(w.spareLeases) - 1
	l := w.spareLeases[last]
	if l.jobs, l.probe = e.queue.Take(l.jobs, allow); len(l.jobs) == 0 {
		return nil
	}
	w.spareLeases = w.spareLeases[:last]
	h := w.hooks[l.jobs[0].Hook]
	l.ctx, l.seq, l.settings, l.queue, l.hook, l.endpoint = w.attempts, h.seq, h.settings, w.queue, h, e
	for _, j := range l.jobs {
		l.seq = max(l.seq, j.Seq, w.barriers.of(j.Line()))
		h.countLease(statusOf(&j.State), 1)
	}
	e.attempts++
	return l
}

// release ends a lease whose jobs have all been finished or returned.
func (w *worker) release(l *lease) {
	e := l.endpoint
	if e.stream == nil {
		e.lane.slots.Give(e.slot, l.slot)
		w.inFlight--
	}
	e.attempts--
	w.forgetIfUnused(e)
	w.forgetIfSpent(l.hook)
	// A stream's read takes spare leases by the thousand, and returns them in another order. If those
	// that batches had grown came back too, every spare one would in time have a batch's buffers.
	if len(w.spareLeases) < maxPage && (e.stream == nil || cap(l.jobs) == 1) {
		clear(l.jobs)
		*l = lease{jobs: l.jobs[:0], verdicts: l.verdicts[:0], outcome: outcome{results: l.outcome.results[:0]}}
		w.spareLeases = append(w.spareLeases, l)
	}
}

// handToCourier is the worker's launch. Couriers are kept, since a new goroutine would grow its stack for each job.
func (w *worker) handToCourier(l *lease) {
	ln := l.hook.lane
	if ln.couriers < ln.slots.InFlight() {
		ln.couriers++
		go (&courier{router: w.router, mailbox: w.mailbox}).serve(ln.leases, w.log.WaitSynced)
	}
	ln.leases <- l
}
