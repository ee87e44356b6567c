package collection

import (
	"bytes"
	"math"
	"slices"
	"sync"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/rtree"
)

// Nearest yields the geometries within maxMeters of p, which may be +Inf:
// nearest first, and by id at equal distances. The distance to a shape is to
// its nearest part, and zero from inside it.
func (v *View) Nearest(p geo.Point, maxMeters float64, yield func(*Object) bool) {
	v.NearestExpecting(1, p, maxMeters, yield)
}

// NearestExpecting is Nearest for a caller that is likely to take at least so many. They are then
// fetched from memory together.
func (v *View) NearestExpecting(expected int, p geo.Point, maxMeters float64, yield func(*Object) bool) {
	if maxMeters < 0 {
		return
	}
	f := frontiers.Get().(*frontier)
	defer f.release()
	f.contents, f.origin = v.contents, geo.NewOrigin(p)
	f.limit = distanceOf(f.origin.KeyOf(maxMeters))
	if root, ok := v.points.Tree().Root(); ok {
		f.open(pointNode, root.Ref)
	}
	if root, ok := v.shapeTree.Root(); ok {
		f.open(shapeNode, root.Ref)
	}
	for steps := 0; len(f.heap) > 0; {
		c := f.takeNearest()
		if c.kind >= aShape {
			expected--
			if f.found.add(f.resolve(c)); (f.found.size == batchCap || expected == 0) && !f.flush(yield) {
				return
			}
			continue
		}
		if (c.kind == shapeNode || steps%pointSteps == 0) && v.stopped() {
			return
		}
		if steps++; c.kind == pointLeaf { // it ties with another, so their ids decide
			c.kind = aPoint
			f.push(c)
			continue
		}
		// Opening costs more than yielding, which may now be all that the caller needs.
		if expected <= 0 && !f.flush(yield) {
			return
		}
		f.openNearest(c)
	}
	f.flush(yield)
}

// pointSteps is how many steps among points are worth a call of stop. One shape can cost far more.
const pointSteps = 16

// A distance is the bits of an Origin key. Keys are never negative, so the
// bits sort as the keys do, and integers can be compared without branching.
type distance uint64

// taken marks a member of a group that has left it.
const taken = distance(math.MaxUint64)

func distanceOf(key float64) distance { return distance(math.Float64bits(math.Abs(key))) }

// A kind says what a candidate's ref is. Groups sort before objects.
type kind uint8

const (
	pointNode kind = iota
	shapeNode
	pointLeaf
	aShape // ref is its handle
	aPoint // ref is its leaf
)

// A candidate is an object, or a group: what remains of an opened node or leaf.
// Most members of a group are never reached, so it enters the heap as one, at
// the distance of its nearest member, and gives them up one at a time.
type candidate struct {
	distance distance
	ref      uint32
	first    uint32 // where a group's members start in frontier.members
	size     uint8  // of a group
	member   uint8  // a group's nearest, or a point's place in its leaf
	kind     kind
}

// A frontier is the state of a best-first search.
type frontier struct {
	contents *contents
	origin   geo.Origin
	limit    distance
	heap     []candidate
	members  []distance // to points, and lower bounds for boxes
	found    batch
	object   Object
}

var frontiers = sync.Pool{New: func() any { return new(frontier) }}

func (f *frontier) release() {
	*f = frontier{heap: f.heap[:0], members: f.members[:0]}
	frontiers.Put(f)
}

func (f *frontier) flush(yield func(*Object) bool) bool {
	return f.found.flush(f.contents, &f.object, yield)
}

func (f *frontier) node(k kind, ref uint32) *rtree.Node {
	if k == pointNode {
		return f.contents.points.Tree().Node(ref)
	}
	return f.contents.shapeTree.Node(ref)
}

