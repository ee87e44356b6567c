package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"latlng/aof"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/store"
)

// Fold emits the outbox's part of a snapshot of h: pauses, consumer groups, the jobs that remain, the
// deleted hooks that those need, and then their latest attempts. The jobs come together so that they
// compress well. With withLive it also emits the hooks that are not deleted.
func Fold(h aof.History, withLive bool, emit func(record.Record) error) error {
	s, err := survey(context.Background(), h, nil)
	if err != nil {
		return err
	}
	var definitions []record.Record
	for _, id := range slices.Sorted(maps.Keys(s.Hooks)) {
		if h := s.Hooks[id]; !h.Deleted {
			if withLive {
				definitions = append(definitions, &record.SetHook{Hook: h.Definition})
			}
			definitions = append(definitions, h.pauses()...)
			delete(s.Hooks, id)
		}
	}
	byName := func(a, b Stream) int { return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Name, b.Name)) }
	for _, stream := range slices.SortedFunc(maps.Keys(s.Groups), byName) {
		definitions = append(definitions, &record.WebhookGroup{Account: stream.Account, Stream: stream.Name, Group: s.Groups[stream]})
	}
	if err := emitAll(emit, definitions); err != nil || len(s.live) == 0 {
		return err
	}
	if err := s.foldJobs(emit); err != nil || len(s.troubles) == 0 {
		return err
	}
	isOutcome := func(k record.Kind) bool {
		return k >= record.KindWebhookRetryScheduled && k <= record.KindWebhookRedrive
	}
	return s.read(&record.Decoder{Only: isOutcome}, func(r record.Record) error {
		if !s.keep(r) {
			return nil
		}
		return emit(r)
	})
}

func emitAll(emit func(record.Record) error, records []record.Record) error {
	for _, r := range records {
		if err := emit(r); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hook) pauses() []record.Record {
	if !h.Pause.Paused {
		return nil
	}
	return []record.Record{&h.Pause}
}

// foldJobs emits the jobs that remain. s.Hooks has the deleted hooks that none has needed yet.
func (s *Survey) foldJobs(emit func(record.Record) error) error {
	remains := func(job uint64) bool { return s.remains(job) != nil }
	return s.read(jobReader(isJob, remains), func(r record.Record) error {
		job := r.(*record.WebhookEnqueue)
		if !remains(job.Job) {
			return nil
		}
		if h := s.Hooks[job.Hook]; h != nil {
			delete(s.Hooks, job.Hook)
			if err := emitAll(emit, append([]record.Record{&record.WebhookRetiredHook{Hook: h.Definition}}, h.pauses()...)); err != nil {
				return err
			}
		}
		return emit(job)
	})
}

// keep reports whether an outcome belongs in the snapshot, and trims it to what does.
func (s *Survey) keep(r record.Record) bool {
	switch r := r.(type) {
	case *record.WebhookRetryScheduled:
		return s.countDown(r.Job)
	case *record.WebhookDeadLetter:
		// Old attempts are dropped, but a job's first dead letter stays: it tells the loader to order
		// the job among those that were redriven.
		recent, t := s.countDown(r.Job), s.troubles.get(r.Job)
		first := t.bits&hasDied != 0 && t.bits&deathShown == 0
		if first {
			t.bits |= deathShown
			s.troubles.set(r.Job, t)
		}
		return recent || first
	case *record.WebhookRedrive:
		r.Jobs = slices.DeleteFunc(r.Jobs, func(job uint64) bool {
			return s.remains(job) == nil || s.troubles.get(job).attempts >= store.KeptAttempts
		})
		return len(r.Jobs) > 0
	}
	return false
}
