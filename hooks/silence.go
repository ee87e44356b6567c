package hooks

import (
	"github.com/tidwall/btree"

	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
)

// A silence tracks when the visitors of a fence with SILENT last reported. It stands beside the
// visits, so that those of other fences are no larger for it.
//
// Only falling silent and coming back are logged. So after a start nobody knows when a visitor last
// reported, and each has a full period from then: the server's downtime is not the devices' silence.
type silence struct {
	began int64 // when the server began to listen; 0 until then, and on a follower

	// Each visit is in one of these two, unless a sweep has yet to reach it.
	reporting map[*visit]*lastReport
	silent    *btree.BTreeG[silentVisit]

	// ring links those in reporting, from the least recent to the most. All have the same period,
	// so that is also the order in which they fall silent.
	ring lastReport
}

type lastReport struct {
	time       int64 // by the server's clock; 0 if it was before began
	prev, next *lastReport
	visit      *visit
}

// A silentVisit is a visit that has had its silent event, and the time of its last report.
type silentVisit struct {
	visit *visit
	since int64
}

func newSilence() *silence {
	s := &silence{reporting: map[*visit]*lastReport{}}
	s.silent = newTree(func(a, b silentVisit) bool { return byZoneAndID(a.visit, b.visit) })
	s.ring.prev, s.ring.next = &s.ring, &s.ring
	return s
}

func (l *lastReport) unlink() { l.prev.next, l.next.prev = l.next, l.prev }

func (l *lastReport) linkAfter(prev *lastReport) {
	l.prev, l.next = prev, prev.next
	l.prev.next, l.next.prev = l, l
}

// hear notes a report at a time, which ends any silence. A time of 0 is one that is not known.
func (s *silence) hear(v *visit, time int64) {
	l := s.reporting[v]
	if l != nil {
		l.unlink()
	} else {
		s.silent.Delete(silentVisit{visit: v})
		l = &lastReport{visit: v}
		s.reporting[v] = l
	}
	if l.time = time; time == 0 {
		l.linkAfter(&s.ring)
	} else {
		l.linkAfter(s.ring.prev)
	}
}

func (s *silence) fallSilent(q silentVisit) {
	s.remove(q.visit)
	s.silent.Set(q)
}

func (s *silence) remove(v *visit) {
	if l := s.reporting[v]; l != nil {
		l.unlink()
		delete(s.reporting, v)
	} else {
		s.silent.Delete(silentVisit{visit: v})
	}
}

// status returns when the visitor last reported, or 0 if a sweep has yet to reach it, and whether
// it has had its silent event.
func (s *silence) status(v *visit) (reported int64, silent bool) {
	if l := s.reporting[v]; l != nil {
		return max(l.time, s.began), false
	}
	q, silent := s.silent.Get(silentVisit{visit: v})
	return q.since, silent
}

// replace hands a visit's state to the copy that takes its place.
func (s *silence) replace(old, v *visit) {
	if l := s.reporting[old]; l != nil {
		delete(s.reporting, old)
		s.reporting[v], l.visit = l, v
	} else if _, silent := s.status(old); !silent {
		s.hear(v, 0)
	}
}

// trackSilence makes or drops a fence's silence, after its definition changed.
func (r *Registry) trackSilence(e *entry) {
	if !e.hook.detects(query.Silent | query.Back) {
		e.silence = nil
		return
	}
	if e.silence != nil {
		return
	}
	s := newSilence()
	e.silence = s
	r.sweepLater(&sweep{
		visits: &e.visits, next: beforeAll, stalls: e,
		needed: func() bool { return e.silence == s },
		each: func(v *visit) {
			if _, silent := s.status(v); !silent && s.reporting[v] == nil && !v.zone.dead {
				s.hear(v, 0)
			}
		},
	})
}

// AwaitReports starts the SILENT periods of a fence that has just been Put or, if h is nil, those of
// every fence. Until then no visitor falls silent.
func (r *Registry) AwaitReports(h *Hook, now int64) {
	begin := func(e *entry) {
		if s := e.silence; s != nil && s.began == 0 {
			s.began = now
			r.reschedule(e)
		}
	}
	if h != nil {
		begin(r.byID[h.ID])
		return
	}
	for _, e := range r.byID {
		begin(e)
	}
}

// nextSilence returns the visit that falls silent first, and when.
func (e *entry) nextSilence() (v *visit, due int64) {
	s := e.silence
	if s == nil || s.began == 0 || s.ring.next == &s.ring {
		return nil, 0
	}
	return s.ring.next.visit, max(s.ring.next.time, s.began) + int64(e.hook.Query.Fence.Silent)
}

// HearLate notes a report that was too old to store. It shows that the device is alive, and so
// postpones silent. But the position is no fresher for it, so it ends no silence.
func (r *Registry) HearLate(key, id []byte, now int64) {
	k := r.byKey[string(key)]
	if k == nil || k.stateful == 0 {
		return
	}
	for v := k.visitors[string(id)]; v != nil; v = v.next {
		if s := v.zone.owner.silence; s != nil && !v.zone.ended() {
			if _, silent := s.status(v); !silent {
				r.hear(v, now)
			}
		}
	}
}

func (r *Registry) hear(v *visit, time int64) {
	e := v.zone.owner
	first := e.silence.ring.next
	if e.silence.hear(v, time); first.visit == v || first != e.silence.ring.next {
		r.reschedule(e)
	}
}

// overdueSilence raises a silent event that a write reached before its timer did. It returns when
// the visitor last reported if it is silent now, and otherwise 0.
func (ev *evaluation) overdueSilence(v *visit) (since int64) {
	e := v.zone.owner
	since, silent := e.silence.status(v)
	if silent {
		return since
	}
	if since == 0 || since+int64(e.hook.Query.Fence.Silent) > ev.change.logicalTime() {
		return 0
	}
	ev.out.raiseSilence(query.Silent, v, since)
	return since
}

// reported handles a report from a visitor of a fence with SILENT.
func (ev *evaluation) reported(v *visit, stays bool) {
	since := ev.overdueSilence(v)
	if since != 0 {
		ev.out.raiseSilence(query.Back, v, since)
	}
	if stays {
		ev.out.silences = append(ev.out.silences, silenceChange{silentVisit{visit: v}, since != 0})
	}
}

// A silenceChange is a visitor falling silent or, if since is 0, reporting.
type silenceChange struct {
	silentVisit
	logged bool // an ordinary report is not
}

func (o *Outcome) raiseSilence(detect query.Detect, v *visit, since int64) {
	if v.zone.detects(detect) {
		o.add(Event{Hook: v.zone.owner.hook, detect: detect, group: v.group, zone: v.zone, since: since})
	}
}

func (q silentVisit) record(hook uint64, into *record.SetSilence) {
	*into = record.SetSilence{
		Hook: hook, Zone: append(into.Zone[:0], q.visit.zone.name...), ID: append(into.ID[:0], q.visit.id...), Since: q.since,
	}
}

func (r *Registry) applySilence(q silentVisit, now int64) {
	if q.since == 0 {
		r.hear(q.visit, now)
		return
	}
	e := q.visit.zone.owner
	e.silence.fallSilent(q)
	r.reschedule(e)
}
