package engine

import (
	"fmt"
	"unsafe"
)

// freeBytes is what any Tx may produce, so that ordinary writes never ask about memory, and deletes
// work when it is short.
const freeBytes = 1 << 20

// heavyBytes is the size at which a batch ends, if it can end anywhere.
const heavyBytes = freeBytes / 2

// LimitWrites sets the function that says how many bytes one Tx may produce, as memory stands. It is
// called under the lock, at most once for a Tx, and only for a large one.
func (e *Engine) LimitWrites(limit func() int) { e.writeLimit.Store(&limit) }

// produced returns the bytes of records, jobs and messages that the Tx holds.
func (tx *Tx) produced() int {
	return tx.batch.Len() + len(tx.bodies) + len(tx.messages)*int(unsafe.Sizeof(message{}))
}

// Heavy reports whether the Tx holds so much that commands which need not share it should start another.
func (tx *Tx) Heavy() bool { return tx.produced() > heavyBytes }

// fits reports whether the command that is being staged may go on, and produce so many more bytes.
// After a no, admit refuses it.
func (tx *Tx) fits(more int) bool {
	if size := tx.produced() + more; size > freeBytes && tx.refusal == nil {
		tx.checkSize(size)
	}
	return tx.refusal == nil
}

func (tx *Tx) checkSize(size int) {
	if tx.limit == 0 {
		tx.limit = maxBatch
		if limit := tx.e.writeLimit.Load(); limit != nil {
			tx.limit = min(max((*limit)(), freeBytes), maxBatch)
		}
	}
	if size > tx.limit {
		tx.overflowed = true
		tx.refuseForSize()
	}
}

func (tx *Tx) refuseForSize() {
	if tx.list == admitted {
		return
	}
	if tx.refusal = ErrTooLarge; tx.limit < maxBatch {
		tx.refusal = fmt.Errorf("%w: there is room for %d bytes, and the write and its events need more", ErrOutOfMemory, tx.limit)
	}
}

// exhausted refuses a command before its fences are evaluated, if the commands before it have used up the
// limit. Each of a long transaction's would otherwise build its events, only to throw them away.
func (tx *Tx) exhausted() bool {
	if tx.overflowed && tx.produced() > tx.limit/2 {
		tx.refuseForSize()
	}
	return tx.refusal != nil
}
