package engine

import (
	"runtime"
	"time"
)

// stepLimits bound one hold of the lock by work that goes in steps.
type stepLimits struct {
	writes int           // objects deleted, timers fired, or tracks swept
	looks  int           // ids matched against a pattern, or visits swept
	time   time.Duration // in case each of those raises many events
}

var defaultStep = stepLimits{writes: 256, looks: 2048, time: 2 * time.Millisecond}

// over reports whether a step that began at a time, and has made so many writes, should end.
func (l stepLimits) over(began time.Time, writes int) bool {
	return writes >= l.writes || writes > 0 && time.Since(began) >= l.time
}

// Sweep is one step of clearing away the visits of fences and zones that are gone, or else the fixes
// that were cut. It reports whether there are more.
func (e *Engine) Sweep() (more bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mu.sweeping = e.mu.hooks.Sweep(e.step.looks) || e.mu.sweepTracks(e.step.writes)
	e.wakeTimersIfDue()
	return e.mu.sweeping
}

// sweepSoon is called under the lock, after a change that may have left dead visits or cut fixes.
func (e *Engine) sweepSoon() {
	if !e.mu.hooks.Sweep(0) && len(e.mu.sweeps) == 0 || e.mu.sweeping || e.config.Manual || e.closing.Err() != nil {
		return
	}
	e.mu.sweeping = true
	e.loops.Go(func() {
		for e.closing.Err() == nil && e.Sweep() {
			letOthersIn()
		}
	})
}

// letOthersIn comes between two steps, so that the writers who queued behind the first go next.
func letOthersIn() { runtime.Gosched() }
