package geo

import "slices"

// The methods here work in the plane, and leave other turns of the globe to
// their callers.

// parity is the set of polygons whose rings have been crossed an odd number of
// times. It seldom has more than one.
type parity []int32

func (s parity) toggled(polygon int32) parity {
	i := slices.Index(s, polygon)
	if i < 0 {
		return append(s, polygon)
	}
	s[i] = s[len(s)-1]
	return s[:len(s)-1]
}

// locate reports whether p is on an edge, and lists in the space of an empty set
// the polygons that hold the point just east of p. That point is higher than p
// too, by far less, so no edge is on it and no vertex is level with it.
func (f *figure) locate(p Point, inside parity) (_ parity, onEdge bool) {
	f.anyRun(Rect{p, Point{f.rayEnd(p), p.Lat}}.Intersects, func(r *run) bool {
		odd, on := r.locate(p)
		onEdge = onEdge || on
		if odd && r.polygon != noPolygon && f.polygons[r.polygon].ContainsPoint(p) {
			inside = inside.toggled(r.polygon)
		}
		return false
	})
	return inside, onEdge
}

// rayEnd returns a longitude at which a ray east from p has left every polygon
// that may hold p.
func (f *figure) rayEnd(p Point) float64 {
	end := p.Lon
	if f.polygonIndex != nil {
		f.polygonIndex.anyRun(Rect{p, p}.Intersects, func(r *run) bool {
			end = max(end, r.box.Max.Lon)
			return false
		})
	} else if len(f.polygons) > 0 {
		end = max(end, f.bounds.Max.Lon)
	}
	return end
}

// locate reports whether the run crosses the ray east from that point an odd
// number of times, and whether p is on the run.
func (r *run) locate(p Point) (odd, onEdge bool) {
	a := r.points[0]
	for _, b := range r.points[1:] {
		if rising := b.Lat > p.Lat; rising != (a.Lat > p.Lat) {
			side := orient(a, b, p)
			odd = odd != (side != 0 && side > 0 == rising)
			onEdge = onEdge || side == 0
		} else if a.Lat == p.Lat {
			onEdge = onEdge || segment{a, b}.holds(p)
		}
		a = b
	}
	return odd, onEdge || a == p
}

func (r *run) touchesRect(box Rect) bool {
	for i := range r.edges() {
		if e := r.edge(i); e.box().Intersects(box) && e.touchesRect(box) {
			return true
		}
	}
	return false
}

func (f *figure) holds(p Point) bool {
	if !f.bounds.ContainsPoint(p) {
		return false
	}
	if len(f.levels) == 0 && len(f.polygons) == 1 {
		return f.smallPolygonHolds(p)
	}
	var space [16]int32
	inside, onEdge := f.locate(p, space[:0])
	return onEdge || len(inside) > 0
}

// smallPolygonHolds is holds for the commonest figure: one polygon, with too few runs for an index.
func (f *figure) smallPolygonHolds(p Point) (inside bool) {
	for i := range f.runs {
		if r := &f.runs[i]; r.box.Min.Lat <= p.Lat && p.Lat <= r.box.Max.Lat && p.Lon <= r.box.Max.Lon {
			odd, onEdge := r.locate(p)
			if onEdge {
				return true
			}
			inside = inside != (odd && r.polygon != noPolygon)
		}
	}
	return inside
}

// relate says Partial exactly when an edge touches r.
func (f *figure) relate(r Rect) Relation {
	switch {
	case !f.bounds.Intersects(r):
		return Disjoint
	case r.Contains(f.bounds), f.anyRun(r.Intersects, func(run *run) bool { return run.touchesRect(r) }):
		return Partial
	case f.holds(r.Min):
		return Inside
	}
	return Disjoint
}

func (f *figure) touches(s segment) bool {
	return f.anyEdge(s.mayTouchRect, func(e segment, _ int32) bool { return s.touches(e) })
}

func (f *figure) intersects(g *figure) bool {
	if !f.bounds.Intersects(g.bounds) {
		return false
	}
	if len(g.runs) > len(f.runs) {
		f, g = g, f
	}
	// Where no edges meet, a path is wholly inside the other figure or wholly outside.
	return g.anyEdge(f.bounds.Intersects, func(e segment, _ int32) bool { return f.touches(e) }) ||
		f.holdsAPathOf(g) || g.holdsAPathOf(f)
}

func (f *figure) holdsAPathOf(g *figure) bool {
	if len(f.polygons) == 0 {
		return false
	}
	var end Point
	for i, r := range g.runsNear(f.bounds.Intersects) {
		if (i == 0 || r.points[0] != end) && f.holds(r.points[0]) {
			return true
		}
		end = r.points[len(r.points)-1]
	}
	return false
}

// covers reports whether every point of g, which is not empty, is in f.
//
// The edges of both cut the plane into faces, and each face lies beside a piece
// of some edge. So g is covered if each piece of its edges is, and no piece of
// either figure's edges has g without f on one of its sides.
func (f *figure) covers(g *figure) bool {
	if !f.bounds.Contains(g.bounds) {
		return false
	}
	if relation := f.relate(g.bounds); relation != Partial {
		return relation == Inside
	}
	// Lines have no sides, so they need not be cut where they cross themselves, which a track does often.
	w, hasSides := newWalk(f, g), len(g.polygons) > 0
	outer, inner := &w.layers[0], &w.layers[1]
	if !hasSides {
		w.layers = w.layers[:1]
	}
	exposed := func(piece) bool {
		return len(inner.left) > 0 && len(outer.left) == 0 || len(inner.right) > 0 && len(outer.right) == 0
	}
	uncovered := func(p piece) bool { return !outer.holdsPiece() || exposed(p) }
	for _, r := range g.runsNear(everywhere) {
		for i := range r.edges() {
			e := r.edge(i)
			if e.a == e.b && !f.holds(e.a) || w.anyPiece(e, uncovered) {
				return false
			}
		}
	}
	return !hasSides || !w.anyRingPiece(f, g.bounds.Intersects, exposed)
}

// anyBorder reports whether found accepts a piece of the border between the
// figure's area and the rest of the globe. An edge that two polygons share is
// no border, nor is one along 180° with area on both sides, nor one along a pole.
func (f *figure) anyBorder(near func(Rect) bool, found func(segment) bool) bool {
	f = f.over(World)
	w := newWalk(f)
	return w.anyRingPiece(f, near, func(p piece) bool {
		if l := &w.layers[0]; len(l.left) > 0 && len(l.right) > 0 {
			return false
		}
		s, ok := p.segment().clipped(World)
		return ok && !s.alongPole() && found(s)
	})
}

func (s segment) alongPole() bool {
	return s.a.Lat == s.b.Lat && (s.a.Lat == 90 || s.a.Lat == -90)
}
