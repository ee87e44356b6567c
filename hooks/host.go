package hooks

import "latlng/internal/spatial/geo"

// A Host is the database around a Registry. Evaluate asks it about whatever could take long or grow
// large, so that it can keep both within bounds.
type Host interface {
	// Compare answers a comparison of two shapes that are not small. If it gives a made-up answer, in
	// order to work out the real one later, it must discard the outcome.
	Compare(Comparison) bool
	// Fits reports whether the write may hold so many more bytes. After a no the outcome is
	// incomplete, and must be discarded.
	Fits(bytes int) bool
	// Deleted reports whether an object that is still in its collection counts as deleted.
	Deleted(key string, id []byte) bool
	// Heard reports whether anyone could receive a fence's events.
	Heard(h *Hook) bool
}

// SetHost gives the registry a host. Without one, it compares all shapes itself and has no limits.
func (r *Registry) SetHost(h Host) { r.host = h }

type alone struct{}

func (alone) Compare(c geo.Comparison) bool { return c.Holds() }
func (alone) Fits(int) bool                 { return true }
func (alone) Deleted(string, []byte) bool   { return false }
func (alone) Heard(*Hook) bool              { return true }
