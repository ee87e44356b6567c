package webhook

import (
	"latlng/internal/storage/record"
)

// admit applies what the engine submitted.
func (w *worker) admit(e entry, lane record.Lane, now int64) {
	w.store.fail(w.decoder.Each(e.data, func(r record.Record) error {
		switch r := r.(type) {
		case *record.WebhookEnqueue:
			w.enqueue(r, e, now)
		case *record.SetHook:
			w.define(r.Hook, e.seq, now)
		case *record.DeleteHook:
			// Both intakes carry a deletion, and only the hook's own has it behind the hook's jobs.
			if h := w.hooks[int64(r.Hook)]; h != nil && h.lane.id == lane {
				h.deleted = true
				w.forgetIfSpent(h)
			}
		}
		return nil
	}))
}

func (w *worker) enqueue(job *record.WebhookEnqueue, e entry, now int64) {
	h := w.hooks[int64(job.Hook)]
	if h == nil {
		return
	}
	w.store.insert(job, chainOf(job).aside(h.pause.Paused), e)
	w.lastJob = max(w.lastJob, int64(job.Job))
	h.count(StatusPending, 1)
	if !h.fresh {
		h.fresh = true
		w.schedule(h, now)
	}
}

// apply applies one of the outbox's own records, which is in the log as seq: 0 if it comes from the
// history. A record about an unknown job or hook does nothing.
func (w *worker) apply(r record.Record, seq uint64, now int64) {
	switch r := r.(type) {
	case *record.WebhookRetiredHook:
		w.define(r.Hook, seq, now).deleted = true
	case *record.WebhookPause:
		w.setPause(r, seq, now)
	case *record.WebhookRetryScheduled:
		if h, old, found := w.find(r.Job); found {
			next := w.noteFailure(h, old, r.Failures, r.Attempt)
			next.status, next.due = StatusError, r.Due
			w.move(h, old, next, now)
		}
	case *record.WebhookDeadLetter:
		if h, old, found := w.find(r.Job); found {
			next := w.noteFailure(h, old, r.Failures, r.Attempt)
			next.status, next.due, next.chain.id = StatusExhausted, 0, 0
			w.gates.raise(old.chain, seq)
			w.move(h, old, next, now)
		}
	case *record.WebhookRedrive:
		for _, job := range r.Jobs {
			if h, old, found := w.find(job); found {
				next := old
				next.status, next.due, next.failures = StatusPending, r.Time, 0
				h.fresh, h.seq = true, max(h.seq, seq)
				w.move(h, old, next, now)
			}
		}
	case *record.WebhookPurge:
		for _, job := range r.Jobs {
			if h, old, found := w.find(job); found {
				w.gates.raise(old.chain, seq)
				w.remove(h, old, now)
			}
		}
	}
}

func (w *worker) find(job uint64) (*hook, row, bool) {
	r, found := w.store.get(int64(job))
	h := w.hooks[r.hook]
	return h, r, found && h != nil
}

// noteFailure adds an attempt to the ledger, and returns the row that counts it.
func (w *worker) noteFailure(h *hook, r row, failures int, a record.Attempt) row {
	r.failures = int64(failures)
	r.attempts++
	w.store.addAttempt(r, a)
	if a.Time >= h.lastError.Time {
		h.lastError = a
	}
	return r
}

// move changes a job's row, which ends any parking, and lets its old chain go on if it has left it.
func (w *worker) move(h *hook, old, next row, now int64) {
	if w.isParked(h, old) {
		w.parked--
	}
	next.chain = next.chain.aside(h.pause.Paused)
	w.store.update(next)
	h.count(old.status, -1)
	h.count(next.status, 1)
	if next.due != 0 && (h.due == 0 || next.due < h.due) {
		h.due = next.due
	}
	w.schedule(h, now)
	if next.chain != old.chain {
		w.release(old.chain, now)
	}
}

// remove resolves a job. If an attempt at it is in flight, its result will change nothing.
func (w *worker) remove(h *hook, r row, now int64) {
	if w.isParked(h, r) {
		w.parked--
	}
	if l := w.leases[r.number]; l != nil {
		w.revoke(l)
	}
	w.store.delete(r)
	h.count(r.status, -1)
	w.release(r.chain, now)
	w.forgetIfSpent(h)
}

func (w *worker) setPause(r *record.WebhookPause, seq uint64, now int64) {
	h := w.hooks[int64(r.Hook)]
	if h == nil {
		return
	}
	changed := h.pause.Paused != r.Paused
	h.pause = *r
	w.save(h)
	if changed {
		// Other hooks' jobs will overtake this one's, which a crash must not make wrong.
		w.gates.raiseAll(seq)
		w.beginSweep(h)
		w.schedule(h, now)
	}
}
