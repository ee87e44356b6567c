package webhook

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"latlng/aof"
	"latlng/internal/storage/record"
)

const (
	// stepSize is the number of jobs that one kind of work may touch in a pass: a few milliseconds' worth.
	stepSize = 256

	// commitInterval applies when the log can rebuild the file, so that commits only cost time.
	commitInterval = int64(time.Second)

	firstRepairDelay, lastRepairDelay = 100 * time.Millisecond, 10 * time.Second
)

var (
	errClosed     = fmt.Errorf("%w: it is closed", ErrUnavailable)
	errRebuilding = fmt.Errorf("%w: it is waiting to be rebuilt", ErrUnavailable)
)

// A worker is the state of the goroutine that owns the queue. Nothing else touches it.
type worker struct {
	config  *Config
	mailbox *mailbox
	courier *courier
	launch  func(*lease) // starts an attempt, whose lease comes back through the mailbox

	draining context.Context // done when no more attempts may start
	aborted  context.Context // done when those in flight are to be abandoned
	stopping bool

	store     *store
	history   aof.History // that the store has yet to be loaded from
	folder    *folder     // that has surveyed history
	logged    bool        // the log has a history
	kept      bool        // it has none, so the file is all that outlives the process
	commitDue int64
	decoder   record.Decoder

	hooks    map[int64]*hook
	named    map[string][]*hook
	timers   timers
	sweeping []*hook
	lanes    [record.Lanes]*lane
	lastJob  int64
	scanStep int // stepSize, except in tests that want many steps

	leases   map[int64]*lease // by job, except the revoked
	busy     map[chain]bool   // chains with an attempt in flight, revoked or not
	parked   int              // while it is 0, no chain needs to be looked at when a job ends
	gates    gates
	attempts context.Context // of the leases that are not revoked
	cancel   context.CancelFunc

	mail        mail         // between passes: unfinished requests, and results that the log had no room for
	batch       record.Batch // empty between uses
	successes   successes
	queueErrors uint64
}

func newWorker(c *Config, m *mailbox, courier *courier) *worker {
	w := &worker{
		scanStep: stepSize,
		config:   c, mailbox: m, courier: courier, store: &store{},
		hooks: map[int64]*hook{}, named: map[string][]*hook{}, leases: map[int64]*lease{}, busy: map[chain]bool{},
		successes: successes{limit: c.KeepSuccesses, lifetime: int64(c.KeepSuccessesFor)},
	}
	w.launch = w.handToCourier
	for l := range record.Lane(record.Lanes) {
		w.lanes[l] = newLane(l, c.limits(l).Concurrency)
	}
	return w
}

// run serves until the outbox is closed or the log fails, replacing the store whenever it breaks.
func (w *worker) run() error {
	for delay := time.Duration(0); ; delay = min(max(2*delay, firstRepairDelay), lastRepairDelay) {
		began := time.Now()
		w.load()
		w.serve()
		if w.store.err == nil || w.shouldStop() {
			return w.shutDown()
		}
		if time.Since(began) > time.Minute {
			delay = 0
		}
		w.queueErrors++
		w.config.Logger.Error("the webhook queue failed, and will be rebuilt", "error", w.store.err, "after", delay)
		w.suspend(delay)
		if w.shouldStop() {
			return w.shutDown()
		}
		if err := w.open(); err != nil {
			w.store.err = err
		}
	}
}

func (w *worker) logFailed() bool {
	select {
	case <-w.config.Log.Failed():
		return true
	default:
		return false
	}
}

func (w *worker) shouldStop() bool { return w.stopping || w.draining.Err() != nil || w.logFailed() }

// serve makes passes until the store fails, or it is time to stop and no attempt is worth waiting for.
func (w *worker) serve() {
	timer := time.NewTimer(math.MaxInt64)
	defer timer.Stop()
	var armed int64
	draining := w.draining.Done()
	for w.store.err == nil && w.aborted.Err() == nil && !w.logFailed() {
		now := time.Now().UnixNano()
		next := w.pass(now)
		switch {
		case w.store.err != nil || w.shouldStop() && len(w.leases) == 0:
			return
		case next != 0 && next <= now:
			continue
		case next != 0 && next != armed:
			timer.Reset(time.Until(time.Unix(0, next)))
		case next == 0 && armed != 0:
			timer.Stop()
		}
		armed = next
		select {
		case <-w.mailbox.wake:
		case <-timer.C:
			armed = 0
		case <-draining:
			draining = nil
		case <-w.aborted.Done():
		case <-w.config.Log.Failed():
		}
	}
}

