package engine

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/glob"
	"latlng/internal/storage/record"
)

// ErrDeleteStalled is the error of those who wait for a large delete that is making no progress.
var ErrDeleteStalled = errors.New("a large PDEL of this collection has been accepted, but has stalled; " +
	"it will finish once the log takes writes again")

// deleteStall is how long a deletion may go without a step before those who wait for it give up.
const deleteStall = 10 * time.Second

// A deletion is a delete by pattern that is too large for one hold of the lock. It takes effect with its
// BeginDelete record, and is then carried out in steps, each a batch of ordinary deletes with their
// events. Whatever could see it partly done is delayed until its EndDelete. So no matching object is
// written meanwhile, and after a restart it can go on with whichever ones are left.
type deletion struct {
	record.BeginDelete
	done chan struct{}
	// progress rises while it is being worked on. On a follower, that is with each object.
	progress atomic.Uint64

	// The engine's lock guards the rest.
	matcher
	deleted  collection.Stats // since this process learned of it
	promised int              // jobs that the queue keeps room for
	complete bool             // it ended with its last step
}

func (s *state) beginDeletion(r record.BeginDelete) *deletion {
	d := &deletion{BeginDelete: r, done: make(chan struct{}), matcher: newMatcher(r.Pattern)}
	s.deletions[r.Key] = d
	return d
}

func (s *state) endDeletion(key string) {
	close(s.deletions[key].done)
	delete(s.deletions, key)
}

// deleting returns the deletion that covers an id, or nil.
func (s *state) deleting(key, id []byte) *deletion {
	if len(s.deletions) == 0 {
		return nil
	}
	return s.deletions[string(key)].covering(id)
}

// covering returns d if it covers an id, and otherwise nil. Like delay, it takes a nil d.
func (d *deletion) covering(id []byte) *deletion {
	if d == nil || !glob.Match(d.Pattern, id) {
		return nil
	}
	return d
}

func (d *deletion) delay() error {
	if d == nil {
		return nil
	}
	return &Delay{deletion: d}
}

func (d *deletion) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

func (d *deletion) noteDeleted(before, after collection.Stats) {
	d.progress.Add(1)
	d.deleted.Objects += before.Objects - after.Objects
	d.deleted.Points += before.Points - after.Points
	d.deleted.Strings += before.Strings - after.Strings
	d.deleted.Size += before.Size - after.Size
}

