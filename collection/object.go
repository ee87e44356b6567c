package collection

import (
	"latlng/internal/filter"
	"latlng/internal/geo"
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
	Objects int // strings included
	Points  int // the positions in all geometries
	Strings int
}

// What the record and the indexes typically cost beyond an object's own bytes.
const (
	objectOverhead = 32
	pointOverhead  = 38
	shapeOverhead  = 150
	textOverhead   = 8
	timerOverhead  = 16
)

// add counts an object in (sign 1) or out (sign -1).
func (s *Stats) add(o *Object, f form, sign int) {
	size := objectOverhead + len(o.ID) + len(o.Fields)
	switch {
	case f.has(isPoint):
		size += pointOverhead
		s.Points += sign
	case f.has(isShape):
		size += shapeOverhead + o.Geometry.Size()
		s.Points += sign * o.Geometry.NumPoints()
	default:
		size += textOverhead + len(o.Text)
		s.Strings += sign
	}
	if f.has(hasTimer) {
		size += timerOverhead
	}
	if f.has(hasZ) {
		size += 8
	}
	if f.has(hasAt) {
		size += 8
	}
	s.Size += sign * size
	s.Objects += sign
}
