// Package collection holds a set of objects in memory, and searches them by
// id, by value and by place. It does no I/O and reads no clock.
//
// # Layout
//
// Every object has a 32-bit handle, which is all that the indexes store:
//
//	table    id -> handle             open addressing, in shards of one page
//	records  handle -> body           id, fields, text, z and report time
//	arena    cell -> body             the bodies too long for a record
//	points   handle <-> position      an R-tree whose leaves hold the coordinates
//	shapes   box -> handle            an R-tree over every other geometry
//	ids      handles sorted by id
//	texts    handles sorted by value
//	timers   deadlines, and the earliest
//
// Only shapes contain pointers, so the garbage collector has almost nothing to
// trace. Everything grows a page at a time, so no write stalls on a resize.
//
// # Concurrency
//
// A Collection has no lock. Its owner lets in either one writer, or any number
// of readers of its View. A reader with long work takes a Snapshot, lets the
// writers back in, and reads on: they copy a page before changing it for as
// long as a snapshot can see it. To list everything, a Dump takes less memory.
package collection

import (
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/paged"
	"latlng/internal/spatial/rtree"
)

// contents is everything that a View reads. A snapshot is a copy of it.
type contents struct {
	table     table
	records   paged.Pool[record]
	arena     arena
	points    rtree.Points
	shapes    paged.Pool[geo.Geometry]
	shapeTree rtree.Tree // by handle; an empty geometry is not in it
	ids       order
	texts     order
	timers    timers
	stats     Stats
	clock     *paged.Clock
	pin       paged.Epoch // non-zero in a snapshot

	// While loading, points and ids are empty, and positions wait in staged.
	loading bool
	staged  paged.Array[geo.Point] // by handle
}

// A Collection is a set of objects with distinct ids.
type Collection struct {
	contents
	view  View
	dumps []*Dump
}

// New returns an empty collection.
func New() *Collection {
	c := &Collection{contents: contents{clock: new(paged.Clock)}}
	c.view.contents = &c.contents
	c.table.init(c.clock)
	c.records.Attach(c.clock)
	c.points.Attach(c.clock)
	c.shapes.Attach(c.clock)
	c.shapeTree.Attach(c.clock)
	c.ids.blocks.Attach(c.clock)
	c.texts.blocks.Attach(c.clock)
	c.timers.deadlines.Attach(c.clock)
	return c
}

// View returns the live contents, which may be read while no write runs.
func (c *Collection) View() *View { return &c.view }

// NextDeadline returns the object that expires first. Like a read of the View,
// it changes nothing, and its id is valid until the next write.
func (c *Collection) NextDeadline() (id []byte, deadline int64, ok bool) {
	if int(c.timers.count) == len(c.timers.skipped) {
		return nil, 0, false
	}
	timer := c.timers.next()
	return c.id(*c.timers.owners.At(timer)), *c.timers.deadlines.At(timer), true
}

// SkipDeadline hides the object that NextDeadline returns from its later calls, until that object is
// next put. Its deadline stays as it is. There must be such an object.
func (c *Collection) SkipDeadline() { c.timers.skip(c.timers.next()) }

// A version is an object as it is, or is about to be, stored. The zero value
// stands for an absent object.
type version struct {
	object   *Object
	form     form
	position geo.Point // of a new version that is a bare point
	links
}

// Put stores a copy of o, in place of any object with its id. The slices of o
// may come from this collection; like all such, they are invalid afterwards.
func (c *Collection) Put(o *Object) {
	next := version{object: o}
	next.form, next.position = formOf(o)
	hash := hashID(o.ID)
	handle, _, found := c.find(o.ID, hash)
	if !found {
		handle = c.records.Add(record{})
	}
	c.preserve(handle)
	switch {
	case !found:
		c.table.insert(slotOf(hash, handle))
		if !c.loading {
			c.ids.insert(handle, c.reachesID(o.ID))
		}
		c.replace(handle, &version{}, &next)
	case next.form == isPoint && c.records.At(handle).form&^spilled == isPoint:
		c.movePoint(handle, next.position) // nothing else can differ
	default:
		old := c.stored(handle, new(Object))
		c.replace(handle, &old, &next)
	}
}

// Delete removes the object with an id, and reports whether there was one.
// The id may come from this collection; it is then invalid afterwards.
func (c *Collection) Delete(id []byte) bool {
	hash := hashID(id)
	handle, _, found := c.find(id, hash)
	if !found {
		return false
	}
	c.preserve(handle)
	c.table.remove(slotOf(hash, handle))
	if !c.loading {
		c.ids.remove(handle, c.reachesID(id))
	}
	old := c.stored(handle, new(Object))
	c.replace(handle, &old, &version{})
	return true
}

// stored reads the present version of an object, all but a bare point's
// position, which no index needs in order to let go of it.
func (c *Collection) stored(handle uint32, into *Object) version {
	r := c.records.At(handle)
	return version{object: into, form: r.form, links: c.decode(r, geo.Point{}, into)}
}

// replace takes a handle from one version to the next. The record changes last,
// because both versions may point into it or the arena.
func (c *Collection) replace(handle uint32, old, next *version) {
	c.replacePoint(handle, old, next)
	c.replaceShape(handle, old, next)
	c.replaceText(handle, old, next)
	c.replaceTimer(handle, old, next)
	if old.form != 0 {
		c.stats.add(old.object, old.form, -1)
	}
	if next.form == 0 {
		c.freeCell(c.records.At(handle))
		c.records.Free(handle)
		return
	}
	c.stats.add(next.object, next.form, 1)
	c.storeRecord(handle, next)
}

func (c *Collection) movePoint(handle uint32, to geo.Point) {
	if c.loading {
		*c.staged.Edit(handle) = to
	} else {
		c.points.Move(handle, to)
	}
}

func (c *Collection) replacePoint(handle uint32, old, next *version) {
	indexed := old.form.has(isPoint) && !c.loading
	switch {
	case !next.form.has(isPoint):
		if indexed {
			c.points.Delete(handle)
		}
	case indexed || c.loading:
		c.movePoint(handle, next.position)
	default:
		c.points.Insert(handle, next.position)
	}
}

func (c *Collection) replaceShape(handle uint32, old, next *version) {
	if old.form.has(isShape) {
		c.shapes.Free(old.shape)
		if g := old.object.Geometry; !g.Empty() {
			c.shapeTree.Delete(g.Bounds(), handle)
		}
	}
	if next.form.has(isShape) {
		g := next.object.Geometry
		next.shape = c.shapes.Add(g)
		if !g.Empty() {
			c.shapeTree.Insert(g.Bounds(), handle)
		}
	}
}

func (c *Collection) replaceText(handle uint32, old, next *version) {
	if old.form.has(isText) {
		c.texts.remove(handle, c.reachesText(old.object))
	}
	if next.form.has(isText) {
		c.texts.insert(handle, c.reachesText(next.object))
	}
}

func (c *Collection) replaceTimer(handle uint32, old, next *version) {
	switch had, has := old.form.has(hasTimer), next.form.has(hasTimer); {
	case had && has:
		next.timer = old.timer
		c.timers.set(old.timer, next.object.Deadline)
	case has:
		next.timer = c.timers.add(handle, next.object.Deadline)
	case had:
		if owner, moved := c.timers.remove(old.timer); moved {
			c.relinkTimer(owner, old.timer)
		}
	}
}
