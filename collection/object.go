package collection

import (
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

// An Object is a geometry or a string, with what is stored beside it.
//
// In an Object that a View filled, the slices point into the collection. They
// must not be changed, and are valid until the next write or, in a snapshot,
// until Release.
type Object struct {
	ID       []byte
	Geometry geo.Geometry // ignored if IsText
	IsText   bool
	Text     []byte // ignored unless IsText
	Fields   filter.Fields
	Deadline int64 // when it expires, in Unix nanoseconds; 0 for never
	At       int64 // the device's own time of the report, likewise; 0 for none
}

// Stats describes a collection's contents.
type Stats struct {
	Size    int // an estimate of the bytes in memory, indexes included
	Content int // about the bytes that the objects take to write down
	Objects int // strings included
	Points  int // the positions in all geometries
	Strings int
}

// What an object typically costs beside its body.
const (
	objectOverhead = 37 // its record, and its places in the table and the order of ids
	pointOverhead  = 38
	shapeOverhead  = 130
	textOverhead   = 7
	timerOverhead  = 13
)

const pointBytes = 16

// add counts an object in (sign 1) or out (sign -1).
func (s *Stats) add(o *Object, f form, sign int) {
	size, body, points := objectOverhead, bodySize(o, f), 0
	if body > recordBytes {
		size += ownerBytes + body
	}
	switch {
	case f.has(isPoint):
		size += pointOverhead
		points = 1
	case f.has(isShape):
		size += shapeOverhead + o.Geometry.Size()
		points = o.Geometry.NumPoints()
	default:
		size += textOverhead
		s.Strings += sign
	}
	if f.has(hasTimer) {
		size += timerOverhead
	}
	s.Size += sign * size
	s.Content += sign * (body + points*pointBytes)
	s.Objects += sign
	s.Points += sign * points
}
