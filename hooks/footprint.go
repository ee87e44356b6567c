package hooks

import (
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// A footprint estimates the bytes that the parts of one definition take in a snapshot.
type footprint struct{ definition, zones, visits int }

// StoredBytes estimates what all definitions, with their zones and visits, take in a snapshot.
func (r *Registry) StoredBytes() int { return r.stored }

// account adds to one part of a definition's footprint. A live fence has none, since no snapshot holds it.
// Visits give their zone's copy of the rules, as the definition is seldom in the cache.
func (r *Registry) account(of *rules, part *int, bytes int) {
	if !of.live {
		*part += bytes
		r.stored += bytes
	}
}

func (r *Registry) clearAccount(e *entry, part *int) { r.account(&e.hook.rules, part, -*part) }

func (h *Hook) storedBytes() int {
	var b record.Batch
	b.Add(&record.SetHook{Hook: h.Hook})
	return b.Len()
}

func zoneBytes(feature geo.Geometry) int {
	const position = len("[13.404954,52.520008],")
	return len(feature.Members()) + position*feature.NumPoints()
}

func (v *visit) storedBytes() int {
	const framing = 30 // mostly its group and its time
	return framing + len(v.zone.name) + len(v.id)
}
