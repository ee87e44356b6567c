package hooks

import (
	"math/bits"
	"runtime"

	"latlng/internal/spatial/geo"
)

// prefetchZones bounds the zones that one Prefetch warms. More would push the first out of the cache.
const prefetchZones = 256

// Prefetch makes it quicker to evaluate each object's arrival at its point, and has no other effect.
// Among thousands of fences an evaluation mostly waits for memory, and these loads wait together.
func (r *Registry) Prefetch(key []byte, ids [][]byte, points []geo.Point) {
	k := r.byKey[string(key)]
	if k == nil {
		return
	}
	if len(k.borrowers) > 0 {
		k.borrowers[0].link.layer.prefetch(k, ids, points) // any others are likely to share its layer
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
	touched += k.prefetchVisits(ids, near)
	for _, handle := range handles {
		e := k.zones[handle].owner
		touched += e.stored.visits + e.visits.ended // the first and the last of what a visit touches there
	}
	runtime.KeepAlive(touched) // or the compiler would drop the loads
}

// prefetchVisits loads the visits of each id that has its bit in near.
func (k *keyFences) prefetchVisits(ids [][]byte, near uint) (touched int) {
	for ; near != 0; near &= near - 1 {
		if v := k.visitors[string(ids[bits.TrailingZeros(near)])]; v != nil {
			touched += len(v.id)
		}
	}
	return touched
}

func (l *layer) prefetch(k *keyFences, ids [][]byte, points []geo.Point) {
	if !l.gridded() {
		return
	}
	var (
		handleSpace [prefetchZones]uint32
		areaSpace   [prefetchZones]geo.Area
	)
	handles, near := l.index.fillAround(handleSpace[:], points)
	for i, handle := range handles {
		areaSpace[i] = l.pool.At(handle).area
	}
	geo.Prefetch(areaSpace[:len(handles)])
	runtime.KeepAlive(k.prefetchVisits(ids, near))
}
