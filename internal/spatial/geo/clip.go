package geo

import "slices"

// Clip returns the part of g that is in r, at g's own longitudes. Features keep
// their members; what is cut loses its heights. A line or polygon that falls
// into pieces becomes a Multi geometry, and a cut collection a FeatureCollection.
// If nothing is left the result is empty.
func Clip(g Geometry, r Rect) Geometry {
	r = r.folded()
	switch {
	case g.Empty() || r.Contains(g.Bounds()):
		return g
	case g.bare && Box(r).ContainsPoint(g.point):
		return g
	case g.bare:
		return Geometry{}
	}
	clipped, ok := g.shape.root.clipped(r.copiesOver(g.Bounds()))
	if !ok {
		return Geometry{}
	}
	return fromNode(clipped)
}

// copiesOver returns r on each turn of the globe where it meets bounds.
func (r Rect) copiesOver(bounds Rect) []Rect {
	if r.Max.Lon-r.Min.Lon >= 360 {
		return []Rect{{Point{-360, r.Min.Lat}, Point{360, r.Max.Lat}}}
	}
	var copies []Rect
	first, last := r.turnsOnto(bounds)
	for turns := first; turns <= last; turns++ {
		copies = append(copies, r.shifted(turns))
	}
	return copies
}

// clipped returns the part of n in some disjoint windows, if there is one.
func (n *node) clipped(windows []Rect) (node, bool) {
	switch {
	case n.circle != nil:
		return n.clippedCircle(windows)
	case n.simple():
		return n.clippedPart(windows)
	}
	result := node{kind: kindFeatureCollection}
	for i := range n.children {
		child, ok := n.children[i].clipped(windows)
		switch {
		case !ok:
		case n.kind == kindFeature:
			return feature(child, n.members), true
		case child.kind == kindFeature:
			result.children = append(result.children, child)
		default:
			result.children = append(result.children, feature(child, `{"properties":{}}`))
		}
	}
	return result, len(result.children) > 0
}

func feature(geometry node, members string) node {
	return node{kind: kindFeature, children: []node{geometry}, members: members}
}

func (n *node) clippedCircle(windows []Rect) (node, bool) {
	if slices.ContainsFunc(windows, func(w Rect) bool { return w.Contains(n.circle.bounds) }) {
		return *n, true
	}
	polygon := n.circle.polygon()
	clipped, ok := polygon.clipped(windows)
	return feature(clipped, n.members), ok
}

func (n *node) clippedPart(windows []Rect) (node, bool) {
	bounds := boundsOf(n.paths[0])
	var parts []node
	for _, w := range windows {
		if w.Contains(bounds) {
			return *n, true
		}
		if n.kind == kindPolygon {
			parts = append(parts, clipPolygon(n.paths, w)...)
		}
	}
	if len(parts) == 0 { // a line, or a polygon that only touches
		parts = clipPaths(n.paths, windows)
		if lines := slices.DeleteFunc(slices.Clone(parts), func(n node) bool { return n.kind == kindPoint }); len(lines) > 0 {
			parts = lines
		}
	}
	switch len(parts) {
	case 0:
		return node{}, false
	case 1:
		return parts[0], true
	}
	return node{kind: parts[0].kind + multi, children: parts}, true
}

// clipPaths returns the lines, and the points of contact, that paths have in the windows.
func clipPaths(paths [][]Point, windows []Rect) []node {
	var parts []node
	for _, w := range windows {
		for _, path := range paths {
			for _, chain := range chains(path, w, func(segment) bool { return true }) {
				if len(chain) == 1 {
					parts = append(parts, pathNode(kindPoint, chain[0].wrapped()))
				} else {
					parts = append(parts, pathNode(kindLineString, chain...))
				}
			}
		}
	}
	return parts
}

