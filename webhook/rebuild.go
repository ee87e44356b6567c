package webhook

import (
	"context"
	"errors"
	"os"
	"time"

	"latlng/aof"
	"latlng/internal/storage/record"
)

// open gives the worker a store: an empty one to load from the log's history, or the kept file.
func (w *worker) open() error {
	w.forgetJobs()
	// The intake must take batches before the history is pinned, or one could fall between the two.
	w.mailbox.setFloor(0)
	history, err := w.config.Log.History()
	if errors.Is(err, aof.ErrNoHistory) {
		w.kept = w.config.Path != ""
		w.resume()
		return w.store.err
	} else if err != nil {
		return err
	}
	w.logged, w.history = true, history
	w.mailbox.setFloor(history.Seq())
	w.forgetHooks()
	if !w.config.CountLater {
		if err := w.survey(); err != nil {
			w.closeHistory()
			return err
		}
	}
	if w.store = emptyStore(w.config.Path, false); w.store.err != nil {
		w.closeHistory()
	}
	return w.store.err
}

// survey counts the history's jobs, so that the lanes' limits hold while the store is being loaded.
func (w *worker) survey() error {
	w.folder = newFolder(interruptible{w.history, w.draining})
	if err := w.folder.survey(); err != nil {
		return err
	}
	s := w.stats()
	w.folder.jobs.count(&s.Lanes)
	w.mailbox.publish(s)
	return nil
}

// load fills the store from the history that open pinned, if it pinned one.
func (w *worker) load() {
	if w.history == nil {
		return
	}
	defer w.closeHistory()
	if w.config.CountLater {
		if w.store.fail(w.survey()); w.store.err != nil {
			return
		}
	}
	f, now := w.folder, time.Now().UnixNano()
	for _, h := range f.hooks {
		if !h.deleted {
			w.define(h.definition, 0, now)
		}
	}
	var encoded record.Batch
	w.store.fail(f.emit(func(r record.Record) error {
		if job, isJob := r.(*record.WebhookEnqueue); isJob {
			encoded.Truncate(0)
			encoded.Add(job)
			w.enqueue(job, entry{data: encoded.Bytes()}, now)
		} else {
			w.apply(r, 0, now)
		}
		return w.store.err
	}))
	// These jobs carry no sequence for their attempts to wait for.
	w.store.fail(w.config.Log.WaitSynced(w.history.Seq()))
}

func (w *worker) closeHistory() {
	if w.history != nil {
		_ = w.history.Close() // it was only read
		w.history, w.folder = nil, nil
	}
}

// interruptible is a history whose reading stops when its context ends.
type interruptible struct {
	aof.History
	ctx context.Context
}

func (h interruptible) Each(f func([]byte) error) error {
	return h.History.Each(func(batch []byte) error {
		if err := h.ctx.Err(); err != nil {
			return err
		}
		return f(batch)
	})
}

// resume takes up the jobs in the kept file, if there is one. A damaged file is set aside.
func (w *worker) resume() {
	w.readKeptFile()
	if w.store.damaged() {
		aside := w.config.Path + ".damaged"
		w.config.Logger.Error("the webhook queue is damaged, and there is no log to rebuild it from", "error", w.store.err, "copy", aside)
		_ = w.store.close() // it has already failed
		if err := os.Rename(w.config.Path, aside); err != nil {
			w.store = &store{err: err}
			return
		}
		w.forgetJobs()
		w.readKeptFile()
	}
	for _, h := range w.hooks {
		w.save(h)
		w.forgetIfSpent(h)
	}
	w.store.commit()
}

func (w *worker) readKeptFile() {
	now := time.Now().UnixNano()
	w.store = openStore(w.config.Path, w.kept)
	for _, records := range w.store.savedHooks() {
		known := false // after an error, memory has the newer definition
		w.store.fail(w.decoder.Each(records, func(r record.Record) error {
			if retired, isHook := r.(*record.WebhookRetiredHook); isHook {
				known = w.hooks[int64(retired.Hook.ID)] != nil
			}
			if !known {
				w.apply(r, 0, now)
			}
			return nil
		}))
	}
	w.store.endLeases()
	w.store.census(func(id int64, status Status, jobs int, last int64) {
		w.lastJob = max(w.lastJob, last)
		if h := w.hooks[id]; h != nil {
			h.count(status, jobs)
			h.fresh, h.due = true, now
		}
	})
	for _, h := range w.hooks {
		w.beginSweep(h) // one may have been cut short
		w.schedule(h, now)
	}
}

// forgetJobs cancels the attempts in flight and leaves every hook with no job.
func (w *worker) forgetJobs() {
	if w.cancel != nil {
		w.cancel()
	}
	w.attempts, w.cancel = context.WithCancel(w.aborted)
	for _, l := range w.leases {
		w.revoke(l)
	}
	for _, h := range w.hooks {
		for status, jobs := range h.jobs {
			h.count(Status(status), -jobs)
		}
		h.cursor, h.fresh, h.due, h.sweep = 0, false, 0, nil
		w.schedule(h, 0)
	}
	w.sweeping, w.parked = nil, 0
}

func (w *worker) forgetHooks() {
	for _, h := range w.hooks {
		w.forget(h)
	}
	w.successes.entries = nil
}
