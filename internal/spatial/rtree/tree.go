// Package rtree indexes boxes and points, which it knows by 32-bit handles.
//
// The trees are Hilbert R-trees: B+ trees ordered along a Hilbert curve, whose
// entries also carry a tight bounding box and the number of items below. An
// item's place depends only on where it is, never on the order of arrival, so
// a tree whose items have moved for months is as good as a new one. Insertion
// and deletion follow a single path, however many boxes overlap.
//
// A [Tree] holds boxes. [Points] holds points in leaves that it indexes with a
// Tree. Both are free of pointers and are snapshotted as package paged describes.
package rtree

import (
	"math/bits"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/paged"
)

// A Tree is a set of boxes with handles. The zero value is empty.
type Tree struct {
	nodes paged.Pool[Node]
	root  Entry // meaningless while there are no nodes
}

// Attach makes t honour the pins of c. It comes before the first write.
func (t *Tree) Attach(c *paged.Clock) { t.nodes.Attach(c) }

// Root returns the entry for the top node; ok is false if t is empty.
func (t *Tree) Root() (root Entry, ok bool) { return t.root, t.nodes.Len() > 0 }

// Node returns the node that the root, or an entry above the bottom, refers to.
func (t *Tree) Node(ref uint32) *Node { return t.nodes.At(ref) }

// Insert adds a box. A handle may have several.
func (t *Tree) Insert(box geo.Rect, handle uint32) {
	t.insert(keyOf(box.Center(), handle), Entry{Box: box, Ref: handle, Count: 1})
}

// Delete removes a box that was inserted with this handle, if there is one.
func (t *Tree) Delete(box geo.Rect, handle uint32) {
	t.remove(keyOf(box.Center(), handle), Entry{Box: box, Ref: handle, Count: 1})
}

// Append adds to dst the handle of each box that touches box.
func (t *Tree) Append(dst []uint32, box geo.Rect) []uint32 {
	if root, ok := t.Root(); ok && root.Box.Intersects(box) {
		return t.appendBelow(dst, root.Ref, &box)
	}
	return dst
}

func (t *Tree) appendBelow(dst []uint32, ref uint32, box *geo.Rect) []uint32 {
	n := t.Node(ref)
	for hits := n.Touching(box); hits != 0; hits &= hits - 1 {
		if child := n.entries[bits.TrailingZeros32(hits)].Ref; n.bottom {
			dst = append(dst, child)
		} else {
			dst = t.appendBelow(dst, child, box)
		}
	}
	return dst
}

// Each calls visit for every box that touches box. Unlike Append, it tells where each one is.
func (t *Tree) Each(box geo.Rect, visit func(item geo.Rect, handle uint32)) {
	if root, ok := t.Root(); ok {
		t.eachBelow(t.Node(root.Ref), &box, visit)
	}
}

func (t *Tree) eachBelow(n *Node, box *geo.Rect, visit func(geo.Rect, uint32)) {
	for i := range n.Entries() {
		switch e := &n.entries[i]; {
		case !e.Box.Intersects(*box):
		case n.bottom:
			visit(e.Box, e.Ref)
		default:
			t.eachBelow(t.Node(e.Ref), box, visit)
		}
	}
}

// summary returns the key and entry that stand for a node in its parent.
func (t *Tree) summary(ref uint32) (key, Entry) {
	n := t.Node(ref)
	e := Entry{Box: n.box(), Ref: ref}
	for i := range n.Entries() {
		e.Count += n.entries[i].Count
	}
	return n.keys[0], e
}

// refresh brings entry i of a node up to date with the child it refers to.
func (t *Tree) refresh(ref uint32, i int) {
	n := t.nodes.Edit(ref)
	n.keys[i], n.entries[i] = t.summary(n.entries[i].Ref)
}

func (t *Tree) insert(k key, e Entry) {
	if t.nodes.Len() == 0 {
		t.root.Ref = t.nodes.Add(Node{bottom: true})
	} else if t.Node(t.root.Ref).size == maxEntries {
		t.root.Ref = t.nodes.Add(Node{size: 1, entries: [maxEntries]Entry{t.root}})
		t.split(t.root.Ref, 0)
	}
	t.insertBelow(t.root.Ref, k, e)
	_, t.root = t.summary(t.root.Ref)
}

