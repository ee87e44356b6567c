package collection

import (
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/rtree"
)

// This package's signatures name these internal types. The aliases let a program outside the
// module name them too.
type (
	// A Geometry is an immutable GeoJSON object.
	Geometry = geo.Geometry

	// A Point is a longitude and a latitude, in degrees.
	Point = geo.Point

	// A Rect is a box of longitudes and latitudes.
	Rect = geo.Rect

	// An Area is a region to search, borders included.
	Area = geo.Area

	// A Relation says how a Rect lies relative to an Area.
	Relation = geo.Relation

	// Fields is the packed fields of one object.
	Fields = filter.Fields

	// A Grid counts objects by the cells of a box.
	Grid = rtree.Grid
)
