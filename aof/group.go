package aof

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// A group shares rounds of one job, a write or a sync, among the goroutines that
// wait for it. It has no goroutine of its own: one of the waiters runs each round.
type group struct {
	last *atomic.Uint64 // a round covers the batches up to here as it begins
	done *atomic.Uint64 // and moves this up to them, unless the log has stopped
	job  func() error

	mu      sync.Mutex
	round   uint64 // the one that is running, or else the next
	running bool
	busy    bool         // someone has had to wait since the last round began
	covers  uint64       // what the running round is sure to cover
	waiters [2]sync.Cond // by a round's parity, so that its end wakes only its own
}

func (g *group) init(last, done *atomic.Uint64, job func() error) {
	g.last, g.done, g.job = last, done, job
	g.waiters[0].L, g.waiters[1].L = &g.mu, &g.mu
}

// reach waits for a round that covers seq, and reports whether the job got there.
func (g *group) reach(seq uint64) bool {
	if g.done.Load() >= seq {
		return true
	}
	g.mu.Lock()
	mine := g.round
	if g.running && seq > g.covers {
		mine++
	}
	for g.round <= mine {
		if g.running {
			g.busy = true
			g.waiters[mine%2].Wait()
		} else {
			g.lead()
		}
	}
	g.mu.Unlock()
	return g.done.Load() >= seq
}

// lead runs a round, then wakes its waiters and one leader for the next.
func (g *group) lead() {
	g.running = true
	if g.busy {
		// Let the runnable connections append first: the round will be larger.
		g.covers = math.MaxUint64
		g.mu.Unlock()
		runtime.Gosched()
		g.mu.Lock()
	}
	g.covers, g.busy = g.last.Load(), false
	g.mu.Unlock()
	_ = g.job() // a failure stops the log, where every waiter finds it
	g.mu.Lock()
	g.waiters[g.round%2].Broadcast()
	g.round++
	g.running = false
	g.waiters[g.round%2].Signal()
}
