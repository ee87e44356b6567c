package geo

import (
	"errors"
	"fmt"
	"math"
)

// noise is how far past its range, in degrees, a coordinate may be and still
// pass for a rounding error. It is about a metre.
const noise = 1e-5

var (
	errNotFinite = errors.New("invalid coordinates: NaN and infinity are not positions")
	errInverted  = errors.New("invalid bounds: a minimum exceeds its maximum (the order is minlat minlon maxlat maxlon; to cross 180, go past it, as in 170 to 190)")
)

// Point is a position in degrees.
type Point struct{ Lon, Lat float64 }

// NewPoint validates a position. Rounding noise past ±90 or ±180 is cut off.
func NewPoint(lat, lon float64) (Point, error) {
	return Point{lon, lat}.validated(180)
}

func (p Point) validated(maxLon float64) (Point, error) {
	switch lat, lon := math.Abs(p.Lat), math.Abs(p.Lon); {
	case lat <= 90 && lon <= maxLon:
		return p, nil
	case !finite(lat) || !finite(lon):
		return Point{}, errNotFinite
	case lat > 90+noise:
		return Point{}, fmt.Errorf("invalid coordinates: latitude %v is not between -90 and 90 (check the order: arguments are lat lon, GeoJSON is lon,lat)", p.Lat)
	case lon > maxLon+noise:
		return Point{}, fmt.Errorf("invalid coordinates: longitude %v is not between %v and %v", p.Lon, -maxLon, maxLon)
	}
	return Point{clamp(p.Lon, -maxLon, maxLon), clamp(p.Lat, -90, 90)}, nil
}

// shifted returns the same place, a whole number of turns to the east.
func (p Point) shifted(turns int) Point {
	return Point{shift(p.Lon, turns), p.Lat}
}

// wrapped returns the same place with a longitude within ±180.
func (p Point) wrapped() Point {
	if math.Abs(p.Lon) <= 180 {
		return p
	}
	return p.shifted(-int(math.Round(p.Lon / 360)))
}

// toward returns the point that is the fraction t of the way to q.
func (p Point) toward(q Point, t float64) Point {
	return Point{p.Lon + (q.Lon-p.Lon)*t, p.Lat + (q.Lat-p.Lat)*t}
}

// Rect is a box, borders included. Min is never above or east of Max.
type Rect struct{ Min, Max Point }

// World is the box that holds every valid point.
var World = Rect{Point{-180, -90}, Point{180, 90}}

// nowhere is the identity of Union, and intersects nothing.
var nowhere = Rect{Point{math.Inf(1), math.Inf(1)}, Point{math.Inf(-1), math.Inf(-1)}}

// NewRect validates a box to search, which unlike a stored one may overshoot
// the world, as a map's viewport does. The result has longitudes within ±360.
func NewRect(minLat, minLon, maxLat, maxLon float64) (Rect, error) {
	if !finite(minLat) || !finite(minLon) || !finite(maxLat) || !finite(maxLon) {
		return Rect{}, errNotFinite
	}
	if minLat > maxLat || minLon > maxLon {
		return Rect{}, errInverted
	}
	if minLat > 90+noise || maxLat < -90-noise {
		_, err := NewPoint(clamp(0, minLat, maxLat), 0)
		return Rect{}, err
	}
	return Rect{Point{minLon, minLat}, Point{maxLon, maxLat}}.folded(), nil
}

// EastOf returns lon, or the same meridian a turn further east if lon is less than west.
func EastOf(west, lon float64) float64 {
	if lon < west {
		return shift(lon, 1)
	}
	return lon
}

// folded returns the same places as a box within ±360 and ±90.
func (r Rect) folded() Rect {
	r.Min.Lat, r.Max.Lat = clamp(r.Min.Lat, -90, 90), clamp(r.Max.Lat, -90, 90)
	switch width := r.Max.Lon - r.Min.Lon; {
	case width >= 360:
		r.Min.Lon, r.Max.Lon = -180, 180
	case r.Min.Lon < -360 || r.Max.Lon > 360:
		middle := math.Remainder(r.Min.Lon+width/2, 360)
		r.Min.Lon, r.Max.Lon = tidy(middle-width/2), tidy(middle+width/2)
	}
	return r
}

