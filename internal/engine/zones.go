package engine

import (
	"errors"
	"fmt"

	"latlng/hooks"
)

// A fence with ZONES FROM takes its zones from a collection, and the registry indexes that collection for it.
// The index is not logged, and nor is what a write to the collection does to the fence: a replay applies
// the write through the same methods of the state, with the same effect.

// ErrBorrowedZones is the error of changing one zone of a fence with ZONES FROM.
var ErrBorrowedZones = errors.New("the fence takes its zones from a collection")

// ownZones returns an error unless h's zones are its own to change.
func ownZones(h *hooks.Hook) error {
	if !h.Zoned() {
		return ErrNoZones
	}
	if key := h.ZonesFrom(); key != "" {
		return fmt.Errorf("%w: SET or DEL the zone in %q instead", ErrBorrowedZones, key)
	}
	return nil
}

// SettledZones returns a *Delay during a large delete in the collection that a fence takes its zones from.
func (r *Reader) SettledZones(h *hooks.Hook) error {
	if key := h.ZonesFrom(); key != "" {
		return r.e.mu.deletions[key].delay()
	}
	return nil
}

// IndexForHook returns the *Delay that SetHook does while it indexes a collection's zones. It lets a run
// of commands that must share one hold of the lock have that done before the first of them writes.
func (tx *Tx) IndexForHook(h *hooks.Hook) error {
	if h.ZonesFrom() == "" {
		return nil
	}
	return tx.indexZones(func(n int) bool { return tx.registry().PrepareZones(h, n) })
}

// IndexForRename is IndexForHook for Rename.
func (tx *Tx) IndexForRename(key, to []byte) error {
	if !tx.registry().HoldsZones(to) {
		return nil
	}
	return tx.indexZones(func(n int) bool { return tx.registry().PrepareRename(key, to, n) })
}

// indexZones comes before a command makes a collection the zones of a fence. It takes one step of
// indexing them, and returns a Delay until that is done. A command that may not be delayed leaves the
// work to the sweeps, or to the first write that needs the index.
func (tx *Tx) indexZones(step func(n int) (ready bool)) error {
	p := tx.prepared
	if p == nil {
		return nil
	}
	if p.releaseZones == nil {
		p.releaseZones = tx.registry().HoldZones()
	}
	if step(tx.e.step.looks) {
		return nil
	}
	return &Delay{}
}

// lockPrepared takes the exclusive lock once ready, which does a step of its work under it, returns true.
func (e *Engine) lockPrepared(ready func(n int) bool) {
	for e.mu.Lock(); !ready(e.step.looks); e.mu.Lock() {
		e.mu.Unlock()
		letOthersIn()
	}
}
