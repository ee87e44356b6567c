package engine

import (
	"errors"
	"log/slog"
	"math"
	"time"

	"latlng/hooks"
)

const (
	// timerRetry is how long a timer waits when the queue or the disk has no room for what it raises.
	timerRetry = 250 * time.Millisecond
	// timerGrain gathers deadlines that fall close together into one batch.
	timerGrain = 5 * time.Millisecond
	// longestSleep bounds how late a step of the wall clock can make a timer.
	longestSleep = 10 * time.Second

	never = math.MaxInt64
)

func (e *Engine) timerLoop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-e.closing.Done():
			return
		case <-e.log.Failed():
			return
		case <-e.wakeTimers:
		case <-timer.C:
		}
		if wait := e.RunTimers(); wait > 0 {
			timer.Reset(min(max(wait, timerGrain), longestSleep))
		} else {
			letOthersIn()
			timer.Reset(0)
		}
	}
}

// RunTimers is one pass of the timer loop. It expires objects, hooks and fixes, and raises dwell and silent
// events, in the order in which they fell due, and returns how long it is until the next is.
func (e *Engine) RunTimers() time.Duration {
	tx := e.beginOwn("")
	next, began := e.mu.nextDue(), time.Now()
	for n := 0; !e.step.over(began, n) && next <= tx.now; n++ {
		if c, ok := e.mu.expiries.Min(); ok && c.wakeAt == next {
			tx.expireFirst(c)
		} else if h, ok := e.mu.cuts.Min(); ok && h.cutAt == next {
			tx.cutOld(h)
		} else {
			t, _ := e.mu.hooks.NextTimer()
			tx.fire(t)
		}
		next = e.mu.nextDue()
	}
	e.mu.sleepsUntil = next
	wait := time.Duration(next - tx.now)
	tx.Commit()
	return wait
}

func (s *state) nextDue() int64 {
	next := int64(never)
	if c, ok := s.expiries.Min(); ok {
		next = c.wakeAt
	}
	if h, ok := s.cuts.Min(); ok {
		next = min(next, h.cutAt)
	}
	if t, ok := s.hooks.NextTimer(); ok {
		next = min(next, t.Due)
	}
	return next
}

// wakeTimersIfDue is called under the lock, after a write that may have set a timer.
func (e *Engine) wakeTimersIfDue() {
	if next := e.mu.nextDue(); next < e.mu.sleepsUntil {
		e.mu.sleepsUntil = next
		select {
		case e.wakeTimers <- struct{}{}:
		default:
		}
	}
}

func (tx *Tx) fire(t hooks.Timer) {
	var err error
	switch {
	case t.Dwell, t.Silent:
		err = tx.fireForVisit(t)
	case tx.hasEarlierExpiry(t.Hook):
		err = ErrQueueFull
	default:
		err = tx.removeHook(t.Hook, hooks.HookExpired)
	}
	if err != nil {
		tx.registry().Postpone(t, tx.postponed(err))
	}
}

// hasEarlierExpiry reports whether an object that was due to expire before the fence is still there,
// because the queue had no room for its del event. The fence must stay until it has raised that event.
func (tx *Tx) hasEarlierExpiry(h *hooks.Hook) bool {
	c := tx.e.mu.byKey[h.Key]
	if c == nil || h.Query == nil {
		return false
	}
	_, deadline, ok := c.NextDeadline()
	return ok && deadline < h.Deadline || c.overdue.hasBefore(h.Deadline)
}

// fireForVisit raises a dwell or a silent event.
func (tx *Tx) fireForVisit(t hooks.Timer) error {
	if err := tx.SettledZones(t.Hook); err != nil { // the visit's zone may count as deleted
		return err
	}
	key, m := []byte(t.Hook.Key), tx.mark()
	// A visit ends with its object, so the object is there.
	c, id := tx.find(key), []byte(t.ID)
	c.View().Get(id, &tx.old)
	if d := tx.e.mu.deleting(key, id); d != nil {
		return tx.deleteFor(d, c, key, id)
	}
	tx.change = hooks.Change{Command: hooks.Set, Key: key, Old: &tx.old, New: &tx.old, Time: tx.now}
	tx.registry().EvaluateDwell(t, &tx.change, &tx.outcome)
	tx.stageOutcome()
	if err := tx.admit(m, ordinary); err != nil {
		return err
	}
	tx.registry().Apply(&tx.outcome)
	return nil
}

// postponed notes why a timer could not fire, and returns when to try it again.
func (tx *Tx) postponed(err error) int64 {
	if _, delayed := errors.AsType[*Delay](err); !delayed {
		tx.e.warnings.warn(tx.now, timerWaits, slog.Any("error", err))
	}
	return tx.deadline(timerRetry)
}
