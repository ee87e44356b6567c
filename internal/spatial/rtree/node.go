package rtree

import "latlng/internal/spatial/geo"

const (
	maxEntries = 18 // a Node just fits a kilobyte
	minEntries = 6  // of every node but the root
	splitSlack = maxEntries/2 - minEntries
)

// An Entry stands for a node or, in a bottom node, for an item.
type Entry struct {
	Box   geo.Rect // tight
	Ref   uint32   // a node, a box's handle, or a leaf of points
	Count uint32   // the boxes or points that it stands for
}

// A Node is a short list of entries in the order of the curve.
type Node struct {
	size    int32
	bottom  bool
	keys    [maxEntries]key // ascending; each is the least key under its entry
	entries [maxEntries]Entry
}

// Bottom reports whether the entries of n are items rather than nodes.
func (n *Node) Bottom() bool { return n.bottom }

// Entries returns the entries of n, for reading only.
func (n *Node) Entries() []Entry { return n.entries[:n.size] }

// Touching returns a bit for each entry that touches box. It does not branch
// on the boxes, whose sides fall too unpredictably for that to be quick.
func (n *Node) Touching(box *geo.Rect) (hits uint32) {
	for i := range n.Entries() {
		b := &n.entries[i].Box
		hit := bit(b.Min.Lon <= box.Max.Lon) & bit(box.Min.Lon <= b.Max.Lon) & bit(b.Min.Lat <= box.Max.Lat) & bit(box.Min.Lat <= b.Max.Lat)
		hits |= hit << (i & 31)
	}
	return hits
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// rank returns how many keys are at most k.
func (n *Node) rank(k key) int {
	above := 0
	for _, other := range n.keys[:n.size] {
		above += k.Below(other)
	}
	return int(n.size) - above
}

// floor returns the entry under which k belongs.
func (n *Node) floor(k key) int { return max(n.rank(k)-1, 0) }

func (n *Node) insert(i int, k key, e Entry) {
	copy(n.keys[i+1:], n.keys[i:n.size])
	copy(n.entries[i+1:], n.entries[i:n.size])
	n.keys[i], n.entries[i] = k, e
	n.size++
}

func (n *Node) remove(i int) {
	copy(n.keys[i:], n.keys[i+1:n.size])
	copy(n.entries[i:], n.entries[i+1:n.size])
	n.size--
}

func (n *Node) box() geo.Rect {
	box := n.entries[0].Box
	for i := range n.Entries() {
		box = box.Union(n.entries[i].Box)
	}
	return box
}

// shift moves entries between adjacent nodes until left has size of them.
func shift(left, right *Node, size int) {
	for int(left.size) < size {
		left.insert(int(left.size), right.keys[0], right.entries[0])
		right.remove(0)
	}
	for int(left.size) > size {
		left.size--
		right.insert(0, left.keys[left.size], left.entries[left.size])
	}
}

// include grows box to hold p.
func include(box *geo.Rect, p geo.Point) {
	if !box.ContainsPoint(p) {
		*box = box.Union(geo.Rect{Min: p, Max: p})
	}
}

// onEdge reports whether p helps to hold box open.
func onEdge(box *geo.Rect, p geo.Point) bool {
	return p.Lon == box.Min.Lon || p.Lon == box.Max.Lon || p.Lat == box.Min.Lat || p.Lat == box.Max.Lat
}

// leavesEdge reports whether a box that changed from was to now left an edge of outer.
func leavesEdge(was, now, outer *geo.Rect) bool {
	return was.Min.Lon == outer.Min.Lon && now.Min.Lon > was.Min.Lon ||
		was.Min.Lat == outer.Min.Lat && now.Min.Lat > was.Min.Lat ||
		was.Max.Lon == outer.Max.Lon && now.Max.Lon < was.Max.Lon ||
		was.Max.Lat == outer.Max.Lat && now.Max.Lat < was.Max.Lat
}