// insertBelow adds an item under a node that has room, splitting full nodes on the way down.
func (t *Tree) insertBelow(ref uint32, k key, e Entry) {
	n := t.nodes.Edit(ref)
	if n.bottom {
		n.insert(n.rank(k), k, e)
		return
	}
	i := n.floor(k)
	if t.Node(n.entries[i].Ref).size == maxEntries {
		t.split(ref, i)
		n = t.nodes.Edit(ref)
		i = n.floor(k)
	}
	child := &n.entries[i]
	child.Box, child.Count = child.Box.Union(e.Box), child.Count+e.Count
	if k.Less(n.keys[i]) {
		n.keys[i] = k
	}
	t.insertBelow(child.Ref, k, e)
}

// split divides child i of a node that has room for one more.
func (t *Tree) split(ref uint32, i int) {
	leftRef := t.Node(ref).entries[i].Ref
	rightRef := t.nodes.Add(Node{bottom: t.Node(leftRef).bottom})
	left := t.nodes.Edit(leftRef)
	shift(left, t.nodes.Edit(rightRef), bestCut(left.keys[:], maxEntries/2, splitSlack))
	t.refresh(ref, i)
	k, e := t.summary(rightRef)
	t.nodes.Edit(ref).insert(i+1, k, e)
}

func (t *Tree) remove(k key, e Entry) {
	if t.nodes.Len() == 0 || !t.removeBelow(t.root.Ref, k, e) {
		return
	}
	ref := t.root.Ref
	switch n := t.Node(ref); {
	case n.size == 0:
		t.nodes.Free(ref)
	case n.size == 1 && !n.bottom:
		t.root = n.entries[0]
		t.nodes.Free(ref)
	default:
		_, t.root = t.summary(ref)
	}
}

// removeBelow deletes an item under a node, and reports whether it was there.
func (t *Tree) removeBelow(ref uint32, k key, e Entry) bool {
	n := t.Node(ref)
	// Boxes with one handle and one centre share a key, so look back over equal keys.
	for i := n.rank(k) - 1; i >= 0; i-- {
		if n.bottom && n.entries[i] == e {
			t.nodes.Edit(ref).remove(i)
			return true
		}
		if !n.bottom && t.removeBelow(n.entries[i].Ref, k, e) {
			t.repair(ref, i)
			return true
		}
		if n.keys[i] != k {
			break
		}
	}
	return false
}

// repair follows a removal under child i. If that left the child underfull,
// it is merged with a sibling or takes entries from it.
func (t *Tree) repair(ref uint32, i int) {
	n := t.nodes.Edit(ref)
	if t.Node(n.entries[i].Ref).size >= minEntries {
		t.refresh(ref, i)
		return
	}
	i = max(i-1, 0)
	rightRef := n.entries[i+1].Ref
	left, right := t.nodes.Edit(n.entries[i].Ref), t.nodes.Edit(rightRef)
	if total := int(left.size + right.size); total < maxEntries {
		shift(left, right, total)
		n.remove(i + 1)
		t.nodes.Free(rightRef)
	} else {
		shift(left, right, total/2)
		t.refresh(ref, i+1)
	}
	t.refresh(ref, i)
}

// floor returns the Ref of the last item whose key is at most k.
func (t *Tree) floor(k key) uint32 {
	for ref := t.root.Ref; ; {
		n := t.Node(ref)
		if ref = n.entries[n.floor(k)].Ref; n.bottom {
			return ref
		}
	}
}

// extend counts p into the last item whose key is at most k, and returns its Ref.
func (t *Tree) extend(k key, p geo.Point) uint32 {
	for e, bottom := &t.root, false; ; {
		include(&e.Box, p)
		e.Count++
		if bottom {
			return e.Ref
		}
		n := t.nodes.Edit(e.Ref)
		e, bottom = &n.entries[n.floor(k)], n.bottom
	}
}

// revise gives the item with key k, which is under parent, a new box, and
// takes lost from its count.
func (t *Tree) revise(parent *Entry, k key, box *geo.Rect, lost uint32) {
	n := t.nodes.Edit(parent.Ref)
	e := &n.entries[n.floor(k)]
	was := e.Box
	if n.bottom {
		e.Box, e.Count = *box, e.Count-lost
	} else {
		t.revise(e, k, box, lost)
	}
	parent.Count -= lost
	switch {
	case e.Box == was:
	case leavesEdge(&was, &e.Box, &parent.Box):
		parent.Box = n.box()
	default:
		parent.Box = parent.Box.Union(e.Box)
	}
}
