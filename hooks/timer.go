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

// nextDwell returns the visit whose dwell event is due first, unless the hook expires before then.
func (e *entry) nextDwell() *visit {
	if e.waiting == nil {
		return nil
	}
	v, ok := e.waiting.Min()
	if !ok || e.hook.Deadline != 0 && e.hook.Deadline <= v.dwellDue() {
		return nil
	}
	return v
}

func (r *Registry) reschedule(e *entry) {
	if e.sweeps > 0 {
		r.setDue(e, 0)
	} else if v := e.nextDwell(); v != nil {
		r.setDue(e, v.dwellDue())
	} else {
		r.setDue(e, e.hook.Deadline)
	}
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

// A Timer is something that a definition does at a set time: expire, or raise a dwell event.
type Timer struct {
	Due   int64
	Hook  *Hook
	Dwell bool
	ID    string // the object that dwells
}

// NextTimer returns the timer that is due first.
func (r *Registry) NextTimer() (Timer, bool) {
	e, ok := r.timers.Min()
	if !ok {
		return Timer{}, false
	}
	t := Timer{Due: e.due, Hook: e.hook}
	if v := e.nextDwell(); v != nil {
		t.Dwell, t.ID = true, v.id
	}
	return t, true
}

// DueDwells yields each dwell timer of a collection's fences that is due. Yield fires it, or returns false.
// It passes over a fence that waits for a Sweep.
func (r *Registry) DueDwells(key []byte, now int64, yield func(Timer) bool) {
	k := r.byKey[string(key)]
	if k == nil {
		return
	}
	for e := range k.all {
		for v := e.nextDwell(); e.sweeps == 0 && v != nil && v.dwellDue() <= now; v = e.nextDwell() {
			if !yield(Timer{Due: v.dwellDue(), Hook: e.hook, Dwell: true, ID: v.id}) {
				return
			}
		}
	}
}

// Postpone puts off a timer that cannot fire yet, so that it does not hold up the others.
func (r *Registry) Postpone(t Timer, until int64) { r.setDue(r.byID[t.Hook.ID], until) }

// EvaluateDwell is Evaluate for the dwell timer that NextTimer returned. The change is a Set with
// the visitor as both Old and New.
func (r *Registry) EvaluateDwell(t Timer, c *Change, out *Outcome) {
	out.reset(c)
	out.dwell(r.byID[t.Hook.ID].nextDwell(), true)
}
