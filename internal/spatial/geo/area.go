package geo

import "math"

// Relation is how a box lies against an area.
type Relation uint8

const (
	// Disjoint means that no point of the box is in the area.
	Disjoint Relation = iota
	// Partial promises nothing.
	Partial
	// Inside means that every point of the box is in the area.
	Inside
)

// Area is a region to search or to fence, borders included. It is immutable and
// safe for concurrent use. An empty geometry matches no area.
type Area interface {
	// Boxes returns disjoint boxes within ±180 that cover the area. The caller
	// must not change them.
	Boxes() []Rect
	ContainsPoint(Point) bool
	Relate(Rect) Relation
	// Intersects reports whether some point of the geometry is in the area.
	Intersects(Geometry) bool
	// Covers reports whether every point of the geometry is in the area.
	Covers(Geometry) bool

	// grown returns the points within a positive distance of the area.
	grown(meters float64) Area
	// touches is Intersects for one segment within ±360.
	touches(segment) bool
}

// AreaOf returns the area that a geometry takes up. It shares the geometry's index.
func AreaOf(g Geometry) Area {
	switch {
	case g.bare:
		return fromNode(node{kind: kindMultiPoint, children: []node{pathNode(kindPoint, g.point)}}).shape
	case g.shape == nil:
		return fromNode(node{kind: kindGeometryCollection}).shape
	case len(g.shape.circles) == 1 && g.shape.figure.empty():
		return g.shape.circles[0]
	}
	return g.shape
}

// Crosses reports whether the straight path between two points, taken the short
// way round the globe, touches the area.
func Crosses(a Area, from, to Point) bool {
	path := shortPath(from, to)
	var space [2]Rect
	for _, box := range path.box().appendWrapped(space[:0]) {
		if a.Relate(box) != Disjoint {
			return a.touches(path)
		}
	}
	return false
}

// AppendPathBoxes appends disjoint boxes within ±180 that cover the path of Crosses.
func AppendPathBoxes(dst []Rect, from, to Point) []Rect {
	return shortPath(from, to).box().appendWrapped(dst)
}

// shortPath moves the end nearer to 180° by a turn if need be, so that both
// stay within ±360.
func shortPath(a, b Point) segment {
	if math.Abs(a.Lon-b.Lon) <= 180 {
		return segment{a, b}
	}
	if math.Abs(a.Lon) > math.Abs(b.Lon) {
		a, b = b, a
	}
	return segment{a, b.shifted(int(math.Copysign(1, a.Lon)))}
}

// holdsPlace is holds, on any turn of the globe.
func (f *figure) holdsPlace(p Point) bool {
	return f.holds(p) ||
		p.Lon+360 <= f.bounds.Max.Lon+noise && f.holds(p.shifted(1)) ||
		p.Lon-360 >= f.bounds.Min.Lon-noise && f.holds(p.shifted(-1))
}

// relatePlaces is relate, on any turn of the globe.
func (f *figure) relatePlaces(r Rect) Relation {
	relation := f.relate(r)
	if r.Min.Lon+360 <= f.bounds.Max.Lon+noise {
		relation = max(relation, f.relate(r.shifted(1)))
	}
	if r.Max.Lon-360 >= f.bounds.Min.Lon-noise {
		relation = max(relation, f.relate(r.shifted(-1)))
	}
	return relation
}

func (s *shape) Boxes() []Rect { return Geometry{shape: s}.AppendBoxes(nil) }

func (s *shape) ContainsPoint(p Point) bool {
	return s.figure.holdsPlace(p) || s.anyCircle(Rect{p, p}.meets, func(c *circle) bool { return c.ContainsPoint(p) })
}

func (s *shape) Relate(r Rect) Relation {
	relation := s.figure.relatePlaces(r)
	s.anyCircle(r.meets, func(c *circle) bool {
		relation = max(relation, c.Relate(r))
		return relation == Inside
	})
	return relation
}

