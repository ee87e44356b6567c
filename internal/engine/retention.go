package engine

import (
	"math"
	"time"

	"latlng/internal/storage/record"
)

// Reads hide a fix as soon as it is older than the retention. Freeing it comes in two parts. A timer
// logs a cut, so that a follower or a start needs no clock to agree on what is gone. Then each node
// sweeps its tracks in steps.

// cutSlack is how long the oldest fix outstays its retention, so that one cut takes many.
func cutSlack(retention time.Duration) time.Duration {
	return min(max(retention/50, time.Second), time.Hour)
}

func cutsBefore(a, b *history) bool {
	if a.cutAt != b.cutAt {
		return a.cutAt < b.cutAt
	}
	return a.key < b.key
}

// scheduleCut gives a history its next piece of work: the rest of its sweep, or else a timer.
func (s *state) scheduleCut(h *history) {
	var at int64
	if h.Sweep(0) {
		s.sweeps[h] = struct{}{}
	} else if oldest := h.Oldest(); oldest != math.MaxInt64 {
		at = oldest*int64(time.Millisecond) + int64(h.retention+cutSlack(h.retention))
	}
	s.setCutAt(h, at)
}

func (s *state) setCutAt(h *history, at int64) {
	if h.cutAt != 0 {
		s.cuts.Delete(h)
	}
	if h.cutAt = at; at != 0 {
		s.cuts.Set(h)
	}
}

// cutOld is the work of a history's timer.
func (tx *Tx) cutOld(h *history) {
	m, before := tx.mark(), h.horizon(tx.now)
	tx.batch.Add(&record.CutHistory{Key: []byte(h.key), Before: before})
	if err := tx.admit(m, freesSpace); err != nil {
		tx.e.mu.setCutAt(h, tx.postponed(err))
		return
	}
	tx.e.mu.cut(h, before)
}

func (s *state) cut(h *history, before int64) {
	h.Cut(before)
	s.scheduleCut(h)
}

// sweepTracks frees what was cut from a number of one history's tracks, and reports whether any history has more.
func (s *state) sweepTracks(tracks int) (more bool) {
	for h := range s.sweeps {
		if !h.Sweep(tracks) {
			delete(s.sweeps, h)
			s.scheduleCut(h)
		}
		break
	}
	return len(s.sweeps) > 0
}
