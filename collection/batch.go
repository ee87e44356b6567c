package collection

import (
	"runtime"

	"latlng/internal/spatial/geo"
)

const batchCap = 12

// A batch is a few objects that a spatial search has found. Neighbours in
// space have records far apart in memory, so each costs a cache miss, which
// outweighs all other work on it. Fetching them together overlaps the misses.
type batch struct {
	size      int
	handles   [batchCap]uint32
	positions [batchCap]geo.Point // of those that are bare points
}

func (b *batch) add(handle uint32, position geo.Point) {
	b.handles[b.size], b.positions[b.size] = handle, position
	b.size++
}

// flush yields the objects in order, using o, and empties the batch.
func (b *batch) flush(c *contents, o *Object, yield func(*Object) bool) bool {
	handles := b.handles[:b.size]
	b.size = 0
	var touched byte
	for _, handle := range handles {
		touched |= c.body(c.records.At(handle))[0]
	}
	runtime.KeepAlive(touched) // or the compiler would drop the loads
	for i, handle := range handles {
		if c.decode(c.records.At(handle), b.positions[i], o); !yield(o) {
			return false
		}
	}
	return true
}
