package webhook

import (
	"math/rand/v2"
	"slices"
	"time"

	"latlng/internal/destination"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/policy"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/slots"
	"latlng/webhook/internal/store"
)

const (
	reserveRetry = int64(100 * time.Millisecond) // after the log had no room for results
	warnInterval = int64(time.Minute)

	goneReason = "the endpoint answered 410 Gone"
	holdAdvice = "events are becoming dead letters because their endpoint is failing; to have them wait for it instead, " +
		"run ALTERHOOK with HOLD 24h, or set webhook_hold_ms"
)

// A fate is what an attempt leads to for one job.
type fate byte

const (
	unchanged fate = iota // it goes again as it is: it was never judged by itself
	discarded             // it was purged meanwhile
	delivered
	retried
	dead
)

// A verdict is a fate, and the state in which a failure leaves the job.
type verdict struct {
	fate     fate
	state    store.State
	together int // see schedule.Job.Together
}

// settle logs and applies the results of attempts. If the log has no room, they keep their leases,
// and it returns when to try again.
func (w *worker) settle() (retry int64) {
	w.mail.results = slices.DeleteFunc(w.mail.results, func(l *lease) bool {
		if l.queue != w.queue && l.endpoint.stream == nil {
			w.orphans--
		}
		return l.queue != w.queue
	})
	if len(w.mail.results) == 0 {
		return 0
	}
	for _, l := range w.mail.results {
		w.judge(l)
	}
	seq, err := w.appendBatch()
	if err != nil {
		return w.scheduler.Now + reserveRetry
	}
	for _, l := range w.mail.results {
		w.conclude(l, seq)
	}
	w.forgetAttempts(w.resolved)
	clear(w.mail.results)
	w.mail.results, w.resolved = w.mail.results[:0], w.resolved[:0]
	return 0
}

// judge decides the fates of a lease's jobs, and adds their records to the batch. It changes nothing else.
func (w *worker) judge(l *lease) {
	l.verdicts = l.verdicts[:0]
	random, failedLine := rand.Float64(), int64(0) // one jitter for all, so that they are retried together
	for i, j := range l.jobs {
		v := verdict{together: j.Together}
		switch {
		case j.Removed():
			v.fate = discarded
		case l.outcome.abandoned:
		case failedLine != 0 && j.Line() == failedLine: // it only failed with the job before it
		case l.outcome.results[i].Fault == destination.None:
			v.fate, w.ack.Job = delivered, j.Number
			w.batch.Add(&w.ack)
		default:
			v, failedLine = l.judgeFailure(i, random), j.Line()
			w.logFailure(l, i, &v)
		}
		l.verdicts = append(l.verdicts, v)
	}
	if p := l.pause(); p != nil {
		w.batch.Add(p)
	}
}

// pause returns the record that a 410 calls for. One from a URL that has since been replaced says
// nothing about the hook.
func (l *lease) pause() *record.WebhookPause {
	if l.outcome.abandoned || l.outcome.results[0].Fault != destination.Gone || l.endpoint != l.hook.endpoint || l.hook.pause.Paused {
		return nil
	}
	return &record.WebhookPause{Hook: l.hook.definition.ID, Paused: true, Time: l.outcome.ended, Reason: goneReason}
}

// splits reports whether a job that failed among others goes again in a smaller attempt, at no cost.
// It does if one of them may be to blame, so that the rest neither wait nor die with that one.
func (l *lease) splits(i int) bool {
	j, r, health := l.jobs[i], &l.outcome.results[i], &l.endpoint.health
	switch {
	case len(l.jobs) == 1:
		return false
	case r.Fault == destination.Unreadable:
		return true
	case r.Fault != destination.Unavailable && r.Fault != destination.Timeout || r.RetryAfter > 0:
		return false
	}
	// Jobs die together only if the user asked for batches, and the endpoint is failing others too. A
	// broker that refuses one message by hanging up looks just as if it were down.
	_, hasRetry := l.hook.retry.Delay(j.Failures+1, 0)
	if !hasRetry && (l.settings.definition.Delivery.Batch == 0 || health.Accepting()) {
		return true
	}
	// A first failure is most often the endpoint's, and is retried whole.
	return !health.Down() && (j.Together > 0 || health.AcceptedSince(j.Tried))
}

