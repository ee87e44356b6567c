package engine

import (
	"errors"
	"time"

	"latlng/hooks"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/track"
	"latlng/internal/storage/record"
)

// ErrNoHistory says that a collection keeps no fixes.
var ErrNoHistory = errors.New("the collection has no history: turn it on with HISTORY")

// A history is the tracks under a key. It stays when the collection's last object goes, so it is
// kept beside the collection and not in it.
type history struct {
	*track.History
	key       string
	retention time.Duration
	cutAt     int64 // when the timers next cut off old fixes; 0 if there are none, or a sweep is under way
}

// horizon returns the time of the oldest fix that is kept, in milliseconds. It is above 0, which stands for no fix.
func (h *history) horizon(now int64) int64 { return max(1, millis(now-int64(h.retention))) }

func millis(unixNano int64) int64 { return unixNano / int64(time.Millisecond) }

// positionOf returns where a geometry is, if it is a point: bare, or inside a Feature.
func positionOf(g geo.Geometry) (geo.Point, bool) {
	if p, _, _, bare := g.Bare(); bare || g.Empty() {
		return p, bare
	}
	if box := g.Bounds(); box.Min != box.Max {
		return geo.Point{}, false
	}
	return g.Center(), true
}

// fixOf returns the fix that a report makes, and the history that it goes in, or nil if there is none to keep.
func (tx *Tx) fixOf(key []byte, g *geo.Geometry, isText bool, at int64) (*history, track.Fix) {
	h := tx.e.mu.histories[string(key)]
	if h == nil || isText {
		return nil, track.Fix{}
	}
	if at == 0 {
		at = tx.now
	}
	p, isPoint := positionOf(*g)
	if !isPoint || millis(at) < h.horizon(tx.now) {
		return nil, track.Fix{}
	}
	return h, track.NewFix(millis(at), p)
}

// moved reports whether an edit has left tx.new at another place than tx.old.
func (tx *Tx) moved() bool {
	from, wasPoint := positionOf(tx.old.Geometry)
	to, _ := positionOf(tx.new.Geometry)
	return !wasPoint || tx.old.IsText || from != to
}

// keepLate puts a late report in its track, if its collection has a history. It returns ErrStale unless that fails.
func (tx *Tx) keepLate(s *Set) error {
	if h, fix := tx.fixOf(s.Key, &s.Geometry, s.IsText, s.At); h != nil {
		m, p := tx.mark(), fix.Point()
		tx.batch.Add(&record.AddFix{Key: s.Key, ID: s.ID, Time: fix.Time, Lon: p.Lon, Lat: p.Lat})
		if err := tx.admit(m, ordinary); err != nil {
			return err
		}
		tx.e.mu.addFix(h, s.ID, fix)
	}
	tx.e.counters.staleReports.Add(1)
	return ErrStale
}

func (s *state) addFix(h *history, id []byte, fix track.Fix) {
	oldest := h.Oldest()
	if h.Add(id, fix); fix.Time < oldest {
		s.scheduleCut(h)
	}
}

// SetHistory has a collection keep its fixes for a time. With 0 it discards them, and keeps no more.
func (tx *Tx) SetHistory(key []byte, retention time.Duration) error {
	h, err := tx.history(key)
	if err != nil && retention == 0 || err == nil && retention == h.retention {
		return nil
	}
	m, u := tx.mark(), ordinary
	tx.batch.Add(&record.SetHistory{Key: key, Retention: retention})
	var before int64
	if h != nil && retention < h.retention {
		u = freesSpace
	}
	if h != nil && retention > h.retention {
		// Fixes that are too old are hidden before they are cut. A longer retention must not bring them back.
		before = h.horizon(tx.now)
		tx.batch.Add(&record.CutHistory{Key: key, Before: before})
	}
	if err := tx.admit(m, u); err != nil {
		return err
	}
	if tx.e.mu.setHistory(key, retention); before != 0 {
		tx.e.mu.cut(h, before)
	}
	return nil
}

func (s *state) setHistory(key []byte, retention time.Duration) {
	h := s.histories[string(key)]
	switch {
	case retention <= 0:
		s.takeHistory(key)
		return
	case h == nil:
		h = &history{History: track.NewHistory(), key: string(key)}
		s.histories[h.key] = h
	}
	h.retention = retention
	s.scheduleCut(h)
}

// takeHistory removes the history under a key, and returns it, or nil.
func (s *state) takeHistory(key []byte) *history {
	h := s.histories[string(key)]
	if h != nil {
		s.setCutAt(h, 0)
		delete(s.histories, h.key)
		delete(s.sweeps, h)
	}
	return h
}

// moveHistory moves any history under a key to one that has none.
func (s *state) moveHistory(key, to []byte) {
	if h := s.takeHistory(key); h != nil {
		h.key = string(to)
		s.histories[h.key] = h
		s.scheduleCut(h)
	}
}

// Forget removes an object's track, and reports whether it had one. The object stays.
func (tx *Tx) Forget(key, id []byte) (bool, error) {
	h, err := tx.history(key)
	if err != nil || !h.Holds(id) {
		return false, err
	}
	had, m := h.Has(id, h.horizon(tx.now)), tx.mark()
	tx.batch.Add(&record.ForgetTrack{Key: key, ID: id})
	if err := tx.admit(m, freesSpace); err != nil {
		return false, err
	}
	h.Forget(id)
	return had, nil
}

// history depends on the whole log, since tracks change without their collection.
func (r *Reader) history(key []byte) (*history, error) {
	r.need = pending
	if h := r.e.mu.histories[string(key)]; h != nil {
		return h, nil
	}
	return nil, ErrNoHistory
}

// History returns how long a collection keeps its fixes, and their totals. Both are zero if it keeps none.
func (r *Reader) History(key []byte) (time.Duration, track.Stats) {
	h, err := r.history(key)
	if err != nil {
		return 0, track.Stats{}
	}
	return h.retention, h.Stats()
}

// HasTrack reports whether an id has any fix.
func (r *Reader) HasTrack(key, id []byte) bool {
	h, err := r.history(key)
	return err == nil && h.Has(id, h.horizon(r.Now()))
}

// Track returns an object's fixes of a period. They may be read after Close.
func (r *Reader) Track(key, id []byte, p track.Period) (track.Track, error) {
	h, err := r.history(key)
	if err != nil {
		return track.Track{}, err
	}
	return h.Track(id, p, h.horizon(r.Now())), nil
}

// Tracks returns a snapshot of a collection's tracks, which the caller must Release.
func (r *Reader) Tracks(key []byte) (*track.Snapshot, error) {
	h, err := r.history(key)
	if err != nil {
		return nil, err
	}
	return h.Snapshot(h.horizon(r.Now())), nil
}

// Retrace begins to run a fence over tracks. The caller must Close it. It may return a *Delay.
func (r *Reader) Retrace(h *hooks.Hook) (*hooks.Retrace, error) {
	if err := r.SettledZones(h); err != nil {
		return nil, err
	}
	return r.registry().Retrace(h)
}
