package engine

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"latlng/hooks"
	"latlng/internal/storage/record"
)

// The reasons why a collection cannot be renamed. Its fences would not follow it.
var (
	ErrKeyHasHooks    = errors.New("key has hooks set")
	ErrKeyHasChannels = errors.New("key has channels set")
)

// Delete removes an object, or fails with ErrKeyNotFound or ErrIDNotFound.
func (tx *Tx) Delete(key, id []byte) error {
	c, err := tx.mustLoad(key, id)
	if err != nil {
		return err
	}
	m := tx.mark()
	tx.stageDelete(hooks.Change{Key: key, Old: &tx.old})
	if err := tx.admit(m, freesSpace); err != nil {
		return err
	}
	tx.applyDelete(c, key, id, hooks.ObjectDeleted)
	return nil
}

// expire deletes tx.old because its deadline has passed. It leaves the log's headroom to operators.
func (tx *Tx) expire(c *keyed, key, id []byte) error {
	if d := tx.e.mu.deleting(key, id); d != nil {
		return tx.deleteFor(d, c, key, id)
	}
	m := tx.mark()
	tx.stageDelete(hooks.Change{Key: key, Old: &tx.old, Expired: true})
	if err := tx.admit(m, ordinary); err != nil {
		return err
	}
	tx.applyDelete(c, key, id, hooks.ObjectExpired)
	tx.e.counters.expiredObjects.Add(1)
	return nil
}

func (tx *Tx) stageDelete(change hooks.Change) {
	tx.records.deleteObject = record.DeleteObject{Key: change.Key, ID: change.Old.ID}
	tx.batch.Add(&tx.records.deleteObject)
	tx.change = change
	tx.change.Command = hooks.Del
	tx.stageFences()
}

func (tx *Tx) applyDelete(c *keyed, key, id []byte, published hooks.Type) {
	if tx.listens(published) && c.View().Get(id, &tx.old) {
		tx.publish(hooks.Notice{Type: published, Key: key, Object: &tx.old})
	}
	tx.e.mu.delete(c, key, id)
	tx.touch(c)
}

// Drop removes a collection and its history, and reports whether there was either.
func (tx *Tx) Drop(key []byte) (dropped bool, err error) {
	c := tx.find(key)
	if err := tx.Settled(key); err != nil || !tx.e.mu.has(key) {
		return false, err
	}
	if c == nil { // no object goes, so nobody is told
		err := tx.SetHistory(key, 0)
		return err == nil, err
	}
	if err := tx.raiseDueDwells(key); err != nil {
		return false, err
	}
	m := tx.mark()
	tx.batch.Add(&record.DropCollection{Key: key})
	tx.change = hooks.Change{Command: hooks.Drop, Key: key}
	tx.stageFences()
	if err := tx.admit(m, freesSpace); err != nil {
		return false, err
	}
	if tx.listens(hooks.CollectionDropped) {
		tx.publish(hooks.Notice{Type: hooks.CollectionDropped, Key: key})
	}
	tx.e.mu.drop(key)
	return true, nil
}

// raiseDueDwells comes before a collection's visits end. If it may, it does one step and returns a Delay.
func (tx *Tx) raiseDueDwells(key []byte) (err error) {
	registry, step := tx.registry(), tx.e.step
	if tx.prepared == nil {
		step = unlimited
	}
	if registry.Fenced(key) && registry.Sweep(step.looks) { // until then, not all dwells are known
		return &Delay{}
	}
	began, fired := time.Now(), 0
	registry.DueDwells(key, tx.now, func(t hooks.Timer) bool {
		if step.over(began, fired) {
			err = &Delay{}
		} else {
			err = tx.fireForVisit(t)
		}
		fired++
		return err == nil
	})
	return err
}

// Rename moves a collection with its history, and reports whether it is now at the new key. A collection that is
// already there is replaced, unless only is IfMissing.
func (tx *Tx) Rename(key, to []byte, only Condition) (bool, error) {
	if err := cmp.Or(tx.Settled(key), tx.Settled(to)); err != nil {
		return false, err
	}
	c := tx.find(key)
	switch {
	case c == nil && !tx.e.mu.has(key):
		return false, ErrKeyNotFound
	case tx.watched(record.Webhook, key) || tx.watched(record.Webhook, to):
		return false, ErrKeyHasHooks
	case tx.watched(record.Channel, key) || tx.watched(record.Channel, to):
		return false, ErrKeyHasChannels
	case only == IfMissing && (tx.find(to) != nil || tx.e.mu.has(to)):
		return false, nil
	case bytes.Equal(key, to):
		return true, nil
	}
	if err := tx.IndexForRename(key, to); err != nil {
		return false, err
	}
	m := tx.mark()
	tx.batch.Add(&record.RenameCollection{Key: key, To: to})
	if err := tx.admit(m, ordinary); err != nil {
		return false, err
	}
	if tx.listens(hooks.CollectionRenamed) {
		tx.publish(hooks.Notice{Type: hooks.CollectionRenamed, Key: key, To: to})
	}
	if tx.e.mu.rename(key, to); c != nil {
		tx.touch(c)
	}
	return true, nil
}

func (r *Reader) watched(kind record.HookKind, key []byte) (found bool) {
	r.Hooks(hooks.Selector{Kind: kind, Collection: string(key)}, func(h *hooks.Hook) bool {
		found = h.Key == string(key)
		return !found
	})
	return found
}

// Flush removes every collection, history, definition, visit and job. That ends any large delete.
func (tx *Tx) Flush() error {
	m := tx.mark()
	tx.batch.Add(&record.Flush{})
	if err := tx.admit(m, freesSpace); err != nil {
		return err
	}
	tx.e.mu.flush()
	tx.e.promisedJobs.Store(0)
	tx.dropJobs(0)
	tx.jobs, tx.flushed, tx.submit = laneCounts{}, true, true
	return nil
}
