package rtree

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/radix"
)

const (
	leafMin   = 16 // a leaf that shrinks below this is regrouped
	leafFill  = 29 // packing aims at no more than this
	leafSlack = 2  // how far each end of a packed leaf may stray from an even cut

	// window is how many adjacent leaves a regrouping shares points among.
	// Three keep leaves about three-quarters full; plain splits would give 60%.
	window = 3
)

// Load fills an empty set with n handles, much faster than inserting them.
func (s *Points) Load(n int, handles iter.Seq[uint32], position func(handle uint32) geo.Point) {
	keys := make([]key, 0, n)
	for handle := range handles {
		keys = append(keys, keyOf(position(handle), handle))
	}
	radix.Sort(keys)
	s.pack(keys, key{}, endKey, nil, func(i int) geo.Point { return position(keys[i].Handle) })
}

// regroup dissolves a full or underfull leaf, and its neighbours on the curve,
// into as many leaves as their points need.
func (s *Points) regroup(ref uint32) {
	var (
		refBuffer [window]uint32
		keyBuffer [window * leafCap]key
		points    [window * leafCap]geo.Point
	)
	refs, keys := s.appendWindow(refBuffer[:0], ref), keyBuffer[:0]
	from, before := s.leaves.At(refs[0]).from, s.leaves.At(refs[len(refs)-1]).before
	for _, ref := range refs {
		l, start := s.leaves.At(ref), len(keys)
		keys = keys[:start+int(l.size)]
		l.sortInto(keys[start:], points[start:])
		s.tree.remove(l.from, l.entry(ref))
	}
	slices.Sort(refs)
	unused := s.pack(keys, from, before, refs, func(i int) geo.Point { return points[i] })
	for _, ref := range slices.Backward(unused) {
		s.discard(ref)
	}
}

// sortInto fills keys and points with the leaf's, in the order of the curve. They come in a few
// sorted runs, since a leaf is packed in order, so an insertion sort moves little.
func (l *leaf) sortInto(keys []key, points []geo.Point) {
	var k key
	for i, p := range l.points[:l.size] {
		if i == 0 || p != l.points[i-1] { // objects at one depot share their place on the curve
			k = keyOf(p, 0)
		}
		k.Handle = l.handles[i]
		at := i
		for ; at > 0 && k.Less(keys[at-1]); at-- {
			keys[at], points[at] = keys[at-1], points[at-1]
		}
		keys[at], points[at] = k, p
	}
}

// appendWindow appends a leaf and its neighbours, in the order of the curve.
func (s *Points) appendWindow(refs []uint32, ref uint32) []uint32 {
	l := s.leaves.At(ref)
	if l.from != (key{}) {
		refs = append(refs, s.tree.floor(previous(l.from)))
	}
	refs = append(refs, ref)
	if l.before != endKey {
		refs = append(refs, s.tree.floor(l.before))
	}
	return refs
}

// pack shares sorted keys evenly among leaves that tile a range of the curve.
// It fills the spare leaves before making any, and returns those left over.
func (s *Points) pack(keys []key, from, before key, spare []uint32, point func(i int) geo.Point) []uint32 {
	count := (len(keys) + leafFill - 1) / leafFill
	for made, start := 1, 0; made <= count; made++ {
		end, limit := len(keys), before
		if made < count {
			end = bestCut(keys, int(int64(len(keys))*int64(made)/int64(count)), leafSlack)
			limit = between(keys[end-1], keys[end])
		}
		ref := s.leafCount
		if len(spare) > 0 {
			ref, spare = spare[0], spare[1:]
		} else {
			s.leafCount++
		}
		l := s.leaves.Edit(ref)
		l.from, l.before, l.size = from, limit, uint32(end-start)
		for i, k := range keys[start:end] {
			l.points[i], l.handles[i] = point(start+i), k.Handle
		}
		l.tighten()
		s.enter(ref)
		start, from = end, limit
	}
	return spare
}

// enter links a leaf's points to it, and adds it to the tree.
func (s *Points) enter(ref uint32) {
	l := s.leaves.At(ref)
	for i, handle := range l.handles[:l.size] {
		s.link(handle, ref, uint32(i))
	}
	s.tree.insert(l.from, l.entry(ref))
}

// discard closes the gap that a dissolved leaf left, with the last leaf.
func (s *Points) discard(ref uint32) {
	s.leafCount--
	if ref != s.leafCount {
		last := *s.leaves.At(s.leafCount)
		s.tree.remove(last.from, last.entry(s.leafCount))
		*s.leaves.Edit(ref) = last
		s.enter(ref)
	}
	s.leaves.Trim(s.leafCount)
}

// between returns the key on the coarsest grid line above a and at most b.
func between(a, b key) key {
	if a.Bits == b.Bits {
		return b
	}
	fine := bits.Len64(a.Bits^b.Bits) - 1
	return key{Bits: b.Bits >> fine << fine}
}

func previous(k key) key {
	if k.Handle == 0 {
		return key{Bits: k.Bits - 1, Handle: math.MaxUint32}
	}
	return key{Bits: k.Bits, Handle: k.Handle - 1}
}
