package webhook

import (
	"cmp"
	"context"
	"slices"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

const maxPage = 1000

// Jobs lists up to limit matching jobs, and never more than 1,000. The first page's cursor is 0.
func (o *Outbox) Jobs(ctx context.Context, f Filter, cursor uint64, limit int) (Page, error) {
	l := listing{search: newSearch(f, cursor), limit: min(max(limit, 1), maxPage)}
	if err := o.mail.ask(ctx, knowsAll, l.step); err != nil {
		return Page{}, err
	}
	return l.page, nil
}

// Job returns one job, with its body unless it has been delivered.
func (o *Outbox) Job(ctx context.Context, scope Scope, id string) (Job, error) {
	l := listing{search: searchFor(scope, id), limit: 1}
	if err := o.mail.ask(ctx, knowsAll, l.step); err != nil {
		return Job{}, err
	}
	if len(l.page.Jobs) == 0 {
		return Job{}, ErrNoJob
	}
	return l.page.Jobs[0], nil
}

// A listing merges what a search finds in its several places, and the successes, into one page.
type listing struct {
	search *search
	limit  int
	found  []finding // the lowest numbers so far, in order; one beyond limit shows that there is a next page
	page   Page
}

type finding struct {
	number   uint64
	job      *Job
	attempts bool // it has some that have yet to be read
}

func (l *listing) step(w *worker) (done bool, err error) {
	now := w.scheduler.Now
	done, err = l.search.step(w, func(matches []match) bool {
		for i := range matches {
			m := &matches[i]
			if !l.add(m.Number, m.Attempts > 0, func() Job { return m.describe(now, l.search.id != nil) }) {
				return false
			}
		}
		return true
	})
	if l.readAttempts(w); !done || err != nil {
		return done, err
	}
	for _, e := range w.successes.matching(l.search, now) {
		l.add(e.job.Job, false, e.describe)
	}
	if len(l.found) > l.limit {
		l.found = l.found[:l.limit]
		l.page.Cursor = l.found[l.limit-1].number
	}
	for _, f := range l.found {
		l.page.Jobs = append(l.page.Jobs, *f.job)
	}
	return true, nil
}

// readAttempts completes the jobs that this step has found, before any can change.
func (l *listing) readAttempts(w *worker) {
	var failed []uint64
	for _, f := range l.found {
		if f.attempts {
			failed = append(failed, f.number)
		}
	}
	attempts := w.store.Attempts(failed)
	for i := range l.found {
		if f := &l.found[i]; f.attempts {
			f.job.Attempts, f.attempts = attemptsOf(attempts[f.number]), false
		}
	}
}

// add reports whether a job was low enough to keep. One that is found again replaces what was known of it.
func (l *listing) add(number uint64, attempts bool, describe func() Job) bool {
	i, known := slices.BinarySearchFunc(l.found, number, func(f finding, n uint64) int { return cmp.Compare(f.number, n) })
	if i > l.limit {
		return false
	}
	if !known {
		l.found = slices.Insert(l.found[:min(len(l.found), l.limit)], i, finding{})
	}
	l.found[i] = finding{number, new(describe()), attempts}
	return true
}

// describe leaves out the attempts.
func (m *match) describe(now int64, withBody bool) Job {
	stored := m.Job()
	j := describeJob(m.hook.settings, &stored)
	j.Status, j.Failures, j.Leased, j.Paused = m.status, m.Failures, m.leased, m.hook.pause.Paused
	if m.status == StatusError {
		j.NextRetry = moment(max(m.Due, now))
	}
	if withBody {
		j.Body = slices.Clone(stored.Body)
	}
	return j
}

func describeJob(s *settings, job *record.WebhookEnqueue) Job {
	return Job{
		ID: jobID(job), EventID: serial.ID{Start: job.Start, Number: job.Event}.Event(),
		Hook: s.definition.Name, Lane: job.Lane, Endpoint: s.urls,
		Account: string(job.Account), Key: string(job.Key), ObjectID: string(job.ID),
		Enqueued: moment(job.Time),
	}
}

func attemptsOf(recorded []record.Attempt) (attempts []Attempt) {
	for _, a := range recorded {
		attempts = append(attempts, attemptOf(a))
	}
	return attempts
}

func jobID(job *record.WebhookEnqueue) string {
	return serial.ID{Start: job.Start, Number: job.Job}.Job()
}
