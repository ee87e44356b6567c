package webhook

import (
	"latlng/internal/storage/record"
	"latlng/webhook/internal/store"
)

// takeMail applies what the engine has submitted.
func (w *worker) takeMail(now int64) {
	w.scheduler.Now = now
	w.mailbox.collect(&w.mail)
	if w.mail.flushed {
		w.reset()
		w.successes.clear()
	}
	for _, e := range w.mail.entries {
		w.admit(e)
	}
	clear(w.mail.entries)
	w.mail.entries = w.mail.entries[:0]
}

func (w *worker) admit(e entry) {
	if e.jobs == 0 && w.stage() == knowsNothing {
		w.loader.definitions = append(w.loader.definitions, e)
		return
	}
	w.store.Fail(w.decoder.Each(e.data, func(r record.Record) error {
		switch r := r.(type) {
		case *record.WebhookEnqueue:
			job := store.Entry{Number: r.Job, Hook: r.Hook, Seq: e.seq, Record: w.decoder.Raw()}
			if w.stage() >= knowsNew {
				w.enqueue(&job)
			} else {
				w.loader.newJobs.Add(&job)
				w.loader.left[e.lane].Unresolved++
			}
		case *record.SetHook:
			w.define(r.Hook, e.seq)
		case *record.DeleteHook:
			// DeleteHook does not say which lane its hook is in, so it is queued in both. Act only on
			// the copy in the hook's own lane, which arrives after all of its jobs.
			if h := w.hooks[r.Hook]; h != nil && h.lane.id == e.lane {
				h.deleted = true
				w.forgetIfSpent(h)
			}
		}
		return nil
	}))
}

// enqueue hands a job that is not dead to the scheduler.
func (w *worker) enqueue(e *store.Entry) {
	if h := w.hooks[e.Hook]; h != nil {
		w.lastJob = max(w.lastJob, e.Number)
		h.count(statusOf(&e.State), 1)
		w.scheduler.Add(h.queue, e)
	}
}
