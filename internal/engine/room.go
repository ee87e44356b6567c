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
	if jobs == m.jobs[record.LaneGeofence] || jobs <= tx.room(record.LaneGeofence) {
		return nil
	}
	staged := map[*hooks.Hook]int{}
	for _, h := range tx.jobHooks {
		staged[h]++
	}
	for _, h := range tx.jobHooks[m.jobs.sum():] {
		if n := staged[h]; n > 0 && !tx.inReserve(h, n, jobs) {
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
