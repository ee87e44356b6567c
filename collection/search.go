package collection

import (
	"math/bits"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/rtree"
)

// A Mode says how a geometry must meet an area. Borders count as inside.
type Mode uint8

// The modes of a search.
const (
	Within     Mode = iota // all of the geometry is in the area
	Intersects             // some of it is
)

// Search yields the geometries that meet an area. Their order is arbitrary,
// but the same each time while the collection is unchanged.
func (v *View) Search(a geo.Area, m Mode, yield func(*Object) bool) {
	s := search{view: *v, area: a, boxes: a.Boxes(), mode: m}
	s.run(yield)
}

// Count returns how many objects Search would yield. It does not visit the
// parts of the index that lie wholly inside the area.
func (v *View) Count(a geo.Area, m Mode) int {
	s := search{view: *v, area: a, boxes: a.Boxes(), mode: m}
	s.run(nil)
	s.countBorder()
	return s.count
}

// Tally counts the geometries by the cells of a grid, each shape by its bounds.
func (v *View) Tally(g *rtree.Grid) {
	g.AddPoints(&v.points)
	g.AddBoxes(&v.shapeTree)
}

// A search walks both R-trees. Its methods take the yield function, which is
// nil when counting, and return false to end the walk. (As a field, yield
// would escape along with the area, and callers' closures would be allocated.)
type search struct {
	view   View
	area   geo.Area
	boxes  []geo.Rect // cover area
	mode   Mode
	object *Object
	found  batch
	count  int

	// Leaves that the area's border crosses wait here to be counted, so that they load together.
	border  [16]*rtree.Entry
	waiting int
}

func (s *search) run(yield func(*Object) bool) {
	s.object = pooledObject()
	defer returnObject(s.object)
	for _, tree := range [...]*rtree.Tree{s.view.points.Tree(), &s.view.shapeTree} {
		root, ok := tree.Root()
		if ok && s.touches(wrapped(root.Box)) && !s.walk(tree, root.Ref, false, yield) {
			return
		}
	}
}

// walk searches under a node; inside says that all of it is in the area.
func (s *search) walk(tree *rtree.Tree, ref uint32, inside bool, yield func(*Object) bool) bool {
	node, shapes := tree.Node(ref), tree == &s.view.shapeTree
	entries := node.Entries()
	hits := uint32(1)<<len(entries) - 1
	if !inside {
		hits = s.touching(node, shapes)
	}
	for ; hits != 0; hits &= hits - 1 {
		e, relation := &entries[bits.TrailingZeros32(hits)], geo.Inside
		if !inside {
			relation = s.relate(wrapped(e.Box))
		}
		more, whole := true, relation == geo.Inside
		switch {
		case relation == geo.Disjoint:
		case whole && yield == nil:
			s.count += int(e.Count)
		case yield == nil && node.Bottom() && !shapes:
			more = s.countLater(e)
		case s.view.stopped():
			more = false
		case !node.Bottom():
			more = s.walk(tree, e.Ref, whole, yield)
		case shapes:
			more = s.shape(e.Ref, whole, yield)
		default:
			more = s.leaf(e, whole, yield)
		}
		if !more {
			return false
		}
	}
	return true
}

// touching returns a bit for each entry of a node that touches the area's boxes.
func (s *search) touching(node *rtree.Node, shapes bool) (hits uint32) {
	if !shapes {
		for i := range s.boxes {
			hits |= node.Touching(&s.boxes[i])
		}
		return hits
	}
	for i, e := range node.Entries() {
		if s.touches(wrapped(e.Box)) {
			hits |= 1 << i
		}
	}
	return hits
}

func (s *search) touches(box geo.Rect) bool {
	for i := range s.boxes {
		if s.boxes[i].Intersects(box) {
			return true
		}
	}
	return false
}

// relate places a box that touches the area's boxes. The area is not asked
// about a box at least as large as its own, where it could seldom tell.
func (s *search) relate(box geo.Rect) geo.Relation {
	if own := &s.boxes[0]; len(s.boxes) == 1 &&
		box.Max.Lon-box.Min.Lon > own.Max.Lon-own.Min.Lon && box.Max.Lat-box.Min.Lat > own.Max.Lat-own.Min.Lat {
		return geo.Partial
	}
	return s.area.Relate(box)
}

// countLater adds a leaf to those that wait. That costs less than asking whether to stop, so it asks only when they are due.
func (s *search) countLater(leaf *rtree.Entry) bool {
	s.border[s.waiting] = leaf
	if s.waiting++; s.waiting < len(s.border) {
		return true
	}
	s.countBorder()
	return !s.view.stopped()
}

func (s *search) countBorder() {
	leaves := s.border[:s.waiting]
	s.view.points.PrefetchLeaves(leaves)
	for _, e := range leaves {
		points, _ := s.view.points.Leaf(e.Ref)
		s.count += bits.OnesCount64(geo.Sift(s.area, e.Box, points))
	}
	s.waiting = 0
}

func (s *search) leaf(e *rtree.Entry, inside bool, yield func(*Object) bool) bool {
	points, handles := s.view.points.Leaf(e.Ref)
	hits := uint64(1)<<len(points) - 1
	if !inside {
		hits = geo.Sift(s.area, e.Box, points)
	}
	for ; hits != 0; hits &= hits - 1 {
		i := bits.TrailingZeros64(hits)
		if s.found.add(handles[i], points[i]); s.found.size == batchCap && !s.flush(yield) {
			return false
		}
	}
	return s.flush(yield)
}

func (s *search) flush(yield func(*Object) bool) bool {
	return s.found.flush(s.view.contents, s.object, yield)
}

func (s *search) shape(handle uint32, inside bool, yield func(*Object) bool) bool {
	s.view.read(handle, s.object)
	if !inside && !s.matches(s.object.Geometry) {
		return true
	}
	s.count++
	return yield == nil || yield(s.object)
}

func (s *search) matches(g geo.Geometry) bool {
	if s.mode == Within {
		return s.area.Covers(g)
	}
	return s.area.Intersects(g)
}

// wrapped returns a box within ±180° that covers a box of shapes, which may
// reach ±360°. One that straddles the antimeridian becomes a band round the world.
func wrapped(box geo.Rect) geo.Rect {
	switch {
	case box.Min.Lon > 180:
		box.Min.Lon, box.Max.Lon = box.Min.Lon-360, box.Max.Lon-360
	case box.Max.Lon < -180:
		box.Min.Lon, box.Max.Lon = box.Min.Lon+360, box.Max.Lon+360
	case box.Min.Lon < -180 || box.Max.Lon > 180:
		box.Min.Lon, box.Max.Lon = -180, 180
	}
	return box
}
