package geo

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/mmcloughlin/geohash"
)

const (
	runEdges = 8 // edges under one leaf of the index
	fanout   = 8
	// noPolygon is the polygon number of points and lines.
	noPolygon = -1
)

// A figure is the union of some points, lines and polygons, flattened to edges.
// A polygon holds its rings and the points inside an odd number of them, so
// winding order does not matter and rings that cross have a meaning too.
//
// The index is a packed tree over short runs of consecutive edges.
type figure struct {
	bounds   Rect   // nowhere if there are no runs
	polygons []Rect // the bounds of each, by number
	// polygonIndex is the indexOf polygons.
	polygonIndex *figure
	runs         []run
	levels       [][]Rect // levels[0][i] bounds runs[i*fanout:][:fanout], and so on up

	repeatOnce sync.Once
	repeat     *figure // see repeated
}

type run struct {
	box     Rect
	points  []Point // a lone point stands for an edge of no length
	polygon int32
	order   int32 // its place before the runs were sorted for the index
}

func (r *run) edges() int { return max(len(r.points)-1, 1) }

func (r *run) edge(i int) segment {
	return segment{r.points[i], r.points[min(i+1, len(r.points)-1)]}
}

func (f *figure) empty() bool { return len(f.runs) == 0 }

func (f *figure) addPath(points []Point, polygon int32) Rect {
	bounds := nowhere
	f.runs = slices.Grow(f.runs, len(points)/runEdges+1)
	for i := 0; i == 0 || i < len(points)-1; i += runEdges {
		part := points[i:min(i+runEdges+1, len(points))]
		box := boundsOf(part)
		f.runs = append(f.runs, run{box, part, polygon, int32(len(f.runs))})
		bounds = bounds.Union(box)
	}
	return bounds
}

func (f *figure) addPolygon(rings [][]Point) {
	bounds := nowhere
	for _, ring := range rings {
		bounds = bounds.Union(f.addPath(ring, int32(len(f.polygons))))
	}
	f.polygons = append(f.polygons, bounds)
}

// index finishes a figure. It does not change afterwards.
func (f *figure) index() {
	f.bounds = nowhere
	for i := range f.runs {
		f.bounds = f.bounds.Union(f.runs[i].box)
	}
	if len(f.runs) <= fanout {
		return
	}
	f.polygonIndex = indexOf(f.polygons)
	f.sortRuns()
	boxes := make([]Rect, len(f.runs))
	for i := range f.runs {
		boxes[i] = f.runs[i].box
	}
	for len(boxes) > fanout {
		level := make([]Rect, 0, (len(boxes)+fanout-1)/fanout)
		for group := range slices.Chunk(boxes, fanout) {
			box := nowhere
			for _, r := range group {
				box = box.Union(r)
			}
			level = append(level, box)
		}
		f.levels, boxes = append(f.levels, level), level
	}
}

// indexOf returns a figure that has no edges, only a run for each box, whose
// order is the box's number. It returns nil if there are too few to need one.
func indexOf(boxes []Rect) *figure {
	if len(boxes) <= fanout {
		return nil
	}
	f := &figure{runs: make([]run, len(boxes))}
	for i, box := range boxes {
		f.runs[i] = run{box: box, order: int32(i)}
	}
	f.index()
	return f
}

// sortRuns brings neighbours together, along the Z-order curve.
func (f *figure) sortRuns() {
	keys := make([]uint64, len(f.runs))
	for i := range f.runs {
		c := f.runs[i].box.Center()
		keys[i] = geohash.EncodeInt(c.Lat/8, c.Lon/8) // scaled, since figures overshoot the world
	}
	slices.SortFunc(f.runs, func(a, b run) int { return cmp.Compare(keys[a.order], keys[b.order]) })
}

// width returns the number of boxes at a level of the index. Level 0 is the runs.
func (f *figure) width(level int) int {
	if level == 0 {
		return len(f.runs)
	}
	return len(f.levels[level-1])
}

func (f *figure) box(level, i int) Rect {
	if level == 0 {
		return f.runs[i].box
	}
	return f.levels[level-1][i]
}

// anyRun reports whether found accepts one of the runs whose boxes, and whose
// ancestors' boxes, pass near.
func (f *figure) anyRun(near func(Rect) bool, found func(*run) bool) bool {
	return f.anyRunFrom(len(f.levels), 0, near, found)
}

func (f *figure) anyRunFrom(level, first int, near func(Rect) bool, found func(*run) bool) bool {
	for i := first; i < min(first+fanout, f.width(level)); i++ {
		if !near(f.box(level, i)) {
			continue
		}
		if level == 0 && found(&f.runs[i]) || level > 0 && f.anyRunFrom(level-1, i*fanout, near, found) {
			return true
		}
	}
	return false
}

// anyEdge is anyRun for the edges of those runs.
func (f *figure) anyEdge(near func(Rect) bool, found func(e segment, polygon int32) bool) bool {
	return f.anyRun(near, func(r *run) bool {
		for i := range r.edges() {
			if found(r.edge(i), r.polygon) {
				return true
			}
		}
		return false
	})
}

// runsNear returns the runs whose boxes pass near, in the order of their paths.
func (f *figure) runsNear(near func(Rect) bool) []*run {
	var runs []*run
	f.anyRun(near, func(r *run) bool {
		runs = append(runs, r)
		return false
	})
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(a.order, b.order) })
	return runs
}

func everywhere(Rect) bool { return true }

// over returns a figure that has, within r, all that f has there on any turn of
// the globe. That is f itself unless 180° is involved. r is within ±360.
func (f *figure) over(r Rect) *figure {
	if f.empty() {
		return f
	}
	if first, last := f.bounds.turnsOnto(r); first > last || first == 0 && last == 0 {
		return f
	}
	f.repeatOnce.Do(func() { f.repeat = f.repeated() })
	return f.repeat
}

// repeated returns the copies of f that reach between -360° and 360°.
func (f *figure) repeated() *figure {
	all := new(figure)
	runs := f.runsNear(everywhere)
	first, last := f.bounds.turnsOnto(Rect{Point{Lon: -360}, Point{Lon: 360}})
	for turns := first; turns <= last; turns++ {
		base := int32(len(all.polygons))
		for _, bounds := range f.polygons {
			all.polygons = append(all.polygons, bounds.shifted(turns))
		}
		for _, r := range runs {
			polygon := r.polygon
			if polygon != noPolygon {
				polygon += base
			}
			all.addPath(shiftedPath(r.points, turns), polygon)
		}
	}
	all.index()
	return all
}

func shiftedPath(points []Point, turns int) []Point {
	if turns == 0 {
		return points
	}
	moved := make([]Point, len(points))
	for i, p := range points {
		moved[i] = p.shifted(turns)
	}
	return moved
}

// size returns the heap bytes of the index. The coordinates are the nodes'.
func (f *figure) size() int {
	if f == nil {
		return 0
	}
	boxes := cap(f.polygons)
	for _, level := range f.levels {
		boxes += cap(level)
	}
	return cap(f.runs)*int(unsafe.Sizeof(run{})) + boxes*int(unsafe.Sizeof(Rect{})) + f.polygonIndex.size()
}
