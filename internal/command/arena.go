package command

import (
	"bytes"

	"latlng/internal/engine"
	"latlng/internal/filter"
)

// An arena holds the SETs of one run of writes, so that they allocate nothing.
// A nil arena allocates.
type arena struct {
	sets  []Set
	edits []filter.Edit
	ids   [][]byte // scratch space for prefetch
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

// appendEdit adds to the edits of the command that is being parsed.
func (a *arena) appendEdit(edits []filter.Edit, edit filter.Edit) []filter.Edit {
	if a == nil {
		return append(edits, edit)
	}
	a.edits = append(a.edits, edit)
	return a.edits[len(a.edits)-len(edits)-1:]
}

// prefetch warms the objects that the run is about to set. It shortens the hold
// of the lock, most of which would go on waiting for memory one object at a time.
func (a *arena) prefetch(db *engine.Reader) {
	for i := range a.sets {
		s := &a.sets[i]
		a.ids = append(a.ids, s.ID)
		if i+1 < len(a.sets) && bytes.Equal(a.sets[i+1].Key, s.Key) {
			continue
		}
		if len(a.ids) > 1 {
			if view := db.Collection(s.Key); view != nil {
				view.Prefetch(a.ids)
			}
		}
		clear(a.ids)
		a.ids = a.ids[:0]
	}
}

func (a *arena) reset() {
	clear(a.sets)
	clear(a.edits)
	a.sets, a.edits = a.sets[:0], a.edits[:0]
	if cap(a.edits) > maxKeptEdits {
		a.edits = nil
	}
}
