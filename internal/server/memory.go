package server

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"latlng/internal/budget"
	"latlng/internal/config"
)

const heapCheckInterval = 100 * time.Millisecond

// A heapWatch applies maxmemory and autogc away from the write path, which only reads the flag that it sets.
type heapWatch struct {
	settings *config.Store
	buffers  *budget.Pool
	setOver  func(bool)
	changed  chan struct{}

	mu          sync.Mutex
	nextMeasure time.Time // no collection is forced for maxmemory before this
	inUse       uint64    // as of the last such collection
}

// newHeapWatch makes a changed limit apply before CONFIG SET replies.
func newHeapWatch(ctx context.Context, settings *config.Store, buffers *budget.Pool, setOver func(bool)) *heapWatch {
	w := &heapWatch{settings: settings, buffers: buffers, setOver: setOver, changed: make(chan struct{}, 1)}
	settings.Watch(ctx, func(*config.Config) {
		w.check()
		select {
		case w.changed <- struct{}{}:
		default:
		}
	})
	return w
}

// run sleeps for good while neither setting is on.
func (w *heapWatch) run(ctx context.Context) {
	var checks, releases <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
			c := w.settings.Current()
			checks, releases = nil, time.Tick(c.AutoGC) // nil for a period of zero
			if c.MaxMemory > 0 {
				checks = time.Tick(heapCheckInterval)
			}
		case <-checks:
			w.check()
		case <-releases:
			debug.FreeOSMemory()
		}
	}
}

// check compares the live heap with the limit, so that garbage never refuses a write. Only a collection
// measures that, and none would come while writes are refused, so it forces one when the heap may be over.
func (w *heapWatch) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	limit := uint64(w.settings.Current().MaxMemory)
	if heap := readRuntime("/memory/classes/heap/objects:bytes"); limit == 0 || heap <= limit {
		w.inUse = min(w.inUse, heap)
		w.setOver(false)
		return
	}
	if began := time.Now(); began.After(w.nextMeasure) {
		w.inUse = w.measure()
		w.nextMeasure = began.Add(10 * time.Since(began)) // collect for a tenth of the time at most
	}
	w.setOver(w.inUse > limit)
}

// measure returns the live heap without the buffers of connections. They have a budget of their own,
// and a client that does not read must not have the writes of others refused.
func (w *heapWatch) measure() uint64 {
	before := w.buffers.Stats()
	runtime.GC()
	live := readRuntime("/gc/heap/live:bytes")
	// Whatever is allocated during a collection survives it, and a growing buffer leaves as much again behind.
	buffers := before.Held + 2*(w.buffers.Stats().Taken-before.Taken)
	return live - min(live, uint64(buffers))
}

func readRuntime(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
