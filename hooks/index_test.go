package hooks

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"latlng/internal/spatial/geo"
)

// scatter returns boxes from none to 100° across, concentrated at the poles, at 180° and on the lines of the grid.
func scatter(rng *rand.Rand, largest float64) geo.Rect {
	centres := []geo.Point{{}, {Lon: 180, Lat: 90}, {Lon: -180, Lat: -90}, {Lon: 12, Lat: 38}, {Lon: -112.3, Lat: 33.7}}
	size := func() float64 { return math.Floor(rng.Float64()*4) * largest * math.Pow(10, -7*rng.Float64()) / 3 }
	p := centres[rng.IntN(len(centres))]
	lon := func(x float64) float64 { return min(max(x, -180), 180) }
	return geo.Rect{Min: geo.Point{Lon: lon(p.Lon - size()), Lat: p.Lat - size()}, Max: geo.Point{Lon: lon(p.Lon + size()), Lat: p.Lat + size()}}.
		Union(geo.Rect{Min: p, Max: p})
}

func shifted(rng *rand.Rand, b geo.Rect) geo.Rect {
	by := rng.NormFloat64() * math.Pow(10, -6*rng.Float64())
	if b.Min.Lon+by < -180 || b.Max.Lon+by > 180 {
		return b
	}
	return geo.Rect{Min: geo.Point{Lon: b.Min.Lon + by, Lat: b.Min.Lat - by}, Max: geo.Point{Lon: b.Max.Lon + by, Lat: b.Max.Lat - by}}
}

func TestTheIndexAgainstAScan(t *testing.T) {
	const slack = 2e-5 // more than a float32 rounds by at 180°
	rng := rand.New(rand.NewPCG(1, 2))
	var x index
	boxes := map[uint32]geo.Rect{}
	check := func() {
		query := shifted(rng, scatter(rng, 1e-4))
		if rng.IntN(2) == 0 {
			query.Max = query.Min
		}
		near := geo.Rect{
			Min: geo.Point{Lon: query.Min.Lon - slack, Lat: query.Min.Lat - slack},
			Max: geo.Point{Lon: query.Max.Lon + slack, Lat: query.Max.Lat + slack},
		}
		found := x.appendNear(nil, query)
		for handle, box := range boxes {
			if box.Intersects(query) && !slices.Contains(found, handle) {
				t.Fatalf("%v misses %v", query, box)
			}
		}
		around, _ := x.fillAround(make([]uint32, 8), []geo.Point{query.Min})
		for _, handle := range append(found, around...) {
			if box, ok := boxes[handle]; !ok || !box.Intersects(near) {
				t.Fatalf("%v finds %v, present: %v", query, box, ok)
			}
		}
	}
	for range 3 {
		const most = 600
		for handle := range uint32(most) {
			boxes[handle] = shifted(rng, scatter(rng, 100))
			x.insert(boxes[handle], handle)
			check()
		}
		for _, i := range rng.Perm(most) {
			x.delete(boxes[uint32(i)], uint32(i))
			delete(boxes, uint32(i))
			check()
		}
		if len(x.buckets) > 8 || x.levels != 0 {
			t.Fatalf("an empty index keeps %d buckets and levels %b", len(x.buckets), x.levels)
		}
	}
}
