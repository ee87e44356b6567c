package webhook

import (
	"sync/atomic"

	"latlng/internal/storage/record"
)

// A lane that is at a limit still has a reserve for the hooks that keep up, so that one dead
// receiver stops only the writes that raise its own jobs.

// reserve returns how far the hooks that keep up may take a lane beyond one of its limits.
func reserve(limit int) int { return max(100, limit/10) }

// smallBacklog returns the most jobs that a hook which keeps up may have.
func (l LaneLimits) smallBacklog() int {
	limit := min(l.Depth, l.DeadLetters)
	return min(1000, max(limit/10, min(10, limit/2)))
}

// A backlog is what a writer may learn of one hook's jobs.
type backlog struct {
	submitted int          // in the intake; guarded by mailbox.mu
	stored    atomic.Int64 // with the worker, dead letters included
	// This points to its endpoint's flag, which keeps many small hooks on one dead endpoint from
	// using up the reserve.
	downWithBacklog atomic.Pointer[atomic.Bool]
}

func (m *mailbox) findBacklog(hook uint64) *backlog {
	b := m.backlogs[hook]
	if b == nil {
		b = &backlog{}
		m.backlogs[hook] = b
	}
	return b
}

func (m *mailbox) backlogOf(hook uint64) *backlog {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.findBacklog(hook)
}

// forgetStored follows the end of a queue.
func (m *mailbox) forgetStored() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.backlogs {
		b.stored.Store(0)
	}
}

func (m *mailbox) forgetBacklog(hook uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.backlogs, hook)
}

// overflowing reports whether the subscriptions' intake is full. No writer waits for that one.
func (m *mailbox) overflowing(l record.Lane) bool {
	return l == record.LaneSubscription && m.intakes[l].bytes >= m.config.SubscriptionBuffer
}

func (m *mailbox) updateRoom() {
	for l := range record.Lane(record.Lanes) {
		in, limits := &m.intakes[l], m.config.limits(l)
		room := max(0, limits.Depth-in.stored-in.jobs)
		if m.overflowing(l) || m.stats.Lanes[l].DeadLetter >= limits.DeadLetters {
			room = 0
		}
		m.room[l].Store(int64(room))
	}
}

func (m *mailbox) inReserve(l record.Lane, hook uint64, ofHook, ofLane int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	in, limits := &m.intakes[l], m.config.limits(l)
	if b := m.backlogs[hook]; b != nil {
		if downWithBacklog := b.downWithBacklog.Load(); downWithBacklog != nil && downWithBacklog.Load() {
			return false
		}
		ofHook += b.submitted + int(b.stored.Load())
	}
	if ofHook > limits.smallBacklog() || m.overflowing(l) {
		return false
	}
	// A large backlog can go far beyond a limit with no new write, by dying or being redriven. That
	// must not count against the others.
	return in.small+in.jobs+ofLane <= reserve(min(limits.Depth, limits.DeadLetters)) ||
		in.stored+in.jobs+ofLane <= limits.Depth+reserve(limits.Depth) &&
			m.stats.Lanes[l].DeadLetter < limits.DeadLetters+reserve(limits.DeadLetters)
}
