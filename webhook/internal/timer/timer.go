// Package timer keeps things that are to happen later in the order of their times. It reads no
// clock: times are Unix nanoseconds that the caller gives, and 0 is never.
package timer

import "container/heap"

// A Timer is one thing to do. The zero value is stopped.
type Timer struct {
	Fire func()

	at    int64
	index int
}

// At returns when the timer fires, or 0 if it is stopped.
func (t *Timer) At() int64 { return t.at }

// A Heap holds the timers that are running. The zero value is ready.
type Heap struct{ running byTime }

// Set moves a timer to a time, or stops it for 0.
func (h *Heap) Set(t *Timer, at int64) {
	if t.at == at {
		return
	}
	if t.at != 0 {
		heap.Remove(&h.running, t.index)
	}
	if t.at = at; at != 0 {
		heap.Push(&h.running, t)
	}
}

// Next returns the time of the first timer, or 0.
func (h *Heap) Next() int64 {
	if len(h.running) == 0 {
		return 0
	}
	return h.running[0].at
}

// Run stops and fires up to limit timers that are due.
func (h *Heap) Run(now int64, limit int) {
	for ; limit > 0 && len(h.running) > 0 && h.running[0].at <= now; limit-- {
		t := h.running[0]
		h.Set(t, 0)
		t.Fire()
	}
}

// Earliest returns the first of some times that is not 0.
func Earliest(times ...int64) (first int64) {
	for _, t := range times {
		if t != 0 && (first == 0 || t < first) {
			first = t
		}
	}
	return first
}

type byTime []*Timer

func (b byTime) Len() int           { return len(b) }
func (b byTime) Less(i, j int) bool { return b[i].at < b[j].at }

func (b byTime) Swap(i, j int) {
	b[i], b[j] = b[j], b[i]
	b[i].index, b[j].index = i, j
}

func (b *byTime) Push(x any) {
	t := x.(*Timer)
	t.index, *b = len(*b), append(*b, t)
}

func (b *byTime) Pop() any {
	last := len(*b) - 1
	t := (*b)[last]
	(*b)[last], *b = nil, (*b)[:last]
	return t
}