// Intersects reports whether the boxes share a point.
func (r Rect) Intersects(o Rect) bool {
	return r.Min.Lon <= o.Max.Lon && o.Min.Lon <= r.Max.Lon && r.Min.Lat <= o.Max.Lat && o.Min.Lat <= r.Max.Lat
}

// Contains reports whether all of o is in r.
func (r Rect) Contains(o Rect) bool {
	return r.Min.Lon <= o.Min.Lon && o.Max.Lon <= r.Max.Lon && r.Min.Lat <= o.Min.Lat && o.Max.Lat <= r.Max.Lat
}

// ContainsPoint reports whether p is in r.
func (r Rect) ContainsPoint(p Point) bool {
	return r.Min.Lon <= p.Lon && p.Lon <= r.Max.Lon && r.Min.Lat <= p.Lat && p.Lat <= r.Max.Lat
}

// Union returns the smallest box that holds both.
func (r Rect) Union(o Rect) Rect {
	return Rect{
		Point{min(r.Min.Lon, o.Min.Lon), min(r.Min.Lat, o.Min.Lat)},
		Point{max(r.Max.Lon, o.Max.Lon), max(r.Max.Lat, o.Max.Lat)},
	}
}

// Center returns the middle of the box.
func (r Rect) Center() Point {
	return Point{(r.Min.Lon + r.Max.Lon) / 2, (r.Min.Lat + r.Max.Lat) / 2}
}

// overlap returns the common part of two boxes that intersect.
func (r Rect) overlap(o Rect) Rect {
	return Rect{r.nearest(o.Min), r.nearest(o.Max)}
}

// nearest moves p into the box.
func (r Rect) nearest(p Point) Point {
	return Point{clamp(p.Lon, r.Min.Lon, r.Max.Lon), clamp(p.Lat, r.Min.Lat, r.Max.Lat)}
}

func (r Rect) shifted(turns int) Rect {
	return Rect{r.Min.shifted(turns), r.Max.shifted(turns)}
}

// turnsOnto returns the range of shifts that may bring r's longitudes onto o's.
// It errs on the wide side. Neither box is nowhere.
func (r Rect) turnsOnto(o Rect) (first, last int) {
	const slack = 1e-9
	return int(math.Ceil((o.Min.Lon-r.Max.Lon)/360 - slack)), int(math.Floor((o.Max.Lon-r.Min.Lon)/360 + slack))
}

// meets is Intersects on any turn of the globe, erring on the side of yes.
func (r Rect) meets(o Rect) bool {
	if r.Min.Lat > o.Max.Lat || o.Min.Lat > r.Max.Lat {
		return false
	}
	first, last := r.turnsOnto(o)
	return first <= last
}

// corners lists them anticlockwise from the south-west.
func (r Rect) corners() [4]Point {
	return [4]Point{r.Min, {r.Max.Lon, r.Min.Lat}, r.Max, {r.Min.Lon, r.Max.Lat}}
}

func (r Rect) ring() []Point {
	c := r.corners()
	return []Point{c[0], c[1], c[2], c[3], c[0]}
}

// appendWrapped appends the one or two disjoint boxes within ±180 that hold the
// places of r. A box that touches 180° also appears at -180°.
func (r Rect) appendWrapped(dst []Rect) []Rect {
	if r.Min.Lon > -180 && r.Max.Lon < 180 {
		return append(dst, r)
	}
	if r.Max.Lon-r.Min.Lon >= 360-noise {
		r.Min.Lon, r.Max.Lon = -180, 180
		return append(dst, r)
	}
	for turns := -1; turns <= 1; turns++ {
		if s := r.shifted(turns); s.Intersects(World) {
			dst = append(dst, World.overlap(s))
		}
	}
	return dst
}

// span returns the box of a segment.
func span(a, b Point) Rect {
	if a.Lon > b.Lon {
		a.Lon, b.Lon = b.Lon, a.Lon
	}
	if a.Lat > b.Lat {
		a.Lat, b.Lat = b.Lat, a.Lat
	}
	return Rect{a, b}
}

// boundsOf takes at least one point.
func boundsOf(points []Point) Rect {
	r := Rect{points[0], points[0]}
	for _, p := range points[1:] {
		r = r.Union(Rect{p, p})
	}
	return r
}

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
