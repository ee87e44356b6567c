package geo

import "math"

// A buffer is the points within a distance of a shape.
type buffer struct {
	core   *shape
	meters float64
	key    float64
}

// Buffer returns the points within a distance of an area, on the sphere. It
// builds no outline, so it is cheap to make.
func Buffer(a Area, meters float64) Area {
	if meters <= 0 {
		return a
	}
	return a.grown(min(meters, halfGlobe))
}

func (b *buffer) grown(meters float64) Area { return b.core.grown(b.meters + meters) }

func (b *buffer) touches(s segment) bool { return b.Intersects(s.line()) }

func (b *buffer) Boxes() []Rect {
	if b.core.bounds == nowhere {
		return nil
	}
	return b.core.bounds.grown(b.meters).appendWrapped(nil)
}

func (b *buffer) ContainsPoint(p Point) bool {
	o := NewOrigin(p)
	return o.reaches(b.core, b.key)
}

func (b *buffer) Relate(r Rect) Relation {
	o := NewOrigin(r.Center().wrapped())
	radius := metersOf(o.farKey(r)) + rimSlack
	switch {
	case !o.reaches(b.core, keyOf(b.meters+radius)):
		return Disjoint
	case radius < b.meters && o.reaches(b.core, keyOf(b.meters-radius)), b.core.Relate(r) == Inside:
		return Inside
	}
	return Partial
}

func (b *buffer) Intersects(g Geometry) bool {
	if g.bare || g.Empty() {
		return g.bare && b.ContainsPoint(g.point)
	}
	if b.core.Intersects(g) || b.reachesFromVertex(g.shape, b.core) || b.reachesFromVertex(b.core, g.shape) {
		return true
	}
	// In a plane that would be all. On the sphere long edges curve, and two of
	// them may be nearest in their middles.
	return anyCell(g.shape, b, Inside)
}

// reachesFromVertex reports whether a vertex or circle of one shape is within
// the buffer's distance of another shape.
func (b *buffer) reachesFromVertex(from, to *shape) bool {
	reach := buffer{to, b.meters, b.key}
	near := func(r Rect) bool { return reach.Relate(r) != Disjoint }
	return from.anyCircle(near, func(c *circle) bool { return c.origin.reaches(to, keyOf(c.meters+b.meters)) }) ||
		from.figure.anyVertex(near, reach.ContainsPoint)
}

func (b *buffer) Covers(g Geometry) bool {
	if g.bare || g.Empty() {
		return g.bare && b.ContainsPoint(g.point)
	}
	return b.core.Covers(g) || coversByCells(b, g.shape)
}

func (f *figure) anyVertex(near func(Rect) bool, found func(Point) bool) bool {
	return f.anyRun(near, func(r *run) bool {
		for _, p := range r.points {
			if found(p.wrapped()) {
				return true
			}
		}
		return false
	})
}

// coversByCells decides Covers for an area whose border has no closed form.
// Vertices are tested exactly, and the rest to the resolution of anyCell.
func coversByCells(a Area, s *shape) bool {
	doubtful := func(r Rect) bool { return a.Relate(r) != Inside }
	return !s.figure.anyVertex(doubtful, func(p Point) bool { return !a.ContainsPoint(p) }) &&
		!anyCell(s, a, Disjoint)
}

// anyCell looks for a box that touches s and has the wanted relation to a. It
// halves the bounds of s, along the area's border, down to 1/cellsAcross of them.
func anyCell(s *shape, a Area, wanted Relation) bool {
	const cellsAcross = 1 << 13
	size := func(r Rect) (width, height float64) {
		return (r.Max.Lon - r.Min.Lon) * cosLat(r.Center().Lat), r.Max.Lat - r.Min.Lat
	}
	smallest := math.Max(math.Max(size(s.bounds))/cellsAcross, 1/fixedScale)
	var search func(Rect) bool
	search = func(r Rect) bool {
		if !s.touchesRect(r) {
			return false
		}
		if relation := a.Relate(r); relation != Partial {
			return relation == wanted
		}
		low, high, middle := r, r, r.Center()
		switch width, height := size(r); {
		case max(width, height) <= smallest:
			return false
		case width > height:
			low.Max.Lon, high.Min.Lon = middle.Lon, middle.Lon
		default:
			low.Max.Lat, high.Min.Lat = middle.Lat, middle.Lat
		}
		return search(low) || search(high)
	}
	return search(s.bounds)
}

// touchesRect is exact, where Relate may say Partial for a box that it misses.
func (s *shape) touchesRect(r Rect) bool {
	return s.figure.relate(r) != Disjoint || s.anyCircle(r.meets, func(c *circle) bool {
		relation := c.Relate(r)
		return relation == Inside || relation == Partial && c.Intersects(FromRect(r))
	})
}

// AppendGrownBoxes appends disjoint boxes within ±180 that cover every point within a distance of a box.
func AppendGrownBoxes(dst []Rect, box Rect, meters float64) []Rect {
	return box.grown(min(meters, halfGlobe)).appendWrapped(dst)
}
