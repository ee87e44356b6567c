package hooks

import (
	"slices"

	"github.com/tidwall/btree"

	"latlng/collection"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// A Registry holds every definition, with its zones and visits.
type Registry struct {
	collections func(key string) *collection.View // for roaming; nil for a missing key

	byID    map[uint64]*entry // live fences too
	byName  map[string]*entry
	byKey   map[string]*keyFences
	counts  [3]int // by record.HookKind
	catalog catalog
	subs    subscriptions
	sources sources
	timers  *btree.BTreeG[*entry] // each entry whose due is set, soonest first

	groups    groupSource
	lastZone  uint64 // the last serial given to one
	sweeps    []*sweep
	switches  int // how many of those settle a switch of zones
	host      Host
	replaying bool
	stored    int // the sum of the footprints
}

// An entry is a definition's place in the registry. It outlasts replacements of the definition.
type entry struct {
	hook   *Hook
	stored footprint

	// Fences only. What a visit's start or end touches comes first, to lie in two cache lines.
	key     *keyFences
	silence *silence // nil without SILENT
	visits  visitSet
	zones   btree.Map[string, drawnZone] // a fence without ZONES has one, named ""
	waiting *btree.BTreeG[*visit]        // the visits whose dwell event is still to come, oldest first
	sweeps  int                          // how many have yet to put waiting and silence right; its timers are off until then

	due int64 // the earliest of the hook's deadline, its next dwell and its next silence; 0 if none

	// With ZONES FROM.
	link     *link
	held     map[string]*zone // those with visits, in place of zones
	epoch    uint32           // rises when all the zones are replaced
	switches int              // how many of its sweeps have yet to settle that
	erasedTo uint64           // the borrowed zones up to this serial were all removed at once
}

// NewRegistry returns an empty registry. The seed must differ at each start, to keep groups unique.
func NewRegistry(seed uint64, collections func(key string) *collection.View) (*Registry, error) {
	catalog, err := openCatalog()
	if err != nil {
		return nil, err
	}
	return &Registry{
		collections: collections,
		byID:        map[uint64]*entry{},
		byName:      map[string]*entry{},
		byKey:       map[string]*keyFences{},
		catalog:     catalog,
		timers:      newTree(dueBefore),
		groups:      groupSource{seed: seed},
		host:        alone{},
	}, nil
}

func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

// Close releases the registry.
func (r *Registry) Close() error { return r.catalog.close() }

// Lookup returns the definition of any kind that has this name, or nil.
func (r *Registry) Lookup(name string) *Hook {
	if e := r.byName[name]; e != nil {
		return e.hook
	}
	return nil
}

// Count returns the number of definitions of one kind.
func (r *Registry) Count(kind record.HookKind) int { return r.counts[kind] }

// Fenced reports whether any fence watches the collection.
func (r *Registry) Fenced(key []byte) bool { return r.byKey[string(key)] != nil }

// FencedKeys returns, in no order, the collections that have a wanted hook or channel.
func (r *Registry) FencedKeys(wanted func(*Hook) bool) (keys []string) {
	for key, k := range r.byKey {
		for e := range k.all {
			if !e.hook.live && wanted(e.hook) {
				keys = append(keys, key)
				break
			}
		}
	}
	return keys
}

// Put adds a definition, or replaces the one with its ID. The zones of a ZONES fence come through SetZone.
func (r *Registry) Put(h *Hook) {
	e, regrown, linked := r.byID[h.ID], false, false
	if e == nil {
		e = &entry{}
		r.byID[h.ID] = e
	} else {
		if !h.Inherits(e.hook) {
			r.erase(e)
		} else {
			regrown = h.Query.Fence.Buffer != e.hook.Query.Fence.Buffer && h.ZonesFrom() == "" && e.link == nil
			r.handOver(e, h)
		}
		linked = sameZones(h, e.hook)
		r.unlist(e)
	}
	e.hook, h.id, h.deadline = h, h.ID, h.Deadline
	e.zones.Scan(func(_ string, drawn drawnZone) bool {
		drawn.zone.rules = h.rules
		return true
	})
	for _, z := range e.held {
		z.rules = h.rules
	}
	r.list(e)
	if h.Query != nil && !h.Zoned() && h.Query.Fence.Roam == nil {
		r.draw(e, "", h.Query.Area, geo.Geometry{})
	}
	if !linked {
		r.relink(e)
	}
	if regrown {
		r.regrow(e)
	}
	r.trackDwells(e)
	r.trackSilence(e)
	r.reschedule(e)
}

// Inherits reports whether a new definition takes over the zones and visits of the old one.
// A fence with ZONES, MARGIN, DWELL or SILENT tracks which objects are inside. It keeps that list when its
// area changes, so that an object which the change leaves outside still gets its exit.
func (h *Hook) Inherits(old *Hook) bool {
	if h.Query == nil || h.Key != old.Key || h.Zoned() != old.Zoned() {
		return false
	}
	return h.stateful || slices.Equal(h.Search, old.Search)
}

// Remove deletes a definition with its zones and visits.
func (r *Registry) Remove(id uint64) {
	e := r.byID[id]
	if e == nil {
		return
	}
	r.erase(e)
	r.unlist(e)
	r.unlink(e)
	r.setDue(e, 0)
	delete(r.byID, id)
}

// Flush deletes every definition and visit. Live fences stay, since their connections do.
// The collections must be gone already.
func (r *Registry) Flush() {
	old := r.byID
	r.byID, r.byName, r.byKey = map[uint64]*entry{}, map[string]*entry{}, map[string]*keyFences{}
	r.counts, r.subs, r.sweeps, r.stored = [3]int{}, subscriptions{}, nil, 0
	r.sources.byKey, r.sources.unbuilt, r.sources.idle, r.switches = nil, nil, nil, 0
	r.timers.Clear()
	r.catalog.clear()
	for _, e := range old {
		if !e.hook.live {
			continue
		}
		r.Put(e.hook)
		if e.silence != nil {
			r.AwaitReports(e.hook, e.silence.began)
		}
		if e.hook.Zoned() {
			e.zones.Scan(func(name string, drawn drawnZone) bool {
				r.draw(r.byID[e.hook.ID], name, drawn.zone.area, drawn.feature)
				return true
			})
		}
	}
}

// list enters e's definition in the indexes, and unlist takes it out. Zones are left alone.
func (r *Registry) list(e *entry) {
	h := e.hook
	if !h.live {
		r.byName[h.Name] = e
		r.counts[h.Kind]++
		r.catalog.add(h)
		r.account(&h.rules, &e.stored.definition, h.storedBytes())
	}
	if h.Query == nil {
		r.subs.add(h)
		return
	}
	if e.key == nil {
		e.key = r.byKey[h.Key]
	}
	if e.key == nil {
		e.key = &keyFences{}
	}
	r.byKey[h.Key] = e.key
	e.key.add(e)
}

func (r *Registry) unlist(e *entry) {
	h := e.hook
	if !h.live {
		delete(r.byName, h.Name)
		r.counts[h.Kind]--
		r.catalog.remove(h)
		r.clearAccount(e, &e.stored.definition)
	}
	if h.Query == nil {
		r.subs.remove(h)
		return
	}
	e.key.remove(e)
	if len(e.key.all) == 0 {
		delete(r.byKey, h.Key)
	}
	if e.zones.Len()+len(e.held) == 0 {
		e.key = nil
	}
}

// erase removes e's zones, and with them its visits.
func (r *Registry) erase(e *entry) {
	r.sweepFence(e)
	r.clearVisits(e)
	e.zones.Scan(func(_ string, drawn drawnZone) bool {
		drawn.zone.dead = true
		e.key.unindex(drawn.zone)
		return true
	})
	e.zones.Clear()
	r.clearAccount(e, &e.stored.zones)
}
