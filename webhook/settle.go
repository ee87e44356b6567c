package webhook

import (
	"math/rand/v2"
	"slices"
	"time"

	"latlng/internal/storage/record"
)

const (
	reserveRetry = int64(100 * time.Millisecond) // after the log had no room for results
	warnInterval = int64(time.Minute)

	goneReason = "the endpoint answered 410 Gone"
)

// settle logs and applies the results of attempts. If the log has no room, they keep their leases,
// and it returns when to try again.
func (w *worker) settle(now int64) (retry int64) {
	w.mail.results = slices.DeleteFunc(w.mail.results, func(l *lease) bool {
		if l.outcome.abandoned && !l.revoked {
			w.revoke(l)
			w.stopping = true // only a shutdown or a failed log abandons a live lease
		}
		if l.revoked {
			w.end(l, now)
		}
		return l.revoked
	})
	if len(w.mail.results) == 0 {
		return 0
	}

	var pauses []*record.WebhookPause
	for _, l := range w.mail.results {
		l.verdict = verdict(l.job.Job, int(l.row.failures), &l.outcome, l.hook.retry, rand.Float64())
		w.batch.Add(l.verdict)
		// A 410 from a URL that has since been replaced says nothing about the hook.
		if l.outcome.gone && l.endpoint == l.hook.endpoint && !l.hook.pause.Paused {
			pauses = append(pauses, &record.WebhookPause{Hook: l.job.Hook, Paused: true, Time: now, Reason: goneReason})
			w.batch.Add(pauses[len(pauses)-1])
		}
	}
	seq, err := w.appendBatch()
	if err != nil {
		return now + reserveRetry
	}
	for _, p := range pauses {
		if h := w.hooks[int64(p.Hook)]; !h.pause.Paused {
			w.config.Logger.Warn("hook paused", "hook", h.definition.Name, "reason", p.Reason)
		}
		w.apply(p, seq, now)
	}
	for _, l := range w.mail.results {
		w.conclude(l, seq, now)
	}
	clear(w.mail.results)
	w.mail.results = w.mail.results[:0]
	return 0
}

// conclude applies a verdict that is in the log as seq.
func (w *worker) conclude(l *lease, seq uint64, now int64) {
	h, o, stats := l.hook, &l.outcome, &l.hook.lane.stats
	stats.Attempts++
	h.lane.judge(l.endpoint, o)
	if observe := w.config.ObserveAttempt; observe != nil {
		observe(h.lane.id, o.Duration)
	}
	if o.succeeded() {
		stats.Successes++
		h.lastSuccess = o.Time + int64(o.Duration)
		if observe := w.config.ObserveDelivery; observe != nil {
			observe(h.lane.id, time.Duration(h.lastSuccess-l.job.Time))
		}
		w.successes.add(l, w.store.attempts(l.row), now)
		w.remove(h, l.row, now)
	} else {
		w.reportFailure(l, now)
		w.apply(l.verdict, seq, now)
		w.revoke(l)
	}
	w.end(l, now)
}

// reportFailure counts a failure, and logs a sample: the ledger has them all.
func (w *worker) reportFailure(l *lease, now int64) {
	h, stats := l.hook, &l.hook.lane.stats
	stats.Failures++
	message, warned := "webhook attempt failed", &l.endpoint.warned
	if l.verdict.Kind() == record.KindWebhookDeadLetter {
		stats.DeadLetters++
		message, warned = "webhook dead-lettered", &h.warned
	} else {
		stats.Retries++
	}
	if now-*warned >= warnInterval {
		*warned = now
		w.config.Logger.Warn(message, "hook", h.definition.Name, "job", jobID(&l.job), "error", l.outcome.Error)
	}
}

// end frees a lease's slot and chain.
func (w *worker) end(l *lease, now int64) {
	l.hook.lane.give(l.endpoint, l.standing)
	delete(w.busy, l.row.chain)
	w.release(l.row.chain, now)
}

// appendBatch moves w.batch to the log, or discards it if there is no room. Nobody waits for it to
// be synced: losing a result in a crash only repeats an attempt.
func (w *worker) appendBatch() (seq uint64, err error) {
	defer w.batch.Truncate(0)
	if err := w.config.Log.Reserve(w.batch.Len(), true); err != nil {
		return 0, err
	}
	return w.config.Log.Append(w.batch.Bytes()), nil
}

// perform logs an operator's records as one batch, and applies them.
func (w *worker) perform(now int64, records ...record.Record) error {
	if w.store.err != nil || len(records) == 0 {
		return nil // the pass reports a failed store
	}
	for _, r := range records {
		w.batch.Add(r)
	}
	seq, err := w.appendBatch()
	if err != nil {
		return err
	}
	for _, r := range records {
		w.apply(r, seq, now)
	}
	return nil
}
