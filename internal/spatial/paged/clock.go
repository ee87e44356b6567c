// Package paged provides storage that grows a page at a time and is
// snapshotted by copying a struct.
//
// Every page, and every directory of pages, records the epoch in which it
// was made. A reader pins a [Clock], which starts a new epoch, and copies the
// containers by value. While the pin is held, a writer copies anything older
// before it changes it, so the reader's pages never change. Once no pin is
// left, writers work in place again.
//
// There is one writer at a time, and it never runs during a Pin and its copy.
// Unpin may run at any time. The zero value of each container is empty and
// ready for use; it needs a clock only if it is to be snapshotted.
package paged

import (
	"slices"
	"sync"
	"sync/atomic"
)

// An Epoch names a pin: it sees what was made in earlier epochs.
type Epoch uint64

// A Clock tells the containers attached to it which pages a snapshot can see.
type Clock struct {
	// frozen is the newest pin, or zero: anything made before it is shared.
	frozen atomic.Uint64

	mu   sync.Mutex
	now  Epoch   // the writer reads it unlocked, since it excludes Pin
	pins []Epoch // ascending
}

// Pin freezes everything that exists now.
func (c *Clock) Pin() Epoch {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now++
	c.pins = append(c.pins, c.now)
	c.frozen.Store(uint64(c.now))
	return c.now
}

// Repin adds a second hold on an epoch that is pinned. It may run at any time.
func (c *Clock) Repin(e Epoch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pins = slices.Insert(c.pins, slices.Index(c.pins, e), e)
}

// Unpin ends one hold on an epoch.
func (c *Clock) Unpin(e Epoch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.pins, e)
	c.pins = slices.Delete(c.pins, i, i+1)
	var newest Epoch
	if n := len(c.pins); n > 0 {
		newest = c.pins[n-1]
	}
	c.frozen.Store(uint64(newest))
}

func (c *Clock) shares(made Epoch) bool {
	return c != nil && uint64(made) < c.frozen.Load()
}

func (c *Clock) epoch() Epoch {
	if c == nil {
		return 0
	}
	return c.now
}
