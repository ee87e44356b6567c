package engine

import (
	"bytes"
	"math"
	"time"

	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/glob"
	"latlng/internal/storage/record"
)

// A matcher walks, in order and in steps, over the objects whose ids match a glob.
type matcher struct {
	pattern string
	prefix  []byte
	from    []byte // the least id that is still to be looked at
}

func newMatcher(pattern string) matcher {
	prefix := []byte(glob.Prefix(pattern))
	return matcher{pattern, prefix, prefix}
}

// walk looks at up to so many ids, and passes the matches to take. An object for which take returns
// false ends the step, and comes first in the next. The collection may be nil.
func (m *matcher) walk(c *keyed, looks int, take func(*collection.Object) bool) (more bool) {
	if c == nil {
		return false
	}
	c.View().Scan(collection.Range{From: m.from}, func(o *collection.Object) bool {
		if !bytes.HasPrefix(o.ID, m.prefix) {
			return false
		}
		if looks--; looks < 0 || glob.Match(m.pattern, o.ID) && !take(o) {
			m.from, more = bytes.Clone(o.ID), true
		}
		return !more
	})
	return more
}

// A jobCount is the jobs that a write would add, by hook.
type jobCount map[*hooks.Hook]int

func (c jobCount) sum() (jobs int) {
	for _, n := range c {
		jobs += n
	}
	return jobs
}

// A forecast counts what deleting some objects would do, without building any of their events.
type forecast struct {
	matcher
	key     []byte
	objects int
	jobs    jobCount
	change  hooks.Change
	outcome hooks.Outcome
}

// step counts some more of the objects. It only reads.
func (f *forecast) step(r *Reader, limits stepLimits) (more bool) {
	registry, now := r.registry(), r.Now()
	// Only webhooks' events are jobs, and without them there is no need to evaluate anything.
	hooked, began, n := r.watched(record.Webhook, f.key), time.Now(), 0
	return f.walk(r.find(f.key), limits.looks, func(o *collection.Object) bool {
		if hooked {
			if n++; n%16 == 0 && time.Since(began) >= limits.time {
				return false
			}
			f.change = hooks.Change{Command: hooks.Del, Key: f.key, Old: o, Time: now}
			registry.Evaluate(&f.change, &f.outcome)
			for _, event := range f.outcome.Events {
				if event.Hook.Kind == record.Webhook {
					f.jobs[event.Hook]++
				}
			}
		}
		f.objects++
		return true
	})
}

func newForecast(key []byte, pattern string) *forecast {
	return &forecast{matcher: newMatcher(pattern), key: key, jobs: jobCount{}}
}

var unlimited = stepLimits{math.MaxInt, math.MaxInt, math.MaxInt64}

// DeleteMatching removes the objects whose ids match a glob, all or none, and counts them. It does so
// in this batch, however many they are.
func (tx *Tx) DeleteMatching(key []byte, pattern string) (int, error) {
	if n, done, err := tx.DeleteFewMatching(key, pattern); done {
		return n, err
	}
	f := newForecast(key, pattern)
	f.step(&tx.Reader, unlimited)
	if err := tx.checkCount(f.jobs); err != nil {
		return 0, err
	}
	n, _, err := tx.deleteMatching(key, pattern, unlimited)
	return n, err
}

// DeleteFewMatching is DeleteMatching if that is no more than a step's work. Otherwise it does nothing
// and is not done, and the caller should Commit and call Engine.DeleteMatching.
func (tx *Tx) DeleteFewMatching(key []byte, pattern string) (n int, done bool, err error) {
	if err := tx.Settled(key); err != nil {
		return 0, true, err
	}
	limits := tx.e.step
	if tx.listens(hooks.ObjectDeleted) { // their jobs come after it is too late to stop
		limits.writes /= tx.registry().Count(record.Subscription)
	}
	return tx.deleteMatching(key, pattern, limits)
}

func (tx *Tx) deleteMatching(key []byte, pattern string, limits stepLimits) (n int, done bool, err error) {
	c, m, matches, began := tx.find(key), tx.mark(), newMatcher(pattern), time.Now()
	var ids [][]byte
	tx.deleting = record.BeginDelete{Key: string(key), Pattern: pattern} // as in a large one, its zones go first
	defer func() { tx.deleting = record.BeginDelete{} }()
	more := matches.walk(c, limits.looks, func(o *collection.Object) bool {
		if limits.over(began, len(ids)) || !tx.fits(0) {
			return false
		}
		tx.stageDelete(hooks.Change{Key: key, Old: o})
		ids = append(ids, bytes.Clone(o.ID))
		return true
	})
	switch {
	case more && limits != unlimited:
		tx.discard(m)
		return 0, false, nil
	case len(ids) == 0 && !more:
		return 0, true, nil
	}
	if err := tx.admit(m, freesSpace); err != nil {
		return 0, true, err
	}
	for _, id := range ids {
		tx.applyDelete(c, key, id, hooks.ObjectDeleted)
	}
	return len(ids), true, nil
}
