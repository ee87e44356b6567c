package hooks

import (
	"math/bits"
	"runtime"

	"latlng/internal/spatial/geo"
)

// prefetchZones bounds the zones that one Prefetch warms. More would push the first out of the cache.
const prefetchZones = 64

// Prefetch makes it quicker to evaluate each object's arrival at its point, and has no other effect.
// Among thousands of fences an evaluation mostly waits for memory, and these loads wait together.
func (r *Registry) Prefetch(key []byte, ids [][]byte, points []geo.Point) {
	k := r.byKey[string(key)]
	if k == nil {
		return
	}
	var (
		handleSpace [prefetchZones]uint32
		areaSpace   [prefetchZones]geo.Area
		touched     int
	)
	handles, near := k.index.fillAround(handleSpace[:], points)
	if len(handles) == 0 {
		return
	}
	areas := areaSpace[:0]
	for _, handle := range handles {
		z := k.zones[handle]
		areas, touched = append(areas, z.area), touched+int(z.id)+len(z.name)
	}
	geo.Prefetch(areas)
	for ; near != 0; near &= near - 1 {
		if v := k.visitors[string(ids[bits.TrailingZeros(near)])]; v != nil {
			touched += len(v.id)
		}
	}
	for _, handle := range handles {
		touched += len(k.zones[handle].owner.visits.few)
	}
	runtime.KeepAlive(touched) // or the compiler would drop the loads
}
