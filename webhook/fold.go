package webhook

import (
	"maps"
	"slices"

	"latlng/aof"
	"latlng/internal/storage/record"
)

// Fold emits the outbox's part of a snapshot of h: pauses, unresolved jobs and dead letters with
// their latest attempts, and the deleted hooks that those need. It must follow a SetHook for each
// live hook. A record is valid only during the call to emit.
//
// It reads h twice, first to learn which jobs remain and then to pass their records on, and so
// holds only six bytes for each.
func Fold(h aof.History, emit func(record.Record) error) error {
	f := newFolder(h)
	if err := f.survey(); err != nil {
		return err
	}
	return f.emit(emit)
}

type folder struct {
	history aof.History
	hooks   map[uint64]*foldedHook
	jobs    tallies
}

type foldedHook struct {
	definition record.Hook
	pause      record.WebhookPause
	deleted    bool
	emitted    bool
}

func newFolder(h aof.History) *folder {
	return &folder{history: h, hooks: map[uint64]*foldedHook{}, jobs: tallies{}}
}

func (f *folder) each(only func(record.Kind) bool, visit func(record.Record) error) error {
	decoder := record.Decoder{Only: only}
	return f.history.Each(func(batch []byte) error { return decoder.Each(batch, visit) })
}

func aboutJobs(k record.Kind) bool {
	return k >= record.KindWebhookEnqueue && k <= record.KindWebhookPurge
}

func aboutOutbox(k record.Kind) bool {
	switch k {
	case record.KindFlush, record.KindSetHook, record.KindDeleteHook, record.KindWebhookPause, record.KindWebhookRetiredHook:
		return true
	}
	return aboutJobs(k)
}

// survey finds the final state of the hooks, and which jobs are left.
func (f *folder) survey() error {
	return f.each(aboutOutbox, func(r record.Record) error {
		switch r := r.(type) {
		case *record.Flush:
			clear(f.hooks)
			clear(f.jobs)
		case *record.SetHook:
			f.define(r.Hook, false)
		case *record.WebhookRetiredHook:
			f.define(r.Hook, true)
		case *record.DeleteHook:
			if h := f.hooks[r.Hook]; h != nil {
				h.deleted = true
			}
		case *record.WebhookPause:
			if h := f.hooks[r.Hook]; h != nil {
				h.pause = *r
			}
		default:
			f.surveyJob(r)
		}
		return nil
	})
}

func (f *folder) define(definition record.Hook, deleted bool) {
	if definition.Kind == record.Channel {
		return
	}
	if f.hooks[definition.ID] == nil {
		f.hooks[definition.ID] = &foldedHook{}
	}
	h := f.hooks[definition.ID]
	h.definition, h.deleted = withoutFence(definition), deleted
}

func (f *folder) surveyJob(r record.Record) {
	switch r := r.(type) {
	case *record.WebhookEnqueue:
		if f.hooks[r.Hook] != nil {
			f.jobs.add(r.Job)
			if r.Lane == record.LaneSubscription {
				*f.jobs.find(r.Job) |= tallySubscription
			}
		}
	case *record.WebhookAck:
		f.jobs.resolve(r.Job)
	case *record.WebhookPurge:
		for _, job := range r.Jobs {
			f.jobs.resolve(job)
		}
	case *record.WebhookRetryScheduled:
		if t := f.jobs.find(r.Job); t != nil {
			*t += tallyAttempt
		}
	case *record.WebhookDeadLetter:
		if t := f.jobs.find(r.Job); t != nil {
			*t = (*t + tallyAttempt) | tallyDied | tallyDead
		}
	case *record.WebhookRedrive:
		for _, job := range r.Jobs {
			if t := f.jobs.find(job); t != nil {
				*t &^= tallyDead
			}
		}
	}
}

func (f *folder) emit(emit func(record.Record) error) error {
	for _, id := range slices.Sorted(maps.Keys(f.hooks)) {
		if h := f.hooks[id]; !h.deleted {
			if err := h.emitOnce(emit); err != nil {
				return err
			}
		}
	}
	if len(f.jobs) == 0 {
		return nil
	}
	return f.each(aboutJobs, func(r record.Record) error {
		if !f.keep(r) {
			return nil
		}
		if job, isJob := r.(*record.WebhookEnqueue); isJob {
			if err := f.hooks[job.Hook].emitOnce(emit); err != nil {
				return err
			}
		}
		return emit(r)
	})
}

func (h *foldedHook) emitOnce(emit func(record.Record) error) error {
	if h.emitted {
		return nil
	}
	h.emitted = true
	if h.deleted {
		if err := emit(&record.WebhookRetiredHook{Hook: h.definition}); err != nil {
			return err
		}
	}
	if h.pause.Paused {
		return emit(&h.pause)
	}
	return nil
}

// keep reports whether a record belongs in the snapshot, and trims it to what does.
func (f *folder) keep(r record.Record) bool {
	switch r := r.(type) {
	case *record.WebhookEnqueue:
		t := f.jobs.find(r.Job)
		if t != nil && *t&tallyDied != 0 {
			r.Order = 0 // the dead letter that took it out of its chain may be too old to keep
		}
		return t != nil
	case *record.WebhookRetryScheduled:
		return f.keepAttempt(r.Job)
	case *record.WebhookDeadLetter:
		return f.keepAttempt(r.Job)
	case *record.WebhookRedrive:
		r.Jobs = slices.DeleteFunc(r.Jobs, func(job uint64) bool {
			t := f.jobs.find(job)
			return t == nil || t.attempts() >= keptAttempts
		})
		return len(r.Jobs) > 0
	}
	return false
}

// keepAttempt counts down a job's attempts, and keeps the last few.
func (f *folder) keepAttempt(job uint64) bool {
	t := f.jobs.find(job)
	if t == nil {
		return false
	}
	*t -= tallyAttempt
	return t.attempts() < keptAttempts
}
