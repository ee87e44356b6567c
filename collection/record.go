package collection

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"sync"

	"latlng/internal/spatial/geo"
)

// A form says what an object is, and which optional parts its body holds.
type form uint8

const (
	isPoint form = 1 << iota // a bare point: its position is in the R-tree alone
	isShape                  // any other geometry
	isText
	hasTimer
	hasZ
	hasAt
	hasFields
	spilled // in a record only: the body is in the arena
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

// A record is what a handle names. It holds the object's body if that fits,
// as a plain point's usually does, which saves a cache miss on every access.
// Otherwise it holds the class and cell of the body in the arena.
//
// A body is little-endian, with each part present only if the form says so:
//
//	id      uvarint length, bytes
//	timer   uint32    hasTimer
//	shape   uint32    isShape
//	z       float64   hasZ
//	at      int64     hasAt
//	fields  uvarint length, bytes    hasFields
//	text    uvarint length, bytes    isText
type record struct {
	form  form // zero for a free handle
	bytes [recordBytes]byte
}

const recordBytes = 15

// cell returns where a spilled body is.
func (r *record) cell() (sizeClass, uint32) {
	return sizeClass(binary.LittleEndian.Uint16(r.bytes[:])), binary.LittleEndian.Uint32(r.bytes[2:])
}

func (r *record) setCell(class sizeClass, cell uint32) {
	binary.LittleEndian.PutUint16(r.bytes[:], uint16(class))
	binary.LittleEndian.PutUint32(r.bytes[2:], cell)
}

// links are an object's indexes into the timers and the shapes.
type links struct{ timer, shape uint32 }

func appendBody(dst []byte, o *Object, f form, l links) []byte {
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

// bodySize is the length of a body, taking each uvarint for one byte.
func bodySize(o *Object, f form) int {
	size := 1 + len(o.ID) + 4*bits.OnesCount8(uint8(f&(hasTimer|isShape))) + 8*bits.OnesCount8(uint8(f&(hasZ|hasAt)))
	if f.has(hasFields) {
		size += 1 + len(o.Fields)
	}
	if f.has(isText) {
		size += 1 + len(o.Text)
	}
	return size
}

func appendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// cutSized undoes appendSized. Appending to b cannot reach its neighbours.
func cutSized(body []byte) (b, rest []byte) {
	size, n := binary.Uvarint(body)
	end := n + int(size)
	return body[n:end:end], body[end:]
}

// body returns a record's body, followed by any unused bytes.
func (c *contents) body(r *record) []byte {
	if r.form.has(spilled) {
		return c.arena.read(r.cell())
	}
	return r.bytes[:]
}

// id returns the id of a handle.
func (c *contents) id(handle uint32) []byte {
	id, _ := cutSized(c.body(c.records.At(handle)))
	return id
}

// position returns where a bare point is, and zero for any other object.
func (c *contents) position(handle uint32) geo.Point {
	switch {
	case !c.records.At(handle).form.has(isPoint):
		return geo.Point{}
	case c.loading:
		return *c.staged.At(handle)
	}
	return c.points.At(handle)
}

// read fills o with the object that a handle names.
func (c *contents) read(handle uint32, o *Object) {
	c.decode(c.records.At(handle), c.position(handle), o)
}

// decode fills o from a record and, for a bare point, its position.
func (c *contents) decode(r *record, p geo.Point, o *Object) links {
	l, _ := cutBody(c.body(r), r.form, p, o)
	if r.form.has(hasTimer) {
		o.Deadline = *c.timers.deadlines.At(l.timer)
	}
	if r.form.has(isShape) {
		o.Geometry = *c.shapes.At(l.shape)
	}
	return l
}

// cutBody undoes appendBody, and leaves it to the caller to follow the links.
func cutBody(body []byte, f form, p geo.Point, o *Object) (l links, rest []byte) {
	id, rest := cutSized(body)
	*o = Object{ID: id}
	if f.has(hasTimer) {
		l.timer, rest = binary.LittleEndian.Uint32(rest), rest[4:]
	}
	switch {
	case f.has(hasZ):
		o.Geometry, rest = geo.FromPointZ(p, math.Float64frombits(binary.LittleEndian.Uint64(rest))), rest[8:]
	case f.has(isPoint):
		o.Geometry = geo.FromPoint(p)
	case f.has(isShape):
		l.shape, rest = binary.LittleEndian.Uint32(rest), rest[4:]
	}
	if f.has(hasAt) {
		o.At, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	if f.has(hasFields) {
		o.Fields, rest = cutSized(rest)
	}
	if f.has(isText) {
		o.IsText = true
		o.Text, rest = cutSized(rest)
	}
	return l, rest
}

// relinkTimer points an object that has a timer at another.
func (c *Collection) relinkTimer(handle, timer uint32) {
	var body []byte
	if r := c.records.At(handle); r.form.has(spilled) {
		body = c.arena.write(r.cell())
	} else {
		body = c.records.Edit(handle).bytes[:]
	}
	_, rest := cutSized(body)
	binary.LittleEndian.PutUint32(rest, timer)
}

// bodyBuffers is shared, so that an idle collection holds no buffer.
var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// storeRecord writes a version's record and body. It leaves alone what has
// not changed, since a page that a snapshot shares would have to be copied.
func (c *Collection) storeRecord(handle uint32, v *version) {
	buffer := bodyBuffers.Get().(*[]byte)
	defer bodyBuffers.Put(buffer)
	body := appendBody((*buffer)[:0], v.object, v.form, v.links)
	*buffer = body

	old, r := *c.records.At(handle), record{form: v.form}
	if len(body) <= recordBytes {
		c.freeCell(&old)
		copy(r.bytes[:], body)
	} else {
		r.form |= spilled
		r.setCell(c.spill(handle, &old, body))
	}
	if r != old {
		*c.records.Edit(handle) = r
	}
}

// spill stores a body in the arena, in the old record's cell if that suits.
func (c *Collection) spill(handle uint32, old *record, body []byte) (sizeClass, uint32) {
	class, cell := old.cell()
	if need := classFor(len(body)); !old.form.has(spilled) || !class.suits(need) {
		c.freeCell(old)
		class, cell = need, c.arena.add(need, handle, c.clock)
	}
	if !bytes.HasPrefix(c.arena.read(class, cell), body) {
		copy(c.arena.write(class, cell), body)
	}
	return class, cell
}

// freeCell gives up a record's cell, if it has one.
func (c *Collection) freeCell(r *record) {
	if !r.form.has(spilled) {
		return
	}
	class, cell := r.cell()
	if owner, moved := c.arena.free(class, cell); moved {
		c.records.Edit(owner).setCell(class, cell)
	}
}
