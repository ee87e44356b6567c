package geo

import "math"

// Distance returns the metres from p to the nearest point of g: 0 inside it,
// and +Inf if g is empty.
func Distance(p Point, g Geometry) float64 {
	switch {
	case g.Empty():
		return math.Inf(1)
	case g.Bounds().Min == g.Bounds().Max:
		return Meters(p, g.Bounds().Min)
	}
	o := NewOrigin(p)
	return metersOf(o.ShapeKey(g))
}

// ShapeKey returns the key of the distance to the nearest point of g, or +Inf
// if g is empty.
func (o *Origin) ShapeKey(g Geometry) float64 {
	switch {
	case g.bare:
		return o.Key(g.point)
	case g.Empty():
		return math.Inf(1)
	}
	return o.shapeKey(g.shape, math.Inf(1), 0)
}

// reaches reports whether some point of s has a key of limit or less.
func (o *Origin) reaches(s *shape, limit float64) bool {
	return o.shapeKey(s, math.Nextafter(limit, 2), limit) <= limit
}

func (o *Origin) reachesEdge(s segment, limit float64) bool {
	search := extreme{origin: *o, sign: 1, best: math.Nextafter(limit, 2), enough: limit}
	search.path([]Point{s.a, s.b})
	return search.best <= limit
}

// shapeKey returns the least key of s, or ceiling if that is less. It may stop
// at any key that is no more than enough.
func (o *Origin) shapeKey(s *shape, ceiling, enough float64) float64 {
	if s.figure.holdsPlace(o.point) {
		return 0
	}
	search := extreme{origin: *o, sign: 1, best: ceiling, enough: enough}
	s.anyCircle(func(r Rect) bool { return o.RectKey(r) < search.best }, func(c *circle) bool {
		search.best = min(search.best, c.rimKey(o))
		return search.best <= enough
	})
	search.figure(&s.figure)
	return search.best
}

// encloses reports whether every point of f has a key of limit or less.
func (o *Origin) encloses(f *figure, limit float64) bool {
	if limit >= 1 {
		return true
	}
	// Distance has no peak inside an area, unless it is the antipode.
	search := extreme{origin: *o, sign: -1, best: -limit, enough: math.Nextafter(-limit, -2)}
	search.figure(f)
	return search.best == -limit && !f.holdsPlace(o.antipode())
}

// extreme finds the nearest or the furthest point of some edges, by branch and
// bound. It minimises the score, which is the key times sign.
type extreme struct {
	origin Origin
	sign   float64 // +1 for the nearest, -1 for the furthest
	best   float64 // the least score so far
	enough float64 // a score that ends the search
}

func (x *extreme) score(p Point) float64 {
	score := x.sign * x.origin.Key(p)
	x.best = min(x.best, score)
	return score
}

// bound returns a score that no point of r beats.
func (x *extreme) bound(r Rect) float64 {
	if x.sign > 0 {
		return x.origin.RectKey(r)
	}
	return -x.origin.farKey(r)
}

func (x *extreme) figure(f *figure) { x.boxes(f, len(f.levels), 0) }

// boxes searches a group of siblings in the index, the most promising first.
func (x *extreme) boxes(f *figure, level, first int) {
	var space [fanout]float64
	bounds := space[:min(fanout, f.width(level)-first)]
	for i := range bounds {
		bounds[i] = x.bound(f.box(level, first+i))
	}
	for range bounds {
		next := 0
		for i := range bounds {
			if bounds[i] < bounds[next] {
				next = i
			}
		}
		if bounds[next] >= x.best || x.best <= x.enough {
			return
		}
		bounds[next] = math.Inf(1)
		if level > 0 {
			x.boxes(f, level-1, (first+next)*fanout)
		} else {
			x.path(f.runs[first+next].points)
		}
	}
}

// path searches up to runEdges edges.
func (x *extreme) path(points []Point) {
	var scores [runEdges + 1]float64
	for i, p := range points {
		scores[i] = x.score(p)
	}
	for i := 1; i < len(points); i++ {
		a, b := points[i-1], points[i]
		dLat, dLon := math.Abs(b.Lat-a.Lat)*radians, math.Abs(b.Lon-a.Lon)*radians
		_, cos := x.origin.parallel(clamp(0, min(a.Lat, b.Lat), max(a.Lat, b.Lat)))
		k := curvature{byLat: dLat * dLat / 2, byLon: x.origin.cos * dLon * (dLat + cos*dLon/2), cos: 1}
		x.between(a, b, scores[i-1], scores[i], k)
	}
}

// curvature bounds the second derivative of the key along a segment, as
// byLat*cos + byLon. That follows from key = (1 - cos d) / 2, where
// cos d = sin φ₀ sin φ + cos φ₀ cos φ cos Δλ, and φ and λ change linearly.
type curvature struct {
	byLat, byLon float64
	cos          float64 // at least |cos d| all along the segment
}

// between halves a segment while it may hide a better score. None is below the
// parabola that has the ends' scores and the greatest possible bend.
func (x *extreme) between(a, b Point, scoreA, scoreB float64, k curvature) {
	slope, bend := math.Abs(scoreB-scoreA), k.byLat*k.cos+k.byLon
	if slope >= bend/2 || x.best <= x.enough {
		return // the parabola is lowest at an end
	}
	const negligible = 1e-31 // the key of four nanometres
	lowest := (scoreA+scoreB)/2 - bend/8 - slope*slope/(2*bend)
	if lowest >= x.best-math.Abs(x.best)*keyError-negligible {
		return
	}
	middle := a.toward(b, 0.5)
	score := x.score(middle)
	if scoreB < scoreA {
		a, b, scoreA, scoreB = b, a, scoreB, scoreA
	}
	cosAtEnds := max(math.Abs(1-2*x.sign*scoreA), math.Abs(1-2*x.sign*scoreB))
	k = curvature{k.byLat / 4, k.byLon / 4, min(k.cos, cosAtEnds+bend/4)}
	x.between(a, middle, scoreA, score, k)
	x.between(middle, b, score, scoreB, k)
}
