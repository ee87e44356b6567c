package geo

import (
	"cmp"
	"slices"
)

// clipPolygon returns the polygons that a polygon leaves in r, with
// anticlockwise shells. A part with no area is left out, unless r has none.
//
// With each ring turned so that the area is on its left, the stretches that
// pass through r are joined by following r's border anticlockwise from the end
// of one to the start of the next.
func clipPolygon(rings [][]Point, r Rect) []node {
	if !r.Intersects(boundsOf(rings[0])) {
		return nil
	}
	if r.Min.Lon == r.Max.Lon || r.Min.Lat == r.Max.Lat {
		return section(rings, segment{r.Min, r.Max})
	}
	var open, shells, holes [][]Point
	surrounded := false // by the rings that do not enter r
	for i, ring := range rings {
		ring = wound(ring, i == 0)
		stretches := r.stretches(ring)
		switch {
		case len(stretches) == 0:
			surrounded = surrounded != ringHolds(ring, r.Center())
		case r.Contains(boundsOf(ring)) && i == 0:
			shells = append(shells, slices.Compact(ring))
		case len(stretches) == 1 && stretches[0][0] == stretches[0][len(stretches[0])-1] && i > 0:
			holes = append(holes, stretches[0])
		default:
			open = append(open, stretches...)
		}
	}
	if len(shells) > 0 && len(open) > 0 { // a hole runs along the border: join the shell with it
		open, shells = append(open, r.stretches(shells[0])...), nil
	}
	if len(open) == 0 && surrounded {
		shells = append(shells, r.ring())
	}
	return assemble(append(shells, r.join(open)...), holes)
}

// section returns the lines that a polygon has along s, or s itself if it is a point inside.
func section(rings [][]Point, s segment) []node {
	var polygon figure
	polygon.addPolygon(rings)
	polygon.index()
	if s.a == s.b && polygon.holds(s.a) {
		return []node{pathNode(kindPoint, s.a.wrapped())}
	}
	var lines []node
	w := newWalk(&polygon)
	w.anyPiece(s, func(p piece) bool {
		if part := p.segment(); w.layers[0].holdsPiece() {
			lines = append(lines, pathNode(kindLineString, part.a, part.b))
		}
		return false
	})
	return lines
}

// stretches returns the parts of a ring that pass through the inside of r.
func (r Rect) stretches(ring []Point) [][]Point {
	// Starting outside, or on the border, keeps the ring's seam from cutting a stretch.
	if start := slices.IndexFunc(ring, func(p Point) bool { return !r.ContainsPoint(p) || r.onBorder(segment{p, p}) }); start > 0 {
		ring = slices.Concat(ring[start:], ring[1:start+1])
	}
	var all [][]Point
	for _, chain := range chains(ring, r, func(s segment) bool { return !r.onBorder(s) }) {
		start := 0
		for i := 1; i < len(chain); i++ {
			if i == len(chain)-1 || r.onBorder(segment{chain[i], chain[i]}) {
				all, start = append(all, chain[start:i+1]), i
			}
		}
	}
	return all
}

// onBorder reports whether s, which is in r, lies along one of its sides.
func (r Rect) onBorder(s segment) bool {
	return s.a.Lon == s.b.Lon && (s.a.Lon == r.Min.Lon || s.a.Lon == r.Max.Lon) ||
		s.a.Lat == s.b.Lat && (s.a.Lat == r.Min.Lat || s.a.Lat == r.Max.Lat)
}

// A crossing is where a stretch meets the border of the window.
type crossing struct {
	side    int // 0 to 3, anticlockwise from the south
	along   float64
	at      Point
	inward  Point // the stretch's neighbouring vertex
	stretch int
	start   bool
}

func (r Rect) crossing(at, inward Point, stretch int, start bool) crossing {
	g := crossing{3, -at.Lat, at, inward, stretch, start}
	switch {
	case at.Lat == r.Min.Lat && at.Lon < r.Max.Lon:
		g.side, g.along = 0, at.Lon
	case at.Lon == r.Max.Lon && at.Lat < r.Max.Lat:
		g.side, g.along = 1, at.Lat
	case at.Lat == r.Max.Lat && at.Lon > r.Min.Lon:
		g.side, g.along = 2, -at.Lon
	}
	return g
}

// join links stretches that begin and end on r's border into rings.
func (r Rect) join(stretches [][]Point) [][]Point {
	var crossings []crossing
	for i, s := range stretches {
		crossings = append(crossings, r.crossing(s[0], s[1], i, true), r.crossing(s[len(s)-1], s[len(s)-2], i, false))
	}
	slices.SortFunc(crossings, func(a, b crossing) int {
		return cmp.Or(cmp.Compare(a.side, b.side), cmp.Compare(a.along, b.along), orient(a.at, a.inward, b.inward))
	})
	ends := make([]int, len(stretches))
	for i, g := range crossings {
		if !g.start {
			ends[g.stretch] = i
		}
	}
	var rings [][]Point
	used := make([]bool, len(stretches))
	for first := range stretches {
		var ring []Point
		for i := first; !used[i]; {
			used[i] = true
			next := (ends[i] + 1) % len(crossings)
			for !crossings[next].start {
				next = (next + 1) % len(crossings)
			}
			ring = r.appendCorners(append(ring, stretches[i]...), crossings[ends[i]], crossings[next], next < ends[i])
			i = crossings[next].stretch
		}
		if ring != nil {
			rings = append(rings, slices.Compact(append(ring, ring[0])))
		}
	}
	return rings
}

// appendCorners appends those passed on the way from one crossing to another.
func (r Rect) appendCorners(ring []Point, from, to crossing, wraps bool) []Point {
	if wraps {
		to.side += 4
	}
	for side := from.side + 1; side <= to.side; side++ {
		ring = append(ring, r.corners()[side%4])
	}
	return ring
}

// assemble gives each hole to the shell around it.
func assemble(shells, holes [][]Point) []node {
	var polygons []node
	var index figure
	for _, shell := range shells {
		if len(shell) >= 4 {
			polygons = append(polygons, pathNode(kindPolygon, shell...))
			index.addPolygon([][]Point{shell})
		}
	}
	index.index()
	for _, hole := range holes {
		if around, _ := index.locate(hole[0].toward(hole[1], 0.5), nil); len(around) > 0 && len(hole) >= 4 {
			polygons[around[0]].paths = append(polygons[around[0]].paths, hole)
		}
	}
	return polygons
}

// wound returns a copy of a ring that runs in the given direction.
func wound(ring []Point, anticlockwise bool) []Point {
	area := 0.0
	for i := 2; i < len(ring); i++ {
		triangle, _ := cross(ring[0], ring[i-1], ring[i])
		area += triangle
	}
	ring = slices.Clone(ring)
	if (area > 0) != anticlockwise {
		slices.Reverse(ring)
	}
	return ring
}

func ringHolds(ring []Point, p Point) bool {
	odd, _ := (&run{points: ring}).locate(p)
	return odd
}
