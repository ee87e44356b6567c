package hooks

import (
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
)

// A visit is one object's stay in one zone. Snapshots read it without a lock, so nothing in it
// changes but next and unsorted, which they leave alone.
type visit struct {
	zone     *zone
	id       string
	next     *visit // the object's next visit in this collection
	entered  int64
	at       int64 // the device's time of entry, if it gave one
	group    record.Group
	dwelled  bool
	unsorted bool // it is open, and among its set's recent visits
}

func compareVisits(a, b *visit) int {
	if a.zone != b.zone {
		if order := cmp.Or(strings.Compare(a.zone.name, b.zone.name), cmp.Compare(a.zone.serial, b.zone.serial)); order != 0 {
			return order
		}
	}
	return strings.Compare(a.id, b.id)
}

func byZoneAndID(a, b *visit) bool { return compareVisits(a, b) < 0 }

func byEntry(a, b *visit) bool {
	if a.entered != b.entered {
		return a.entered < b.entered
	}
	return byZoneAndID(a, b)
}

// in returns the visit to z among v and those that follow it.
func (v *visit) in(z *zone) *visit {
	for v != nil && v.zone != z {
		v = v.next
	}
	return v
}

// duration is how long the visit had lasted at a change, by the device's clock if both ends have one.
func (v *visit) duration(c *Change) time.Duration {
	if v.at != 0 && c.At >= v.at { // otherwise the clock was wrong at the entry
		return time.Duration(c.At - v.at)
	}
	return time.Duration(max(0, c.logicalTime()-v.entered))
}

// dwellDue returns when the visit's dwell event is due, or 0 if none is to come.
func (v *visit) dwellDue() int64 {
	if v.dwelled || !v.zone.detects(query.Dwell) {
		return 0
	}
	return v.entered + int64(v.zone.owner.hook.Query.Fence.Dwell)
}

func (v *visit) record(hook uint64, into *record.SetVisit) {
	*into = record.SetVisit{
		Hook: hook, Zone: append(into.Zone[:0], v.zone.name...), ID: append(into.ID[:0], v.id...),
		Group: v.group, Entered: v.entered, At: v.at, Dwelled: v.dwelled,
	}
}

// openVisit adds v, in place of any other visit of its object to its zone. Reported is the time
// of the report that opened it, or 0 in a replay.
func (r *Registry) openVisit(v *visit, reported int64) {
	v.zone = r.hold(v.zone)
	e := v.zone.owner
	v.next = e.key.visitors[v.id]
	old := v.next.in(v.zone)
	if old != nil {
		r.unlistVisit(old)
		v.next = e.key.visitors[v.id]
	}
	switch {
	case e.silence == nil:
	case old != nil:
		e.silence.replace(old, v)
	default:
		r.hear(v, reported)
	}
	if e.key.visitors == nil {
		e.key.visitors = map[string]*visit{}
	}
	e.key.visitors[v.id] = v
	e.visits.add(v)
	r.account(&v.zone.rules, &e.stored.visits, v.storedBytes())
	if v.dwellDue() != 0 {
		e.waiting.Set(v)
		r.reschedule(e)
	}
}

func (r *Registry) closeVisit(v *visit) {
	r.unlistVisit(v)
	if e := v.zone.owner; e.silence != nil {
		e.silence.remove(v)
		r.reschedule(e)
	}
}

func (r *Registry) unlistVisit(v *visit) {
	e := v.zone.owner
	e.key.unlink(v)
	v.zone.release()
	r.account(&v.zone.rules, &e.stored.visits, -v.storedBytes())
	if e.visits.remove(v); r.replaying {
		e.visits.gatherRecent()
	}
	if v.dwellDue() != 0 {
		e.waiting.Delete(v)
		r.reschedule(e)
	}
}

