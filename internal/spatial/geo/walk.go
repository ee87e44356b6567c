package geo

import (
	"cmp"
	"math"
	"math/big"
	"slices"
)

// A walk follows edges through some figures. It cuts each edge into pieces
// wherever a figure's edge meets it, and knows which polygons lie just left and
// just right of each piece. It never constructs a point, so it is exact.
//
// Only the start of a path costs a ray cast. From there the sets of polygons
// are carried along, changing at each edge that is crossed.
type walk struct {
	layers  []layer
	at      Point // between edges, each layer has the polygons just east of at on both sides
	placed  bool  // at is set
	edge    segment
	cuts    []cut
	arrival []contact // the edges that hold edge.b
}

// A layer is one figure's state beside the current piece.
type layer struct {
	figure      *figure
	left, right parity
	along       int // edges that run along the piece
}

func (l *layer) holdsPiece() bool { return l.along > 0 || len(l.left) > 0 || len(l.right) > 0 }

func (l *layer) toggle(polygon int32, left, right bool) {
	if left && polygon != noPolygon {
		l.left = l.left.toggled(polygon)
	}
	if right && polygon != noPolygon {
		l.right = l.right.toggled(polygon)
	}
}

// A contact is a figure's edge that touches the walked one.
type contact struct {
	segment
	layer   *layer
	polygon int32
}

// A cut is where a contact meets the walked edge, strictly between its ends.
type cut struct {
	contact
	t, doubt    float64 // the fraction of the edge before the cut is t ± doubt
	vertex      Point   // the cut itself, if atVertex
	atVertex    bool
	left, right bool // the sides on which the contact continues
	along       int  // +1 where it starts to run along the edge, -1 where it stops
}

// A piece is the part of an edge between two fractions, which are approximate.
type piece struct {
	edge     segment
	from, to float64
}

func (p piece) segment() segment {
	return segment{p.edge.a.toward(p.edge.b, p.from), p.edge.a.toward(p.edge.b, p.to)}
}

func newWalk(figures ...*figure) *walk {
	w := &walk{layers: make([]layer, len(figures))}
	for i, f := range figures {
		w.layers[i].figure = f
	}
	return w
}

// anyRingPiece is anyPiece for the edges of f's polygons whose boxes pass near.
func (w *walk) anyRingPiece(f *figure, near func(Rect) bool, found func(piece) bool) bool {
	for _, r := range f.runsNear(near) {
		if r.polygon == noPolygon {
			continue
		}
		for i := range r.edges() {
			if e := r.edge(i); near(e.box()) && w.anyPiece(e, found) {
				return true
			}
		}
	}
	return false
}

// anyPiece reports whether found accepts a piece of e. During each call the
// layers describe that piece. An edge of no length has no pieces.
func (w *walk) anyPiece(e segment, found func(piece) bool) bool {
	if e.a == e.b {
		return false
	}
	w.begin(e)
	from := 0.0
	for i := range w.cuts {
		c := &w.cuts[i]
		if i == 0 || w.compare(&w.cuts[i-1], c) != 0 {
			if found(piece{e, from, c.t}) {
				return true
			}
			from = c.t
		}
		c.layer.toggle(c.polygon, c.left, c.right)
		c.layer.along += c.along
	}
	if found(piece{e, from, 1}) {
		return true
	}
	for _, c := range w.arrival {
		right, left := c.sweep(e.b, e.a) // looking back swaps the sides
		c.layer.toggle(c.polygon, left, right)
	}
	w.at, w.placed = e.b, true
	return false
}

// begin sets the layers to the first piece of e, and lists its cuts in order.
func (w *walk) begin(e segment) {
	w.edge, w.cuts, w.arrival = e, w.cuts[:0], w.arrival[:0]
	for i := range w.layers {
		l := &w.layers[i]
		if !w.placed || w.at != e.a {
			l.left, _ = l.figure.locate(e.a, l.left[:0])
			l.right = append(l.right[:0], l.left...)
		}
		l.along = 0
		l.figure.anyEdge(e.mayTouchRect, func(s segment, polygon int32) bool {
			if s.a != s.b && e.touches(s) {
				w.meet(contact{s, l, polygon})
			}
			return false
		})
	}
	w.placed = false
	slices.SortFunc(w.cuts, func(a, b cut) int { return w.compare(&a, &b) })
}