func (s *shape) Intersects(g Geometry) bool {
	if g.bare || g.Empty() {
		return g.bare && s.ContainsPoint(g.point)
	}
	if !s.bounds.meets(g.shape.bounds) {
		return false
	}
	if s.aCircleReaches(g.shape) || g.shape.aCircleReaches(s) {
		return true
	}
	large, small := &s.figure, &g.shape.figure
	if len(small.runs) > len(large.runs) {
		large, small = small, large
	}
	return !small.empty() && small.over(large.bounds).intersects(large)
}

func (s *shape) aCircleReaches(o *shape) bool {
	return s.anyCircle(o.bounds.meets, func(c *circle) bool { return c.origin.reaches(o, c.key) })
}

func (s *shape) Covers(g Geometry) bool {
	if g.bare || g.Empty() {
		return g.bare && s.ContainsPoint(g.point)
	}
	if s.coversFigure(&g.shape.figure) && !g.shape.anyCircle(everywhere, func(c *circle) bool { return !s.coversCircle(c) }) {
		return true
	}
	// Circles may cover together, or with the figure, what none does alone.
	return len(s.circles) > 0 && coversByCells(s, g.shape)
}

// coversFigure reports whether s's figure, or one of its circles, covers f alone.
func (s *shape) coversFigure(f *figure) bool {
	return f.empty() || s.figure.over(f.bounds).covers(f) ||
		s.anyCircle(f.bounds.meets, func(c *circle) bool { return c.origin.encloses(f, c.key) })
}

// coversCircle reports whether s's figure, or one of its circles, covers c alone.
func (s *shape) coversCircle(c *circle) bool {
	return s.figure.coversCircle(c) || s.anyCircle(c.bounds.meets, func(o *circle) bool { return o.coversCircle(c) })
}

func (s *shape) touches(e segment) bool {
	f := s.figure.over(e.box())
	return f.touches(e) || f.holds(e.a) || s.anyCircle(e.box().meets, func(c *circle) bool { return c.touches(e) })
}

func (s segment) line() Geometry { return fromNode(pathNode(kindLineString, s.a, s.b)) }

func (s *shape) grown(meters float64) Area {
	if s.bounds.Min == s.bounds.Max {
		return newCircle(s.bounds.Min.wrapped(), meters)
	}
	return &buffer{s, meters, keyOf(meters)}
}

// box is the area of a rectangle. Points and boxes that it holds directly need
// only comparisons.
type box struct {
	*shape
	rect Rect
}

// Box returns the area of a rectangle, which may overshoot the world. Past 180°
// it continues on the other side.
func Box(r Rect) Area { return newBox(r) }

func newBox(r Rect) *box {
	g := FromRect(r)
	return &box{g.shape, g.Bounds()}
}

// mayWrapOnto reports whether another turn of the globe may bring r onto o.
func (r Rect) mayWrapOnto(o Rect) bool {
	return o.Min.Lon+360 <= r.Max.Lon+noise || o.Max.Lon-360 >= r.Min.Lon-noise
}

func (b *box) ContainsPoint(p Point) bool {
	return b.rect.ContainsPoint(p) || b.rect.mayWrapOnto(Rect{p, p}) && b.shape.ContainsPoint(p)
}

func (b *box) Relate(r Rect) Relation {
	switch {
	case b.rect.Contains(r):
		return Inside
	case b.rect.mayWrapOnto(r):
		return b.shape.Relate(r)
	case b.rect.Intersects(r):
		return Partial
	}
	return Disjoint
}

func (b *box) Intersects(g Geometry) bool {
	if g.bare {
		return b.ContainsPoint(g.point)
	}
	return !g.Empty() && (b.rect.Contains(g.Bounds()) || b.shape.Intersects(g))
}

func (b *box) Covers(g Geometry) bool {
	if g.bare {
		return b.ContainsPoint(g.point)
	}
	return !g.Empty() && (b.rect.Contains(g.Bounds()) || b.shape.Covers(g))
}
