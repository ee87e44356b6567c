package hooks

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/lang/args"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/validutf8"
)

// A zone is one area that objects visit: a Feature of a ZONES fence, or another fence's whole area.
// It outlasts being redrawn, so its visits stay attached. Snapshots read only its name and serial.
type zone struct {
	rules      // its owner's
	area       geo.Area
	owner      *entry
	handle     uint32 // in the index of its collection
	dead       bool   // it was removed. Its visits count for nothing, and a sweep will take them out
	borrowed   bool   // it stands for an object of a collection, and is in no index
	name       string
	serial     uint64 // tells it from a dead zone of the same name
	properties string // JSON, for events
	visits     uint32 // at least as many as are open
	epoch      uint32 // of a borrowed zone: its owner's, when it was last drawn
}

// A drawnZone pairs a zone with its current definition, so that a copy of the map is a snapshot.
type drawnZone struct {
	zone    *zone
	feature geo.Geometry // zero for a fence without ZONES
}

// keyFences is the fences of one collection.
type keyFences struct {
	all        map[*entry]struct{}
	everywhere []*entry // those that the index cannot narrow down
	borrowers  []*entry // those with ZONES FROM, whose zones are not in the index
	crossers   int      // how many detect cross, which widens the search to the whole path
	stateful   int      // how many are stateful; if any is, every write looks up its object's visits
	live       int      // how many are live fences

	index    index
	zones    []*zone // by handle
	unused   []uint32
	visitors map[string]*visit // the first of each object's visits
}

func (k *keyFences) add(e *entry) {
	if k.all == nil {
		k.all = map[*entry]struct{}{}
	}
	k.all[e] = struct{}{}
	if e.hook.everywhere {
		k.everywhere = append(k.everywhere, e)
	}
	if e.hook.ZonesFrom() != "" {
		k.borrowers = append(k.borrowers, e)
	}
	k.count(e.hook, 1)
}

func (k *keyFences) remove(e *entry) {
	delete(k.all, e)
	if e.hook.everywhere {
		i := slices.Index(k.everywhere, e)
		k.everywhere = slices.Delete(k.everywhere, i, i+1)
	}
	if i := slices.Index(k.borrowers, e); i >= 0 {
		k.borrowers = slices.Delete(k.borrowers, i, i+1)
	}
	k.count(e.hook, -1)
}

func (k *keyFences) count(h *Hook, n int) {
	if h.detects(query.Cross) {
		k.crossers += n
	}
	if h.stateful {
		k.stateful += n
	}
	if h.live {
		k.live += n
	}
}

func (k *keyFences) insert(z *zone) {
	if n := len(k.unused); n > 0 {
		z.handle, k.unused = k.unused[n-1], k.unused[:n-1]
		k.zones[z.handle] = z
	} else {
		z.handle, k.zones = uint32(len(k.zones)), append(k.zones, z)
	}
	for _, box := range z.area.Boxes() {
		k.index.insert(box, z.handle)
	}
}

func (k *keyFences) unindex(z *zone) {
	if z.borrowed {
		return
	}
	for _, box := range z.area.Boxes() {
		k.index.delete(box, z.handle)
	}
	k.zones[z.handle] = nil
	k.unused = append(k.unused, z.handle)
}

// draw creates or redraws one of e's zones.
func (r *Registry) draw(e *entry, name string, area geo.Area, feature geo.Geometry) {
	drawn, exists := e.zones.Get(name)
	if exists {
		e.key.unindex(drawn.zone)
	} else {
		r.lastZone++
		drawn.zone = &zone{rules: e.hook.rules, owner: e, name: name, serial: r.lastZone}
	}
	r.account(e, &e.stored.zones, zoneBytes(feature)-zoneBytes(drawn.feature))
	drawn.feature = feature
	drawn.zone.area, drawn.zone.borrowed = area, false
	drawn.zone.properties = propertiesOf(feature)
	e.key.insert(drawn.zone)
	e.zones.Set(name, drawn)
}

func propertiesOf(feature geo.Geometry) string {
	return validutf8.String(gjson.Get(feature.Members(), "properties").Raw)
}

// areaOf returns the area of a zone, grown by some metres.
func areaOf(g geo.Geometry, meters float64) geo.Area {
	if p, _, _, bare := g.Bare(); bare {
		return geo.Circle(p, meters) // a fraction of the size of a shape
	}
	return geo.Buffer(geo.AreaOf(g), meters)
}

// SetZone creates or redraws a zone of a ZONES fence. A redrawn zone keeps its visits.
func (r *Registry) SetZone(h *Hook, z query.Zone) {
	r.draw(r.byID[h.ID], z.Name, areaOf(z.Geometry, h.Query.Fence.Buffer.Of(propertiesOf(z.Geometry))), z.Geometry)
}

