package hooks

import "latlng/internal/lang/query"

func dueBefore(a, b *entry) bool {
	if a.due != b.due {
		return a.due < b.due
	}
	return a.hook.ID < b.hook.ID
}

// trackDwells makes or drops the list of visits whose dwell event is still to come, after the definition
// changed. The list is in order of entry, so it serves any DWELL time.
func (r *Registry) trackDwells(e *entry) {
	if !e.hook.detects(query.Dwell) {
		e.waiting = nil
	} else if e.waiting == nil {
		e.waiting = newTree(byEntry)
		r.sweepIntoWaiting(e)
	}
}

// nextTimer returns what e does next, and the visit that it concerns. Due is 0 if there is nothing.
func (e *entry) nextTimer() (t Timer, of *visit) {
	t = Timer{Due: e.hook.Deadline, Hook: e.hook}
	if e.waiting != nil {
		if v, ok := e.waiting.Min(); ok && (t.Due == 0 || v.dwellDue() < t.Due) {
			t, of = Timer{Due: v.dwellDue(), Hook: e.hook, Dwell: true, ID: v.id}, v
		}
	}
	if v, due := e.nextSilence(); v != nil && (t.Due == 0 || due < t.Due) {
		t, of = Timer{Due: due, Hook: e.hook, Silent: true, ID: v.id}, v
	}
	return t, of
}

func (r *Registry) reschedule(e *entry) {
	if e.sweeps > 0 {
		r.setDue(e, 0)
		return
	}
	t, _ := e.nextTimer()
	r.setDue(e, t.Due)
}

func (r *Registry) setDue(e *entry, due int64) {
	if due == e.due {
		return
	}
	if e.due != 0 {
		r.timers.Delete(e)
	}
	if e.due = due; due != 0 {
		r.timers.Set(e)
	}
}

// A Timer is something that a definition does at a set time: expire, or raise a dwell or a silent event.
type Timer struct {
	Due    int64
	Hook   *Hook
	Dwell  bool
	Silent bool
	ID     string // the object that dwells, or falls silent
}

// NextTimer returns the timer that is due first.
func (r *Registry) NextTimer() (Timer, bool) {
	e, ok := r.timers.Min()
	if !ok {
		return Timer{}, false
	}
	t, _ := e.nextTimer()
	t.Due = e.due // it may have been postponed
	return t, true
}

// DueDwells yields each dwell or silent timer of a collection's fences that is due. Yield fires it, or
// returns false. It passes over a fence that waits for a Sweep.
func (r *Registry) DueDwells(key []byte, now int64, yield func(Timer) bool) {
	k := r.byKey[string(key)]
	if k == nil {
		return
	}
	for e := range k.all {
		for t, v := e.nextTimer(); e.sweeps == 0 && v != nil && t.Due <= now; t, v = e.nextTimer() {
			if !yield(t) {
				return
			}
		}
	}
}

// Postpone puts off a timer that cannot fire yet, so that it does not hold up the others.
func (r *Registry) Postpone(t Timer, until int64) { r.setDue(r.byID[t.Hook.ID], until) }

// EvaluateDwell is Evaluate for the dwell or silent timer that NextTimer returned. The change is a Set
// with the visitor as both Old and New.
func (r *Registry) EvaluateDwell(t Timer, c *Change, out *Outcome) {
	out.reset(c)
	e := r.byID[t.Hook.ID]
	_, v := e.nextTimer()
	if !t.Silent {
		out.dwell(v, true)
		return
	}
	since, _ := e.silence.status(v)
	out.raiseSilence(query.Silent, v, since)
	out.silences = append(out.silences, silenceChange{silentVisit{v, since}, true})
}