func (l *lease) judgeFailure(i int, random float64) verdict {
	j, r, p, health := l.jobs[i], &l.outcome.results[i], &l.hook.retry, &l.endpoint.health
	v := verdict{fate: retried, state: j.State, together: j.Together}
	switch {
	case r.Fault == destination.Shortage || l.cutShort(i):
		return verdict{together: j.Together}
	case l.splits(i):
		return verdict{together: len(l.jobs) / 2}
	}

	s := &v.state
	s.Failed, s.Tried = true, l.outcome.ended
	s.Attempts++
	var delay time.Duration
	switch {
	case r.Fault == destination.Gone: // the hook is paused instead, and the job keeps its budget
	case l.endpoint != l.hook.endpoint && p.Holds(j.Job().Time, s.Tried): // the hook has left that endpoint
		s.Due = s.Tried
		return v
	case p.Holds(j.Job().Time, s.Tried) && health.Excuses(r.Fault, j.Tried):
		if s.Excused++; l.probe == schedule.NoProbe { // probes are spaced by their endpoint
			delay = p.HeldDelay(s.Excused, random)
		}
	default:
		var again bool
		s.Failures++
		if delay, again = p.Delay(s.Failures, random); !again {
			v.fate = dead
		}
	}
	s.Due = s.Tried + int64(max(delay, r.RetryAfter))
	return v
}

// logFailure adds a failure's record to the batch. Of those that spend no retry only a job's first
// is logged, so that the log does not grow with the length of an outage.
func (w *worker) logFailure(l *lease, i int, v *verdict) {
	j, s := l.jobs[i], &v.state
	switch {
	case v.fate == dead:
		w.batch.Add(&record.WebhookDeadLetter{Job: j.Number, Failures: s.Failures, Attempt: l.outcome.attempt(i)})
	case v.fate == retried && (!j.Failed || s.Excused == j.Excused):
		w.batch.Add(&record.WebhookRetryScheduled{Job: j.Number, Failures: s.Failures, Due: s.Due, Attempt: l.outcome.attempt(i)})
	}
}

// conclude applies a lease's verdicts, which are in the log as seq.
func (w *worker) conclude(l *lease, seq uint64) {
	h := l.hook
	if l.outcome.abandoned {
		w.stopping = true // only a shutdown or a failed log abandons an attempt
	} else {
		w.judgeEndpoint(l)
	}
	if p := l.pause(); p != nil {
		w.config.Logger.Warn("hook paused", "hook", h.definition.Name, "reason", p.Reason)
		w.setPause(h, p, seq)
	}
	for i, j := range l.jobs {
		v := &l.verdicts[i]
		if v.fate != discarded {
			h.countLease(statusOf(&j.State), -1)
		}
		switch j.Together = v.together; v.fate {
		case unchanged:
			j.Return()
		case discarded:
			j.Finish()
		case delivered:
			w.succeed(l, i)
		default:
			w.fail(l, i, seq)
		}
	}
	w.release(l)
}

// judgeEndpoint lets an attempt count for or against its endpoint.
func (w *worker) judgeEndpoint(l *lease) {
	e, o := l.endpoint, &l.outcome
	first, result := &o.results[0], slots.Failed
	switch {
	case slices.ContainsFunc(o.results, func(r destination.Result) bool { return r.Fault == destination.None }):
		result = slots.Accepted
		w.noteSuccess(e, o)
	case first.Fault == destination.Shortage:
		w.pauseForShortage(first.Error)
		if l.probe != schedule.NoProbe {
			e.applyHealth() // so that another takes its place
		}
		return
	case l.cutShort(0):
		result = slots.TimedOut
	default:
		if o.timedOut {
			result = slots.TimedOut
		}
		w.noteFailure(e, &policy.Failure{
			Began: o.began, Ended: o.ended, Fault: first.Fault, Error: o.attempt(0).Error, RetryAfter: first.RetryAfter,
			Probe: l.probe != schedule.NoProbe, Untried: l.probe == schedule.OfUntried,
		}, &l.hook.retry, rand.Float64())
	}
	e.lane.slots.Judge(e.slot, result)
}

