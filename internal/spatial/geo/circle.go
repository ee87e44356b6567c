package geo

import (
	"math"
	"slices"
)

// rimSlack, in metres, is how far a circle may overstep a border that covers it.
// It lets a tangent circle count despite rounding.
const rimSlack = 1e-6

// A circle is the points of the sphere whose key from its origin is at most key.
type circle struct {
	origin Origin
	meters float64 // at most halfGlobe
	key    float64
	bounds Rect // within ±360
}

// Circle returns the points within a distance of the centre, on the sphere.
// It holds p exactly when Key(p) <= KeyOf(meters) for an Origin at the centre.
func Circle(center Point, meters float64) Area { return newCircle(center, meters) }

// FromCircle returns a Circle Feature. It trusts its arguments to be valid.
func FromCircle(center Point, meters float64) Geometry {
	c := newCircle(center, meters)
	members := appendCircleProperties([]byte(`{"properties":`), c.meters)
	return fromNode(node{kind: kindFeature, children: []node{pathNode(kindPoint, center)}, members: string(members) + "}}", circle: c})
}

func newCircle(center Point, meters float64) *circle {
	meters = min(meters, halfGlobe)
	return &circle{NewOrigin(center), meters, keyOf(meters), Rect{center, center}.grown(meters)}
}

// grown returns a box around every point within a distance of r, with a little
// to spare for rounding.
func (r Rect) grown(meters float64) Rect {
	angle := (meters*(1+1e-12) + 1e-7) / EarthRadius
	dLat, dLon := angle/radians, 360.0
	if lat := max(-r.Min.Lat, r.Max.Lat); lat+dLat < 90 {
		dLon = math.Asin(min(math.Sin(angle)/cosLat(lat), 1)) / radians
	}
	return Rect{Point{r.Min.Lon - dLon, r.Min.Lat - dLat}, Point{r.Max.Lon + dLon, r.Max.Lat + dLat}}.folded()
}

func (c *circle) Boxes() []Rect { return c.bounds.appendWrapped(nil) }

func (c *circle) ContainsPoint(p Point) bool { return c.origin.Key(p) <= c.key }

func (c *circle) Relate(r Rect) Relation {
	switch {
	case c.origin.RectKey(r) > c.key:
		return Disjoint
	case c.origin.farKey(r) <= c.key:
		return Inside
	}
	return Partial
}

func (c *circle) Intersects(g Geometry) bool {
	if g.bare || g.Empty() {
		return g.bare && c.ContainsPoint(g.point)
	}
	return c.origin.reaches(g.shape, c.key)
}

func (c *circle) Covers(g Geometry) bool {
	if g.bare || g.Empty() {
		return g.bare && c.ContainsPoint(g.point)
	}
	return !g.shape.anyCircle(everywhere, func(o *circle) bool { return !c.coversCircle(o) }) &&
		c.origin.encloses(&g.shape.figure, c.key)
}

func (c *circle) coversCircle(o *circle) bool {
	return min(Meters(c.origin.point, o.origin.point)+o.meters, halfGlobe) <= c.meters+rimSlack
}

func (c *circle) grown(meters float64) Area { return newCircle(c.origin.point, c.meters+meters) }

func (c *circle) touches(s segment) bool { return c.origin.reachesEdge(s, c.key) }

// rimKey returns the key from o to the nearest point of the circle.
func (c *circle) rimKey(o *Origin) float64 {
	if c.ContainsPoint(o.point) {
		return 0
	}
	return haversine(max(metersOf(o.Key(c.origin.point))-c.meters, 0) / EarthRadius)
}

// anyCircle reports whether found accepts a circle of s. It may skip those
// whose bounds do not pass near.
func (s *shape) anyCircle(near func(Rect) bool, found func(*circle) bool) bool {
	if s.circleIndex == nil {
		return slices.ContainsFunc(s.circles, found)
	}
	return s.circleIndex.anyRun(near, func(r *run) bool { return found(s.circles[r.order]) })
}

// coversCircle holds if the centre is in f and no border is inside the rim.
func (f *figure) coversCircle(c *circle) bool {
	if !f.holdsPlace(c.origin.point) {
		return false
	}
	if c.meters <= rimSlack {
		return true
	}
	inner := haversine((c.meters - rimSlack) / EarthRadius)
	near := func(r Rect) bool { return c.origin.RectKey(r) < inner }
	// A centre on a line or a point, with no area around it, has no border to find.
	var space [16]int32
	if inside, _ := f.over(World).locate(c.interiorPoint(), space[:0]); len(inside) == 0 {
		return false
	}
	return !f.anyBorder(near, func(s segment) bool { return c.origin.reachesEdge(s, inner) })
}

// interiorPoint returns a point inside the rim that is not a pole.
func (c *circle) interiorPoint() Point {
	p := c.origin.point
	return Point{p.Lon, p.Lat - math.Copysign(c.meters/2/EarthRadius/radians, p.Lat)}
}
