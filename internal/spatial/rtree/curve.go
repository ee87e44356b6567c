package rtree

import (
	"math"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/radix"
)

// A key places an item on the Hilbert curve. Its handle orders items that
// share a place, so any number of them can be split between nodes.
type key = radix.Key

// endKey is above the key of every item, since no handle is MaxUint32.
var endKey = key{Bits: math.MaxUint64, Handle: math.MaxUint32}

func keyOf(p geo.Point, handle uint32) key {
	return key{Bits: hilbert(cell(p.Lon), cell(p.Lat)), Handle: handle}
}

// cell maps ±360° onto 32 bits, in steps of about two centimetres. Only the
// order of items is this coarse: coordinates are kept whole.
func cell(degrees float64) uint32 {
	scaled := (degrees + 360) * (1 << 32) / 720
	switch {
	case scaled >= math.MaxUint32:
		return math.MaxUint32
	case scaled > 0:
		return uint32(scaled)
	}
	return 0
}

// hilbertSteps walks four levels of the curve at once. The index is an
// orientation (2 bits), then 4 bits of x and 4 of y; the value is the next
// orientation, then 8 bits of distance along the curve.
var hilbertSteps = func() (steps [1 << 10]uint16) {
	for i := range steps {
		swap, flip := i>>9&1, i>>8&1
		distance := 0
		for level := 3; level >= 0; level-- {
			x, y := i>>(4+level)&1^flip, i>>level&1^flip
			if swap == 1 {
				x, y = y, x
			}
			distance = distance<<2 | (3*x ^ y)
			if y == 0 {
				swap, flip = swap^1, flip^x
			}
		}
		steps[i] = uint16(swap<<9 | flip<<8 | distance)
	}
	return steps
}()

// hilbert returns how far along the curve the cell (x, y) lies.
func hilbert(x, y uint32) (distance uint64) {
	var step uint32
	for range 8 {
		step = uint32(hilbertSteps[step&0x300|x>>28<<4|y>>28])
		distance = distance<<8 | uint64(step&0xff)
		x, y = x<<4, y<<4
	}
	return distance
}

// bestCut chooses where to split sorted keys, within slack of the index near.
// It picks the gap that crosses the coarsest grid line, because a run of the
// curve that ends on such lines fills its bounding box best.
func bestCut(keys []key, near, slack int) int {
	best := near
	for i := near - slack; i <= near+slack; i++ {
		if keys[i-1].Bits^keys[i].Bits > keys[best-1].Bits^keys[best].Bits {
			best = i
		}
	}
	return best
}
