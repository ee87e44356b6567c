package webhook

import (
	"cmp"
	"context"
	"math"
	"slices"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

const maxPage = 1000

// Jobs lists up to limit matching jobs, and never more than 1,000. The first page's cursor is 0.
func (o *Outbox) Jobs(ctx context.Context, f Filter, cursor uint64, limit int) (Page, error) {
	l := listing{filter: f, after: int64(min(cursor, math.MaxInt64)), limit: min(max(limit, 1), maxPage)}
	if err := o.mail.ask(ctx, l.step); err != nil {
		return Page{}, err
	}
	return l.page, nil
}

// A listing merges the spans of a scan, and the successes, into one page.
type listing struct {
	filter Filter
	after  int64
	limit  int

	scan    *scan
	scanned bool
	found   []finding // the lowest numbers so far, in order; one beyond limit shows that there is a next page
	page    Page
}

type finding struct {
	number  uint64
	success *success // nil for a stored job
}

func (l *listing) step(w *worker, now int64) (done bool, err error) {
	if l.scan == nil {
		if l.scan, err = w.plan(l.filter, l.after); err != nil {
			return true, err
		}
	}
	if !l.scanned {
		if l.scanned = w.advance(l.scan, func(r row) bool { return l.add(finding{number: uint64(r.number)}) }); !l.scanned {
			return false, nil
		}
		for _, e := range w.successes.matching(&l.filter, now) {
			if int64(e.job.Job) > l.after && int64(e.job.Job) <= l.scan.until {
				l.add(finding{e.job.Job, e})
			}
		}
		if len(l.found) > l.limit {
			l.found = l.found[:l.limit]
			l.page.Cursor = l.found[l.limit-1].number
		}
	}
	n := min(len(l.found), stepSize)
	for _, f := range l.found[:n] {
		// The job may have changed since it was found.
		if job, ok := w.describe(f, now); ok && (l.filter.Status == 0 || l.filter.Status == job.Status) {
			job.Body = nil
			l.page.Jobs = append(l.page.Jobs, job)
		}
	}
	l.found = l.found[n:]
	return len(l.found) == 0, nil
}

// add reports whether the finding was low enough to keep.
func (l *listing) add(f finding) bool {
	i, known := slices.BinarySearchFunc(l.found, f.number, func(f finding, n uint64) int { return cmp.Compare(f.number, n) })
	if !known && i <= l.limit {
		l.found = slices.Insert(l.found[:min(len(l.found), l.limit)], i, f)
	}
	return i <= l.limit
}

// Job returns one job, with its body unless it has been delivered.
func (o *Outbox) Job(ctx context.Context, scope Scope, id string) (job Job, err error) {
	err = o.mail.ask(ctx, func(w *worker, now int64) (bool, error) {
		f, err := w.lookUp(scope, id, now)
		if err == nil {
			job, _ = w.describe(f, now)
		}
		return true, err
	})
	return job, err
}

// lookUp finds a job by its whole id, since a number alone may recur after a restore.
func (w *worker) lookUp(scope Scope, id string, now int64) (finding, error) {
	parsed, ok := serial.ParseJob(id)
	if !ok {
		return finding{}, ErrNoJob
	}
	if h, r, found := w.find(parsed.Number); found {
		if job, ok := w.decodeJob(w.store.enqueueRecord(r.number)); ok && job.Start == parsed.Start && scope.allows(&h.definition) {
			return finding{number: parsed.Number}, nil
		}
	} else if e := w.successes.find(parsed.Number, now); e != nil && e.job.Start == parsed.Start && scope.allows(&e.settings.definition) {
		return finding{parsed.Number, e}, nil
	}
	return finding{}, ErrNoJob
}

func (w *worker) describe(f finding, now int64) (Job, bool) {
	if f.success != nil {
		return f.success.describe(), true
	}
	h, r, found := w.find(f.number)
	if !found {
		if e := w.successes.find(f.number, now); e != nil {
			return e.describe(), true
		}
		return Job{}, false
	}
	stored, ok := w.decodeJob(w.store.enqueueRecord(r.number))
	j := describeJob(h.settings, &stored, w.store.attempts(r))
	j.Status, j.Failures, j.Leased, j.Paused = r.status, int(r.failures), w.leases[r.number] != nil, h.pause.Paused
	if r.status == StatusError {
		j.NextRetry = moment(cmp.Or(r.due, now))
	}
	return j, ok
}

func describeJob(s *settings, job *record.WebhookEnqueue, attempts []record.Attempt) Job {
	j := Job{
		ID: jobID(job), EventID: serial.ID{Start: job.Start, Number: job.Event}.Event(),
		Hook: s.definition.Name, Lane: job.Lane, Endpoint: s.urls,
		Account: string(job.Account), Key: string(job.Key), ObjectID: string(job.ID),
		Enqueued: moment(job.Time), Body: job.Body,
	}
	for _, a := range attempts {
		j.Attempts = append(j.Attempts, attemptOf(a))
	}
	return j
}

func jobID(job *record.WebhookEnqueue) string {
	return serial.ID{Start: job.Start, Number: job.Job}.Job()
}
