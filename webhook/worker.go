package webhook

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"latlng/aof"
	"latlng/internal/destination/router"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/journal"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

const (
	// stepSize is the number of jobs for which one kind of work may run SQL in a pass: a few milliseconds' worth.
	stepSize = 256

	// commitInterval can be long, since the log can rebuild the store. A commit is what shrinks its file.
	commitInterval = int64(time.Second)
)

var (
	errClosed     = fmt.Errorf("%w: it is closed", ErrUnavailable)
	errRebuilding = fmt.Errorf("%w: it is waiting to be rebuilt", ErrUnavailable)
)

// sizes are the limits of the worker's memory and steps. Tests make them small.
type sizes struct {
	store    store.Limits
	schedule schedule.Limits
}

var defaultSizes = sizes{
	store.Limits{ChunkBytes: 96 << 10, TailBytes: 16 << 20},
	schedule.Limits{WindowBytes: 2 << 20, WindowsBytes: 32 << 20, Step: stepSize},
}

// A worker is the state of the goroutine that owns the queue. Nothing else touches it.
type worker struct {
	*queue

	config     *Config
	defaults   defaults
	sizes      sizes
	log        aof.Log
	journal    *journal.Journal // the log, if it has no history and the queue has a file
	hasHistory bool
	mailbox    *mailbox
	router     *router.Router
	launch     func(*lease) // starts an attempt, whose lease comes back through the mailbox

	draining context.Context // done when no more attempts may start
	aborted  context.Context // done when those in flight are to be abandoned
	stopping bool

	lanes    [record.Lanes]*lane
	barriers barriers
	lastJob  uint64 // the highest number that it has seen
	orphans  int    // attempts in flight for a queue that has been replaced

	storage          storage
	queueErrors      uint64
	meanJobBytes     float64
	warnedOfShortage int64
	mail             mail // between passes: unfinished requests, and results that the log had no room for
	successes        successes

	// Scratch space.
	batch       record.Batch
	ack         record.WebhookAck
	resolved    []uint64
	spareLeases []*lease
	decoder     record.Decoder
}

func newWorker(c *Config, s sizes, m *mailbox, r *router.Router) *worker {
	w := &worker{
		config: c, defaults: defaultsOf(c), sizes: s, log: c.Log, mailbox: m, router: r,
		successes: successes{limit: c.KeepSuccesses, lifetime: int64(c.KeepSuccessesFor)},
	}
	w.launch = w.handToCourier
	for l := range record.Lane(record.Lanes) {
		w.lanes[l] = &lane{id: l, limits: c.limits(l), smallBacklog: c.limits(l).smallBacklog(), leases: make(chan *lease, c.limits(l).Concurrency)}
	}
	return w
}

func (w *worker) logFailed() bool {
	select {
	case <-w.log.Failed():
		return true
	default:
		return false
	}
}

func (w *worker) shouldStop() bool { return w.stopping || w.draining.Err() != nil || w.logFailed() }

// serve makes passes until the store fails, or it is time to stop and no attempt is worth waiting for.
func (w *worker) serve() {
	alarm := time.NewTimer(math.MaxInt64)
	defer alarm.Stop()
	var armed int64
	draining := w.draining.Done()
	for w.store.Err() == nil && w.aborted.Err() == nil && !w.logFailed() {
		now := time.Now().UnixNano()
		next := w.pass(now)
		switch {
		case w.store.Err() != nil || w.shouldStop() && w.inFlight == 0:
			return
		case next != 0 && next <= now:
			continue
		case next != 0 && next != armed:
			alarm.Reset(time.Until(time.Unix(0, next)))
		case next == 0 && armed != 0:
			alarm.Stop()
		}
		armed = next
		select {
		case <-w.mailbox.wake:
		case <-alarm.C:
			armed = 0
		case <-draining:
			draining = nil
		case <-w.aborted.Done():
		case <-w.log.Failed():
		}
	}
}

// pass does one bounded step of each kind of work. It returns when the next pass is due if no mail
// comes first, or 0 for never.
func (w *worker) pass(now int64) (next int64) {
	w.takeMail(now)
	w.timers.Run(now, 4*stepSize)
	retry := timer.Earliest(w.settle(), w.saveJournal(now))
	w.dispatch()

	// The attempts that could start are on their way. What follows may take milliseconds.
	loading := w.load()
	answered, asking := w.runRequests()
	retry = timer.Earliest(retry, w.settle()) // consumers acknowledge by requests
	w.scheduler.Step()
	w.dispatch()
	w.commit(now)
	retry = timer.Earliest(retry, w.saveJournal(now))
	if w.store.Err() == nil {
		w.publish()
	}
	w.answer(answered)
	if loading || asking || w.mail.more || w.scheduler.Busy() {
		return now
	}
	return timer.Earliest(w.timers.Next(), retry, w.commitDue)
}

// runRequests gives a step to each request that can have one, and returns those that have ended.
func (w *worker) runRequests() (ended []*request, more bool) {
	w.mail.requests = slices.DeleteFunc(w.mail.requests, func(r *request) (done bool) {
		if r.err = r.ctx.Err(); r.err == nil && w.stage() >= r.needs {
			done, r.err = r.step(w)
			more = more || !done && r.err == nil
		}
		if done = done || r.err != nil; done {
			ended = append(ended, r)
		}
		return done
	})
	return ended, more
}

func (w *worker) answer(requests []*request) {
	for _, r := range requests {
		if w.store.Err() != nil {
			r.err = errRebuilding
		}
		close(r.answer)
	}
}

func (w *worker) commit(now int64) {
	switch {
	case w.commitDue != 0 && now >= w.commitDue:
		w.store.Commit()
		w.commitDue = 0
	case w.store.Dirty():
		w.commitDue = cmp.Or(w.commitDue, now+commitInterval)
	}
}

// saveJournal comes before a job is sent or a request answered. It returns when to try again, if the
// file could not be written.
func (w *worker) saveJournal(now int64) (retry int64) {
	if w.journal != nil && w.journal.Save(w.stats().jobs()) != nil {
		return now + commitInterval
	}
	return 0
}

func (w *worker) publish() {
	var smallJobs [record.Lanes]int
	for i, l := range w.lanes {
		smallJobs[i] = l.smallJobs
	}
	w.mailbox.publish(w.stats(), smallJobs)
}

// stats leaves out the jobs in the mailbox.
func (w *worker) stats() Stats {
	s := Stats{QueueErrors: w.queueErrors, Ready: w.loader == nil, MeanJobBytes: int(w.meanJobBytes)}
	for i, l := range w.lanes {
		if s.Lanes[i] = l.stats; w.loader != nil {
			s.Lanes[i].Pending += w.loader.left[i].Unresolved
			s.Lanes[i].DeadLetter += w.loader.left[i].Dead
		}
	}
	return s
}

func (s Stats) jobs() (n int) {
	for _, l := range s.Lanes {
		n += l.Pending + l.Leased + l.DeadLetter
	}
	return n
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

func (w *worker) shutDown() error {
	w.stopping = true
	w.cancel()
	if err := w.log.Err(); err != nil {
		w.refuse(fmt.Errorf("%w: %w", ErrUnavailable, err))
	} else {
		w.refuse(errClosed)
	}
	if w.store.Err() == nil {
		w.pass(time.Now().UnixNano()) // it logs the last results
	}
	w.mailbox.setFloor(math.MaxUint64)
	w.mailbox.markBroken(w.queueErrors)
	for _, l := range w.lanes {
		close(l.leases)
	}
	w.router.Close()
	w.discard()
	if w.journal != nil {
		return w.journal.Close()
	}
	return nil
}
