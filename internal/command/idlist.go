package command

import "slices"

// idBlock is how many ids a list keeps together.
const idBlock = 4096

// An idList grows a block at a time. Copying millions of ids to a larger slice cannot be
// interrupted, and a garbage collection that waits for that holds up writers.
type idList struct {
	full [][][]byte
	last [][]byte
}

func (l *idList) len() int { return len(l.full)*idBlock + len(l.last) }

func (l *idList) add(id []byte) {
	if len(l.last) == idBlock {
		l.full, l.last = append(l.full, l.last), make([][]byte, 0, idBlock)
	}
	l.last = append(l.last, id)
}

func (l *idList) all(yield func([]byte) bool) {
	for _, block := range l.full {
		for _, id := range block {
			if !yield(id) {
				return
			}
		}
	}
	for _, id := range l.last {
		if !yield(id) {
			return
		}
	}
}

func (l *idList) backward(yield func([]byte) bool) {
	for _, block := range slices.Backward(append(slices.Clip(l.full), l.last)) {
		for _, id := range slices.Backward(block) {
			if !yield(id) {
				return
			}
		}
	}
}

// reset empties the list, and keeps the memory of one block.
func (l *idList) reset() {
	clear(l.last)
	l.full, l.last = nil, l.last[:0]
}
