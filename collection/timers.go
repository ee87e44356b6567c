package collection

import (
	"math"
	"slices"

	"latlng/internal/spatial/paged"
)

// Each entry of a tournament's round is the earliest of a group in the round below.
const (
	groupShift = 4
	groupSize  = 1 << groupShift
)

// timers finds the earliest deadline, with a tournament over an unordered
// array. Unlike in a heap, a timer stays where it is when its deadline
// changes, so a refresh is one store unless it was the earliest of its group.
type timers struct {
	deadlines paged.Array[int64] // dense; round 0, and all that a snapshot may read
	owners    paged.Array[uint32]
	count     uint32
	rounds    []paged.Array[int64] // from round 1 up to one with a single entry
	skipped   map[uint32]bool      // the timers that take no part, until they are set again
}

func (t *timers) round(r int) *paged.Array[int64] {
	if r == 0 {
		return &t.deadlines
	}
	return &t.rounds[r-1]
}

// width returns the number of entries in a round. There is at least one timer.
func (t *timers) width(r int) uint32 { return (t.count-1)>>(r*groupShift) + 1 }

// earliest returns the winner of a group in a round.
func (t *timers) earliest(r int, group uint32) (index uint32, deadline int64) {
	round, first := t.round(r), group<<groupShift
	index, deadline = first, math.MaxInt64
	for i := range min(groupSize, t.width(r)-first) {
		if d := *round.At(first + i); d < deadline && (r > 0 || !t.skipped[first+i]) {
			index, deadline = first+i, d
		}
	}
	return index, deadline
}

// next returns the timer that is due first. At least one is not skipped.
func (t *timers) next() (timer uint32) {
	for r := range slices.Backward(t.rounds) {
		timer, _ = t.earliest(r, timer)
	}
	return timer
}

func (t *timers) add(owner uint32, deadline int64) (timer uint32) {
	timer = t.count
	t.count++
	*t.deadlines.Edit(timer), *t.owners.Edit(timer) = deadline, owner
	if t.width(len(t.rounds)) > 1 {
		t.rounds = append(t.rounds, paged.Array[int64]{})
	}
	t.replay(timer)
	return timer
}

// replay plays again every group on the way up from a timer.
func (t *timers) replay(i uint32) {
	for r := range t.rounds {
		i >>= groupShift
		_, deadline := t.earliest(r, i)
		*t.rounds[r].Edit(i) = deadline
	}
}

func (t *timers) skip(timer uint32) {
	if t.skipped == nil {
		t.skipped = map[uint32]bool{}
	}
	t.skipped[timer] = true
	t.replay(timer)
}

func (t *timers) set(timer uint32, deadline int64) {
	entry := t.deadlines.Edit(timer)
	if t.skipped[timer] {
		if delete(t.skipped, timer); len(t.skipped) == 0 {
			t.skipped = nil
		}
		t.replay(timer)
	}
	for r, i := 0, timer; *entry != deadline; r++ {
		was := *entry
		*entry = deadline
		if r == len(t.rounds) {
			return
		}
		i >>= groupShift
		entry = t.rounds[r].Edit(i)
		if was == *entry {
			_, deadline = t.earliest(r, i)
		} else {
			deadline = min(deadline, *entry)
		}
	}
}

// remove deletes a timer. If another took its place, it returns that one's owner.
func (t *timers) remove(timer uint32) (owner uint32, moved bool) {
	last := t.count - 1
	if moved = timer != last; moved {
		owner = *t.owners.At(last)
		*t.owners.Edit(timer) = owner
		if t.set(timer, *t.deadlines.At(last)); t.skipped[last] {
			t.skip(timer)
		}
	}
	t.set(last, math.MaxInt64) // so that it wins no group
	t.count--
	t.deadlines.Trim(t.count)
	t.owners.Trim(t.count)
	return owner, moved
}
