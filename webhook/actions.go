package webhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/store"
)

// Redrive makes the matching dead letters pending, with a new budget, and counts them. Those of one
// object go out oldest first, and hold up no live job. With StatusError it does the same for jobs that
// wait for a retry, which keep their place in order. After an error, the count says how many were
// redriven before it.
func (o *Outbox) Redrive(ctx context.Context, f Filter) (int, error) {
	if f.Status = cmp.Or(f.Status, StatusExhausted); f.Status != StatusExhausted && f.Status != StatusError {
		return 0, ErrNotFailed
	}
	a := action{search: newSearch(f, 0), redrive: true}
	err := o.mail.ask(ctx, knowsAll, a.step)
	return a.done, err
}

// RedriveJob redrives one dead letter, or one job that waits for a retry.
func (o *Outbox) RedriveJob(ctx context.Context, scope Scope, id string) error {
	return o.actOnOne(ctx, action{search: searchFor(scope, id), redrive: true})
}

// Purge removes the matching jobs without delivering them, and counts them. With no Status it takes
// all but the successes. After an error, the count says how many were removed before it.
func (o *Outbox) Purge(ctx context.Context, f Filter) (int, error) {
	a := action{search: newSearch(f, 0)}
	err := o.mail.ask(ctx, knowsAll, a.step)
	return a.done, err
}

// PurgeJob removes one job, whatever its status.
func (o *Outbox) PurgeJob(ctx context.Context, scope Scope, id string) error {
	return o.actOnOne(ctx, action{search: searchFor(scope, id)})
}

func (o *Outbox) actOnOne(ctx context.Context, a action) error {
	switch err := o.mail.ask(ctx, knowsAll, a.step); {
	case err != nil || a.done > 0:
		return err
	case a.found > 0:
		return ErrNotFailed
	}
	return ErrNoJob
}

// An action purges or redrives what a search finds, one step's worth to a record.
type action struct {
	search      *search
	redrive     bool
	found, done int

	// Of the current step. They wait until the search has taken its jobs out.
	redriven []store.Entry
	purged   []uint64 // those that have attempts
	touched  map[*hook]struct{}
}

func (a *action) step(w *worker) (done bool, err error) {
	var failure error
	a.touched = map[*hook]struct{}{}
	done, err = a.search.step(w, func(matches []match) bool {
		if failure == nil {
			failure = a.perform(w, matches)
		}
		return failure == nil
	})
	for i := range a.redriven {
		w.enqueue(&a.redriven[i])
	}
	w.forgetAttempts(a.purged)
	a.redriven, a.purged = a.redriven[:0], a.purged[:0]
	for h := range a.touched {
		w.forgetIfSpent(h)
	}
	if err = cmp.Or(err, failure); done && err == nil && (a.search.id != nil || a.search.filter.Status == StatusSuccess) {
		successes := w.successes.matching(a.search, w.scheduler.Now)
		if a.found += len(successes); !a.redrive {
			w.successes.remove(successes)
			a.done += len(successes)
		}
	}
	return done, err
}

func (a *action) perform(w *worker, matches []match) error {
	a.found += len(matches)
	matches = slices.DeleteFunc(matches, func(m match) bool { return a.redrive && (m.leased || m.status == StatusPending) })
	if len(matches) == 0 {
		return nil
	}
	jobs := make([]uint64, len(matches))
	for i, m := range matches {
		jobs[i] = m.Number
	}
	if a.redrive {
		w.batch.Add(&record.WebhookRedrive{Jobs: jobs, Time: w.scheduler.Now})
	} else {
		w.batch.Add(&record.WebhookPurge{Jobs: jobs})
	}
	seq, err := w.appendBatch()
	if err != nil {
		return err
	}
	a.done += len(matches)
	for _, m := range matches {
		if *m.remove = true; m.leased {
			m.hook.countLease(m.status, -1)
		}
		m.hook.count(m.status, -1)
		if a.redrive {
			state := store.State{Redriven: m.Redriven || m.status == StatusExhausted, Attempts: m.Attempts}
			a.redriven = append(a.redriven, store.Entry{Number: m.Number, Hook: m.Hook, Seq: seq, State: state, Record: slices.Clone(m.Record)})
			continue
		}
		if a.touched[m.hook] = struct{}{}; m.Attempts > 0 {
			a.purged = append(a.purged, m.Number)
		}
	}
	if !a.redrive {
		w.barriers.raiseAll(seq) // the jobs behind these will go on without them
	}
	return nil
}

// Pause stops new attempts for the hooks of a name, and reports whether any was not paused already.
func (o *Outbox) Pause(ctx context.Context, scope Scope, name, reason string) (bool, error) {
	return o.setPause(ctx, Selector{scope, name}, record.WebhookPause{Paused: true, Reason: reason})
}

// Resume undoes Pause, and reports whether any of the hooks was paused.
func (o *Outbox) Resume(ctx context.Context, scope Scope, name string) (bool, error) {
	return o.setPause(ctx, Selector{scope, name}, record.WebhookPause{})
}

func (o *Outbox) setPause(ctx context.Context, s Selector, to record.WebhookPause) (changed bool, err error) {
	if s.Hook == "" {
		return false, ErrNoHook
	}
	err = o.mail.ask(ctx, knowsHooks, func(w *worker) (bool, error) {
		hooks, err := w.selectHooks(s)
		if err != nil {
			return true, err
		}
		hooks = slices.DeleteFunc(hooks, func(h *hook) bool { return h.pause.Paused == to.Paused })
		to.Time = w.scheduler.Now
		for _, h := range hooks {
			to.Hook = h.definition.ID
			w.batch.Add(&to)
		}
		seq, err := w.appendBatch()
		if changed = err == nil && len(hooks) > 0; changed {
			for _, h := range hooks {
				w.setPause(h, &to, seq)
			}
		}
		return true, err
	})
	return err == nil && changed, err
}

// Test sends one event marked "test" to a live hook, paused or not, and returns how that went. The
// event is not queued, retried or recorded. A failed attempt is a result, not an error.
func (o *Outbox) Test(ctx context.Context, scope Scope, name string) (TestResult, error) {
	var s *settings
	var seq uint64
	err := o.mail.ask(ctx, knowsHooks, func(w *worker) (bool, error) {
		for _, h := range w.named[name] {
			if !h.deleted && scope.allows(&h.definition) {
				s, seq = h.settings, h.seq
				return true, nil
			}
		}
		return true, ErrNoHook
	})
	if err == nil {
		err = o.log.WaitSynced(seq)
	}
	if err != nil {
		return TestResult{}, err
	}

	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.aborted, cancel)()
	id := serial.ID{Start: serial.NewStart()}
	c := courier{router: o.router, mailbox: o.mail}
	c.add(record.WebhookEnqueue{Start: id.Start, Body: fmt.Appendf(nil,
		`{"test":true,"type":"test","hook":%s,"timestamp":"%s","event_id":"%s","job_id":"%s"}`,
		gjson.AppendJSONString(nil, name), time.Now().UTC().Format(time.RFC3339Nano), id.Event(), id.Job())})
	var result outcome
	if c.attempt(attempt, s, s.timeout, &result); result.abandoned {
		return TestResult{}, cmp.Or(ctx.Err(), errClosed)
	}
	return TestResult{EventID: id.Event(), JobID: id.Job(), Attempt: attemptOf(result.attempt(0))}, nil
}
