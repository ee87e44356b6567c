package hooks

import (
	"slices"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/track"
)

// A walk is a Retrace of one track.
type walk struct {
	*Retrace
	track track.Track
	yield func(PastVisit) bool

	open []stay
	// begun has the visits that are still to be yielded, in their order. The first is open.
	begun []*PastVisit
}

type stay struct {
	zone  *zone
	visit *PastVisit
}

// run reports whether to go on to the next track.
func (w *walk) run() bool {
	from := w.Period.From
	if w.track.ID() == w.First.ID {
		from = max(from, w.First.Entered)
	}
	for i, last := w.start(w.track.ChunkAt(from)), w.track.ChunkAt(w.Period.To); i <= last; i++ {
		if len(w.open) == 0 {
			i = w.track.Skip(i, last, w.bounds)
		}
		if w.matters(i) {
			w.follow(i)
		}
		if !w.yieldEnded() || w.Stop() {
			return false
		}
	}
	for _, v := range w.begun {
		if !w.report(v) {
			return false
		}
	}
	return true
}

// start returns a chunk from which to follow the track, so as to know the visits that are open when chunk i
// begins. With a margin, one fix does not tell. But every zone has been left by a fix that it does not hold.
func (w *walk) start(i int) int {
	first := w.track.ChunkAt(0)
	if i == first {
		return i
	}
	if box, _ := w.track.Box(i - 1); len(w.near(box.Rect())) == 0 {
		return i
	}
	fixes := w.read(i - 1)
	last := fixes[len(fixes)-1]
	var unsure []*zone
	for _, handle := range w.near(geo.Rect{Min: last.Point(), Max: last.Point()}) {
		if z := w.zones[handle]; w.holds(z, last, true) {
			unsure = append(unsure, z)
		}
	}
	for len(unsure) > 0 && i > first && !w.Stop() {
		i--
		box, _ := w.track.Box(i)
		unsure = slices.DeleteFunc(unsure, func(z *zone) bool {
			return z.area.Relate(box.Rect()) != geo.Inside &&
				slices.ContainsFunc(w.read(i), func(f track.Fix) bool { return !w.holds(z, f, true) })
		})
	}
	return i
}

// read returns the fixes of a chunk, which are valid until the next call.
func (w *walk) read(i int) []track.Fix {
	w.fixes = w.track.AppendFixes(w.fixes[:0], i)
	return w.fixes
}

// matters reports whether any fix of a chunk could begin or end a visit.
func (w *walk) matters(i int) bool {
	const manyZones = 16 // which take longer to compare with the box than the fixes do to follow
	fixes, filled := w.track.Box(i)
	if !filled {
		return false
	}
	box := fixes.Rect()
	if slices.ContainsFunc(w.open, func(s stay) bool { return s.zone.area.Relate(box) != geo.Inside }) {
		return true
	}
	near := w.near(box)
	return len(near) > manyZones || slices.ContainsFunc(near, func(handle uint32) bool {
		return !w.visiting(w.zones[handle]) && w.zones[handle].area.Relate(box) != geo.Disjoint
	})
}

func (w *walk) visiting(z *zone) bool {
	return slices.ContainsFunc(w.open, func(s stay) bool { return s.zone == z })
}

// follow opens and closes the visits of a chunk.
func (w *walk) follow(i int) {
	for _, f := range w.read(i) {
		if f.Time > w.Period.To {
			return
		}
		if len(w.open) > 0 {
			w.leave(f)
		}
		if w.bounds.Contains(f) {
			w.enter(f)
		}
	}
}

func (w *walk) leave(f track.Fix) {
	w.open = slices.DeleteFunc(w.open, func(s stay) bool {
		if !w.holds(s.zone, f, true) {
			s.visit.Left = f.Time
		}
		return s.visit.Left != 0
	})
}

func (w *walk) enter(f track.Fix) {
	p := f.Point()
	for _, handle := range w.near(geo.Rect{Min: p, Max: p}) {
		if z := w.zones[handle]; !w.visiting(z) && w.holds(z, f, false) {
			v := &PastVisit{ID: w.track.ID(), Zone: z.name, Entered: f.Time}
			w.open, w.begun = append(w.open, stay{z, v}), append(w.begun, v)
		}
	}
}

// yieldEnded yields the visits that have ended, up to the first that has not.
func (w *walk) yieldEnded() bool {
	for ; len(w.begun) > 0 && w.begun[0].Left != 0; w.begun = w.begun[1:] {
		if !w.report(w.begun[0]) {
			return false
		}
	}
	return true
}

// report yields a visit, unless it ended before the period, is too short, or is on an earlier page.
func (w *walk) report(v *PastVisit) bool {
	if v.Lasted = v.Left - v.Entered; v.Left == 0 {
		v.Lasted = max(0, min(w.Period.To, w.Now)-v.Entered)
	}
	const nanosPerMilli = 1e6
	tooShort := v.Lasted*nanosPerMilli < int64(w.fence.hook.Query.Fence.Dwell)
	return v.Left != 0 && v.Left < w.Period.From || tooShort || v.compare(&w.First) < 0 || w.yield(*v)
}
