package webhook

import (
	"cmp"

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
	w.decoder.Job = func(raw []byte) { w.admitJob(raw, e.seq) }
	w.store.Fail(w.decoder.Each(e.data, func(r record.Record) error {
		switch r := r.(type) {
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

func (w *worker) admitJob(raw []byte, seq uint64) {
	head := record.PeekJob(raw)
	job := store.Entry{Number: head.Job, Hook: head.Hook, Seq: seq, Record: raw}
	if w.stage() >= knowsNew {
		w.enqueue(&job)
		return
	}
	w.loader.newJobs.Add(&job)
	w.loader.left[head.Lane].Unresolved++
	w.mailbox.backlogOf(head.Hook).stored.Add(1)
}

// enqueue hands a job that is not dead to the scheduler.
func (w *worker) enqueue(e *store.Entry) {
	if h := w.hooks[e.Hook]; h != nil {
		w.noteJob(e)
		h.count(statusOf(&e.State), 1)
		w.scheduler.Add(h.queue, e)
	}
}

func (w *worker) noteJob(e *store.Entry) {
	size := float64(len(e.Record))
	w.lastJob, w.meanJobBytes = max(w.lastJob, e.Number), cmp.Or(w.meanJobBytes, size)
	w.meanJobBytes += (size - w.meanJobBytes) / 1024
}