func (w *worker) pauseForShortage(reason string) {
	now := w.scheduler.Now
	if w.timers.Set(&w.shortage, now+shortagePause); now-w.warnedOfShortage >= warnInterval {
		w.warnedOfShortage = now
		w.config.Logger.Warn("deliveries wait for the server to have a descriptor or a port to spare", "error", reason)
	}
}

func (w *worker) countAttempt(l *lease) {
	l.hook.lane.stats.Attempts++
	if observe := w.config.ObserveAttempt; observe != nil {
		observe(l.hook.lane.id, time.Duration(l.outcome.ended-l.outcome.began))
	}
}

func (w *worker) succeed(l *lease, i int) {
	h, j := l.hook, l.jobs[i]
	job := j.Job()
	w.countAttempt(l)
	h.lane.stats.Successes++
	h.lastSuccess = l.outcome.ended
	if observe := w.config.ObserveDelivery; observe != nil {
		observe(h.lane.id, time.Duration(h.lastSuccess-job.Time))
	}
	if kept := w.successes.add(l.settings, &job, w.scheduler.Now); kept != nil {
		kept.failures, kept.last = j.Failures, l.outcome.attempt(i)
		if j.Attempts > 0 {
			kept.earlier = w.store.Attempts([]uint64{j.Number})[j.Number]
		}
	}
	if j.Attempts > 0 {
		w.resolved = append(w.resolved, j.Number)
	}
	h.count(statusOf(&j.State), -1)
	j.Finish()
}

func (w *worker) fail(l *lease, i int, seq uint64) {
	h, j, v := l.hook, l.jobs[i], &l.verdicts[i]
	w.countAttempt(l)
	h.lane.stats.Failures++
	h.lastError = l.outcome.attempt(i)
	h.count(statusOf(&j.State), -1)
	j.State = v.state
	w.store.AddAttempt(j.Number, j.Attempts, &h.lastError)
	if v.fate == retried {
		h.lane.stats.Retries++
		h.count(StatusError, 1)
		w.warn(&l.endpoint.warned, "webhook attempt failed", h, j)
		j.Return()
		return
	}
	h.lane.stats.DeadLetters++
	h.count(StatusExhausted, 1)
	w.warn(&h.warned, "webhook dead-lettered", h, j)
	if e := l.endpoint; h.retry.Hold == 0 && e.health.BeganFailing() > e.advised && w.scheduler.Now-e.advised >= warnInterval {
		e.advised = w.scheduler.Now
		w.config.Logger.Warn(holdAdvice, "hook", h.definition.Name, "endpoint", e.urls)
	}
	w.store.AddDead(&j.Entry)
	w.barriers.raise(j.Line(), seq)
	j.Finish()
}

// warn logs a sample of failures: the ledger has them all.
func (w *worker) warn(last *int64, message string, h *hook, j *schedule.Job) {
	if now := w.scheduler.Now; now-*last >= warnInterval {
		*last = now
		w.config.Logger.Warn(message, "hook", h.definition.Name, "job", jobID(new(j.Job())), "error", h.lastError.Error)
	}
}

// appendBatch moves w.batch to the log, or discards it if there is no room. Nobody waits for it to
// be synced: losing a result in a crash only repeats an attempt.
func (w *worker) appendBatch() (seq uint64, err error) {
	if w.batch.Len() == 0 {
		return 0, nil
	}
	defer w.batch.Truncate(0)
	if err := w.log.Reserve(w.batch.Len(), true); err != nil {
		return 0, err
	}
	return w.log.Append(w.batch.Bytes()), nil
}
