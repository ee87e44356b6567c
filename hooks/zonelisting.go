package hooks

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"latlng/collection"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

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
