package webhook

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

// Redrive makes the matching dead letters pending, with a new budget, and counts them. With
// StatusError it does the same for jobs that wait for a retry, which keep their place in order.
// After an error, the count says how many were redriven before it.
func (o *Outbox) Redrive(ctx context.Context, f Filter) (int, error) {
	if f.Status = cmp.Or(f.Status, StatusExhausted); f.Status != StatusExhausted && f.Status != StatusError {
		return 0, ErrNotFailed
	}
	return o.inChunks(ctx, f, (*worker).redrivable, func(jobs []uint64, now int64) record.Record {
		return &record.WebhookRedrive{Jobs: jobs, Time: now}
	})
}

func (w *worker) redrivable(r row) bool {
	return r.status != StatusPending && w.leases[r.number] == nil
}

// Purge removes the matching jobs without delivering them, and counts them. With no Status it takes
// all but the successes. After an error, the count says how many were removed before it.
func (o *Outbox) Purge(ctx context.Context, f Filter) (n int, err error) {
	if f.Status != StatusSuccess {
		return o.inChunks(ctx, f, nil, func(jobs []uint64, _ int64) record.Record { return &record.WebhookPurge{Jobs: jobs} })
	}
	err = o.mail.ask(ctx, func(w *worker, now int64) (bool, error) {
		if _, err := w.selectHooks(f.Selector); err != nil {
			return true, err
		}
		doomed := w.successes.matching(&f, now)
		w.successes.remove(doomed)
		n = len(doomed)
		return true, nil
	})
	return n, err
}

// inChunks performs an action on the matching jobs that are eligible, one step's worth to a record.
func (o *Outbox) inChunks(ctx context.Context, f Filter, eligible func(*worker, row) bool, action func([]uint64, int64) record.Record) (n int, err error) {
	var s *scan
	err = o.mail.ask(ctx, func(w *worker, now int64) (done bool, err error) {
		if s == nil {
			if s, err = w.plan(f, 0); err != nil {
				return true, err
			}
		}
		var jobs []uint64
		done = w.advance(s, func(r row) bool {
			if eligible == nil || eligible(w, r) {
				jobs = append(jobs, uint64(r.number))
			}
			return true
		})
		if len(jobs) == 0 {
			return done, nil
		}
		if err = w.perform(now, action(jobs, now)); err == nil {
			n += len(jobs)
		}
		return done, err
	})
	return n, err
}

// RedriveJob redrives one dead letter, or one job that waits for a retry.
func (o *Outbox) RedriveJob(ctx context.Context, scope Scope, id string) error {
	return o.mail.ask(ctx, func(w *worker, now int64) (bool, error) {
		f, err := w.lookUp(scope, id, now)
		if err != nil {
			return true, err
		}
		if _, r, found := w.find(f.number); !found || !w.redrivable(r) {
			return true, ErrNotFailed
		}
		return true, w.perform(now, &record.WebhookRedrive{Jobs: []uint64{f.number}, Time: now})
	})
}

// PurgeJob removes one job, whatever its status.
func (o *Outbox) PurgeJob(ctx context.Context, scope Scope, id string) error {
	return o.mail.ask(ctx, func(w *worker, now int64) (bool, error) {
		f, err := w.lookUp(scope, id, now)
		switch {
		case err != nil:
			return true, err
		case f.success != nil:
			w.successes.remove([]*success{f.success})
			return true, nil
		}
		return true, w.perform(now, &record.WebhookPurge{Jobs: []uint64{f.number}})
	})
}

// Pause stops new attempts for the hooks of a name, and reports whether any was not paused already.
func (o *Outbox) Pause(ctx context.Context, scope Scope, name, reason string) (bool, error) {
	return o.setPause(ctx, Selector{scope, name}, record.WebhookPause{Paused: true, Reason: reason})
}

// Resume undoes Pause, and reports whether any of the hooks was paused.
func (o *Outbox) Resume(ctx context.Context, scope Scope, name string) (bool, error) {
	return o.setPause(ctx, Selector{scope, name}, record.WebhookPause{})
}

func (o *Outbox) setPause(ctx context.Context, s Selector, to record.WebhookPause) (bool, error) {
	if s.Hook == "" {
		return false, ErrNoHook
	}
	var records []record.Record
	err := o.mail.ask(ctx, func(w *worker, now int64) (bool, error) {
		hooks, err := w.selectHooks(s)
		if err != nil {
			return true, err
		}
		for _, h := range hooks {
			if h.pause.Paused != to.Paused {
				to.Hook, to.Time = h.definition.ID, now
				records = append(records, new(to))
			}
		}
		return true, w.perform(now, records...)
	})
	return err == nil && len(records) > 0, err
}

// Test sends one event marked "test" to a live hook, paused or not, and returns how that went. The
// event is not queued, retried or recorded. A failed attempt is a result, not an error.
func (o *Outbox) Test(ctx context.Context, scope Scope, name string) (TestResult, error) {
	var s *settings
	var seq uint64
	err := o.mail.ask(ctx, func(w *worker, _ int64) (bool, error) {
		for _, h := range w.named[name] {
			if !h.deleted && scope.allows(&h.definition) {
				s, seq = h.settings, h.seq
				return true, nil
			}
		}
		return true, ErrNoHook
	})
	if err == nil {
		err = o.courier.config.Log.WaitSynced(seq)
	}
	if err != nil {
		return TestResult{}, err
	}

	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.aborted, cancel)()
	now, id := time.Now(), serial.ID{Start: serial.NewStart()}
	stamp := now.UTC().Format(time.RFC3339Nano)
	job := record.WebhookEnqueue{Start: id.Start, Body: fmt.Appendf(nil,
		`{"test":true,"type":"test","hook":%s,"timestamp":"%s","event_id":"%s","job_id":"%s"}`,
		gjson.AppendJSONString(nil, name), stamp, id.Event(), id.Job())}
	outcome := o.courier.attempt(attempt, s, appendHeader(nil, s, &job, now), job.Body)
	if outcome.abandoned {
		return TestResult{}, cmp.Or(ctx.Err(), errClosed)
	}
	return TestResult{EventID: id.Event(), JobID: id.Job(), Attempt: attemptOf(outcome.Attempt)}, nil
}
