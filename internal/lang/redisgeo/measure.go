// Package redisgeo is the grammar and the geometry of Redis's GEO commands: their arguments and errors,
// Redis's sphere and grid, and searches of a collection in those terms.
//
// A member is an object that lies at one position, such as a point or a Feature of one. Positions are
// exact. Redis's grid serves only for the hashes and scores that it derives from its own.
package redisgeo

import (
	"math"

	"latlng/collection"
	"latlng/internal/spatial/geo"
)

const (
	earthRadius = 6372797.560856
	// stretch turns a distance on package geo's sphere into one on Redis's, which is larger.
	stretch = earthRadius / geo.EarthRadius

	// Redis's grid has cells × cells over the longitudes, and over the latitudes of Web Mercator.
	maxLat   = 85.05112878
	cellBits = 26
	cells    = 1 << cellBits
)

// Position returns where an object is, if it is a member.
func Position(o *collection.Object) (geo.Point, bool) {
	if o.IsText || o.Geometry.Empty() {
		return geo.Point{}, false
	}
	box := o.Geometry.Bounds()
	return o.Geometry.Center(), box.Min == box.Max
}

// A Unit is a length in metres.
type Unit float64

// Meter is the default unit.
const Meter Unit = 1

// Distance returns how far apart two points are on Redis's sphere.
func Distance(a, b geo.Point, in Unit) float64 { return geo.Meters(a, b) * stretch / float64(in) }

// cell returns the column or row of a coordinate that lies within ±limit. As in Redis, the limit itself is
// in a cell beyond the grid.
func cell(degrees, limit float64) uint64 { return uint64((degrees + limit) / (2 * limit) * cells) }

// Score returns the integer that Redis would keep for a position. Latitudes beyond its grid count as the edge.
func Score(p geo.Point) int64 {
	column, row := cell(p.Lon, 180), cell(max(-maxLat, min(p.Lat, maxLat)), maxLat)
	var score uint64
	for bit := range cellBits + 1 {
		score |= (2*(column>>bit&1) + row>>bit&1) << (2 * bit)
	}
	return int64(score)
}

// AppendHash appends the geohash that Redis would give: ten characters for the middle of the position's
// cell, and a zero.
func AppendHash(dst []byte, p geo.Point) []byte {
	middle := func(degrees, limit float64) float64 {
		return (float64(cell(degrees, limit))+0.5)/cells*2*limit - limit
	}
	p.Lon = math.Remainder(middle(p.Lon, 180), 360)
	if math.Abs(p.Lat) <= maxLat {
		p.Lat = min(middle(p.Lat, maxLat), maxLat)
	}
	return append(geo.AppendHash(dst, p, 10), '0')
}
