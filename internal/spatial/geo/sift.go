package geo

import (
	"math"
	"math/bits"
	"slices"
)

// MaxSift is how many points Sift takes at once.
const MaxSift = 64

// Sift returns a bit for each point that is in the area. The points are all in box.
func Sift(a Area, box Rect, points []Point) (inside uint64) {
	if s, ok := a.(*shape); ok && len(s.circles) == 0 && s.figure.sifts(box) {
		return s.figure.sift(points)
	}
	for i, p := range points {
		if a.ContainsPoint(p) {
			inside |= 1 << i
		}
	}
	return inside
}

// sifts reports whether f is one small polygon, which no other turn of the globe brings onto box.
func (f *figure) sifts(box Rect) bool {
	if len(f.levels) > 0 || len(f.polygons) != 1 || f.bounds.mayWrapOnto(box) {
		return false
	}
	for i := range f.runs {
		if f.runs[i].polygon == noPolygon {
			return false
		}
	}
	return true
}

// sift casts the rays of all the points together, an edge at a time. The edges that matter are chosen
// once, and the loops over points have no branch: near a border, each would be a coin toss.
func (f *figure) sift(points []Point) (inside uint64) {
	var near [MaxSift]Point
	var from [MaxSift]uint8
	n := uint64(0)
	for i, p := range points {
		near[n%MaxSift], from[n%MaxSift] = p, uint8(i)
		n += bit(f.bounds.Min.Lon <= p.Lon) & bit(p.Lon <= f.bounds.Max.Lon) & bit(f.bounds.Min.Lat <= p.Lat) & bit(p.Lat <= f.bounds.Max.Lat)
	}
	if n == 0 {
		return 0
	}
	box := boundsOf(near[:n]) // the smaller it is, the fewer edges matter
	var odd, unsure uint64
	for i := range f.runs {
		r := &f.runs[i]
		if r.box.Max.Lon < box.Min.Lon || r.box.Max.Lat < box.Min.Lat || r.box.Min.Lat > box.Max.Lat {
			continue
		}
		for j := 1; j < len(r.points); j++ {
			crossed, doubted := segment{r.points[j-1], r.points[j]}.crossings(&box, near[:n])
			odd, unsure = odd^crossed, unsure|doubted
		}
	}
	for hits := odd | unsure; hits != 0; hits &= hits - 1 {
		if i := bits.TrailingZeros64(hits); unsure>>i&1 == 0 || f.holds(near[i]) {
			inside |= 1 << from[i]
		}
	}
	return inside
}

// crossings returns a bit for each point in box whose ray east crosses s, as run.locate counts that,
// and a bit for each that is too near the line of s for floats to tell.
func (s segment) crossings(box *Rect, points []Point) (crossed, unsure uint64) {
	low, high := s.a, s.b
	if low.Lat > high.Lat {
		low, high = high, low
	}
	if high.Lat < box.Min.Lat || low.Lat > box.Max.Lat || low.Lon < box.Min.Lon && high.Lon < box.Min.Lon {
		return 0, 0
	}
	// The bound of cross grows with distance, so those of opposite corners add up to one for the box.
	_, first := cross(low, high, box.Min)
	_, second := cross(low, high, box.Max)
	bound, dx, dy := first+second, high.Lon-low.Lon, high.Lat-low.Lat
	for _, p := range slices.Backward(points) {
		side := dx*(p.Lat-low.Lat) - dy*(p.Lon-low.Lon)
		crossed = 2*crossed + bit(low.Lat <= p.Lat)&bit(p.Lat < high.Lat)&bit(side > 0)
		unsure = 2*unsure + bit(math.Abs(side) <= bound)
	}
	return crossed, unsure
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