// DeleteMatching removes any number of objects whose ids match a glob, all or none, and counts them.
// The caller holds no lock, and its reply waits for Last. It may return a *Delay.
func (e *Engine) DeleteMatching(account string, key []byte, pattern string) (int, error) {
	f := newForecast(key, pattern)
	for more := true; more; letOthersIn() {
		r := e.Read()
		more = f.step(&r, e.step)
		r.Close()
	}
	tx := e.Begin(account)
	d, err := tx.beginDeletion(f)
	if tx.Commit(); err != nil {
		return 0, err
	}
	e.loops.Go(func() { e.carryOut(d) })
	if err := e.awaitDeletion(d, time.Time{}); err != nil {
		return 0, err
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if !d.complete { // a Flush took the rest
		return max(d.deleted.Objects, f.objects), nil
	}
	return d.deleted.Objects, nil
}

// beginDeletion admits a deletion. Writes went on during the forecast, so it may raise a few more jobs
// than were counted. Those are let in as well.
func (tx *Tx) beginDeletion(f *forecast) (*deletion, error) {
	if err := tx.Settled(f.key); err != nil {
		return nil, err
	}
	m, intent := tx.mark(), record.BeginDelete{Key: string(f.key), Pattern: f.pattern, Time: tx.now, Actor: tx.actor}
	tx.batch.Add(&intent)
	if err := tx.accept(m, freesSpace, tx.checkCount(f.jobs)); err != nil {
		return nil, err
	}
	d := tx.e.mu.beginDeletion(intent)
	d.promised = f.jobs.sum()
	tx.e.promisedJobs.Add(int64(d.promised))
	return d, nil
}

func (e *Engine) awaitDeletion(d *deletion, deadline time.Time) error {
	var timeout <-chan time.Time
	if !deadline.IsZero() {
		timeout = time.After(time.Until(deadline))
	}
	for !d.ended() {
		// A follower sees no batch for a step that matched nothing, but there are never seconds of those.
		progress := d.progress.Load()
		select {
		case <-d.done:
		case <-timeout:
			return ErrDeadline
		case <-e.closing.Done():
			return aof.ErrClosed
		case <-e.log.Failed():
			return fmt.Errorf("%w: %w", ErrDeleteStalled, e.log.Err())
		case <-time.After(deleteStall):
			if d.progress.Load() == progress {
				return ErrDeleteStalled
			}
		}
	}
	return nil
}

// carryOut takes a deletion's steps, until it ends or the engine does.
func (e *Engine) carryOut(d *deletion) {
	pace := newPacer()
	for !d.ended() && e.closing.Err() == nil && e.log.Err() == nil {
		tx := e.beginOwn("")
		err := tx.deleteStep(d)
		if err != nil {
			e.warnings.warn(tx.now, deleteWaits, slog.String("collection", d.Key), slog.Any("error", err))
		}
		pace.note(tx)
		seq := tx.Commit()
		if err != nil {
			e.sleep(timerRetry)
		}
		for pace.holdsBack() && e.Wait(seq) == nil && e.sleep(pacePoll) {
			d.progress.Add(1)
		}
		letOthersIn()
	}
}

// sleep reports whether the engine is still open.
func (e *Engine) sleep(d time.Duration) bool {
	select {
	case <-e.closing.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// deleteStep deletes some more of a deletion's objects, and ends it if there are no others.
func (tx *Tx) deleteStep(d *deletion) error {
	if d.ended() {
		return nil
	}
	key, limits, began := []byte(d.Key), tx.e.step, time.Now()
	c, ahead, produced := tx.find(key), d.matcher, tx.produced()
	var ids [][]byte
	more := ahead.walk(c, limits.looks, func(o *collection.Object) bool {
		if len(ids) == limits.writes {
			return false
		}
		ids = append(ids, bytes.Clone(o.ID))
		return true
	})
	for i, id := range ids {
		if d.from = id; limits.over(began, i) || tx.produced()-produced > heavyBytes {
			return nil
		}
		c.View().Get(id, &tx.old)
		if err := tx.deleteFor(d, c, key, id); err != nil {
			return err
		}
	}
	if more {
		d.matcher = ahead
		d.progress.Add(1)
		return nil
	}
	m := tx.mark()
	tx.batch.Add(&record.EndDelete{Key: d.Key})
	if err := tx.accept(m, freesSpace, nil); err != nil {
		return err
	}
	tx.redeem(d, d.promised)
	d.complete = true
	tx.e.mu.endDeletion(d.Key)
	return nil
}

// deleteFor deletes tx.old as a part of a deletion. A timer that reaches one of its objects does so too,
// out of turn, since nothing else may happen to an object that counts as deleted.
func (tx *Tx) deleteFor(d *deletion, c *keyed, key, id []byte) error {
	m := tx.mark()
	tx.stageDelete(hooks.Change{Key: key, Old: &tx.old, Time: d.Time})
	if err := tx.accept(m, freesSpace, nil); err != nil {
		return err
	}
	tx.redeem(d, tx.jobs[record.LaneGeofence]-m.jobs[record.LaneGeofence])
	actor := tx.actor
	tx.actor = d.Actor
	tx.applyDelete(c, key, id, hooks.ObjectDeleted)
	tx.actor = actor
	return nil
}

// redeem stops keeping room in the queue for some of a deletion's jobs.
func (tx *Tx) redeem(d *deletion, jobs int) {
	jobs = min(jobs, d.promised)
	d.promised -= jobs
	tx.e.promisedJobs.Add(-int64(jobs))
}
