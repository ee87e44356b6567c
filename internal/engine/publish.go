package engine

import (
	"errors"
	"log/slog"

	"latlng/hooks"
	"latlng/internal/storage/record"
)

var errLaneFull = errors.New("the subscription lane is full")

// listens reports whether a change of this type has to be published. Callers ask before they build a notice.
func (tx *Tx) listens(t hooks.Type) bool {
	return tx.e.publishing.Load() && tx.e.mu.hooks.Listens(t)
}

// publish adds to the batch one job for each subscription that an admitted write matches. It cannot
// fail the write: a job that the lane or the log has no room for is logged, counted and skipped.
func (tx *Tx) publish(notice hooks.Notice) {
	e, n := tx.e, &tx.notice
	*n = notice
	n.Time = tx.now
	if n.Type != hooks.ObjectExpired && n.Type != hooks.HookExpired {
		n.Actor = tx.actor // a writer that comes across a deadline did not cause it
	}
	tx.subs = e.mu.hooks.Route(tx.subs[:0], n, &e.config.Owners)
	event := e.mu.lastNumber + 1 // the number of its first job
	for _, sub := range tx.subs {
		if err := tx.publishTo(sub, event); err != nil {
			e.counters.skippedEvents.Add(1)
			e.warnings.warn(tx.now, eventSkipped, slog.String("subscription", sub.Name), slog.Any("error", err))
		}
	}
}

func (tx *Tx) publishTo(sub *hooks.Hook, event uint64) error {
	if tx.list == admitted && tx.overflowed { // the list may pass the limit on memory, but these jobs were no part of its estimate
		return ErrOutOfMemory
	}
	if jobs := tx.jobs[record.LaneSubscription] + 1; jobs > tx.room(record.LaneSubscription) && !tx.inReserve(sub, tx.stagedFor(sub)+1, jobs) {
		return errLaneFull
	}
	m, n, job := tx.mark(), &tx.notice, &tx.records.enqueue
	job.Job, job.Event, job.Key, job.ID = tx.nextNumber(), event, n.Key, n.ID()
	job.Account = append(job.Account[:0], n.Account...)
	tx.text = tx.appendEventID(n.AppendJSON(tx.text[:0], sub), event)
	tx.stageJob(sub, n.Object != nil || n.Hook != nil)
	return tx.accept(m, ordinary, tx.checkRoom(m))
}
