package engine

import (
	"fmt"
	"math"

	"latlng/hooks"
	"latlng/internal/storage/record"
)

type laneCounts [record.Lanes]int

func (c laneCounts) sum() int { return c[record.LaneGeofence] + c[record.LaneSubscription] }

// A queueFullError is ErrQueueFull with the hook whose jobs did not fit.
type queueFullError struct{ hook *hooks.Hook }

func (e queueFullError) Error() string {
	return fmt.Sprintf("%v; there is no room for more jobs of the hook '%s'", ErrQueueFull, e.hook.Name)
}

func (queueFullError) Unwrap() error { return ErrQueueFull }

// Refusing reports whether writes are being refused for want of room: those that raise webhooks because
// the queue is full, and all but deletes because the disk is. Each ends when there is room again, whether
// or not a write has come since. It does not wait for the engine's lock or for the disk.
func (e *Engine) Refusing() (queueFull, diskFull bool) {
	if outbox := e.Outbox(); outbox != nil {
		room, wanted := int64(outbox.Room(record.LaneGeofence)), e.refusedFor.Load()
		if queueFull = room < max(wanted, 1); !queueFull {
			e.refusedFor.CompareAndSwap(wanted, 0)
		}
	}
	disk, onDisk := e.log.(interface{ Full() bool })
	return queueFull, onDisk && disk.Full()
}

// room returns how many jobs the lane can take from this batch in all, short of its reserve.
func (tx *Tx) room(lane record.Lane) int {
	if tx.flushed {
		return tx.e.laneDepth(lane)
	}
	if outbox := tx.e.Outbox(); outbox != nil {
		return outbox.Room(lane)
	}
	return math.MaxInt // a follower's log refuses the write, with the better reason
}

// checkRoom says whether the queue can take the geofence jobs that were staged since a mark. Beyond
// the lane's room, each of their hooks must be one that keeps up.
func (tx *Tx) checkRoom(m mark) error {
	jobs := tx.jobs[record.LaneGeofence]
	own := jobs - m.jobs[record.LaneGeofence]
	if own == 0 {
		return nil
	}
	if jobs <= tx.room(record.LaneGeofence) {
		if tx.e.refusedFor.Load() != 0 {
			tx.e.refusedFor.Store(0)
		}
		return nil
	}
	staged := map[*hooks.Hook]int{}
	for _, h := range tx.jobHooks {
		staged[h]++
	}
	for _, h := range tx.jobHooks[m.jobs.sum():] {
		if n := staged[h]; n > 0 && !tx.inReserve(h, n, jobs) {
			if own <= tx.e.laneDepth(record.LaneGeofence) {
				tx.e.refusedFor.Store(int64(own))
			}
			return queueFullError{h}
		}
		staged[h] = 0
	}
	return nil
}

func (tx *Tx) inReserve(h *hooks.Hook, ofHook, ofLane int) bool {
	return !tx.flushed && tx.e.Outbox().InReserve(h.Lane(), h.ID, ofHook, ofLane)
}

func (tx *Tx) stagedFor(h *hooks.Hook) (jobs int) {
	for _, other := range tx.jobHooks {
		if other == h {
			jobs++
		}
	}
	return jobs
}

// dropJobs forgets the hooks of all the staged jobs but the first few.
func (tx *Tx) dropJobs(kept int) {
	clear(tx.jobHooks[kept:])
	tx.jobHooks = tx.jobHooks[:kept]
}
