package track

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"
)

// Stats describes a History. It counts fixes that have been cut until they are swept.
type Stats struct {
	Tracks, Fixes int
	Bytes         int // an estimate of those in memory
	Packed        int // the bytes of the chunks
}

// Add adds other totals to s.
func (s *Stats) Add(o Stats) {
	*s = Stats{s.Tracks + o.Tracks, s.Fixes + o.Fixes, s.Bytes + o.Bytes, s.Packed + o.Packed}
}

func (s *Stats) subtract(o Stats) {
	*s = Stats{s.Tracks - o.Tracks, s.Fixes - o.Fixes, s.Bytes - o.Bytes, s.Packed - o.Packed}
}

// A History is the tracks of one collection. None of them is empty.
type History struct {
	byID   map[string]*track
	index  // the same tracks in order
	stats  Stats
	oldest int64 // no fix is older, except those that were cut

	// A sweep is under way while sweepFrom is set. It has passed the lesser ids, and found no fix before sweptOldest.
	sweepFrom   *string
	sweptOldest int64

	// While a snapshot is open, a writer copies any track that it has not edited since the last was taken.
	snapshots atomic.Int32
	taking    sync.Mutex // readers take snapshots side by side
	epoch     uint64     // how many have been taken
}

// An index is what a snapshot copies of a History.
type index struct {
	ordered *btree.Map[string, *track]
	// A track whose cuts differ from these has yet to lose its fixes from before the time cut.
	cuts uint32
	cut  int64
}

// read returns a track without the fixes that were cut, or are before the horizon.
func (x *index) read(t *track, horizon int64) Track {
	if t.cuts != x.cuts {
		horizon = max(horizon, x.cut)
	}
	return Track{t, horizon}
}

// NewHistory returns a History without tracks.
func NewHistory() *History {
	return &History{byID: map[string]*track{}, index: index{ordered: new(btree.Map[string, *track])}, oldest: math.MaxInt64}
}

// Stats returns running totals.
func (h *History) Stats() Stats { return h.stats }

// Oldest returns a time that no fix is before. It is the greatest time if no fix has been added since a sweep left none.
func (h *History) Oldest() int64 { return h.oldest }

// Has reports whether an id has a track with a fix at or after the horizon.
func (h *History) Has(id []byte, horizon int64) bool {
	if t := h.byID[string(id)]; t != nil {
		var s space
		r := h.read(t, horizon)
		return len(r.AppendFixes(s[:0], r.ChunkAt(0))) > 0
	}
	return false
}

// Add puts a fix in an id's track, in place of any with the same time.
func (h *History) Add(id []byte, f Fix) {
	t := h.edit(h.find(id))
	if f.Time < h.cut { // or the sweep would take it for one that was cut
		h.trim(t)
	}
	t.add(f)
	h.edited(t, f.Time)
}

// find returns an id's track, which is new and empty if it had none.
func (h *History) find(id []byte) *track {
	t := h.byID[string(id)]
	if t == nil {
		t = &track{id: string(id), epoch: h.epoch, cuts: h.cuts}
		h.put(t)
		h.stats.Add(t.stats())
	}
	return t
}

func (h *History) put(t *track) {
	h.byID[t.id] = t
	h.ordered.Set(t.id, t)
}

// edit returns a track that may be changed, in place of t. It is out of the totals until edited is called.
func (h *History) edit(t *track) *track {
	if h.snapshots.Load() == 0 {
		t.shared = false
	} else if t.epoch != h.epoch {
		t = new(*t)
		t.epoch, t.shared = h.epoch, true
		h.put(t)
	}
	h.stats.subtract(t.stats())
	return t
}

// edited ends an edit, which added no fix before a time.
func (h *History) edited(t *track, oldest int64) {
	h.stats.Add(t.stats())
	h.oldest, h.sweptOldest = min(h.oldest, oldest), min(h.sweptOldest, oldest)
}

// Forget removes an id's track, if it has one.
func (h *History) Forget(id []byte) {
	if t := h.byID[string(id)]; t != nil {
		h.remove(t)
	}
}

// Holds reports whether anything of an id is in memory, even if it is too old to be read.
func (h *History) Holds(id []byte) bool { return h.byID[string(id)] != nil }

func (h *History) remove(t *track) {
	h.stats.subtract(t.stats())
	h.ordered.Delete(t.id)
	if delete(h.byID, t.id); len(h.byID) == 0 {
		h.byID = map[string]*track{} // a map never gives memory back
	}
}

// Cut removes the fixes before a time. They are hidden at once, and Sweep frees them.
func (h *History) Cut(before int64) {
	if before <= h.oldest {
		return
	}
	if before < h.cut { // an unfinished sweep owes tracks more than the next would take
		h.Sweep(math.MaxInt)
	}
	h.cuts, h.cut, h.oldest = h.cuts+1, before, before
	h.sweepFrom, h.sweptOldest = new(""), math.MaxInt64
}

// Sweep frees what was cut from a number of tracks, and reports whether there are more.
// A long track counts as several.
func (h *History) Sweep(tracks int) (more bool) {
	const chunksPerTrack = 64 // which take about as long to move as one takes to rewrite
	for ; tracks > 0 && h.sweepFrom != nil; tracks-- {
		var t *track
		h.ordered.Ascend(*h.sweepFrom, func(_ string, next *track) bool {
			t = next
			return false
		})
		if t == nil {
			h.sweepFrom, h.oldest = nil, h.sweptOldest
			break
		}
		tracks -= len(t.sealed) / chunksPerTrack
		*h.sweepFrom, t = t.id+"\x00", h.edit(t)
		h.trim(t)
		if h.edited(t, t.first()); t.stats().Fixes == 0 {
			h.remove(t)
		}
	}
	return h.sweepFrom != nil
}

func (h *History) trim(t *track) {
	if t.cuts != h.cuts {
		t.trim(h.cut)
		t.cuts = h.cuts
	}
}

// Track returns a copy of as much of an id's track as has the fixes of a period, and the one before them.
// Fixes before the horizon are left out. A period that ends before it begins has none.
func (h *History) Track(id []byte, p Period, horizon int64) Track {
	part := new(track)
	if t := h.byID[string(id)]; t != nil {
		*part = *t
		first, last := max(t.seek(p.From)-1, 0), t.seek(max(p.From, p.To))
		if last < len(t.sealed) {
			part.open, part.tailLen, last = chunk{}, 0, last+1
		}
		part.sealed = slices.Clone(t.sealed[first:last])
	}
	return h.read(part, horizon)
}

// A Snapshot is every track as it was at one time.
type Snapshot struct {
	index
	horizon int64
	open    *atomic.Int32
}

// Snapshot counts as a read, and costs the same at any size. Fixes before the horizon are left out.
// The caller must Release it.
func (h *History) Snapshot(horizon int64) *Snapshot {
	h.taking.Lock()
	defer h.taking.Unlock()
	h.epoch++
	h.snapshots.Add(1)
	return &Snapshot{index{h.ordered.Copy(), h.cuts, h.cut}, horizon, &h.snapshots}
}

// Release ends a snapshot, which must not be read again. It needs no lock.
func (s *Snapshot) Release() { s.open.Add(-1) }

// Each yields the tracks in order of id, starting at one, until yield returns false.
func (s *Snapshot) Each(from string, yield func(Track) bool) {
	s.ordered.Ascend(from, func(_ string, t *track) bool { return yield(s.read(t, s.horizon)) })
}
