package hooks

import (
	"github.com/tidwall/gjson"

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

// draw creates or redraws one of e's zones.
func (r *Registry) draw(e *entry, name string, area geo.Area, feature geo.Geometry) {
	drawn, exists := e.zones.Get(name)
	if exists {
		e.key.unindex(drawn.zone)
	} else {
		r.lastZone++
		drawn.zone = &zone{rules: e.hook.rules, owner: e, name: name, serial: r.lastZone}
	}
	r.account(&e.hook.rules, &e.stored.zones, zoneBytes(feature)-zoneBytes(drawn.feature))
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
	r.account(&e.hook.rules, &e.stored.zones, -zoneBytes(drawn.feature))
	delete(e.held, name)
	z.dead = true
	r.sweepZone(e, z)
	e.key.unindex(z)
}

func isZonesWord(word []byte) bool { return args.Is(word, "ZONES") }
