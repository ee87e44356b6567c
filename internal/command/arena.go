package command

import "latlng/internal/filter"

// An arena holds the SETs of one run of writes, so that they allocate nothing.
// A nil arena allocates.
type arena struct {
	sets  []Set
	edits []filter.Edit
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

func (a *arena) reset() {
	clear(a.sets)
	clear(a.edits)
	a.sets, a.edits = a.sets[:0], a.edits[:0]
	if cap(a.edits) > maxKeptEdits {
		a.edits = nil
	}
}
