package hooks

// A fence may have millions of visits, so a change to it never goes through them all. It takes effect
// at once, by marking zones dead, and leaves a sweep to bring the lists of visits in line.

// A sweep is a walk over some visits that is made a few at a time.
type sweep struct {
	visits *visitSet // it may change between steps
	next   *visit
	only   *zone       // if set, the walk ends with this zone's visits
	needed func() bool // false once something else has made the rest pointless
	each   func(*visit)
	stalls *entry // the fence whose timers wait for this, if any
	done   func() // if set, it is called at the end
}

// Sweep does up to n steps of the work that changes to fences have left, and reports whether any
// remains. Until it is done, memory is not freed, and the timers of those fences may be off.
func (r *Registry) Sweep(n int) (more bool) {
	var taken []*visit
	for n > 0 && len(r.sweeps) > 0 {
		s := r.sweeps[0]
		taken = s.take(taken[:0], n)
		for _, v := range taken {
			s.each(v)
		}
		if n -= len(taken) + 1; s.next != nil {
			continue
		}
		r.sweeps[0], r.sweeps = nil, r.sweeps[1:]
		if s.done != nil {
			s.done()
		}
		if e := s.stalls; e != nil {
			if e.sweeps--; r.byID[e.hook.ID] == e {
				r.reschedule(e)
			}
		}
	}
	return r.sweepLayers(n) || len(r.sweeps) > 0
}

// take appends the next n visits, and leaves s.next nil if those are the last.
func (s *sweep) take(dst []*visit, n int) []*visit {
	first := s.next
	if s.next = nil; !s.needed() {
		return dst
	}
	s.visits.from(first, func(v *visit) bool {
		switch {
		case s.only != nil && v.zone != s.only:
			return false
		case len(dst) == n:
			s.next = v
			return false
		}
		dst = append(dst, v)
		return true
	})
	return dst
}

func (r *Registry) sweepLater(s *sweep) {
	if s.visits.empty() {
		return
	}
	r.sweeps = append(r.sweeps, s)
	if e := s.stalls; e != nil {
		e.sweeps++
		r.reschedule(e)
	}
}

// sweepFence takes over all of a fence's visits, to unlink them from their objects.
func (r *Registry) sweepFence(e *entry) {
	k, key := e.key, e.hook.Key
	r.sweepLater(&sweep{
		visits: new(e.visits), next: beforeAll, each: k.unlink,
		needed: func() bool { return r.byKey[key] == k }, // the objects' lists go with the last fence
	})
}

// sweepZone takes the visits of a dead zone out of the lists that they share with the fence's others.
func (r *Registry) sweepZone(e *entry, z *zone) {
	k := e.key
	s := &sweep{
		visits: &e.visits, next: &visit{zone: z}, only: z, stalls: e,
		needed: func() bool { return true }, each: func(v *visit) { r.dropVisit(k, v) },
	}
	if !z.borrowed || z.visits > fewToDrop {
		r.sweepLater(s)
		return
	}
	for _, v := range s.take(nil, fewToDrop) {
		s.each(v)
	}
	r.reschedule(e)
}

// fewToDrop is the most visits of a borrowed zone that go with it at once. Such zones can be deleted or
// expire by the million, and a sweep for each would keep their fence's timers off all that while.
const fewToDrop = 16

// dropVisit takes a visit to a dead zone out of every list.
func (r *Registry) dropVisit(k *keyFences, v *visit) {
	e := v.zone.owner
	k.unlink(v)
	e.visits.remove(v)
	r.account(&v.zone.rules, &e.stored.visits, -v.storedBytes())
	if e.waiting != nil {
		e.waiting.Delete(v)
	}
	if e.silence != nil {
		e.silence.remove(v)
	}
}

// sweepIntoWaiting lists the visits that were open when a fence began to detect dwell.
func (r *Registry) sweepIntoWaiting(e *entry) {
	waiting := e.waiting
	r.sweepLater(&sweep{
		visits: &e.visits, next: beforeAll, stalls: e,
		needed: func() bool { return e.waiting == waiting },
		each: func(v *visit) {
			if !v.dwelled && !v.zone.dead {
				waiting.Set(v)
			}
		},
	})
}
