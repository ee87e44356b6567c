package hooks

import (
	"slices"
	"unsafe"

	"latlng/collection"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

// A fence with ZONES FROM borrows its zones from a collection. A layer finds those near an object, and
// the fence holds a zone of its own only for as long as somebody is visiting it. So it costs memory by
// its visits, and everything that works on visits finds their zones as it does in any other fence.
//
// When the whole collection is replaced, the fence's epoch rises, which makes all the zones that it holds
// stale at once. A stale zone stands for the new collection's object of the same id, or for nothing. A
// sweep then settles each one, unless a write reaches it first.

func (z *zone) stale() bool { return z.borrowed && z.epoch != z.owner.epoch }

// ended reports whether z's visits have been left to a sweep.
func (z *zone) ended() bool { return z.dead || z.borrowed && z.serial <= z.owner.erasedTo }

// gone reports whether z's visits count for nothing. It only reads.
func (z *zone) gone() bool {
	if !z.borrowed || z.ended() {
		return z.ended()
	}
	link := z.owner.link
	return link.doomed(z.name) || z.stale() && !link.find(z.name, new(collection.Object))
}

// find reads the object that is the zone of a name, if there is one.
func (l *link) find(name string, into *collection.Object) bool {
	view := l.registry.collections(l.layer.source.key)
	return view != nil && view.Get([]byte(name), into) && isZone(into)
}

// doomed reports whether a large delete that is under way covers a zone, which then counts as deleted.
func (l *link) doomed(name string) bool {
	// The host only reads the id. A copy for each zone that is tested would be a write's only allocation.
	return l.registry.host.Deleted(l.layer.source.key, unsafe.Slice(unsafe.StringData(name), len(name)))
}

func (z *zone) redraw(o *collection.Object) {
	z.properties, z.epoch = propertiesOfObject(o), z.owner.epoch
	z.area = areaOf(o.Geometry, z.owner.hook.Query.Fence.Buffer.Of(z.properties))
}

// currentProperties is for a zone that may be stale. It only reads.
func (z *zone) currentProperties() string {
	if z.stale() {
		if o := new(collection.Object); z.owner.link.find(z.name, o) {
			return propertiesOfObject(o)
		}
	}
	return z.properties
}

// settle redraws a stale zone or marks it dead, and reports whether it is alive. The sweep that the
// switch began takes the visits of a dead one.
func (z *zone) settle() (alive bool) {
	if z.dead || !z.stale() {
		return !z.dead
	}
	if o := new(collection.Object); z.owner.link.find(z.name, o) {
		z.redraw(o)
	} else {
		z.dead = true
		delete(z.owner.held, z.name)
	}
	return !z.dead
}

// settleAll finishes any switch of e's zones, but for taking out the dead visits.
func (e *entry) settleAll() {
	if e.switches > 0 {
		for _, z := range e.held {
			z.settle()
		}
	}
}

// SettleZones does up to n steps of a Sweep if any fence has yet to settle a switch of its zones, and
// reports whether none has. A Snapshot or another switch would otherwise do all of that at once.
func (r *Registry) SettleZones(n int) (settled bool) {
	if r.switches > 0 {
		r.Sweep(n)
	}
	return r.switches == 0
}

// switchZones comes before all of a fence's zones are replaced by those of a collection.
func (r *Registry) switchZones(e *entry) {
	e.settleAll() // an id that the last switch left out must not come back with its visits
	if e.epoch++; e.visits.empty() {
		return
	}
	e.switches++
	r.switches++
	k := e.key
	r.sweepLater(&sweep{
		visits: &e.visits, next: beforeAll, stalls: e,
		needed: func() bool { return true },
		each: func(v *visit) {
			if !v.zone.settle() {
				r.dropVisit(k, v)
			}
		},
		done: func() { e.switches, r.switches = e.switches-1, r.switches-1 },
	})
}

// handOver readies the zones of e for a definition that inherits them.
func (r *Registry) handOver(e *entry, h *Hook) {
	switch old := e.hook; {
	case sameZones(old, h):
	case h.ZonesFrom() == "":
		e.settleAll()
		for name, z := range e.held { // SetZone or DeleteZone follows for each
			e.zones.Set(name, drawnZone{zone: z})
		}
		e.held = nil
	case old.ZonesFrom() != "":
		r.switchZones(e)
	default:
		e.held = map[string]*zone{}
		e.zones.Scan(func(name string, drawn drawnZone) bool {
			z := drawn.zone
			e.key.unindex(z)
			if z.borrowed, z.epoch = true, e.epoch; z.visits > 0 {
				e.held[name] = z
			}
			return true
		})
		e.zones.Clear()
		r.clearAccount(e, &e.stored.zones)
		r.switchZones(e)
	}
}

// hold returns the zone that a new visit to z belongs to, and counts the visit.
func (r *Registry) hold(z *zone) *zone {
	if e := z.owner; z.borrowed && z.visits == 0 {
		if held := e.held[z.name]; held != nil {
			z = held
		} else {
			if z.serial == 0 {
				r.lastZone++
				z.serial = r.lastZone
			}
			if e.held == nil {
				e.held = map[string]*zone{}
			}
			e.held[z.name] = z
		}
	}
	z.settle() // the sweep may be past the new visit
	z.visits++
	return z
}

// release undoes hold.
func (z *zone) release() {
	if z.visits--; z.visits == 0 && z.borrowed {
		if delete(z.owner.held, z.name); len(z.owner.held) == 0 {
			z.owner.held = nil // a map never gives memory back
		}
	}
}

// zoneNamed returns one of the zones that e has drawn or holds, or nil.
func (e *entry) zoneNamed(name string) *zone {
	if drawn, exists := e.zones.Get(name); exists {
		return drawn.zone
	}
	return e.held[name]
}

// borrow returns the zone of a name for a replay, or nil if the fence's collection has none.
func (e *entry) borrow(name string) *zone {
	o := new(collection.Object)
	if e.link == nil || !e.link.find(name, o) {
		return nil
	}
	z := &zone{rules: e.hook.rules, owner: e, name: name, borrowed: true}
	z.redraw(o)
	return z
}

// considerBorrowed is considerFences for the fences with ZONES FROM.
func (ev *evaluation) considerBorrowed() {
	for v := ev.allVisits(); v != nil; v = v.next {
		if z := v.zone; z.borrowed && !z.gone() {
			if ev.change.Command != Del { // which a large delete evaluates ahead, with other readers about
				z.settle()
			}
			ev.guarded(z.owner, func() error { return ev.consider(z) })
		}
	}
	if ev.change.Command != Set || !placed(ev.change.New) {
		return // only a report of a position means anything to a zone that the object is not visiting
	}
	for _, e := range ev.key.borrowers {
		for _, handle := range ev.sitesNear(e) {
			ev.considerSite(e, e.link.layer.pool.At(handle))
		}
	}
}

// sitesNear returns the handles of the zones that the object may have entered or crossed.
func (ev *evaluation) sitesNear(e *entry) []uint32 {
	l, out := e.link.layer, ev.out
	ev.finishReading(l)
	if e.hook.detects(query.Cross) {
		ev.boxes()
	} else {
		out.boxes = ev.change.New.Geometry.AppendBoxes(out.boxes[:0])
	}
	boxes, handles := out.boxes, out.handles[:0]
	if extra := e.link.extra; extra > 0 {
		for _, box := range boxes {
			out.boxes = geo.AppendGrownBoxes(out.boxes, box, extra)
		}
		boxes = out.boxes[len(boxes):]
	}
	for _, box := range boxes {
		handles = l.appendNear(handles, box)
	}
	slices.Sort(handles)
	out.handles = handles
	return slices.Compact(handles)
}

// considerSite considers a zone that is near the object, unless the object is visiting it, or is that zone.
func (ev *evaluation) considerSite(e *entry, s *site) {
	for v := ev.allVisits(); v != nil; v = v.next {
		if z := v.zone; z.owner == e && z.name == s.name && !z.ended() {
			return
		}
	}
	if s.name == string(ev.change.New.ID) && e.link.layer.source.key == e.hook.Key || e.link.doomed(s.name) {
		return
	}
	// Most such zones raise nothing, so one is allocated only when the outcome has kept the last.
	out := ev.out
	if out.spare == nil {
		out.spare = new(zone)
	}
	z, before := out.spare, out.mark()
	ev.site = s
	*z = zone{
		rules: e.hook.rules, owner: e, borrowed: true, epoch: e.epoch,
		name: s.name, area: geo.Buffer(s.area, e.link.extra), properties: s.properties,
	}
	ev.guarded(e, func() error { return ev.consider(z) })
	if ev.site = nil; out.mark() != before {
		out.spare = nil
	} else {
		z.owner = nil // or it would keep a deleted fence alive
	}
}

// borrowedAreas is Areas for one fence with ZONES FROM.
func (e *entry) borrowedAreas(box geo.Rect, visit func(Placed)) {
	l := e.link.layer
	seen := make([]bool, l.pool.End())
	for _, grown := range geo.AppendGrownBoxes(nil, box, e.link.extra) {
		l.index.tree.Each(grown, func(bounds geo.Rect, handle uint32) {
			if s := l.pool.At(handle); !seen[handle] && !e.link.doomed(s.name) {
				seen[handle] = true
				visit(Placed{Box: bounds, borrower: e, site: s})
			}
		})
	}
}

// borrowedZones is Zones for one fence with ZONES FROM.
func (e *entry) borrowedZones(yield func(query.Zone) bool) {
	if view := e.link.registry.collections(e.hook.ZonesFrom()); view != nil {
		view.Scan(collection.Range{}, func(o *collection.Object) bool {
			return !isZone(o) || e.link.doomed(string(o.ID)) || yield(e.listed(o))
		})
	}
}

func (e *entry) listed(o *collection.Object) query.Zone {
	return query.Zone{Name: string(o.ID), Geometry: o.Geometry, Buffer: e.hook.Query.Fence.Buffer.Of(propertiesOfObject(o))}
}
