package engine

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// The reasons why a write to an object does nothing.
var (
	ErrKeyNotFound = errors.New("key not found")
	ErrIDNotFound  = errors.New("id not found")
	ErrIDExists    = errors.New("id already exists")
	ErrStale       = errors.New("the report is older than the stored one")
)

// A Value is what an object holds: a geometry or a string.
type Value struct {
	Geometry geo.Geometry
	IsText   bool
	Text     []byte
}

// A Condition limits a Set to an object that is missing, or to one that is there.
type Condition uint8

// The conditions of a Set.
const (
	Always    Condition = iota
	IfMissing           // NX
	IfPresent           // XX
)

// A Set stores an object's value. The object keeps the fields that Fields does not name, and loses its deadline.
type Set struct {
	Key, ID []byte
	Value
	Fields  []filter.Edit
	Expires bool
	TTL     time.Duration
	At      int64 // the device's time, or 0
	Only    Condition
}

// load reads an object into tx.old, and returns its collection, which may exist without it. An
// object past its deadline is expired first, so that it raises its del event before the write
// creates it again.
func (tx *Tx) load(key, id []byte) (c *keyed, found bool, err error) {
	if err := tx.SettledID(key, id); err != nil {
		return nil, false, err
	}
	if c = tx.find(key); c == nil || !c.View().Get(id, &tx.old) {
		return c, false, nil
	}
	if tx.old.Deadline == 0 || tx.old.Deadline > tx.now {
		return c, true, nil
	}
	if err := tx.expire(c, key, id); err != nil {
		return nil, false, err
	}
	return tx.find(key), false, nil
}

// mustLoad is load for a write that needs the object.
func (tx *Tx) mustLoad(key, id []byte) (*keyed, error) {
	c, found, err := tx.load(key, id)
	if err == nil && !found {
		err = notFound(c)
	}
	return c, err
}

func notFound(c *keyed) error {
	if c == nil {
		return ErrKeyNotFound
	}
	return ErrIDNotFound
}

// deadline turns a time to live into a time. One that has passed is now.
func (tx *Tx) deadline(ttl time.Duration) int64 { return tx.now + int64(max(0, ttl)) }

// saneLead is how far ahead of the server's clock a device's may be, and still be believed.
const saneLead = 5 * time.Minute

// late reports whether a report with a device time is older than tx.old. One report from a clock that
// is far ahead must not freeze its object, so it makes no believable report late.
func (tx *Tx) late(at int64) bool {
	horizon := tx.now + int64(saneLead)
	return at != 0 && at < tx.old.At && (tx.old.At <= horizon || at > horizon)
}

// Set stores an object. It fails with ErrIDExists, ErrKeyNotFound or ErrIDNotFound if its condition
// does not hold, and with ErrStale if the object has had a later report. Even then, a collection
// with a history keeps the fix.
func (tx *Tx) Set(s *Set) error {
	c, found, err := tx.load(s.Key, s.ID)
	switch {
	case err != nil:
		return err
	case found && s.Only == IfMissing:
		return ErrIDExists
	case !found && s.Only == IfPresent:
		return notFound(c)
	case found && tx.late(s.At):
		if tx.list != rehearsing {
			tx.e.mu.hooks.HearLate(s.Key, s.ID, tx.now)
		}
		return tx.keepLate(s)
	}
	tx.new = collection.Object{ID: s.ID, Geometry: s.Geometry, IsText: s.IsText, Text: s.Text, At: s.At}
	if found {
		// A report with no time of its own keeps the old one, so that late reports stay late.
		tx.new.Fields, tx.new.At = tx.old.Fields, cmp.Or(s.At, tx.old.At)
	}
	if len(s.Fields) > 0 {
		tx.mergeFields(s.Fields)
	}
	if s.Expires {
		tx.new.Deadline = tx.deadline(s.TTL)
	}
	return tx.store(c, s.Key, found, s.At, hooks.ObjectSet)
}

// Rehearse returns the *Delay that Set is likely to, and changes nothing. It lets a run of commands that
// must share one hold of the lock do their waiting before the first of them writes.
func (tx *Tx) Rehearse(s *Set) error {
	if err := tx.SettledID(s.Key, s.ID); err != nil || s.Geometry.Small() {
		return err
	}
	tx.hasJSON(s.Geometry)
	tx.new = collection.Object{ID: s.ID, Geometry: s.Geometry}
	tx.change = hooks.Change{Command: hooks.Set, Key: s.Key, New: &tx.new, Time: tx.now}
	if c := tx.find(s.Key); c != nil && c.View().Get(s.ID, &tx.old) {
		tx.change.Old = &tx.old
	}
	tx.registry().Evaluate(&tx.change, &tx.outcome)
	tx.refusal = nil
	return tx.takeSlowWork()
}

