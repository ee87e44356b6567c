package engine

import (
	"latlng/hooks"
	"latlng/internal/lang/query"
)

// liveIDs marks the IDs of live fences, which are not logged and so cannot use the log's numbers.
const liveIDs = 1 << 63

// Watch starts a live fence from a search with FENCE. Send is called under the engine's lock, so it
// must not block; it copies the body, which must not leave the process before Wait(seq) has returned
// nil. After stop returns, send is not called again. Neither may be called inside a Reader or a Tx.
func (e *Engine) Watch(q *query.Query, send func(body []byte, seq uint64)) (stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mu.lastLive++
	h := hooks.NewLive(liveIDs|e.mu.lastLive, q)
	e.mu.hooks.Put(h)
	for _, z := range q.Fence.Zones {
		e.mu.hooks.SetZone(h, z)
	}
	e.mu.watchers[h.ID] = send
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.mu.hooks.Remove(h.ID)
		delete(e.mu.watchers, h.ID)
	}
}