// pass does one bounded step of each kind of work. It returns when the next pass is due if no mail
// comes first, or 0 for never.
func (w *worker) pass(now int64) (next int64) {
	w.takeMail(now)
	retry := w.settle(now)
	answered := w.runRequests(now)
	more := w.sweep(now) || w.mail.more || len(w.mail.requests) > 0
	if !w.shouldStop() {
		more = w.dispatch(now) || more
		if len(w.timers) > 0 {
			next = w.timers[0].wake
		}
	}
	w.commit(now)
	if w.store.err == nil {
		w.publish()
	}
	w.answer(answered)
	if more {
		return now
	}
	return earliest(next, retry, w.commitDue)
}

func earliest(times ...int64) (first int64) {
	for _, t := range times {
		if t != 0 && (first == 0 || t < first) {
			first = t
		}
	}
	return first
}

func (w *worker) takeMail(now int64) {
	w.mailbox.collect(&w.mail)
	if w.mail.flushed {
		w.forgetJobs()
		w.forgetHooks()
		_ = w.store.close() // its contents no longer matter
		w.store = emptyStore(w.config.Path, w.kept)
	}
	for l, entries := range w.mail.entries {
		for _, e := range entries {
			w.admit(e, record.Lane(l), now)
		}
		clear(entries)
		w.mail.entries[l] = entries[:0]
	}
}

// runRequests gives each request a step, and returns those that have ended.
func (w *worker) runRequests(now int64) (ended []*request) {
	w.mail.requests = slices.DeleteFunc(w.mail.requests, func(r *request) (done bool) {
		if r.err = r.ctx.Err(); r.err == nil {
			done, r.err = r.step(w, now)
		}
		if done = done || r.err != nil; done {
			ended = append(ended, r)
		}
		return done
	})
	return ended
}

func (w *worker) answer(requests []*request) {
	for _, r := range requests {
		if w.store.err != nil {
			r.err = errRebuilding
		}
		close(r.answer)
	}
}

func (w *worker) commit(now int64) {
	switch {
	case w.kept || w.commitDue != 0 && now >= w.commitDue:
		w.store.commit()
		w.commitDue = 0
	case w.store.dirty:
		w.commitDue = cmp.Or(w.commitDue, now+commitInterval)
	}
}

func (w *worker) stats() Stats {
	s := Stats{QueueErrors: w.queueErrors}
	for i, l := range w.lanes {
		s.Lanes[i] = l.stats
	}
	return s
}

func (w *worker) publish() {
	s := w.stats()
	s.Ready = true
	w.mailbox.publish(s)
}

// refuse fails the requests that are under way, and all that come.
func (w *worker) refuse(err error) {
	w.mailbox.refuse(err)
	for _, r := range w.mail.requests {
		r.err = err
		close(r.answer)
	}
	w.mail.requests = nil
}

// suspend drops a broken store and waits before the next is tried.
func (w *worker) suspend(delay time.Duration) {
	w.mailbox.markBroken(w.queueErrors)
	w.forgetJobs()
	_ = w.store.close() // it has already failed
	if w.logged {
		w.mailbox.setFloor(math.MaxUint64) // the next history will have it all
	}
	if delay == 0 && len(w.mail.requests) == 0 {
		return // requests can wait for the rebuild
	}
	w.refuse(errRebuilding)
	defer w.mailbox.refuse(nil)
	select {
	case <-time.After(delay):
	case <-w.draining.Done():
	case <-w.config.Log.Failed():
	}
}

func (w *worker) shutDown() error {
	w.stopping = true
	w.cancel()
	if err := w.config.Log.Err(); err != nil {
		w.refuse(fmt.Errorf("%w: %w", ErrUnavailable, err))
	} else {
		w.refuse(errClosed)
	}
	// One more pass logs the last results. A kept file must also take all of the intake.
	for more := w.store.err == nil; more; more = w.kept && w.mail.more && w.store.err == nil {
		w.pass(time.Now().UnixNano())
	}
	w.mailbox.setFloor(math.MaxUint64)
	w.mailbox.markBroken(w.queueErrors)
	for _, l := range w.lanes {
		close(l.leases)
	}
	w.courier.sender.Close()
	w.closeHistory()
	w.store.commit()
	if err := w.store.close(); err != nil && w.kept { // otherwise nothing depends on the file
		return fmt.Errorf("save the webhook queue: %w", err)
	}
	return nil
}