// regrow redraws all of a fence's zones, after its BUFFER changed.
func (r *Registry) regrow(e *entry) {
	e.zones.Copy().Scan(func(name string, drawn drawnZone) bool {
		r.SetZone(e.hook, query.Zone{Name: name, Geometry: drawn.feature})
		return true
	})
}

// DeleteZone removes a zone and its visits.
func (r *Registry) DeleteZone(h *Hook, name string) {
	e := r.byID[h.ID]
	z := e.zoneNamed(name)
	if z == nil {
		return
	}
	drawn, _ := e.zones.Delete(name)
	r.account(e, &e.stored.zones, -zoneBytes(drawn.feature))
	delete(e.held, name)
	z.dead = true
	r.sweepZone(e, z)
	e.key.unindex(z)
}

// Zone returns the Feature of one zone of a ZONES fence. With ZONES FROM, it is the object's geometry.
func (r *Registry) Zone(h *Hook, name string) (geo.Geometry, bool) {
	e := r.byID[h.ID]
	if e.link != nil {
		o := new(collection.Object)
		exists := e.link.find(name, o)
		return o.Geometry, exists
	}
	drawn, exists := e.zones.Get(name)
	return drawn.feature, exists && h.Zoned()
}

// HeldZones returns the names of the zones that a fence keeps any state for: with ZONES FROM, those with visits.
func (r *Registry) HeldZones(h *Hook) []string {
	e := r.byID[h.ID]
	return append(e.zones.Keys(), slices.Sorted(maps.Keys(e.held))...)
}

// Zones yields the zones of a ZONES fence in order of name.
func (r *Registry) Zones(h *Hook, yield func(query.Zone) bool) {
	if e := r.byID[h.ID]; h.ZonesFrom() != "" {
		e.borrowedZones(yield)
	} else if h.Zoned() {
		e.zones.Scan(func(_ string, drawn drawnZone) bool { return yield(drawn.listed()) })
	}
}

func (d drawnZone) listed() query.Zone {
	z := d.zone
	return query.Zone{Name: z.name, Geometry: d.feature, Buffer: z.owner.hook.Query.Fence.Buffer.Of(z.properties)}
}

// Placed is a zone, or the whole area of a fence without ZONES, as the index holds it.
type Placed struct {
	Box      geo.Rect
	zone     *zone // nil with ZONES FROM
	borrower *entry
	site     *site
}

// Hook returns the fence.
func (p Placed) Hook() *Hook {
	if p.zone == nil {
		return p.borrower.hook
	}
	return p.zone.owner.hook
}

// Zone returns the zone, which is zero in a fence without ZONES.
func (p Placed) Zone() query.Zone {
	if p.zone == nil {
		o := new(collection.Object)
		p.borrower.link.find(p.site.name, o)
		return p.borrower.listed(o)
	}
	drawn, _ := p.zone.owner.zones.Get(p.zone.name)
	return drawn.listed()
}

// Areas visits, once each, the areas of a collection's hooks and channels whose bounds touch a box.
// A nil wanted takes every fence, and is much faster, since it need not look at them.
func (r *Registry) Areas(key string, box geo.Rect, wanted func(*Hook) bool, visit func(Placed)) {
	k := r.byKey[key]
	if k == nil {
		return
	}
	seen := make([]bool, len(k.zones)) // an area that crosses 180° has two boxes
	k.index.tree.Each(box, func(bounds geo.Rect, handle uint32) {
		p := Placed{Box: bounds, zone: k.zones[handle]}
		if seen[handle] || k.live > 0 && p.Hook().live || wanted != nil && !wanted(p.Hook()) {
			return
		}
		seen[handle] = true
		visit(p)
	})
	for _, e := range k.borrowers {
		if !e.hook.live && (wanted == nil || wanted(e.hook)) {
			e.borrowedAreas(box, visit)
		}
	}
}

// Search returns the words that define a fence today: as it was typed, but with its current zones.
func (r *Registry) Search(h *Hook) []string {
	return h.SearchWith(func(yield func(query.Zone) bool) { r.Zones(h, yield) })
}

// SearchWith is Registry.Search for zones that were read earlier, and so needs no lock.
func (h *Hook) SearchWith(zones iter.Seq[query.Zone]) []string {
	if !h.Zoned() || h.ZonesFrom() != "" {
		return h.Search
	}
	text := []byte(`{"type":"FeatureCollection","features":[`)
	for z := range zones {
		text = append(z.Geometry.AppendJSON(text), ',')
	}
	words := slices.Clone(h.Search)
	words[h.Query.Fence.ZonesAt] = string(bytes.TrimSuffix(text, []byte(","))) + "]}"
	return words
}

func isZonesWord(word []byte) bool { return args.Is(word, "ZONES") }
