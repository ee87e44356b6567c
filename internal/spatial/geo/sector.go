package geo

import (
	"math"
	"slices"
)

// FromSector returns the part of a circle that lies clockwise from one bearing
// to another, in degrees from north. Equal bearings give all of it. The result
// is polygons whose arc follows the circle to a millionth of the radius.
//
// The two sides are straight in longitude and latitude, like any polygon's edges
// and as in Tile38. If the circle holds a pole, a straight side could leave it,
// so there the sides follow great circles.
func FromSector(center Point, meters, bearing1, bearing2 float64) Geometry {
	if meters <= 0 {
		return FromPoint(center)
	}
	return fromNode(newCircle(center, meters).sector(bearing1, bearing2, 1e-6))
}

// polygon returns the Polygon that stands for c where it must be cut or drawn.
// It strays by at most a ten-thousandth of the radius.
func (c *circle) polygon() node {
	halves := c.sector(0, 360, 1e-4).children
	east, west := halves[0].paths[0], halves[1].paths[0]
	slices.Reverse(west)
	// Both halves run from north to south, and back along the centre's meridian,
	// which is inside the whole.
	var ring []Point
	joined := slices.Concat(east, west)
	for i, p := range joined {
		seam := func(j int) bool { return j < 0 || j == len(joined) || joined[j].Lon == c.origin.point.Lon }
		if !seam(i-1) || !seam(i) || !seam(i+1) {
			ring = append(ring, p)
		}
	}
	if len(ring) < 3 {
		return pathNode(kindPoint, c.origin.point)
	}
	return pathNode(kindPolygon, slices.Compact(append(ring, ring[0]))...)
}

// sector returns a MultiPolygon that strays by at most a fraction of the radius.
//
// It is cut along the centre's meridian. Each slice then stays within 180° to
// one side of the centre, even around a pole, and is a plain polygon.
func (c *circle) sector(bearing1, bearing2, fraction float64) node {
	normal := func(degrees float64) float64 { return math.Mod(math.Mod(degrees, 360)+360, 360) }
	from, to := normal(bearing1), normal(bearing2)
	if to <= from {
		to += 360
	}
	n := node{kind: kindMultiPolygon}
	for half := range 4 {
		start := 180 * float64(half)
		first, last := max(from-start, 0), min(to-start, 180)
		if first >= last {
			continue
		}
		s := slice{origin: c.origin, side: 1, tolerance: keyOf(max(c.meters*fraction, rimSlack))}
		if half%2 == 1 {
			s.side, first, last = -1, 180-last, 180-first
		}
		n.children = append(n.children, pathNode(kindPolygon, s.outline(first, last, min(c.meters, halfGlobe-1)/EarthRadius)...))
	}
	return n
}

// A slice traces a sector on one side of its centre's meridian.
type slice struct {
	origin    Origin
	side      float64 // +1 for east, -1 for west
	tolerance float64 // a key
	ring      []Point
}

// polar is a position seen from the centre.
type polar struct {
	bearing float64 // degrees from north toward the slice's side, up to 180
	angle   float64 // radians along the surface
}

func (s *slice) outline(first, last, angle float64) []Point {
	corners := []polar{{first, 0}, {first, angle}, {last, angle}, {last, 0}}
	s.ring = append(s.ring, s.origin.point)
	if holdsPole := math.Abs(s.origin.point.Lat)+angle/radians >= 90; !holdsPole {
		corners = corners[1:3] // trace the arc alone
		s.ring = append(s.ring, s.at(corners[0]))
	}
	for i := range corners[1:] {
		s.trace(corners[i], corners[i+1], 0)
	}
	for len(s.ring) < 4 || s.ring[len(s.ring)-1] != s.origin.point {
		s.ring = append(s.ring, s.origin.point)
	}
	return s.ring
}

// trace extends the ring, which has reached one position, to another.
func (s *slice) trace(from, to polar, depth int) {
	const minDepth, maxDepth = 2, 40
	middle := polar{(from.bearing + to.bearing) / 2, (from.angle + to.angle) / 2}
	start, end := s.ring[len(s.ring)-1], s.at(to)
	if truth := NewOrigin(s.at(middle)); depth < minDepth || depth < maxDepth && truth.Key(start.toward(end, 0.5)) > s.tolerance {
		s.trace(from, middle, depth+1)
		s.trace(middle, to, depth+1)
	} else if end != start {
		s.ring = append(s.ring, end)
	}
}

func (s *slice) at(p polar) Point {
	o := &s.origin
	if p.angle == 0 {
		return o.point
	}
	sinAngle, cosAngle := math.Sincos(p.angle)
	north := sinAngle * math.Cos(p.bearing*radians)
	// In x, y and z the centre's meridian is y = 0, which bearings 0 and 180 keep to exactly.
	x, y, z := o.cos*cosAngle-o.sin*north, sinAngle*cosLat(p.bearing-90), o.sin*cosAngle+o.cos*north
	at := Point{o.point.Lon, tidy(math.Atan2(z, math.Hypot(x, y)) / radians)}
	if dLon := math.Atan2(y, x) / radians; dLon != 0 {
		at.Lon = tidy(at.Lon + s.side*dLon)
	}
	if haversine((90-math.Abs(at.Lat))*radians) <= 16*s.tolerance {
		at.Lat = math.Copysign(90, at.Lat) // an outline that passes over a pole must reach it
	}
	return at
}
