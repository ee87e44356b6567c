package rtree

import "latlng/internal/spatial/geo"

// A Grid counts items by the cells of a box. An item counts once, at the middle of its part in the box.
type Grid struct {
	Box           geo.Rect // neither flat nor thin, and within ±180 unless its east goes past 180° to cross it
	Columns, Rows int
	Counts        []uint32 // row by row, from the south-west corner
}

// NewGrid returns a grid with nothing counted.
func NewGrid(box geo.Rect, columns, rows int) *Grid {
	return &Grid{box, columns, rows, make([]uint32, columns*rows)}
}

// cell returns the index of the cell of a point in the box.
func (g *Grid) cell(p geo.Point) int {
	step := func(at, low, high float64, steps int) int {
		return min(int((at-low)/(high-low)*float64(steps)), steps-1)
	}
	return step(p.Lat, g.Box.Min.Lat, g.Box.Max.Lat, g.Rows)*g.Columns + step(p.Lon, g.Box.Min.Lon, g.Box.Max.Lon, g.Columns)
}

// Add counts a box, if it touches the grid on any turn of the globe.
func (g *Grid) Add(box geo.Rect) {
	if g.Box.Contains(box) {
		g.Counts[g.cell(box.Center())]++
		return
	}
	for _, turn := range [...]float64{0, -360, 360} {
		part := geo.Rect{
			Min: geo.Point{Lon: max(box.Min.Lon+turn, g.Box.Min.Lon), Lat: max(box.Min.Lat, g.Box.Min.Lat)},
			Max: geo.Point{Lon: min(box.Max.Lon+turn, g.Box.Max.Lon), Lat: min(box.Max.Lat, g.Box.Max.Lat)},
		}
		if part.Min.Lon <= part.Max.Lon && part.Min.Lat <= part.Max.Lat {
			g.Counts[g.cell(part.Center())]++
			return
		}
	}
}

// AddBoxes counts the boxes of a tree.
func (g *Grid) AddBoxes(t *Tree) { g.addTree(t, func(e *Entry) { g.Add(e.Box) }) }

// AddPoints counts a set of points.
func (g *Grid) AddPoints(s *Points) {
	g.addTree(s.Tree(), func(e *Entry) {
		points, _ := s.Leaf(e.Ref)
		for _, p := range points {
			if p.Lon < g.Box.Min.Lon {
				p.Lon += 360
			}
			if g.Box.ContainsPoint(p) {
				g.Counts[g.cell(p)]++
			}
		}
	})
}

// addTree counts at once each subtree that lies in one cell, and leaves the other items to addItem.
func (g *Grid) addTree(t *Tree, addItem func(*Entry)) {
	var walk func(n *Node)
	walk = func(n *Node) {
		for i := range n.Entries() {
			e := &n.entries[i]
			east := e.Box // the same place, a turn further on
			east.Min.Lon, east.Max.Lon = east.Min.Lon+360, east.Max.Lon+360
			switch {
			case !g.Box.Intersects(e.Box) && geo.World.Contains(e.Box) && e.Box.Min.Lon+360 > g.Box.Max.Lon:
			case g.Box.Contains(east) && g.cell(east.Min) == g.cell(east.Max):
				g.Counts[g.cell(east.Min)] += e.Count
			case g.Box.Contains(e.Box) && g.cell(e.Box.Min) == g.cell(e.Box.Max):
				g.Counts[g.cell(e.Box.Min)] += e.Count
			case n.bottom:
				addItem(e)
			default:
				walk(t.Node(e.Ref))
			}
		}
	}
	if root, ok := t.Root(); ok {
		walk(t.Node(root.Ref))
	}
}
