package engine

import (
	"fmt"
	"time"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/track"
	"latlng/internal/storage/record"
)

// applyToHistory replays a record that is about tracks, and hands any other to the fences.
func (r *replayer) applyToHistory(rec record.Record) error {
	switch rec := rec.(type) {
	case *record.SetHistory:
		r.setHistory(rec.Key, rec.Retention)
		return nil
	case *record.AddFix:
		return r.replayFix(rec.Key, rec.ID, rec.Time, geo.Point{Lon: rec.Lon, Lat: rec.Lat})
	case *record.ForgetTrack:
		return r.withHistory(rec.Key, func(h *history) { h.Forget(rec.ID) })
	case *record.CutHistory:
		return r.withHistory(rec.Key, func(h *history) { r.cut(h, rec.Before) })
	case *record.TrackChunks:
		return r.restoreChunks(rec)
	}
	return r.hooks.Restore(rec)
}

func (r *replayer) withHistory(key []byte, change func(*history)) error {
	h := r.histories[string(key)]
	if h == nil {
		return fmt.Errorf("the history of %q is missing", key)
	}
	change(h)
	return nil
}

func (r *replayer) replayFix(key, id []byte, millis int64, p geo.Point) error {
	return r.withHistory(key, func(h *history) { r.addFix(h, id, track.NewFix(millis, p)) })
}

func (r *replayer) restoreChunks(rec *record.TrackChunks) (malformed error) {
	if err := r.withHistory(rec.Key, func(h *history) {
		malformed = h.Restore(rec.ID, track.Part{Left: rec.Left, Index: rec.Index, Data: rec.Data})
		r.scheduleCut(h)
	}); err != nil || malformed == nil {
		return err
	}
	return fmt.Errorf("the track of %q in %q: %w", rec.ID, rec.Key, malformed)
}

// A historyDump is a history in a snapshot.
type historyDump struct {
	key       string
	retention time.Duration
	tracks    *track.Snapshot
}

// dump leaves out only what has been cut: what is too old by the clock goes with its own record.
func (h *history) dump() historyDump { return historyDump{h.key, h.retention, h.Snapshot(0)} }

func (d historyDump) each(emit func(record.Record) error) error {
	var part track.Part
	rec := record.TrackChunks{Key: []byte(d.key)}
	err := emit(&record.SetHistory{Key: rec.Key, Retention: d.retention})
	if err != nil {
		return err
	}
	d.tracks.Each("", func(t track.Track) bool {
		rec.ID = append(rec.ID[:0], t.ID()...)
		t.Store(&part, func() bool {
			rec.Left, rec.Index, rec.Data = part.Left, part.Index, part.Data
			err = emit(&rec)
			return err == nil
		})
		return err == nil
	})
	return err
}
