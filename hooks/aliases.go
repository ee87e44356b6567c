package hooks

import (
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// This package's signatures name these internal types. The aliases let a program outside the
// module name them too.
type (
	// A Definition is a hook, a channel or a subscription as the log stores it.
	Definition = record.Hook

	// A Kind says whether a Definition is a hook, a channel or a subscription.
	Kind = record.HookKind

	// A Lane is a part of the webhook queue with its own limits: the fences' or the subscriptions'.
	Lane = record.Lane

	// A Record is one entry of a batch in the log.
	Record = record.Record

	// A Batch is records that the log keeps whole or not at all.
	Batch = record.Batch

	// A Query is a fence's parsed search.
	Query = query.Query

	// QueryOptions is what parsing a search needs besides its words.
	QueryOptions = query.Options

	// A Zone is one named area of a fence.
	Zone = query.Zone

	// A Geometry is an immutable GeoJSON object.
	Geometry = geo.Geometry

	// A Comparison asks whether a Geometry is in an area.
	Comparison = geo.Comparison

	// A Point is a longitude and a latitude, in degrees.
	Point = geo.Point

	// A Rect is a box of longitudes and latitudes.
	Rect = geo.Rect
)
