package history

import (
	"slices"
	"unicode/utf8"

	"latlng/internal/storage/record"
	"latlng/internal/validutf8"
	"latlng/webhook/internal/store"
)

// A Job is one that remains. It is valid only while it is being shown.
type Job struct {
	store.Entry
	Lane        record.Lane
	Dead        bool
	LastAttempt int64 // when that began; 0 if it has had none
}

func (s *Survey) describe(r *record.WebhookEnqueue, raw []byte) Job {
	if !utf8.Valid(r.Body) { // as the first release could store one
		var repaired record.Batch
		r.Body = validutf8.From(slices.Clone(r.Body), 0)
		repaired.Add(r)
		raw = repaired.Bytes()
	}
	j := Job{Entry: store.Entry{Number: r.Job, Hook: r.Hook, Record: raw}, Lane: r.Lane}
	if t := s.troubles.get(r.Job); t != (trouble{}) {
		when := s.timings.get(r.Job)
		j.Dead, j.LastAttempt = t.bits&isDead != 0, when.lastAttempt
		j.State = store.State{
			Failed: t.bits&isFailed != 0, Redriven: t.bits&hasDied != 0,
			Failures: int(t.bits / oneFailure), Attempts: int(t.attempts), Due: when.due,
		}
	}
	return j
}

func (s *Survey) isDead(job uint64) bool { return s.troubles.get(job).bits&isDead != 0 }

// HasJobs reports whether Pending or Failed has anything to show.
func (s *Survey) HasJobs() bool { return len(s.live) > 0 }

// Pending shows the jobs that are still to be delivered, in log order.
func (s *Survey) Pending(visit func(*Job)) error {
	pending := func(job uint64) bool { return s.remains(job) != nil && !s.isDead(job) }
	d := jobReader(isJob, pending)
	var j Job
	return s.read(d, func(r record.Record) error {
		if job := r.(*record.WebhookEnqueue); pending(job.Job) {
			j = s.describe(job, d.Raw())
			visit(&j)
		}
		return nil
	})
}

// Failed shows what no delivery waits for: the dead letters, and the latest attempts of all jobs.
func (s *Survey) Failed(visit func(*Job), attempt func(job uint64, a *record.Attempt)) error {
	if len(s.troubles) == 0 {
		return nil
	}
	d := jobReader(func(k record.Kind) bool {
		return isJob(k) || k == record.KindWebhookRetryScheduled || k == record.KindWebhookDeadLetter
	}, s.isDead)
	return s.read(d, func(r record.Record) error {
		switch r := r.(type) {
		case *record.WebhookEnqueue:
			if s.isDead(r.Job) {
				visit(new(s.describe(r, d.Raw())))
			}
		case *record.WebhookRetryScheduled:
			if s.countDown(r.Job) {
				attempt(r.Job, &r.Attempt)
			}
		case *record.WebhookDeadLetter:
			if s.countDown(r.Job) {
				attempt(r.Job, &r.Attempt)
			}
		}
		return nil
	})
}
