package geo

const (
	// smallRuns is the most runs of a shape that is quick to compare with any other, through the other's index.
	smallRuns = 4
	// largeRuns is the fewest runs of a shape that takes about a millisecond to go through, or to write out.
	largeRuns = 512

	// QuickCost is the Cost of comparisons that together take milliseconds at worst.
	QuickCost = 512
)

func (s *shape) runs() int { return len(s.figure.runs) + len(s.circles) }

// Small reports whether comparing g with any area is quick.
func (g Geometry) Small() bool { return g.shape == nil || g.shape.runs() <= smallRuns }

// Large reports whether g has thousands of positions, or members of that size.
func (g Geometry) Large() bool {
	return g.shape != nil && g.shape.runs()+len(g.shape.root.members)/256 >= largeRuns
}

// A Comparison asks whether a geometry touches an area, or lies within it. Both are immutable, so two
// Comparisons that are equal have the same answer.
type Comparison struct {
	Area     Area
	Margin   float64 // metres by which the area is grown
	Geometry Geometry
	Within   bool
}

// Holds works out the answer.
func (c Comparison) Holds() bool {
	area := Buffer(c.Area, c.Margin)
	if c.Within {
		return area.Covers(c.Geometry)
	}
	return area.Intersects(c.Geometry)
}

// Cost bounds the work of Holds, in pairs of runs of edges. It is 0 for a small geometry.
func (c Comparison) Cost() int {
	if c.Geometry.Small() {
		return 0
	}
	return runsOf(c.Area) * c.Geometry.shape.runs()
}

// SearchIsCostly reports whether one step of a search could take long: comparing the area with a
// geometry of up to so many positions.
func SearchIsCostly(a Area, positions int) bool {
	runs := runsOf(a)
	return runs > smallRuns && runs*(positions/runEdges) > QuickCost
}

func runsOf(a Area) int {
	switch a := a.(type) {
	case *shape:
		return a.runs()
	case *buffer:
		return a.core.runs()
	}
	return 1
}

// KeepJSON writes g out once, and until release is called AppendJSON only copies that text. So a
// writer can do the slow part before it takes a lock. It is safe for concurrent use.
func (g Geometry) KeepJSON() (release func()) {
	if g.shape == nil {
		return func() {}
	}
	text := new(g.AppendJSON(nil))
	g.shape.text.Store(text)
	return func() { g.shape.text.CompareAndSwap(text, nil) }
}

// HasJSON reports whether KeepJSON is in force.
func (g Geometry) HasJSON() bool { return g.shape != nil && g.shape.text.Load() != nil }
