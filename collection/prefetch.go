package collection

import (
	"math"
	"runtime"
	"slices"
)

// prefetchGroup is about as many cache misses as a core can have in flight.
const prefetchGroup = 16

// Prefetch makes the next Get or Put of each id quicker, and has no other effect.
//
// Finding an object is three cache misses, each waiting for the one before: its slot, its record,
// its leaf. Taken one level at a time for many objects, the misses of a level overlap.
func (v *View) Prefetch(ids [][]byte) {
	for group := range slices.Chunk(ids, prefetchGroup) {
		var hashes, handles [prefetchGroup]uint32
		var slots [prefetchGroup][]slot
		var touched uint64
		for i, id := range group {
			hashes[i] = hashID(id)
			slots[i] = v.table.shards.Read(v.table.route(hashes[i]))
		}
		for i := range group {
			touched += uint64(slots[i][hashes[i]&uint32(len(slots[i])-1)])
		}
		found := handles[:0]
		for i := range group {
			if handle, ok := likelyHandle(slots[i], hashes[i]); ok {
				found = append(found, handle)
			}
		}
		for _, handle := range found {
			touched += uint64(v.records.At(handle).form)
		}
		points := found[:0]
		for _, handle := range found {
			r := v.records.At(handle)
			if touched += uint64(v.body(r)[0]); r.form.has(isPoint) {
				points = append(points, handle)
			}
		}
		if v.loading {
			for _, handle := range points {
				touched += math.Float64bits(v.staged.At(handle).Lon)
			}
		} else {
			v.points.Prefetch(points)
		}
		runtime.KeepAlive(touched) // or the compiler would drop the loads
	}
}

// likelyHandle returns the first handle whose hash matches, without comparing ids.
func likelyHandle(slots []slot, hash uint32) (uint32, bool) {
	mask := uint32(len(slots) - 1)
	for i := hash & mask; slots[i] != 0; i = (i + 1) & mask {
		if slots[i].hash() == hash {
			return slots[i].handle(), true
		}
	}
	return 0, false
}
