package collection

import (
	"bytes"
	"math"
	"sync"

	"latlng/internal/geo"
	"latlng/internal/rtree"
)

// Nearest yields the geometries within maxMeters of p, which may be +Inf:
// nearest first, and by id at equal distances. The distance to a shape is to
// its nearest part, and zero from inside it.
func (v *View) Nearest(p geo.Point, maxMeters float64, yield func(*Object) bool) {
	f := frontiers.Get().(*frontier)
	defer f.release()
	f.contents, f.origin, f.limit = v.contents, geo.NewOrigin(p), math.Inf(1)
	if !math.IsInf(maxMeters, 1) {
		f.limit = f.origin.KeyOf(maxMeters)
	}
	if root, ok := v.points.Tree().Root(); ok {
		f.push(candidate{ref: root.Ref, stage: pointNode})
	}
	if root, ok := v.shapeTree.Root(); ok {
		f.push(candidate{ref: root.Ref, stage: shapeNode})
	}
	for len(f.heap) > 0 {
		c := f.pop()
		if c.stage != measured {
			if v.stopped() {
				return
			}
			f.expand(c)
		} else if v.read(c.ref, &f.object); !yield(&f.object) {
			return
		}
	}
}

// A stage says what a candidate's ref is.
type stage uint8

const (
	pointNode stage = iota
	pointLeaf
	shapeNode
	shapeBox // the handle of a shape, measured only to its box
	measured // the handle of an object, at its true distance
)

type candidate struct {
	key   float64 // an Origin key; a lower bound until measured
	ref   uint32
	stage stage
}

// A frontier is the state of a best-first search.
type frontier struct {
	contents *contents
	origin   geo.Origin
	limit    float64
	heap     []candidate
	object   Object
}

var frontiers = sync.Pool{New: func() any { return new(frontier) }}

func (f *frontier) release() {
	*f = frontier{heap: f.heap[:0]}
	frontiers.Put(f)
}

func (f *frontier) expand(c candidate) {
	switch c.stage {
	case pointNode:
		f.pushEntries(f.contents.points.Tree().Node(c.ref), pointNode, pointLeaf)
	case shapeNode:
		f.pushEntries(f.contents.shapeTree.Node(c.ref), shapeNode, shapeBox)
	case pointLeaf:
		points, handles := f.contents.points.Leaf(c.ref)
		for i, p := range points {
			f.push(candidate{f.origin.Key(p), handles[i], measured})
		}
	default:
		f.contents.read(c.ref, &f.object)
		f.push(candidate{f.origin.ShapeKey(f.object.Geometry), c.ref, measured})
	}
}

func (f *frontier) pushEntries(node *rtree.Node, child, item stage) {
	if node.Bottom() {
		child = item
	}
	for _, e := range node.Entries() {
		f.push(candidate{f.origin.RectKey(wrapped(e.Box)), e.Ref, child})
	}
}

func (f *frontier) less(a, b candidate) bool {
	return a.key < b.key || a.key == b.key && f.winsTie(a, b)
}

// winsTie opens everything at a distance before any object there is yielded,
// so that all of those objects compete by id.
func (f *frontier) winsTie(a, b candidate) bool {
	if a.stage != measured || b.stage != measured {
		return a.stage < b.stage
	}
	return bytes.Compare(f.contents.id(a.ref), f.contents.id(b.ref)) < 0
}

func (f *frontier) push(c candidate) {
	if c.key > f.limit {
		return
	}
	f.heap = append(f.heap, c)
	i := len(f.heap) - 1
	for ; i > 0 && f.less(c, f.heap[(i-1)/2]); i = (i - 1) / 2 {
		f.heap[i] = f.heap[(i-1)/2]
	}
	f.heap[i] = c
}

func (f *frontier) pop() candidate {
	heap, n := f.heap, len(f.heap)-1
	first, last := heap[0], heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && f.less(heap[child+1], heap[child]) {
			child++
		}
		if !f.less(heap[child], last) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], f.heap = last, heap[:n]
	return first
}
