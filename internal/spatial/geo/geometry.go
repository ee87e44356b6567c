package geo

import (
	"sync/atomic"
	"unsafe"
)

// Geometry is an immutable GeoJSON object. A bare point allocates nothing, and
// the zero value has no position.
type Geometry struct {
	point      Point
	z          float64
	bare, hasZ bool
	shape      *shape // nil for a bare point and for the zero value
}

// A shape is any geometry but a bare point. Its places are those of its figure
// and of its circles.
type shape struct {
	root    node
	figure  figure
	circles []*circle
	// circleIndex is the indexOf their bounds.
	circleIndex *figure
	bounds      Rect // nowhere if it has no position

	text atomic.Pointer[[]byte] // see KeepJSON
}

type kind uint8

const (
	kindPoint kind = iota
	kindLineString
	kindPolygon
	kindMultiPoint
	kindMultiLineString
	kindMultiPolygon
	kindGeometryCollection
	kindFeatureCollection
	kindFeature
)

// kinds has each kind's GeoJSON name, and the member that holds its content.
var kinds = [...]struct{ name, content string }{
	kindPoint:              {"Point", "coordinates"},
	kindLineString:         {"LineString", "coordinates"},
	kindPolygon:            {"Polygon", "coordinates"},
	kindMultiPoint:         {"MultiPoint", "coordinates"},
	kindMultiLineString:    {"MultiLineString", "coordinates"},
	kindMultiPolygon:       {"MultiPolygon", "coordinates"},
	kindGeometryCollection: {"GeometryCollection", "geometries"},
	kindFeatureCollection:  {"FeatureCollection", "features"},
	kindFeature:            {"Feature", "geometry"},
}

// multi converts between the three simple kinds and their Multi forms.
const multi = kindMultiPoint - kindPoint

// A node is one GeoJSON object, or one part of a Multi geometry.
type node struct {
	kind     kind
	single   bool      // an empty Point, LineString or Polygon: it is held as the empty Multi kind, and differs only in name
	extras   uint8     // values after the latitude in each position: 0, 1 or 2
	paths    [][]Point // of a simple kind: the point, the line, or the rings
	extra    []float64 // extras values for each position of paths
	children []node    // of the other kinds; a Feature has one, or none for null
	members  string    // the other members as a minified object, or ""
	circle   *circle   // of a Circle Feature, whose child is the centre
}

func (n *node) simple() bool { return n.kind <= kindPolygon }

func (n *node) typeName() string {
	if n.single {
		return kinds[n.kind-multi].name
	}
	return kinds[n.kind].name
}

// each visits n and all the nodes below it.
func (n *node) each(visit func(*node)) {
	visit(n)
	for i := range n.children {
		n.children[i].each(visit)
	}
}

// eachPart visits the points, lines, polygons and circles that make up n.
func (n *node) eachPart(visit func(*node)) {
	if n.simple() || n.circle != nil {
		visit(n)
		return
	}
	for i := range n.children {
		n.children[i].eachPart(visit)
	}
}

func pathNode(k kind, points ...Point) node { return node{kind: k, paths: [][]Point{points}} }

func fromNode(root node) Geometry {
	if root.kind == kindPoint && root.members == "" && root.extras < 2 {
		if root.extras == 1 {
			return FromPointZ(root.paths[0][0], root.extra[0])
		}
		return FromPoint(root.paths[0][0])
	}
	s := &shape{root: root}
	s.root.eachPart(func(n *node) {
		switch {
		case n.circle != nil:
			s.circles = append(s.circles, n.circle)
		case n.kind == kindPolygon:
			s.figure.addPolygon(n.paths)
		default:
			s.figure.addPath(n.paths[0], noPolygon)
		}
	})
	s.figure.index()
	s.bounds = s.figure.bounds
	var boxes []Rect
	for _, c := range s.circles {
		s.bounds, boxes = s.bounds.Union(c.bounds), append(boxes, c.bounds)
	}
	s.circleIndex = indexOf(boxes)
	return Geometry{shape: s}
}

// FromPoint returns a bare point. It trusts p to be valid.
func FromPoint(p Point) Geometry { return Geometry{point: p, bare: true} }

