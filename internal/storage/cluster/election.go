package cluster

import (
	"context"
	"errors"
	"fmt"
)

var errShort = errors.New("the stream lacks messages that were acknowledged")

func (m *Member) leadIfVacant(c *cursor) (won bool, err error) {
	m.mu.Lock()
	seen := m.seen
	m.mu.Unlock()
	if !seen.vacant(m.id, m.now()) {
		return false, nil
	}
	if c.Position < seen.Position {
		// Unless a NATS replica is merely behind, whoever led from here would drop acknowledged writes.
		m.noteFailure(fmt.Errorf("%w: it ends at message %d, and had reached %d", errShort, c.Position, seen.Position))
		return false, nil
	}
	return m.campaign(c, seen.revision)
}

// campaign tries for the leader lease, and then to fence the stream. To lose is no error.
func (m *Member) campaign(c *cursor, revision uint64) (won bool, err error) {
	l := &leaderLease{store: m.store, holder: m.id, revision: revision}
	if err := m.try(m.ctx, attemptTimeout, func(ctx context.Context) error { return m.renew(ctx, l) }); err != nil {
		if !errors.Is(err, errLeaseLost) {
			// NATS is in trouble, and the leader may be well. Give it the first chance afterwards.
			sleep(m.ctx, m.config.Lease/3)
		}
		return false, nil
	}
	held, release := context.WithCancelCause(m.ctx)
	released := make(chan struct{})
	m.background.Go(func() {
		defer close(released)
		m.keepLease(held, l, release)
	})
	if won, err = m.fence(held, c); !won {
		release(nil)
		<-released
	}
	return won, err
}

// fence appends the message after which the old leader can append nothing.
func (m *Member) fence(held context.Context, c *cursor) (won bool, err error) {
	for {
		// The position is fixed before the leader lease is checked. However long this process then sleeps,
		// its fencing message cannot land after that of a node that took the leader lease from it.
		m.mu.Lock()
		lapsed := m.now() >= m.leaseUntil
		m.mu.Unlock()
		if lapsed {
			return false, nil
		}
		epoch := c.Position + 1
		tip, err := m.store.append(held, c.mark, message{kind: kindFence, epoch: epoch, base: c.seq, body: []byte(m.id + " " + m.config.Address)})
		if err == nil {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.epoch, m.tip, m.buffered = epoch, tip, c.seq
			return true, context.Cause(held)
		}
		if !errors.Is(err, errFenced) {
			return false, nil
		}
		if err := m.catchUp(m.ctx, c); err != nil {
			return false, err
		}
	}
}