// open measures the members of a node or leaf, and adds it as a group.
func (f *frontier) open(k kind, ref uint32) {
	first := len(f.members)
	if k == pointLeaf {
		points, _ := f.contents.points.Leaf(ref)
		members := f.reserve(len(points))
		for i, p := range points {
			members[i] = distanceOf(f.origin.Key(p))
		}
	} else {
		entries := f.node(k, ref).Entries()
		members := f.reserve(len(entries))
		for i := range entries {
			members[i] = distanceOf(f.origin.RectKey(entries[i].Box))
		}
	}
	group := candidate{kind: k, ref: ref, first: uint32(first), size: uint8(len(f.members) - first)}
	f.findNearest(&group)
	f.push(group)
}

func (f *frontier) reserve(n int) []distance {
	first := len(f.members)
	f.members = slices.Grow(f.members, n)[:first+n]
	return f.members[first:]
}

// openNearest follows the nearest entry of a node.
func (f *frontier) openNearest(group candidate) {
	node := f.node(group.kind, group.ref)
	entry := &node.Entries()[group.member]
	switch ref := entry.Ref; {
	case !node.Bottom():
		f.open(group.kind, ref)
	case group.kind == pointNode:
		f.contents.points.PrefetchLeaf(entry)
		f.open(pointLeaf, ref)
	default:
		f.contents.read(ref, &f.object)
		f.push(candidate{distance: distanceOf(f.origin.ShapeKey(f.object.Geometry)), ref: ref, kind: aShape})
	}
}

// takeNearest returns the first candidate, and leaves in the heap what remains of its group.
// A leaf's member that is nearer than all that remains comes back as a point.
func (f *frontier) takeNearest() candidate {
	c := f.heap[0]
	rest := candidate{distance: taken}
	if c.kind < aShape {
		f.members[c.first+uint32(c.member)], rest = taken, c
		f.findNearest(&rest)
	}
	if last := len(f.heap) - 1; rest.distance > f.limit {
		rest, f.heap = f.heap[last], f.heap[:last]
	}
	if len(f.heap) > 0 {
		f.replaceFirst(rest)
	}
	if c.kind == pointLeaf && (len(f.heap) == 0 || c.distance < f.heap[0].distance) {
		c.kind = aPoint
	}
	return c
}

func (f *frontier) findNearest(group *candidate) {
	nearest, member := taken, 0
	for i, d := range f.members[group.first:][:group.size] {
		if d < nearest {
			nearest, member = d, i
		}
	}
	group.distance, group.member = nearest, uint8(member)
}

// resolve returns an object's handle and, for a point, its position.
func (f *frontier) resolve(c candidate) (uint32, geo.Point) {
	if c.kind == aShape {
		return c.ref, geo.Point{}
	}
	points, handles := f.contents.points.Leaf(c.ref)
	return handles[c.member], points[c.member]
}

func (f *frontier) less(a, b *candidate) bool {
	return a.distance < b.distance || a.distance == b.distance && f.winsTie(a, b)
}

// winsTie empties every group at a distance before any object there is
// yielded, so that all of those objects compete by id.
func (f *frontier) winsTie(a, b *candidate) bool {
	if a.kind < aShape || b.kind < aShape {
		return a.kind < b.kind
	}
	first, _ := f.resolve(*a)
	second, _ := f.resolve(*b)
	return bytes.Compare(f.contents.id(first), f.contents.id(second)) < 0
}

func (f *frontier) push(c candidate) {
	if c.distance > f.limit {
		return
	}
	f.heap = append(f.heap, c)
	i := len(f.heap) - 1
	for ; i > 0 && f.less(&c, &f.heap[(i-1)/2]); i = (i - 1) / 2 {
		f.heap[i] = f.heap[(i-1)/2]
	}
	f.heap[i] = c
}

func (f *frontier) replaceFirst(c candidate) {
	heap, i := f.heap, 0
	for child := 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && f.less(&heap[child+1], &heap[child]) {
			child++
		}
		if !f.less(&heap[child], &c) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = c
}
