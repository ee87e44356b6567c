package query

import (
	"math"

	"latlng/internal/spatial/geo"
)

// grid is the cells of SPARSE. It stores only those that hold a result, so
// its cost follows the objects in the area and not the 4^n cells.
type grid struct {
	bounds geo.Rect // its east edge may be past 180°
	side   int64    // in cells
	taken  map[int64]struct{}
}

func newGrid(area geo.Area, level int) *grid {
	g := &grid{side: 1 << level, taken: map[int64]struct{}{}}
	// An area across 180° has boxes at both ends of the map. It is narrower
	// with its western boxes moved round to the east.
	var plain, wrapped geo.Rect
	for i, box := range area.Boxes() {
		moved := box
		if box.Min.Lon < 0 {
			moved.Min.Lon, moved.Max.Lon = box.Min.Lon+360, box.Max.Lon+360
		}
		if i == 0 {
			plain, wrapped = box, moved
		}
		plain, wrapped = plain.Union(box), wrapped.Union(moved)
	}
	g.bounds = plain
	if len(area.Boxes()) > 1 && wrapped.Max.Lon-wrapped.Min.Lon < plain.Max.Lon-plain.Min.Lon {
		g.bounds = wrapped
	}
	return g
}

// take claims the cell of a point, or the nearest cell, and reports whether it was free.
func (g *grid) take(p geo.Point) bool {
	middle := (g.bounds.Min.Lon + g.bounds.Max.Lon) / 2
	if math.Abs(p.Lon-middle) > 180 {
		p.Lon += math.Copysign(360, middle)
	}
	cell := g.index(p.Lat, g.bounds.Min.Lat, g.bounds.Max.Lat)*g.side + g.index(p.Lon, g.bounds.Min.Lon, g.bounds.Max.Lon)
	_, taken := g.taken[cell]
	g.taken[cell] = struct{}{}
	return !taken
}

func (g *grid) index(x, low, high float64) int64 {
	if x <= low || high == low {
		return 0
	}
	return min(int64(min((x-low)/(high-low), 1)*float64(g.side)), g.side-1)
}

func (g *grid) full() bool { return int64(len(g.taken)) == g.side*g.side }
