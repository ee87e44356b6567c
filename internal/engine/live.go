package engine

import (
	"time"

	"latlng/hooks"
	"latlng/internal/lang/query"
)

// liveIDs marks the IDs of live fences, which are not logged and so cannot use the log's numbers.
const liveIDs = 1 << 63

type watcher struct {
	send        func(body []byte, seq uint64)
	subscribers []Subscriber
}

// Watch starts a live fence from a search with FENCE. Send is called under the engine's lock, so it
// must not block; it copies the body, which must not leave the process before Wait(seq) has returned
// nil. After stop returns, send is not called again. Neither may be called inside a Reader or a Tx.
// A large delete goes at the pace of the subscribers, and Watch waits for one that is under way.
func (e *Engine) Watch(q *query.Query, send func(body []byte, seq uint64), subscribers ...Subscriber) (stop func()) {
	h := hooks.NewLive(0, q)
	defer e.mu.hooks.HoldZones()()
	e.lockPrepared(func(n int) bool { return e.mu.hooks.PrepareZones(h, n) })
	defer e.mu.Unlock()
	for stalled := false; !stalled && e.mu.deletions[string(q.Key)] != nil; {
		d := e.mu.deletions[string(q.Key)]
		e.mu.Unlock()
		stalled = e.awaitDeletion(d, time.Time{}) != nil
		e.mu.Lock()
	}
	e.mu.lastLive++
	h.ID = liveIDs | e.mu.lastLive
	e.mu.hooks.Put(h)
	e.mu.hooks.AwaitReports(h, e.Now())
	for _, z := range q.Fence.Zones {
		e.mu.hooks.SetZone(h, z)
	}
	e.mu.watchers[h.ID] = watcher{send, subscribers}
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.mu.hooks.Remove(h.ID)
		delete(e.mu.watchers, h.ID)
		e.sweepSoon()
	}
}
