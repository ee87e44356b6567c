package engine

import (
	"slices"

	"latlng/hooks"
)

// A tap is a pointer so that it can be found again, to be removed.
type tap *func(h *hooks.Hook, body []byte, seq uint64)

// Tap shows send the events of every hook and channel on a collection, as they are raised. Send and
// stop follow the rules of [Engine.Watch]. A collection with no tap costs its writes nothing more.
func (e *Engine) Tap(key string, send func(h *hooks.Hook, body []byte, seq uint64)) (stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mu.taps[key] = append(e.mu.taps[key], &send)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.mu.taps[key] = slices.DeleteFunc(e.mu.taps[key], func(t tap) bool { return t == &send })
		if len(e.mu.taps[key]) == 0 {
			delete(e.mu.taps, key)
		}
	}
}

func (e *Engine) tapped(h *hooks.Hook) bool { return len(e.mu.taps) > 0 && e.mu.taps[h.Key] != nil }

func (e *Engine) feedTaps(h *hooks.Hook, body []byte, seq uint64) {
	for _, send := range e.mu.taps[h.Key] {
		(*send)(h, body, seq)
	}
}