// FromPointZ returns a bare point with a height. It trusts both to be valid.
func FromPointZ(p Point, z float64) Geometry {
	return Geometry{point: p, z: z, bare: true, hasZ: true}
}

// FromBounds validates a box to store, and returns it as a Polygon.
func FromBounds(r Rect) (Geometry, error) {
	var err error
	if r.Min, err = r.Min.validated(360); err != nil {
		return Geometry{}, err
	}
	if r.Max, err = r.Max.validated(360); err != nil {
		return Geometry{}, err
	}
	if r.Min.Lon > r.Max.Lon || r.Min.Lat > r.Max.Lat {
		return Geometry{}, errInverted
	}
	return fromNode(pathNode(kindPolygon, r.ring()...)), nil
}

// FromRect returns the Polygon of a box to search, which may overshoot the world.
func FromRect(r Rect) Geometry { return fromNode(pathNode(kindPolygon, r.folded().ring()...)) }

// Bare returns the position of a Point that has no other members.
func (g Geometry) Bare() (p Point, z float64, hasZ, ok bool) { return g.point, g.z, g.hasZ, g.bare }

// Empty reports whether g has no position, like a Feature with a null geometry.
func (g Geometry) Empty() bool { return !g.bare && (g.shape == nil || g.shape.bounds == nowhere) }

// Bounds returns the box around g, whose longitudes may reach ±360. It is zero
// for an empty geometry.
func (g Geometry) Bounds() Rect {
	if g.bare || g.Empty() {
		return Rect{g.point, g.point}
	}
	return g.shape.bounds
}

// AppendBoxes appends the bounds as disjoint boxes within ±180: none for an
// empty geometry, and two for a shape that reaches 180°.
func (g Geometry) AppendBoxes(dst []Rect) []Rect {
	switch {
	case g.bare:
		return append(dst, g.Bounds())
	case g.Empty():
		return dst
	}
	return g.shape.bounds.appendWrapped(dst)
}

// Center returns the middle of the bounds, or of a circle, as a valid point.
func (g Geometry) Center() Point {
	switch {
	case g.shape == nil:
		return g.point
	case g.shape.root.circle != nil:
		return g.shape.root.circle.origin.point
	}
	return g.Bounds().Center().wrapped()
}

// Z returns the height of a Point, or of a Feature that is one, and otherwise 0.
func (g Geometry) Z() float64 {
	if g.shape == nil {
		return g.z
	}
	n := &g.shape.root
	for n.kind == kindFeature && len(n.children) == 1 {
		n = &n.children[0]
	}
	if n.kind == kindPoint && n.extras > 0 {
		return n.extra[0]
	}
	return 0
}

// Type returns the GeoJSON type, or "" for the zero value.
func (g Geometry) Type() string {
	switch {
	case g.bare:
		return kinds[kindPoint].name
	case g.shape == nil:
		return ""
	}
	return g.shape.root.typeName()
}

// Members returns a JSON object of the id, properties and foreign members, or
// "" if there are none.
func (g Geometry) Members() string {
	if g.shape == nil {
		return ""
	}
	return g.shape.root.members
}

// NumPoints counts the positions.
func (g Geometry) NumPoints() int {
	if g.bare {
		return 1
	}
	count := 0
	if g.shape != nil {
		g.shape.root.each(func(n *node) {
			for _, path := range n.paths {
				count += len(path)
			}
		})
	}
	return count
}

// Size estimates the heap bytes behind g. It never changes.
func (g Geometry) Size() int {
	if g.shape == nil {
		return 0
	}
	size := int(unsafe.Sizeof(shape{})) + g.shape.figure.size() + len(g.shape.circles)*int(unsafe.Sizeof(circle{}))
	size += g.shape.circleIndex.size()
	g.shape.root.each(func(n *node) {
		size += len(n.members) + 8*cap(n.extra) + cap(n.children)*int(unsafe.Sizeof(*n))
		for _, path := range n.paths {
			size += int(unsafe.Sizeof(path)) + cap(path)*int(unsafe.Sizeof(Point{}))
		}
	})
	return size
}
