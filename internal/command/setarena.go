package command

import (
	"bytes"

	"latlng/internal/engine"
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

// An arena holds the SETs and GEOADDs of one run of writes, so that they allocate nothing.
// A nil arena allocates.
type arena struct {
	sets  []Set
	edits []filter.Edit
	adds  []geoAdd

	// Scratch space for prefetch.
	ids    [][]byte
	points []geo.Point
}

// maxKeptEdits keeps one huge command from enlarging a pooled arena for good.
const maxKeptEdits = 16 * maxRun

func (a *arena) newSet() *Set {
	if a == nil {
		return new(Set)
	}
	// Growing leaves the earlier ones in the old array, where they stay valid.
	a.sets = append(a.sets, Set{})
	return &a.sets[len(a.sets)-1]
}

func (a *arena) newGeoAdd() *geoAdd {
	if a == nil {
		return new(geoAdd)
	}
	a.adds = append(a.adds, geoAdd{})
	return &a.adds[len(a.adds)-1]
}

// appendEdit adds to the edits of the command that is being parsed.
func (a *arena) appendEdit(edits []filter.Edit, edit filter.Edit) []filter.Edit {
	if a == nil {
		return append(edits, edit)
	}
	a.edits = append(a.edits, edit)
	return a.edits[len(a.edits)-len(edits)-1:]
}

// prefetchStep is how many SETs are warmed at a time. More would evict each other before their turn.
const prefetchStep = 16

// prefetch warms what the next SETs of the run will read. It shortens the hold of
// the lock, most of which would go on waiting for memory one object at a time.
func (a *arena) prefetch(db *engine.Reader, from int) {
	sets := a.sets[min(from, len(a.sets)):min(from+prefetchStep, len(a.sets))]
	for i := range sets {
		s := &sets[i]
		a.ids, a.points = append(a.ids, s.ID), append(a.points, s.Geometry.Center())
		if i+1 < len(sets) && bytes.Equal(sets[i+1].Key, s.Key) {
			continue
		}
		if len(a.ids) > 1 {
			db.Prefetch(s.Key, a.ids, a.points)
		}
		clear(a.ids)
		a.ids, a.points = a.ids[:0], a.points[:0]
	}
}

func (a *arena) reset() {
	clear(a.sets)
	clear(a.edits)
	clear(a.adds)
	a.sets, a.edits, a.adds = a.sets[:0], a.edits[:0], a.adds[:0]
	if cap(a.edits) > maxKeptEdits {
		a.edits = nil
	}
}
