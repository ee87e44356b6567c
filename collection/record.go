package collection

import (
	"encoding/binary"
	"math"

	"latlng/internal/geo"
)

// A form says what an object is, and which optional parts its cell holds.
type form uint8

const (
	isPoint form = 1 << iota // a bare point: its position is in the R-tree alone
	isShape                  // any other geometry
	isText
	hasTimer
	hasZ
	hasAt
	hasFields
)

func (f form) has(part form) bool { return f&part != 0 }

// formOf classifies o, and returns its position if it is a bare point.
func formOf(o *Object) (f form, p geo.Point) {
	p, _, elevated, bare := o.Geometry.Bare()
	switch {
	case o.IsText:
		f = isText
	case !bare:
		f = isShape
	case elevated:
		f = isPoint | hasZ
	default:
		f = isPoint
	}
	if o.Deadline != 0 {
		f |= hasTimer
	}
	if o.At != 0 {
		f |= hasAt
	}
	if len(o.Fields) > 0 {
		f |= hasFields
	}
	return f, p
}

// A record is what a handle names. The rest of the object is in a cell of the
// arena, little-endian, with each part present only if the form says so:
//
//	id      uvarint length, bytes
//	timer   uint32    hasTimer
//	shape   uint32    isShape
//	z       float64   hasZ
//	at      int64     hasAt
//	fields  uvarint length, bytes    hasFields
//	text    uvarint length, bytes    isText
type record struct {
	cell  uint32
	class sizeClass
	form  form // zero for a free handle
}

// links are an object's indexes into the timers and the shapes.
type links struct{ timer, shape uint32 }

func appendCell(dst []byte, o *Object, f form, l links) []byte {
	dst = appendSized(dst, o.ID)
	if f.has(hasTimer) {
		dst = binary.LittleEndian.AppendUint32(dst, l.timer)
	}
	if f.has(isShape) {
		dst = binary.LittleEndian.AppendUint32(dst, l.shape)
	}
	if f.has(hasZ) {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(o.Geometry.Z()))
	}
	if f.has(hasAt) {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(o.At))
	}
	if f.has(hasFields) {
		dst = appendSized(dst, o.Fields)
	}
	if f.has(isText) {
		dst = appendSized(dst, o.Text)
	}
	return dst
}

func appendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// cutSized undoes appendSized. Appending to b cannot reach its neighbours.
func cutSized(cell []byte) (b, rest []byte) {
	size, n := binary.Uvarint(cell)
	end := n + int(size)
	return cell[n:end:end], cell[end:]
}

// id returns the id of a handle.
func (c *contents) id(handle uint32) []byte {
	r := c.records.At(handle)
	id, _ := cutSized(c.arena.read(r.class, r.cell))
	return id
}

// read fills o with the object that a handle names.
func (c *contents) read(handle uint32, o *Object) links {
	r := *c.records.At(handle)
	var p geo.Point
	switch {
	case !r.form.has(isPoint):
	case c.loading:
		p = *c.staged.At(handle)
	default:
		p = c.points.At(handle)
	}
	return c.decode(r, p, o)
}

// decode fills o from a record and, for a bare point, its position.
func (c *contents) decode(r record, p geo.Point, o *Object) (l links) {
	id, cell := cutSized(c.arena.read(r.class, r.cell))
	*o = Object{ID: id}
	if r.form.has(hasTimer) {
		l.timer, cell = binary.LittleEndian.Uint32(cell), cell[4:]
		o.Deadline = *c.timers.deadlines.At(l.timer)
	}
	switch {
	case r.form.has(hasZ):
		o.Geometry, cell = geo.FromPointZ(p, math.Float64frombits(binary.LittleEndian.Uint64(cell))), cell[8:]
	case r.form.has(isPoint):
		o.Geometry = geo.FromPoint(p)
	case r.form.has(isShape):
		l.shape, cell = binary.LittleEndian.Uint32(cell), cell[4:]
		o.Geometry = *c.shapes.At(l.shape)
	}
	if r.form.has(hasAt) {
		o.At, cell = int64(binary.LittleEndian.Uint64(cell)), cell[8:]
	}
	if r.form.has(hasFields) {
		o.Fields, cell = cutSized(cell)
	}
	if r.form.has(isText) {
		o.IsText = true
		o.Text, _ = cutSized(cell)
	}
	return l
}

// relinkTimer points an object that has a timer at another.
func (c *contents) relinkTimer(handle, timer uint32) {
	r := c.records.At(handle)
	_, rest := cutSized(c.arena.write(r.class, r.cell))
	binary.LittleEndian.PutUint32(rest, timer)
}