// chains cuts the edges of a path to r, and joins those that keep accepts into
// unbroken stretches with no repeated vertex.
func chains(path []Point, r Rect, keep func(segment) bool) [][]Point {
	var all [][]Point
	joined := false
	for i := 1; i < len(path); i++ {
		s, ok := segment{path[i-1], path[i]}.clipped(r)
		if !ok || !keep(s) {
			joined = joined && path[i-1] == path[i]
			continue
		}
		if !joined {
			all = append(all, []Point{s.a})
		}
		all[len(all)-1] = appendVertex(all[len(all)-1], s.b)
		joined = s.b == path[i]
	}
	return all
}

func appendVertex(path []Point, p Point) []Point {
	if len(path) > 0 && path[len(path)-1] == p {
		return path
	}
	return append(path, p)
}

// clipped returns the part of s in r. An end that moves lands exactly on r's border.
func (s segment) clipped(r Rect) (segment, bool) {
	if !s.touchesRect(r) {
		return segment{}, false
	}
	return segment{s.entry(r), segment{s.b, s.a}.entry(r)}, true
}

// entry returns the first point of s in r, which it touches.
func (s segment) entry(r Rect) Point {
	near := r.nearest(s.a)
	if near == s.a {
		return near
	}
	var tLon, tLat float64
	if near.Lon != s.a.Lon {
		tLon = (near.Lon - s.a.Lon) / (s.b.Lon - s.a.Lon)
	}
	if near.Lat != s.a.Lat {
		tLat = (near.Lat - s.a.Lat) / (s.b.Lat - s.a.Lat)
	}
	at, box := s.a.toward(s.b, max(tLon, tLat)), s.box()
	if tLon > tLat {
		near.Lat = tidy(at.Lat)
	} else {
		near.Lon = tidy(at.Lon)
	}
	return r.nearest(box.nearest(near))
}

// trimmed is the part of an area in a rectangle.
type trimmed struct {
	area   Area
	window *box
}

// ClipArea returns the part of an area that is in r.
func ClipArea(a Area, r Rect) Area { return &trimmed{a, newBox(r)} }

func (t *trimmed) Boxes() []Rect {
	var boxes []Rect
	for _, a := range t.area.Boxes() {
		for _, w := range t.window.Boxes() {
			if a.Intersects(w) {
				boxes = append(boxes, a.overlap(w))
			}
		}
	}
	return boxes
}

func (t *trimmed) ContainsPoint(p Point) bool {
	return t.window.ContainsPoint(p) && t.area.ContainsPoint(p)
}

func (t *trimmed) Relate(r Rect) Relation { return min(t.window.Relate(r), t.area.Relate(r)) }

func (t *trimmed) Covers(g Geometry) bool { return t.window.Covers(g) && t.area.Covers(g) }

func (t *trimmed) Intersects(g Geometry) bool {
	switch {
	case !t.window.Intersects(g) || !t.area.Intersects(g):
		return false
	case g.bare || t.window.Covers(g):
		return true
	}
	return t.area.Intersects(g.shape.within(t.window.rect))
}

func (t *trimmed) touches(s segment) bool { return t.Intersects(s.line()) }

// within is Clip for predicates: it keeps even the points at which s only touches r.
func (s *shape) within(r Rect) Geometry {
	windows := r.copiesOver(s.bounds)
	all := node{kind: kindGeometryCollection}
	s.root.eachPart(func(n *node) {
		if part, ok := n.clipped(windows); ok {
			all.children = append(append(all.children, part), clipPaths(n.paths, windows)...)
		}
	})
	return fromNode(all)
}

// grown cuts the area's outline and grows that. A buffer has no outline, so it
// and the window are grown apart, which overshoots where their borders meet.
func (t *trimmed) grown(meters float64) Area {
	if s := outlineOf(t); s != nil {
		return s.grown(meters)
	}
	return ClipArea(t.area.grown(meters), t.window.rect.grown(meters))
}

// outlineOf returns an area as a shape, or nil if it involves a buffer.
func outlineOf(a Area) *shape {
	switch a := a.(type) {
	case *shape:
		return a
	case *box:
		return a.shape
	case *circle:
		return FromCircle(a.origin.point, a.meters).shape
	case *trimmed:
		if s := outlineOf(a.area); s != nil && s.bounds != nowhere {
			return s.within(a.window.rect).shape
		}
	}
	return nil
}