// Replace gives an object another value, or creates it. The object keeps its fields and deadline.
// The edit gets the object, or nil, and returns the value; its error is returned as it is.
func (tx *Tx) Replace(key, id []byte, edit func(*collection.Object) (Value, error)) error {
	c, found, err := tx.load(key, id)
	if err != nil {
		return err
	}
	var old *collection.Object
	tx.new = collection.Object{ID: id}
	published := hooks.ObjectSet
	if found {
		old, tx.new, published = &tx.old, tx.old, hooks.ObjectUpdated
	}
	value, err := edit(old)
	if err != nil {
		return err
	}
	tx.new.Geometry, tx.new.IsText, tx.new.Text = value.Geometry, value.IsText, value.Text
	return tx.store(c, key, found, 0, published)
}

// store writes tx.new whole, in place of tx.old if that was found.
func (tx *Tx) store(c *keyed, key []byte, found bool, at int64, published hooks.Type) error {
	m := tx.mark()
	h, fix := tx.fixOf(key, &tx.new.Geometry, tx.new.IsText, at)
	unmoved := published == hooks.ObjectUpdated && !tx.moved()
	if unmoved { // an edit is no report of its position
		h, fix.Time = nil, 0
	}
	if !tx.new.Geometry.Large() || tx.hasJSON(tx.new.Geometry) { // a point is spared the call
		tx.text = objectRecord(&tx.records.setObject, key, &tx.new, tx.text)
		tx.records.setObject.Fix = fix.Time
		tx.batch.Add(&tx.records.setObject)
	}
	tx.change = hooks.Change{Command: hooks.Set, Key: key, New: &tx.new, At: at, Unmoved: unmoved}
	if found {
		tx.change.Old = &tx.old
	}
	id := tx.new.ID
	if h != nil && published == hooks.ObjectUpdated {
		id = bytes.Clone(id) // an edit's points into the collection, which the write changes
	}
	err := tx.finishPut(m, c, key, tx.stageFences(), published)
	if err == nil && h != nil {
		tx.e.mu.addFix(h, id, fix)
	}
	return err
}

// finishPut admits, publishes and applies a staged write of tx.new.
func (tx *Tx) finishPut(m mark, c *keyed, key []byte, fenced bool, published hooks.Type) error {
	if err := tx.admit(m, ordinary); err != nil {
		return err
	}
	if tx.listens(published) {
		tx.publish(hooks.Notice{Type: published, Key: key, Object: &tx.new})
	}
	s := &tx.e.mu.state
	if fenced {
		s.hooks.Apply(&tx.outcome)
	}
	if c == nil {
		c = s.create(key)
	}
	s.put(c, &tx.new)
	tx.touch(c)
	return nil
}

func (tx *Tx) mergeFields(edits []filter.Edit) (changed int) {
	if tx.new.Fields, changed = filter.Merge(tx.fields, tx.new.Fields, edits); tx.new.Fields != nil {
		tx.fields = tx.new.Fields
	}
	return changed
}

// SetFields edits an object's fields, and counts those that changed.
func (tx *Tx) SetFields(key, id []byte, edits []filter.Edit) (changed int, err error) {
	c, err := tx.mustLoad(key, id)
	if err != nil {
		return 0, err
	}
	tx.new = tx.old
	if changed = tx.mergeFields(edits); changed == 0 {
		return 0, nil
	}
	m := tx.mark()
	tx.records.setFields = record.SetFields{Key: key, ID: id, Fields: tx.new.Fields}
	tx.batch.Add(&tx.records.setFields)
	tx.change = hooks.Change{Command: hooks.FSet, Key: key, Old: &tx.old, New: &tx.new}
	if err := tx.finishPut(m, c, key, tx.stageFences(), hooks.ObjectUpdated); err != nil {
		return 0, err
	}
	return changed, nil
}

// Expire gives an object a time to live.
func (tx *Tx) Expire(key, id []byte, ttl time.Duration) error {
	_, err := tx.setDeadline(key, id, tx.deadline(ttl))
	return err
}

// Persist clears an object's deadline, and reports whether it had one.
func (tx *Tx) Persist(key, id []byte) (bool, error) { return tx.setDeadline(key, id, 0) }

func (tx *Tx) setDeadline(key, id []byte, deadline int64) (changed bool, err error) {
	c, err := tx.mustLoad(key, id)
	if err != nil || tx.old.Deadline == deadline {
		return false, err
	}
	tx.new = tx.old
	tx.new.Deadline = deadline
	m := tx.mark()
	tx.records.setDeadline = record.SetDeadline{Key: key, ID: id, Deadline: deadline}
	tx.batch.Add(&tx.records.setDeadline)
	err = tx.finishPut(m, c, key, false, hooks.ObjectUpdated)
	return err == nil, err
}
