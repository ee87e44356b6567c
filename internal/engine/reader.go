package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/glob"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

// A Reader sees the database with writers held off, and notes what its answers depend on. What it
// returns is valid until Close, except for hooks, which never change, and snapshots of views.
type Reader struct {
	e    *Engine
	need uint64 // the last batch that a read has seen; pending stands for the whole log
}

// Read takes the shared lock. Keep it briefly, and call Close.
func (e *Engine) Read() Reader {
	e.mu.RLock()
	return Reader{e: e}
}

// Close unlocks, and returns the sequence to Wait for before any answer leaves.
func (r *Reader) Close() (seq uint64) {
	seq = r.dependency()
	r.e.mu.RUnlock()
	return seq
}

func (r *Reader) dependency() uint64 {
	if r.need == pending {
		return r.e.log.Last()
	}
	return r.need
}

// Now returns the engine's time in Unix nanoseconds.
func (r *Reader) Now() int64 { return r.e.Now() }

func (r *Reader) find(key []byte) *keyed {
	c := r.e.mu.byKey[string(key)]
	if c == nil {
		r.need = pending
	} else {
		r.need = max(r.need, c.seq)
	}
	return c
}

// Settled returns a *Delay if a large delete is under way in a collection. No client may see one partly
// done, so ask before reading a collection, or the visits of its fences.
func (r *Reader) Settled(key []byte) error { return r.e.mu.deletions[string(key)].delay() }

// SettledID is Settled for a read of one object.
func (r *Reader) SettledID(key, id []byte) error { return r.e.mu.deleting(key, id).delay() }

// Unsettled returns, in no order, the keys of the collections that are not Settled.
func (r *Reader) Unsettled() []string { return slices.Collect(maps.Keys(r.e.mu.deletions)) }

// CountKeys returns the number of collections.
func (r *Reader) CountKeys() int { return len(r.e.mu.byKey) }

// Collection returns the collection at key, or nil.
func (r *Reader) Collection(key []byte) *collection.View {
	if c := r.find(key); c != nil {
		return c.View()
	}
	return nil
}

// Prefetch makes it quicker to set each of a collection's ids to its point, and has no other effect.
func (r *Reader) Prefetch(key []byte, ids [][]byte, points []geo.Point) {
	if c := r.e.mu.byKey[string(key)]; c != nil {
		c.View().Prefetch(ids)
	}
	r.e.mu.hooks.Prefetch(key, ids, points)
}

// Keys yields the keys that match a glob, in order.
func (r *Reader) Keys(pattern string, yield func(key string) bool) {
	r.need = pending
	matchKeys(&r.e.mu.keys, pattern, yield)
}

func matchKeys(keys *btree.Set[string], pattern string, yield func(key string) bool) {
	prefix := glob.Prefix(pattern)
	keys.Ascend(prefix, func(key string) bool {
		return strings.HasPrefix(key, prefix) && (!glob.Match(pattern, key) || yield(key))
	})
}

func (r *Reader) registry() *hooks.Registry {
	r.need = pending
	return r.e.mu.hooks
}

// Hook returns the hook, channel or subscription that has this name, or nil.
func (r *Reader) Hook(name string) *hooks.Hook { return r.registry().Lookup(name) }

// Hooks yields the selected definitions in order of name. Yield must not write.
func (r *Reader) Hooks(s hooks.Selector, yield func(*hooks.Hook) bool) { r.registry().List(s, yield) }

// FencedKeys returns, in no order, the collections that have a wanted hook or channel.
func (r *Reader) FencedKeys(wanted func(*hooks.Hook) bool) []string {
	return r.registry().FencedKeys(wanted)
}

// Zone returns the Feature of one zone of a ZONES fence.
func (r *Reader) Zone(h *hooks.Hook, name string) (geo.Geometry, bool) {
	return r.registry().Zone(h, name)
}

// Zones yields the zones of a ZONES fence in order of name.
func (r *Reader) Zones(h *hooks.Hook, yield func(query.Zone) bool) { r.registry().Zones(h, yield) }

// Areas visits the areas of a collection's wanted fences (nil: all) whose bounds touch a box.
func (r *Reader) Areas(key string, box geo.Rect, wanted func(*hooks.Hook) bool, visit func(hooks.Placed)) {
	r.registry().Areas(key, box, wanted, visit)
}

// Occupants yields a fence's open visits by zone and then by id, starting at the given pair.
func (r *Reader) Occupants(h *hooks.Hook, fromZone, fromID string, yield func(hooks.Occupant) bool) {
	r.registry().Occupants(h, fromZone, fromID, yield)
}

// Visits yields one object's open visits to hooks and channels, in no order.
func (r *Reader) Visits(key, id []byte, yield func(*hooks.Hook, hooks.Occupant)) {
	r.registry().Visits(key, id, yield)
}
