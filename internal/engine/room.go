package engine

import (
	"fmt"
	"math"

	"latlng/hooks"
	"latlng/internal/storage/record"
)

type laneCounts [record.Lanes]int

func (c laneCounts) sum() int { return c[record.LaneGeofence] + c[record.LaneSubscription] }

// A queueFullError is ErrQueueFull with the hook whose jobs did not fit. For a write that even an empty
// queue could not take, it is ErrTooLarge instead, since trying again would not help.
type queueFullError struct {
	hook        *hooks.Hook
	jobs, depth int // the write's own, and the lane's limit
}

func (e queueFullError) Error() string {
	if e.jobs > e.depth {
		return fmt.Sprintf("the write would add %d webhook jobs, more than the queue's limit of %d; "+
			"split it, or raise webhook_max_queue_depth", e.jobs, e.depth)
	}
	return fmt.Sprintf("%v; there is no room for more jobs of the hook '%s'", ErrQueueFull, e.hook.Name)
}

func (e queueFullError) Unwrap() error {
	if e.jobs > e.depth {
		return ErrTooLarge
	}
	return ErrQueueFull
}

// A diskLog is a log that can tell how it stands for room, without promising any.
type diskLog interface {
	Full() bool
	Ready(n int) bool
	AwaitReady(n int)
}

// lockWithRoom takes the exclusive lock at a time when the log can take a batch, so that readers do not
// wait for the disk along with a writer. One who keeps losing the room to others stays after a few tries.
func (e *Engine) lockWithRoom() {
	if e.replicated {
		_ = e.log.Reserve(0, true) // only for its wait; the write itself will meet any error
	}
	e.mu.Lock()
	for try := 0; e.disk != nil && try < maxRounds && !e.disk.Ready(0); try++ {
		e.mu.Unlock()
		e.disk.AwaitReady(0)
		e.mu.Lock()
	}
}

// largeWrite is the size beyond which a write needs more room than lockWithRoom waits for.
const largeWrite = 64 << 10

// needRoomInLog asks for the room of a large write as slow work.
func (tx *Tx) needRoomInLog(size int) {
	if disk := tx.e.disk; disk != nil && tx.mayDelay() && tx.refusal == nil && !disk.Ready(size) {
		tx.slowWork = append(tx.slowWork, func() { disk.AwaitReady(size) })
	}
}

// Refusing reports whether writes are being refused for want of room: those that raise webhooks because
// the queue is full, and all but deletes because the disk is. Each ends when there is room again, whether
// or not a write has come since. It does not wait for the engine's lock or for the disk.
func (e *Engine) Refusing() (queueFull, diskFull bool) {
	if outbox := e.Outbox(); outbox != nil {
		room, wanted := int64(outbox.Room(record.LaneGeofence))-e.promisedJobs.Load(), e.refusedFor.Load()
		if queueFull = room < max(wanted, 1); !queueFull {
			e.refusedFor.CompareAndSwap(wanted, 0)
		}
	}
	return queueFull, e.disk != nil && e.disk.Full()
}

// room returns how many jobs the lane can take from this batch in all, short of its reserve.
func (tx *Tx) room(lane record.Lane) int {
	if tx.flushed {
		return tx.e.laneDepth(lane)
	}
	if outbox := tx.e.Outbox(); outbox != nil {
		return outbox.Room(lane) - tx.e.promised(lane)
	}
	return math.MaxInt // a follower's log refuses the write, with the better reason
}

// promised returns the jobs that large deletes were admitted with, and have yet to add to a lane.
func (e *Engine) promised(lane record.Lane) int {
	if lane != record.LaneGeofence {
		return 0
	}
	return int(e.promisedJobs.Load())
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
			return tx.queueFull(h, own)
		}
		staged[h] = 0
	}
	return nil
}

// checkCount is checkRoom for jobs that have been counted, and not staged.
func (tx *Tx) checkCount(count jobCount) error {
	own := count.sum()
	jobs := tx.jobs[record.LaneGeofence] + own
	if jobs <= tx.room(record.LaneGeofence) {
		return nil
	}
	for h, n := range count {
		if !tx.inReserve(h, n+tx.stagedFor(h), jobs) {
			tx.need = pending
			return tx.queueFull(h, own)
		}
	}
	return nil
}

func (tx *Tx) queueFull(h *hooks.Hook, jobs int) error {
	depth := tx.e.laneDepth(record.LaneGeofence)
	if jobs <= depth {
		tx.e.refusedFor.Store(int64(jobs))
	}
	return queueFullError{h, jobs, depth}
}

func (tx *Tx) inReserve(h *hooks.Hook, ofHook, ofLane int) bool {
	return !tx.flushed && tx.e.Outbox().InReserve(h.Lane(), h.ID, ofHook, ofLane+tx.e.promised(h.Lane()))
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
