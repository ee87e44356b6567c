package engine

import (
	"bytes"
	"errors"

	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/glob"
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
	tx.stageDelete(key, &tx.old, false)
	if err := tx.admit(m, freesSpace); err != nil {
		return err
	}
	tx.applyDelete(c, key, id, hooks.ObjectDeleted)
	return nil
}

// expire deletes tx.old because its deadline has passed. It leaves the log's headroom to operators.
func (tx *Tx) expire(c *keyed, key, id []byte) error {
	m := tx.mark()
	tx.stageDelete(key, &tx.old, true)
	if err := tx.admit(m, ordinary); err != nil {
		return err
	}
	tx.applyDelete(c, key, id, hooks.ObjectExpired)
	tx.e.counters.expiredObjects.Add(1)
	return nil
}

func (tx *Tx) stageDelete(key []byte, o *collection.Object, expired bool) {
	tx.records.deleteObject = record.DeleteObject{Key: key, ID: o.ID}
	tx.batch.Add(&tx.records.deleteObject)
	tx.change = hooks.Change{Command: hooks.Del, Key: key, Old: o, Expired: expired}
	tx.stageFences()
}

func (tx *Tx) applyDelete(c *keyed, key, id []byte, published hooks.Type) {
	if tx.listens(published) && c.View().Get(id, &tx.old) {
		tx.publish(hooks.Notice{Type: published, Key: key, Object: &tx.old})
	}
	tx.e.mu.delete(c, key, id)
	tx.touch(c)
}

// DeleteMatching removes the objects whose ids match a glob, all or none, and counts them.
func (tx *Tx) DeleteMatching(key []byte, pattern string) (int, error) {
	c := tx.find(key)
	if c == nil {
		return 0, nil
	}
	m, prefix := tx.mark(), []byte(glob.Prefix(pattern))
	var ids [][]byte
	c.View().Scan(collection.Range{From: prefix}, func(o *collection.Object) bool {
		if !bytes.HasPrefix(o.ID, prefix) {
			return false
		}
		if glob.Match(pattern, o.ID) {
			tx.stageDelete(key, o, false)
			ids = append(ids, bytes.Clone(o.ID))
		}
		return tx.batch.Len() <= maxBatch
	})
	if len(ids) == 0 {
		return 0, nil
	}
	if err := tx.admit(m, freesSpace); err != nil {
		return 0, err
	}
	for _, id := range ids {
		tx.applyDelete(c, key, id, hooks.ObjectDeleted)
	}
	return len(ids), nil
}

// Drop removes a collection, and reports whether there was one.
func (tx *Tx) Drop(key []byte) (dropped bool, err error) {
	c := tx.find(key)
	if c == nil {
		return false, nil
	}
	// Dropping the collection ends its visits, so raise the dwell events that are already due first.
	tx.registry().DueDwells(key, tx.now, func(t hooks.Timer) bool {
		err = tx.dwell(t)
		return err == nil
	})
	if err != nil {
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
	tx.e.mu.drop(c)
	return true, nil
}

// Rename moves a collection, and reports whether it is now at the new key. A collection that is
// already there is replaced, unless only is IfMissing.
func (tx *Tx) Rename(key, to []byte, only Condition) (bool, error) {
	c := tx.find(key)
	switch {
	case c == nil:
		return false, ErrKeyNotFound
	case tx.watched(record.Webhook, key) || tx.watched(record.Webhook, to):
		return false, ErrKeyHasHooks
	case tx.watched(record.Channel, key) || tx.watched(record.Channel, to):
		return false, ErrKeyHasChannels
	case only == IfMissing && tx.find(to) != nil:
		return false, nil
	case bytes.Equal(key, to):
		return true, nil
	}
	m := tx.mark()
	tx.batch.Add(&record.RenameCollection{Key: key, To: to})
	if err := tx.admit(m, ordinary); err != nil {
		return false, err
	}
	if tx.listens(hooks.CollectionRenamed) {
		tx.publish(hooks.Notice{Type: hooks.CollectionRenamed, Key: key, To: to})
	}
	tx.e.mu.rename(c, to)
	tx.touch(c)
	return true, nil
}

func (tx *Tx) watched(kind record.HookKind, key []byte) (found bool) {
	tx.Hooks(hooks.Selector{Kind: kind, Collection: string(key)}, func(h *hooks.Hook) bool {
		found = h.Key == string(key)
		return !found
	})
	return found
}

// Flush removes every collection, definition, visit and job.
func (tx *Tx) Flush() error {
	m := tx.mark()
	tx.batch.Add(&record.Flush{})
	if err := tx.admit(m, freesSpace); err != nil {
		return err
	}
	tx.e.mu.flush()
	tx.dropJobs(0)
	tx.jobs, tx.flushed, tx.submit = laneCounts{}, true, true
	return nil
}