// unlink takes v out of its object's visits. That of a dead zone may be gone already.
func (k *keyFences) unlink(v *visit) {
	first := k.visitors[v.id]
	switch {
	case first != v:
		for first != nil && first.next != v {
			first = first.next
		}
		if first != nil {
			first.next = v.next
		}
	case v.next != nil:
		k.visitors[v.id] = v.next
	case len(k.visitors) > 1:
		delete(k.visitors, v.id)
	default:
		k.visitors = nil // a map never gives memory back
	}
}

// clearVisits empties a fence's own lists of visits. The objects' lists are the caller's to deal with.
func (r *Registry) clearVisits(e *entry) {
	e.visits, e.waiting = visitSet{}, nil
	r.clearAccount(e, &e.stored.visits)
	if old := e.silence; old != nil {
		e.silence = newSilence()
		e.silence.began = old.began
	}
	if e.link != nil {
		e.held, e.erasedTo = nil, r.lastZone
	}
	r.trackDwells(e)
	r.reschedule(e)
}

// ForgetObject closes the visits of an object that was deleted.
func (r *Registry) ForgetObject(key, id []byte) {
	k := r.byKey[string(key)]
	if k == nil {
		return
	}
	for v := k.visitors[string(id)]; v != nil; v = v.next {
		if !v.zone.ended() {
			r.closeVisit(v)
		}
	}
}

// ForgetCollection closes the visits of a collection that was dropped or renamed.
func (r *Registry) ForgetCollection(key []byte) {
	if k := r.byKey[string(key)]; k != nil {
		k.visitors = nil
		for e := range k.all {
			r.clearVisits(e)
		}
	}
}

// An Occupant is an open visit.
type Occupant struct {
	Zone, ID string
	Since    int64 // by the server's clock
	At       int64 // by the device's, if it gave one
	// SilentSince is the server's time of the visitor's last report if it has fallen silent, or else 0.
	SilentSince int64
}

func (v *visit) occupant() Occupant {
	o := Occupant{Zone: v.zone.name, ID: v.id, Since: v.entered, At: v.at}
	if s := v.zone.owner.silence; s != nil {
		if since, silent := s.status(v); silent {
			o.SilentSince = since
		}
	}
	return o
}

// Visits yields one object's open visits to hooks and channels, in no order.
func (r *Registry) Visits(key, id []byte, yield func(*Hook, Occupant)) {
	k := r.byKey[string(key)]
	if k == nil {
		return
	}
	for v := k.visitors[string(id)]; v != nil; v = v.next {
		if !v.zone.live && !v.zone.gone() {
			yield(v.zone.owner.hook, v.occupant())
		}
	}
}

// Occupants yields a fence's open visits by zone and then by id, starting at the given pair.
func (r *Registry) Occupants(h *Hook, fromZone, fromID string, yield func(Occupant) bool) {
	e := r.byID[h.ID]
	next := &visit{zone: &zone{name: fromZone}, id: fromID}
	if z := e.zoneNamed(fromZone); z != nil {
		next.zone = z
	}
	for next != nil {
		first := next
		next = nil
		e.visits.from(first, func(v *visit) bool {
			if v.zone.gone() { // jump over all of its visits
				next = &visit{zone: &zone{name: v.zone.name, serial: v.zone.serial + 1}}
				return false
			}
			return yield(v.occupant())
		})
	}
}

// A groupSource draws groups that no other visit, in this run or another, has had.
type groupSource struct{ seed, count uint64 }

func (s *groupSource) next() (g record.Group) {
	s.count++
	binary.BigEndian.PutUint32(g[:4], uint32(s.seed>>32))
	binary.BigEndian.PutUint64(g[4:], s.seed*0x9e3779b97f4a7c15+s.count)
	return g
}

// derivedGroup is the group of an event outside any visit. It is the same each time, and costs no state.
func derivedGroup(h *Hook, id []byte) (g record.Group) {
	binary.BigEndian.PutUint32(g[:4], uint32(h.ID))
	binary.BigEndian.PutUint64(g[4:], xxhash.Sum64(id))
	return g
}
