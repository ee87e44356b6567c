package engine

import (
	"errors"
	"fmt"
	"math"

	"latlng/aof"
	"latlng/collection"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// replay rebuilds the state from the log. It reads no clock and raises no event.
func (s *state) replay(log aof.Log) error {
	history, err := log.History()
	if errors.Is(err, aof.ErrNoHistory) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the log: %w", err)
	}
	defer history.Close()

	s.beginLoading()
	l := loader{replayer: replayer{state: s}}
	if err := s.hooks.Replay(func() error { return record.DecodeAhead(history.Each, changesState, l.load) }); err != nil {
		return fmt.Errorf("replay the log: %w", err)
	}
	s.finishLoading()
	return nil
}

func changesState(k record.Kind) bool { return k < record.KindWebhookEnqueue }

func (s *state) beginLoading() {
	s.loading = true
	s.hooks.SetLoading(true)
}

func (s *state) finishLoading() {
	s.loading = false
	for _, c := range s.byKey {
		c.Build()
	}
	s.hooks.SetLoading(false)
	for s.sweepTracks(math.MaxInt) { // nobody is waiting for the lock yet
		continue
	}
}

// A replayer applies records. One that does not fit the state is an error: it could only come from
// a log with a part missing, and going on would hide that.
type replayer struct {
	*state
	object collection.Object
}

func (r *replayer) apply(rec record.Record) error {
	switch rec := rec.(type) {
	case *record.SetObject:
		return r.setObject(nil, rec)
	case *record.SetFields:
		return r.update(rec.Key, rec.ID, func(o *collection.Object) { o.Fields = rec.Fields })
	case *record.SetDeadline:
		return r.update(rec.Key, rec.ID, func(o *collection.Object) { o.Deadline = rec.Deadline })
	case *record.DeleteObject:
		return r.with(rec.Key, func(c *keyed) { r.delete(c, rec.Key, rec.ID) })
	case *record.DropCollection:
		return r.withKey(rec.Key, r.drop)
	case *record.RenameCollection:
		return r.withKey(rec.Key, func(key []byte) { r.rename(key, rec.To) })
	case *record.BeginDelete:
		if r.deletions[rec.Key] != nil {
			return fmt.Errorf("the end of a delete in collection %q is missing", rec.Key)
		}
		r.beginDeletion(*rec)
	case *record.EndDelete:
		if r.deletions[rec.Key] == nil {
			return fmt.Errorf("the beginning of a delete in collection %q is missing", rec.Key)
		}
		r.endDeletion(rec.Key)
	case *record.Flush:
		r.flush()
	case *record.Sequence:
		r.lastNumber = max(r.lastNumber, rec.Last)
	default:
		return r.applyToHistory(rec)
	}
	return nil
}

func (r *replayer) with(key []byte, change func(*keyed)) error {
	c := r.byKey[string(key)]
	if c == nil {
		return fmt.Errorf("collection %q is missing", key)
	}
	change(c)
	return nil
}

// withKey is with for a change that a key with only a history can have too.
func (r *replayer) withKey(key []byte, change func(key []byte)) error {
	if !r.has(key) {
		return fmt.Errorf("collection %q is missing", key)
	}
	change(key)
	return nil
}

func (r *replayer) update(key, id []byte, change func(*collection.Object)) error {
	c := r.byKey[string(key)]
	if c == nil || !c.View().Get(id, &r.object) {
		return fmt.Errorf("object %q of %q is missing", id, key)
	}
	change(&r.object)
	return r.store(c, key)
}

// setObject takes the collection if the caller has it at hand.
func (r *replayer) setObject(c *keyed, rec *record.SetObject) (err error) {
	o := &r.object
	*o = collection.Object{ID: rec.ID, Fields: rec.Fields, Deadline: rec.Deadline, At: rec.At}
	switch point := (geo.Point{Lon: rec.Lon, Lat: rec.Lat}); rec.Form {
	case record.FormPoint:
		o.Geometry = geo.FromPoint(point)
	case record.FormPointZ:
		o.Geometry = geo.FromPointZ(point, rec.Z)
	case record.FormString:
		o.IsText, o.Text = true, rec.Text
	case record.FormGeoJSON:
		if o.Geometry, err = geo.Parse(rec.Text); err != nil {
			return fmt.Errorf("object %q of %q: %w", rec.ID, rec.Key, err)
		}
	}
	if c == nil {
		c = r.byKey[string(rec.Key)]
	}
	if err = r.store(c, rec.Key); err != nil || rec.Fix == 0 {
		return err
	}
	p, _ := positionOf(o.Geometry)
	return r.replayFix(rec.Key, rec.ID, rec.Fix, p)
}

func (r *replayer) store(c *keyed, key []byte) error {
	if !r.object.Fields.Valid() {
		return fmt.Errorf("the fields of object %q of %q: %w", r.object.ID, key, record.ErrMalformed)
	}
	if c == nil {
		c = r.create(key)
	}
	r.put(c, &r.object)
	return nil
}

// objectRecord fills rec with what setObject reads back. It may use text as space, and returns it for reuse.
func objectRecord(rec *record.SetObject, key []byte, o *collection.Object, text []byte) []byte {
	*rec = record.SetObject{Key: key, ID: o.ID, Fields: o.Fields, Deadline: o.Deadline, At: o.At}
	point, z, hasZ, bare := o.Geometry.Bare()
	switch {
	case o.IsText:
		rec.Form, rec.Text = record.FormString, o.Text
	case bare && hasZ:
		rec.Form, rec.Lon, rec.Lat, rec.Z = record.FormPointZ, point.Lon, point.Lat, z
	case bare:
		rec.Form, rec.Lon, rec.Lat = record.FormPoint, point.Lon, point.Lat
	default:
		text = o.Geometry.AppendJSON(text[:0])
		rec.Form, rec.Text = record.FormGeoJSON, text
	}
	return text
}
