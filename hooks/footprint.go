package hooks

import "latlng/internal/spatial/geo"

// A footprint estimates the bytes that the parts of one definition take in a snapshot.
type footprint struct{ definition, zones, visits int }

// StoredBytes estimates what all definitions, with their zones and visits, take in a snapshot.
func (r *Registry) StoredBytes() int { return r.stored }

// account adds to one part of a footprint.
func (r *Registry) account(part *int, bytes int) {
	*part += bytes
	r.stored += bytes
}

func (r *Registry) clearAccount(part *int) { r.account(part, -*part) }

func (h *Hook) storedBytes() int {
	const framing = 32
	size := framing + len(h.Name) + len(h.Key)
	for _, word := range h.Search {
		size += len(word)
	}
	return size
}

func zoneBytes(feature geo.Geometry) int {
	const position = len("[13.404954,52.520008],")
	return len(feature.Members()) + position*feature.NumPoints()
}

func (v *visit) storedBytes() int {
	const framing = 30 // mostly its group and its time
	return framing + len(v.zone.name) + len(v.id)
}
