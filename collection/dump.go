package collection

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"latlng/internal/spatial/geo"
)

const (
	// A step of a dump, which writers wait for, ends at either limit.
	stepHandles     = 1024
	dumpBufferBytes = 64 << 10

	warmHandles = 32
)

// A Dump lists every object as it was at one moment, while writes go on.
//
// A snapshot could do that too, but moves touch nearly every page within moments, and it would
// hold a copy of each until the end. A dump reads the live collection in steps instead. A writer
// hands it the old version of an object that it has yet to reach, and the next step takes that away.
type Dump struct {
	of        *Collection
	next, end uint32        // the handles that no step has reached
	taken     []uint64      // a bit for each handle that a writer has dealt with
	waiting   []*dumpBuffer // what the next step will yield
	closed    bool
}

// Dump begins a dump, which counts as a write. The caller must Close it.
func (c *Collection) Dump() *Dump {
	end := c.records.End()
	d := &Dump{of: c, end: end, taken: make([]uint64, end/64+1)}
	c.dumps = append(slices.DeleteFunc(c.dumps, (*Dump).isClosed), d)
	return d
}

// Close ends a dump and frees its copies. It counts as a read.
func (d *Dump) Close() { *d = Dump{closed: true} }

func (d *Dump) isClosed() bool { return d.closed }

// Each yields the objects in no order, until yield returns false. It takes the lock, which must
// keep writers out, for each step, and never holds it while it yields. It may be called once.
func (d *Dump) Each(lock sync.Locker, yield func(*Object) bool) {
	o := pooledObject()
	defer returnObject(o)
	for more := true; more; {
		var ready []*dumpBuffer
		lock.Lock()
		ready, more = d.step()
		lock.Unlock()
		for i, p := range ready {
			if !p.each(o, yield) {
				return
			}
			ready[i] = nil
			p.recycle()
		}
	}
}

func (d *Dump) step() (ready []*dumpBuffer, more bool) {
	last, most := min(d.end, d.next+stepHandles), len(d.waiting)+1
	for ; d.next < last && len(d.waiting) <= most; d.next++ {
		if d.next%warmHandles == 0 {
			d.warm()
		}
		if !d.isTaken(d.next) {
			d.keep(d.next)
		}
	}
	ready, d.waiting = d.waiting, nil
	return ready, d.next < d.end
}

// warm loads the positions of the next few handles together, since they lie all over the index.
func (d *Dump) warm() {
	points := make([]uint32, 0, warmHandles)
	for handle := d.next; handle < min(d.end, d.next+warmHandles) && !d.of.loading; handle++ {
		if !d.isTaken(handle) && d.of.records.At(handle).form.has(isPoint) {
			points = append(points, handle)
		}
	}
	d.of.points.Prefetch(points)
}

func (d *Dump) isTaken(handle uint32) bool { return d.taken[handle/64]>>(handle%64)&1 != 0 }

// preserve comes before every change to what a handle names.
func (c *Collection) preserve(handle uint32) {
	if len(c.dumps) == 0 {
		return
	}
	c.dumps = slices.DeleteFunc(c.dumps, (*Dump).isClosed)
	for _, d := range c.dumps {
		if d.next <= handle && handle < d.end && !d.isTaken(handle) {
			d.taken[handle/64] |= 1 << (handle % 64)
			d.keep(handle)
		}
	}
}

// keep copies out the object that a handle names, if it names one.
func (d *Dump) keep(handle uint32) {
	f := d.of.records.At(handle).form &^ spilled
	if f == 0 {
		return
	}
	if n := len(d.waiting); n == 0 || len(d.waiting[n-1].bytes) >= dumpBufferBytes {
		d.waiting = append(d.waiting, dumpBuffers.Get().(*dumpBuffer))
	}
	var o Object
	position := d.of.position(handle)
	d.of.decode(d.of.records.At(handle), position, &o)
	d.waiting[len(d.waiting)-1].add(&o, f, position)
}

// A dumpBuffer holds copies of objects. Each is its form, its position if it is a bare point, its
// deadline if it has one, and its body.
type dumpBuffer struct {
	bytes  []byte
	shapes []geo.Geometry // they never change, so they are shared
}

var dumpBuffers = sync.Pool{New: func() any { return new(dumpBuffer) }}

func (p *dumpBuffer) recycle() {
	clear(p.shapes)
	p.bytes, p.shapes = p.bytes[:0], p.shapes[:0]
	dumpBuffers.Put(p)
}

func (p *dumpBuffer) add(o *Object, f form, position geo.Point) {
	b, l := p.bytes, links{shape: uint32(len(p.shapes))}
	b = append(b, byte(f))
	if f.has(isPoint) {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(position.Lon))
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(position.Lat))
	}
	if f.has(isShape) {
		p.shapes = append(p.shapes, o.Geometry)
	}
	if f.has(hasTimer) {
		b = binary.LittleEndian.AppendUint64(b, uint64(o.Deadline))
	}
	p.bytes = appendBody(b, o, f, l)
}

func (p *dumpBuffer) each(o *Object, yield func(*Object) bool) bool {
	for rest := p.bytes; len(rest) > 0; {
		var (
			f        = form(rest[0])
			position geo.Point
			deadline int64
			l        links
		)
		if rest = rest[1:]; f.has(isPoint) {
			position.Lon = math.Float64frombits(binary.LittleEndian.Uint64(rest))
			position.Lat = math.Float64frombits(binary.LittleEndian.Uint64(rest[8:]))
			rest = rest[pointBytes:]
		}
		if f.has(hasTimer) {
			deadline, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
		}
		if l, rest = cutBody(rest, f, position, o); f.has(isShape) {
			o.Geometry = p.shapes[l.shape]
		}
		if o.Deadline = deadline; !yield(o) {
			return false
		}
	}
	return true
}
