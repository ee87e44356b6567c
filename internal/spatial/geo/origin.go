package geo

import (
	"math"

	sphere "github.com/tidwall/geojson/geo"
)

// EarthRadius is that of the sphere on which distances are measured, in metres.
const EarthRadius = 6371e3

const (
	radians = math.Pi / 180
	// halfGlobe is the longest distance there is, in metres.
	halfGlobe = math.Pi * EarthRadius
	// smallAngle, in radians, is where the series below are still right to the last bit.
	smallAngle = 1.0 / 32
	// keyError is a generous bound on the relative error of a key.
	keyError = 1e-14
)

// Meters returns the great-circle distance between two points.
func Meters(a, b Point) float64 { return metersOf(sphere.Haversine(a.Lat, a.Lon, b.Lat, b.Lon)) }

func metersOf(key float64) float64 { return sphere.DistanceFromHaversine(min(key, 1)) }

// Origin measures from one point in keys. A key is the haversine of the angle
// between two places: it rises with distance from 0 to 1, and for nearby places
// it takes no trigonometry.
type Origin struct {
	point    Point
	sin, cos float64 // of the latitude
}

// NewOrigin prepares to measure from p.
func NewOrigin(p Point) Origin {
	return Origin{p, math.Sin(p.Lat * radians), cosLat(p.Lat)}
}

// cosLat keeps its relative accuracy near the poles, and is 0 at them.
func cosLat(lat float64) float64 { return math.Sin((90 - math.Abs(lat)) * radians) }

func haversine(angle float64) float64 {
	if x := angle * angle; x < smallAngle*smallAngle {
		return x * (1.0/4 - x*(1.0/48-x*(1.0/1440-x*(1.0/80640))))
	}
	sin := math.Sin(angle / 2)
	return sin * sin
}

// parallel returns the key of the nearest point at a latitude, and that latitude's cosine.
func (o *Origin) parallel(lat float64) (key, cos float64) {
	angle := (lat - o.point.Lat) * radians
	x := angle * angle
	if x >= smallAngle*smallAngle {
		return haversine(angle), cosLat(lat)
	}
	key = x * (1.0/4 - x*(1.0/48-x*(1.0/1440-x*(1.0/80640))))
	sin := angle * (1 - x*(1.0/6-x*(1.0/120-x*(1.0/5040))))
	return key, math.Abs(o.cos*(1-2*key) - o.sin*sin)
}

// lonGap returns the degrees to a meridian, the short way round.
func (o *Origin) lonGap(lon float64) float64 {
	degrees := math.Abs(lon - o.point.Lon)
	for degrees > 180 {
		degrees = math.Abs(degrees - 360)
	}
	return degrees
}

// Key returns the key of the distance to p.
func (o *Origin) Key(p Point) float64 {
	key, cos := o.parallel(p.Lat)
	return key + o.cos*cos*haversine(o.lonGap(p.Lon)*radians)
}

// KeyOf returns the largest key of a point that is within a distance. It allows
// ten nanometres, so that a radius copied from Meters reaches its point.
func (*Origin) KeyOf(meters float64) float64 { return keyOf(meters) }

func keyOf(meters float64) float64 {
	return haversine(min(meters+1e-8, halfGlobe)/EarthRadius) * (1 + keyError)
}

// RectKey returns a lower bound for the keys of the points in r.
func (o *Origin) RectKey(r Rect) float64 {
	south, north := (r.Min.Lat-o.point.Lat)*radians, (r.Max.Lat-o.point.Lat)*radians
	west, east := (r.Min.Lon-o.point.Lon)*radians, (r.Max.Lon-o.point.Lon)*radians
	if south <= -smallAngle || north >= smallAngle || west <= -smallAngle || east >= smallAngle {
		return o.distantRectKey(r)
	}
	// A search mostly measures boxes that are close by. For those, the first terms of each series bound it well.
	cos := o.cos*(1-keyError) - max(south*(o.sin+south/2), north*(o.sin+north/2))
	return (leastHaversine(south, north) + o.cos*positivePart(cos)*leastHaversine(west, east)) * (1 - keyError)
}

// leastHaversine returns a lower bound for the haversines in a range of small angles.
func leastHaversine(from, to float64) float64 {
	angle := positivePart(from) + positivePart(-to)
	x := angle * angle
	return x * (1.0/4 - x*(1.0/48))
}

// positivePart is max(x, 0), without the cost of its care for NaN.
func positivePart(x float64) float64 { return (x + math.Abs(x)) / 2 }

func (o *Origin) distantRectKey(r Rect) float64 {
	south, cosSouth := o.parallel(r.Min.Lat)
	north, cosNorth := o.parallel(r.Max.Lat)
	key := 0.0
	if o.point.Lat < r.Min.Lat {
		key = south
	} else if o.point.Lat > r.Max.Lat {
		key = north
	}
	if !r.spansMeridian(o.point.Lon) {
		degrees := min(o.lonGap(r.Min.Lon), o.lonGap(r.Max.Lon))
		key += o.cos * min(cosSouth, cosNorth) * haversine(degrees*radians)
	}
	return key * (1 - keyError)
}

// farKey returns an upper bound for the keys of the points in r.
func (o *Origin) farKey(r Rect) float64 {
	south, cosSouth := o.parallel(r.Min.Lat)
	north, cosNorth := o.parallel(r.Max.Lat)
	cos, degrees := 1.0, 180.0
	if r.Min.Lat > 0 || r.Max.Lat < 0 {
		cos = max(cosSouth, cosNorth)
	}
	if !r.spansMeridian(o.antipode().Lon) {
		degrees = max(o.lonGap(r.Min.Lon), o.lonGap(r.Max.Lon))
	}
	return min(max(south, north)+o.cos*cos*haversine(degrees*radians), 1) * (1 + keyError)
}

func (o *Origin) antipode() Point {
	return Point{o.point.Lon - math.Copysign(180, o.point.Lon), -o.point.Lat}
}

// spansMeridian reports whether r reaches a longitude, on any turn of the globe.
func (r Rect) spansMeridian(lon float64) bool {
	return r.Min.Lon <= lon && (lon <= r.Max.Lon || r.Min.Lon <= lon-360 && lon-360 <= r.Max.Lon) ||
		r.Min.Lon <= lon+360 && lon+360 <= r.Max.Lon
}