func (w *walk) meet(c contact) {
	e := w.edge
	atStart, atEnd := c.holds(e.a), c.holds(e.b)
	if atStart {
		left, right := c.sweep(e.a, e.b)
		c.layer.toggle(c.polygon, left, right)
	}
	if atEnd {
		w.arrival = append(w.arrival, c)
	}
	sideA, sideB := orient(e.a, e.b, c.a), orient(e.a, e.b, c.b)
	if sideA == 0 && sideB == 0 {
		w.meetAlong(c)
		return
	}
	if atStart || atEnd {
		return
	}
	var k cut
	switch {
	case sideA == 0:
		k = w.vertexCut(c, c.a)
	case sideB == 0:
		k = w.vertexCut(c, c.b)
	default:
		before, doubtBefore := cross(c.a, c.b, e.a)
		after, doubtAfter := cross(c.a, c.b, e.b)
		k = newCut(c, math.Abs(before), math.Abs(after), doubtBefore+doubtAfter)
	}
	k.left, k.right = sideA > 0 || sideB > 0, sideA < 0 || sideB < 0
	w.cuts = append(w.cuts, k)
}

// meetAlong handles a contact on the same line as the walked edge.
func (w *walk) meetAlong(c contact) {
	e := w.edge
	first, last := c.a, c.b
	if e.order(first, last) > 0 {
		first, last = last, first
	}
	for _, end := range [...]struct {
		at    Point
		along int
	}{{first, 1}, {last, -1}} {
		if e.order(end.at, e.a) <= 0 {
			c.layer.along += end.along
		} else if e.order(end.at, e.b) < 0 {
			k := w.vertexCut(c, end.at)
			k.along = end.along
			w.cuts = append(w.cuts, k)
		}
	}
}

func (w *walk) vertexCut(c contact, v Point) cut {
	length := func(p Point) float64 { return math.Abs(p.Lon-v.Lon) + math.Abs(p.Lat-v.Lat) }
	k := newCut(c, length(w.edge.a), length(w.edge.b), 1e-12)
	k.vertex, k.atVertex = v, true
	return k
}

// newCut divides the edge in the ratio of two lengths, whose errors add up to doubt.
func newCut(c contact, before, after, doubt float64) cut {
	total := before + after
	if total <= 2*doubt {
		return cut{contact: c, t: 0.5, doubt: 1}
	}
	return cut{contact: c, t: before / total, doubt: 4*doubt/total + 1e-15}
}

// compare orders two cuts along the edge.
func (w *walk) compare(a, b *cut) int {
	switch {
	case a.atVertex && b.atVertex:
		return w.edge.order(a.vertex, b.vertex)
	case math.Abs(a.t-b.t) > a.doubt+b.doubt:
		return cmp.Compare(a.t, b.t)
	case !a.atVertex && !b.atVertex && (a.segment == b.segment || a.segment == segment{b.b, b.a}):
		return 0 // the border that two neighbours share
	}
	return w.fraction(a).Cmp(w.fraction(b))
}

// fraction returns the exact value of c.t.
func (w *walk) fraction(c *cut) *big.Rat {
	e, across := w.edge, c.segment
	if c.atVertex { // any other line through the vertex will do
		across = segment{c.vertex, Point{c.vertex.Lon, c.vertex.Lat + 1}}
		if e.a.Lon == e.b.Lon {
			across.b = Point{c.vertex.Lon + 1, c.vertex.Lat}
		}
	}
	before, after := rationalCross(across.a, across.b, e.a), rationalCross(across.a, across.b, e.b)
	return before.Quo(before, after.Sub(before, after))
}

// order compares two points of the segment's line, in its direction.
func (s segment) order(p, q Point) int {
	if s.a.Lon != s.b.Lon {
		return cmp.Compare(p.Lon, q.Lon) * cmp.Compare(s.b.Lon, s.a.Lon)
	}
	return cmp.Compare(p.Lat, q.Lat) * cmp.Compare(s.b.Lat, s.a.Lat)
}

// sweep turns anticlockwise about hub, a point of s, from just above east to
// just left, and to just right, of the direction to target. It reports whether
// each turn crosses s an odd number of times.
func (s segment) sweep(hub, target Point) (left, right bool) {
	// half is 0 for angles in (0°, 180°] and 1 for (180°, 360°].
	half := func(p Point) int {
		if p.Lat > hub.Lat || p.Lat == hub.Lat && p.Lon < hub.Lon {
			return 0
		}
		return 1
	}
	for _, end := range [...]Point{s.a, s.b} {
		if end != hub {
			order := cmp.Or(cmp.Compare(half(end), half(target)), orient(hub, target, end))
			left, right = left != (order <= 0), right != (order < 0)
		}
	}
	return left, right
}
