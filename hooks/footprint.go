package hooks

import (
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// A footprint estimates the bytes that the parts of one definition take in a snapshot.
type footprint struct{ definition, zones, visits int }

// StoredBytes estimates what all definitions, with their zones and visits, take in a snapshot.
func (r *Registry) StoredBytes() int { return r.stored }

// account adds to one part of e's footprint. A live fence has none, since no snapshot holds it.
func (r *Registry) account(e *entry, part *int, bytes int) {
	if !e.hook.live {
		*part += bytes
		r.stored += bytes
	}
}

// accountVisit is account for a visit, with a sign of 1 or -1. It asks the zone whether the fence is live,
// since the definition is seldom in the cache.
func (r *Registry) accountVisit(v *visit, sign int) {
	const framing = 30 // mostly its group and its time
	if z := v.zone; !z.live {
		bytes := sign * (framing + len(z.name) + len(v.id))
		z.owner.stored.visits += bytes
		r.stored += bytes
	}
}

func (r *Registry) clearAccount(e *entry, part *int) { r.account(e, part, -*part) }

func (h *Hook) storedBytes() int {
	var b record.Batch
	b.Add(&record.SetHook{Hook: h.Hook})
	return b.Len()
}

func zoneBytes(feature geo.Geometry) int {
	const position = len("[13.404954,52.520008],")
	return len(feature.Members()) + position*feature.NumPoints()
}
