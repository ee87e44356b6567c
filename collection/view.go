package collection

import (
	"bytes"
	"cmp"
	"sync"

	"latlng/internal/spatial/geo"
)

// A View reads a collection: its live contents, or a snapshot of them. Any
// number of goroutines may read one View.
//
// A method that takes a yield function calls it for each object until it
// returns false. The Object is reused from call to call, and yield must not
// write to the collection unless the View is a snapshot.
type View struct {
	*contents
	held bool // this View came from Snapshot, and is not yet released
	stop func() bool
}

// Snapshot returns a View of the present contents that later writes do not
// change, and that is read without a lock. Taking one counts as a read of the
// live View, and costs the same at any size. The caller must Release it.
func (v *View) Snapshot() *View {
	frozen := *v.contents
	if v.pin != 0 {
		v.clock.Repin(v.pin)
	} else {
		frozen.arena, frozen.pin = v.arena.snapshot(), v.clock.Pin()
	}
	return &View{contents: &frozen, held: true, stop: v.stop}
}

// Release ends a snapshot, which must not be read again. It needs no lock.
// On any other View, or a second time, it does nothing.
func (v *View) Release() {
	if v.held {
		v.clock.Unpin(v.pin)
		*v = View{}
	}
}

// Interruptible returns a View of the same contents whose Search, Count and
// Nearest call stop between small steps of work, and end early, with partial
// results, if it returns true. It is valid for as long as v is.
func (v *View) Interruptible(stop func() bool) *View {
	return &View{contents: v.contents, stop: stop}
}

// Get fills into with the object that has an id, and reports whether there is one.
func (v *View) Get(id []byte, into *Object) bool {
	handle, p, found := v.find(id, hashID(id))
	if found {
		v.decode(v.records.At(handle), p, into)
	}
	return found
}

// Len returns the number of objects.
func (v *View) Len() int { return v.stats.Objects }

// Stats returns running totals.
func (v *View) Stats() Stats { return v.stats }

// Bounds returns the smallest box around every geometry, if any has a position.
func (v *View) Bounds() (geo.Rect, bool) {
	points, hasPoints := v.points.Tree().Root()
	shapes, hasShapes := v.shapeTree.Root()
	switch {
	case hasPoints && hasShapes:
		return points.Box.Union(shapes.Box), true
	case hasPoints:
		return points.Box, true
	case hasShapes:
		return shapes.Box, true
	}
	return geo.Rect{}, false
}

// objects recycles the Object passed to yield, which would otherwise be allocated.
var objects = sync.Pool{New: func() any { return new(Object) }}

func pooledObject() *Object { return objects.Get().(*Object) }

func returnObject(o *Object) {
	*o = Object{}
	objects.Put(o)
}

// A Range selects ids, which sort as bytes.
type Range struct {
	From   []byte // the least id included; nil for no limit
	Before []byte // the least id excluded; nil for no limit
	Desc   bool   // start with the greatest
	Skip   int    // how many objects to pass over first, without visiting them
}

// Scan yields the objects in a range, in order of id.
func (v *View) Scan(r Range, yield func(*Object) bool) {
	from, to := position{}, v.ids.end()
	if r.From != nil {
		from = v.ids.seek(v.reachesID(r.From))
	}
	if r.Before != nil {
		to = v.ids.seek(v.reachesID(r.Before))
	}
	o := pooledObject()
	defer returnObject(o)
	v.ids.walk(from, to, r.Desc, max(r.Skip, 0), func(handle uint32) bool {
		v.read(handle, o)
		return yield(o)
	})
}

// Texts yields the string objects in byte order of value, then of id.
func (v *View) Texts(desc bool, yield func(*Object) bool) {
	o := pooledObject()
	defer returnObject(o)
	v.texts.walk(position{}, v.texts.end(), desc, 0, func(handle uint32) bool {
		v.read(handle, o)
		return yield(o)
	})
}

// reachesID returns the test for whether a handle's id is at or after id.
func (c *contents) reachesID(id []byte) func(handle uint32) bool {
	return func(handle uint32) bool { return bytes.Compare(c.id(handle), id) >= 0 }
}

// reachesText is the same for the order of string objects.
func (c *contents) reachesText(o *Object) func(handle uint32) bool {
	return func(handle uint32) bool {
		var other Object
		c.read(handle, &other)
		return cmp.Or(bytes.Compare(other.Text, o.Text), bytes.Compare(other.ID, o.ID)) >= 0
	}
}

func (v *View) stopped() bool { return v.stop != nil && v.stop() }
