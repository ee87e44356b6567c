package rtree

import (
	"math/rand/v2"
	"slices"
	"testing"

	"latlng/internal/spatial/geo"
)

func TestGridAgreesWithCountingOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		points Points
		tree   Tree
		boxes  []geo.Rect
	)
	for handle := range uint32(20_000) {
		p := geo.Point{Lon: 160 + random.Float64()*20, Lat: random.Float64() * 20}
		box := geo.Rect{Min: p, Max: geo.Point{Lon: p.Lon + random.Float64(), Lat: p.Lat + random.Float64()}}
		points.Insert(handle, p)
		tree.Insert(box, handle)
		boxes = append(boxes, box)
	}
	across := geo.Rect{Min: geo.Point{Lon: -180, Lat: 0}, Max: geo.Point{Lon: -179.5, Lat: 9}}
	part := geo.Rect{Min: geo.Point{Lon: 163, Lat: 2}, Max: geo.Point{Lon: 177, Lat: 11}}
	for _, view := range []geo.Rect{geo.World, part, across} {
		got, want := NewGrid(view, 7, 5), NewGrid(view, 7, 5)
		got.AddPoints(&points)
		got.AddBoxes(&tree)
		for _, box := range boxes {
			want.Add(box)
			want.Add(geo.Rect{Min: box.Min, Max: box.Min})
		}
		if !slices.Equal(got.Counts, want.Counts) || slices.Max(want.Counts) == 0 {
			t.Errorf("in %v:\n got %v\nwant %v", view, got.Counts, want.Counts)
		}
	}
}
