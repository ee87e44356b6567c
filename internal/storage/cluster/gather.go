package cluster

import "time"

// commitWaiters counts the goroutines that wait at the gate for a commit. Member.mu guards it.
//
// Clients that a commit releases soon send more writes. If the next group were published at once it
// would miss them, and the clients would settle into two halves that each wait for two commits. So the
// group is delayed, by at most half of a commit's time, until as many are waiting as were before.
type commitWaiters struct {
	taken, next int // waiting for the group in flight, and for the one after it
	expected    int
	takenUpTo   uint64
	deadline    time.Time
}

// join counts a waiter, and reports whether the next group need wait for no more.
func (c *commitWaiters) join(seq uint64) (complete bool) {
	if seq <= c.takenUpTo {
		c.taken++
		return false
	}
	c.next++
	return c.next == c.expected
}

// take notes that the batches up to seq are being published as a group.
func (c *commitWaiters) take(seq uint64) { c.taken, c.next, c.takenUpTo = c.next, 0, seq }

// release notes that the group is committed, and how long that took.
func (c *commitWaiters) release(now time.Time, took time.Duration) {
	c.expected, c.taken, c.deadline = c.taken+c.next, 0, now.Add(min(took/2, longestGathering))
}

const longestGathering = 5 * time.Millisecond

// delay returns how much longer the next group should wait.
func (c *commitWaiters) delay(now time.Time) time.Duration {
	if c.next >= c.expected {
		return 0
	}
	return c.deadline.Sub(now)
}

// gather returns once the next group should be published.
func (m *Member) gather() {
	m.mu.Lock()
	select {
	case <-m.gathered: // left from an earlier group
	default:
	}
	delay := m.waiters.delay(time.Now())
	m.mu.Unlock()
	if delay > 0 {
		select {
		case <-m.gathered:
		case <-time.After(delay):
		}
	}
}
