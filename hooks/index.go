package hooks

import (
	"math/bits"
	"runtime"
	"slices"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/rtree"
)

// An index holds the boxes of a collection's zones twice. The R-tree answers any search. The grid
// answers those of a point or a short move several times faster, since the tree has to descend
// through every node that overlaps there.
//
// Each level of the grid has square cells, a quarter as wide as those of the level before. A box is
// listed at the finest level whose cells are at least as large, and so in at most four of them.
// Cells are hashed to buckets, and those that collide share one: each listing is tested anyway.
type index struct {
	tree    rtree.Tree
	boxes   int
	buckets [][]listing     // a power of two of them, and at least one for each box
	atLevel [gridLevels]int // how many boxes each level has
	levels  uint32          // a bit for each level that has any
}

// gridLevels takes cells from 512° down to about 3 m.
const gridLevels = 13

type listing struct {
	box    roughBox
	handle uint32
}

// A roughBox is a box at half the precision. Rounding keeps order, so boxes that touch still do.
type roughBox struct{ west, south, east, north float32 }

func roughly(b geo.Rect) roughBox {
	return roughBox{float32(b.Min.Lon), float32(b.Min.Lat), float32(b.Max.Lon), float32(b.Max.Lat)}
}

func cellsPerDegree(level int) float64 { return float64(int64(1)<<(2*level)) / 512 }

// fits reports whether a box is no larger than the cells of a level.
func fits(b geo.Rect, level int) bool {
	return max(b.Max.Lon-b.Min.Lon, b.Max.Lat-b.Min.Lat)*cellsPerDegree(level) <= 1
}

func levelOf(b geo.Rect) int {
	level := gridLevels - 1
	for level > 0 && !fits(b, level) {
		level--
	}
	return level
}

func cellOf(p geo.Point, level int) (column, row uint32) {
	scale := cellsPerDegree(level)
	lat := min(max(p.Lat, -90), 90) // an area may overshoot a pole
	return uint32((p.Lon + 180) * scale), uint32((lat + 90) * scale)
}

func (x *index) bucket(level int, column, row uint32) *[]listing {
	const golden = 0x9e3779b97f4a7c15
	cell := uint64(level)<<60 | uint64(column)<<30 | uint64(row)
	i, _ := bits.Mul64((cell^cell>>29)*golden, uint64(len(x.buckets)))
	return &x.buckets[i]
}

// eachBucket visits the bucket of each cell of a level that box touches.
func (x *index) eachBucket(box geo.Rect, level int, visit func(*[]listing)) {
	west, south := cellOf(box.Min, level)
	east, north := cellOf(box.Max, level)
	for column := west; column <= east; column++ {
		for row := south; row <= north; row++ {
			visit(x.bucket(level, column, row))
		}
	}
}

func (x *index) insert(box geo.Rect, handle uint32) {
	x.tree.Insert(box, handle)
	if x.count(box, 1); x.boxes > len(x.buckets) {
		x.rehash()
	} else {
		x.list(box, handle)
	}
}

// delete removes what insert added.
func (x *index) delete(box geo.Rect, handle uint32) {
	x.tree.Delete(box, handle)
	if x.count(box, -1); x.boxes < len(x.buckets)/8 {
		x.rehash()
		return
	}
	x.unlist(box, handle)
}

func (x *index) unlist(box geo.Rect, handle uint32) {
	x.eachBucket(box, levelOf(box), func(bucket *[]listing) {
		list := *bucket
		list[slices.Index(list, listing{roughly(box), handle})] = list[len(list)-1]
		*bucket = list[:len(list)-1]
	})
}

func (x *index) count(box geo.Rect, n int) {
	level := levelOf(box)
	x.boxes, x.atLevel[level], x.levels = x.boxes+n, x.atLevel[level]+n, x.levels|1<<level
	if x.atLevel[level] == 0 {
		x.levels &^= 1 << level
	}
}

func (x *index) list(box geo.Rect, handle uint32) {
	x.eachBucket(box, levelOf(box), func(bucket *[]listing) { *bucket = append(*bucket, listing{roughly(box), handle}) })
}

// rehash makes the grid anew from the tree, with the right number of buckets.
func (x *index) rehash() {
	x.buckets = make([][]listing, 1<<bits.Len(uint(x.boxes)))
	if root, ok := x.tree.Root(); ok {
		x.tree.Each(root.Box, x.list)
	}
}

// appendNear adds the handle of each box that touches box. Unlike the tree's Append, it may repeat
// one, or add one that misses by a metre or two.
func (x *index) appendNear(dst []uint32, box geo.Rect) []uint32 {
	if finest := bits.Len32(x.levels) - 1; finest < 0 || !fits(box, finest) {
		return x.tree.Append(dst, box)
	}
	rough := roughly(box)
	for levels := x.levels; levels != 0; levels &= levels - 1 {
		x.eachBucket(box, bits.TrailingZeros32(levels), func(bucket *[]listing) {
			dst = slices.Grow(dst, len(*bucket))
			dst = dst[:len(dst)+fillTouching(dst[len(dst):cap(dst)], *bucket, rough)]
		})
	}
	return dst
}

// fillAround is appendNear for a few points at once, whose cache misses then overlap. It stops
// when space is full, and returns the part that it filled, and a bit for each point that added to it.
func (x *index) fillAround(space []uint32, points []geo.Point) (handles []uint32, near uint) {
	const listingsPerLine = 3
	var lists [16][]listing
	points = points[:min(len(points), len(lists))]
	n, touched := 0, uint32(0)
	for levels := x.levels; levels != 0; levels &= levels - 1 {
		level := bits.TrailingZeros32(levels)
		for i, p := range points {
			column, row := cellOf(p, level)
			lists[i] = *x.bucket(level, column, row)
		}
		for _, list := range lists[:len(points)] {
			for i := 0; i < len(list); i += listingsPerLine {
				touched += list[i].handle
			}
		}
		for i, p := range points {
			found := fillTouching(space[n:], lists[i], roughly(geo.Rect{Min: p, Max: p}))
			n, near = n+found, near|uint(bit(found > 0))<<i
		}
	}
	runtime.KeepAlive(touched) // or the compiler would drop the loads
	return space[:n], near
}

// fillTouching copies to space, while there is room, the handles of the listings that touch box,
// and counts them. It does not branch on the boxes, which would be mispredicted half of the time.
func fillTouching(space []uint32, list []listing, box roughBox) (n int) {
	for i := 0; i < len(list) && n < len(space); i++ {
		l := &list[i]
		space[n] = l.handle
		n += bit(l.box.west <= box.east) & bit(box.west <= l.box.east) & bit(l.box.south <= box.north) & bit(box.south <= l.box.north)
	}
	return n
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
