package rtree

import (
	"math"
	"runtime"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/paged"
)

// leafCap is the size at which a leaf is regrouped. Sixteen such leaves fill
// one of the allocator's size classes.
const leafCap = 34

const _ = uint(geo.MaxSift - leafCap) // a search sifts a whole leaf at once

// A leaf holds the points whose keys fall in its range, in no order. The
// ranges of all leaves tile the curve, so every position has one home.
type leaf struct {
	from    key
	size    uint32 // below leafCap between operations
	before  key
	box     geo.Rect // tight; its entry in the tree has a copy
	handles [leafCap]uint32
	points  [leafCap]geo.Point
}

func (l *leaf) owns(k key) bool { return !k.Less(l.from) && k.Less(l.before) }

func (l *leaf) entry(ref uint32) Entry { return Entry{Box: l.box, Ref: ref, Count: l.size} }

func (l *leaf) tighten() {
	box := geo.Rect{Min: l.points[0], Max: l.points[0]}
	for _, p := range l.points[:l.size] {
		box.Min.Lon, box.Max.Lon = min(box.Min.Lon, p.Lon), max(box.Max.Lon, p.Lon)
		box.Min.Lat, box.Max.Lat = min(box.Min.Lat, p.Lat), max(box.Max.Lat, p.Lat)
	}
	l.box = box
}

// Points maps handles to positions, and indexes them. Handles should be
// dense, since they index an array. The zero value is empty.
type Points struct {
	tree      Tree              // its items are the leaves, keyed by from
	leaves    paged.Array[leaf] // dense, so that memory follows the number of points
	leafCount uint32
	places    paged.Array[uint32] // by handle: leaf*leafCap + position
}

// Attach makes s honour the pins of c. It comes before the first write.
func (s *Points) Attach(c *paged.Clock) {
	s.tree.Attach(c)
	s.leaves.Attach(c)
	s.places.Attach(c)
}

// Tree returns the index, for reading only. Its items refer to leaves.
func (s *Points) Tree() *Tree { return &s.tree }

// Leaf returns the parallel lists in the leaf that an item of the Tree refers to.
func (s *Points) Leaf(ref uint32) (points []geo.Point, handles []uint32) {
	l := s.leaves.At(ref)
	return l.points[:l.size], l.handles[:l.size]
}

// At returns the position of a handle that is present.
func (s *Points) At(handle uint32) geo.Point {
	ref, i := s.place(handle)
	l := s.leaves.At(ref)
	return l.points[:l.size][i] // the check also fetches the leaf's range, which a Move needs next
}

// Prefetch loads what At and Move will need for handles that are present, in two
// passes whose cache misses overlap.
func (s *Points) Prefetch(handles []uint32) {
	var touched float64
	for _, handle := range handles {
		touched += float64(*s.places.At(handle))
	}
	for _, handle := range handles {
		ref, i := s.place(handle)
		l := s.leaves.At(ref)
		touched += l.points[i].Lon + l.box.Max.Lat + float64(l.size+l.handles[i])
	}
	runtime.KeepAlive(touched)
}

// PrefetchLeaves loads the positions in some items of the Tree, whose cache misses then overlap.
func (s *Points) PrefetchLeaves(items []*Entry) {
	var touched uint64
	for _, e := range items {
		touched += s.leaves.At(e.Ref).touchPoints(e.Count)
	}
	runtime.KeepAlive(touched)
}

// PrefetchLeaf loads all of one item of the Tree, its handles too.
func (s *Points) PrefetchLeaf(e *Entry) {
	l := s.leaves.At(e.Ref)
	runtime.KeepAlive(uint64(l.handles[0]+l.handles[leafCap/2]) + l.touchPoints(e.Count))
}

// touchPoints is given the leaf's size, so that no load waits for it.
func (l *leaf) touchPoints(size uint32) uint64 {
	const pointsPerLine = 4
	touched := uint64(l.size)
	for i := uint32(0); i < size; i += pointsPerLine {
		touched += math.Float64bits(l.points[i].Lon)
	}
	return touched
}

func (s *Points) place(handle uint32) (ref, i uint32) {
	place := *s.places.At(handle)
	return place / leafCap, place % leafCap
}

func (s *Points) link(handle, ref, i uint32) { *s.places.Edit(handle) = ref*leafCap + i }

// Insert adds a handle that is absent.
func (s *Points) Insert(handle uint32, p geo.Point) { s.insert(keyOf(p, handle), p) }

func (s *Points) insert(k key, p geo.Point) {
	if s.leafCount == 0 {
		s.pack([]key{k}, key{}, endKey, nil, func(int) geo.Point { return p })
		return
	}
	ref := s.tree.extend(k, p)
	l := s.leaves.Edit(ref)
	l.points[l.size], l.handles[l.size] = p, k.Handle
	s.link(k.Handle, ref, l.size)
	include(&l.box, p)
	if l.size++; l.size == leafCap {
		s.regroup(ref)
	}
}

// Move changes the position of a handle that is present. A short move usually
// stays within its leaf and its leaf's box, and then touches nothing else.
func (s *Points) Move(handle uint32, to geo.Point) {
	ref, i := s.place(handle)
	l, k := s.leaves.Edit(ref), keyOf(to, handle)
	if !l.owns(k) {
		s.Delete(handle)
		s.insert(k, to)
		return
	}
	from, was := l.points[i], l.box
	l.points[i] = to
	if onEdge(&l.box, from) {
		l.tighten()
	} else {
		include(&l.box, to)
	}
	if l.box != was {
		s.tree.revise(&s.tree.root, l.from, &l.box, 0)
	}
}

// Delete removes a handle that is present.
func (s *Points) Delete(handle uint32) {
	ref, i := s.place(handle)
	l := s.leaves.Edit(ref)
	if l.size == 1 { // only a sole leaf gets this small
		s.tree.remove(l.from, l.entry(ref))
		s.leafCount = 0
		return
	}
	gone := l.points[i]
	l.size--
	l.points[i], l.handles[i] = l.points[l.size], l.handles[l.size]
	s.link(l.handles[i], ref, i)
	if onEdge(&l.box, gone) {
		l.tighten()
	}
	s.tree.revise(&s.tree.root, l.from, &l.box, 1)
	if l.size < leafMin && s.leafCount > 1 {
		s.regroup(ref)
	}
}
