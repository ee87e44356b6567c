package cluster

import (
	"context"
	"fmt"
	"runtime"
	"time"
)

// lead promotes the replica, and publishes what it appends until the member ends.
func (m *Member) lead() error {
	if err := m.replica.Promote(); err != nil {
		return fmt.Errorf("take the lead: %w", err)
	}
	m.leading.Store(true)
	signal(m.wakeLease) // to tell the others
	m.noteLeader(m.config.Address)
	signal(m.wakeTrim) // the last leader may have left it undone
	m.background.Go(m.trimLoop)

	var spare []byte
	for {
		select {
		case <-m.wake:
		case <-m.ctx.Done():
			return m.ctx.Err()
		}
		m.gather()
		runtime.Gosched() // let the runnable connections append first: the group will be larger
		m.mu.Lock()
		group, upTo := m.pending, m.buffered
		m.pending = spare[:0]
		if len(group) > 0 {
			m.waiters.take(upTo)
		}
		m.changed.Broadcast()
		m.mu.Unlock()
		if err := m.publishGroup(group, upTo); err != nil {
			return fmt.Errorf("this node has stopped leading: %w", err)
		}
		if spare = group; cap(spare) > 2*bufferLimit {
			spare = nil
		}
	}
}

// publishGroup commits the batches up to one.
func (m *Member) publishGroup(group []byte, upTo uint64) (err error) {
	if len(group) == 0 {
		return nil
	}
	m.publishing.Lock()
	defer m.publishing.Unlock()
	began, size, tip := time.Now(), m.store.partSize(), m.tip
	for part := uint32(0); len(group) > 0; part++ {
		next := message{kind: kindGroupEnd, part: part, epoch: m.epoch, base: m.durable, body: group}
		if len(group) > size {
			next.kind, next.body = kindGroupPart, group[:size]
		}
		if tip, err = m.store.append(m.ctx, tip, next); err != nil {
			return err
		}
		group = group[len(next.body):]
	}
	m.mu.Lock()
	m.tip, m.durable = tip, upTo
	m.waiters.release(time.Now(), time.Since(began))
	m.changed.Broadcast()
	m.mu.Unlock()
	_ = m.conn.Publish(m.subject("commits"), le.AppendUint64(nil, tip.Position)) // only a hint
	if m.config.OnCommit != nil {
		m.config.OnCommit(time.Since(began))
	}
	return nil
}

// publishSnapshot commits a snapshot whose pieces are stored, and whose batches are durable.
func (m *Member) publishSnapshot(s snapshot) error {
	m.publishing.Lock()
	defer m.publishing.Unlock()
	tip, err := m.store.append(m.ctx, m.tip, s.message(m.epoch, m.durable))
	if err != nil {
		// Where the stream ends is now unknown, so nothing can follow.
		m.fail(fmt.Errorf("this node has stopped leading: %w", err))
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tip, m.snapshot = tip, s
	return nil
}

func (m *Member) claim() claim {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := claim{Holder: m.id, Millis: m.config.Lease.Milliseconds(), Position: m.tip.Position, Seq: m.durable}
	if m.leading.Load() {
		c.Address = m.config.Address
	}
	return c
}

func (m *Member) renew(ctx context.Context, l *leaderLease) error {
	until, err := l.write(ctx, m.claim())
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.leaseUntil = until
		m.changed.Broadcast()
	}
	return err
}

// keepLease renews the leader lease until held ends, and then gives it up. If it cannot, it ends held, and
// with it the member if that has fenced the stream.
func (m *Member) keepLease(held context.Context, l *leaderLease, lost context.CancelCauseFunc) {
	for held.Err() == nil {
		select {
		case <-time.After(m.config.Lease / renewalsPerLease):
		case <-m.wakeLease:
		case <-held.Done():
			continue
		}
		err := m.retryWithTimeout(held, func(ctx context.Context) error { return m.renew(ctx, l) })
		if err == nil || held.Err() != nil {
			continue
		}
		err = fmt.Errorf("this node has stopped leading: %w", err)
		lost(err)
		m.mu.Lock()
		fenced := m.epoch != 0
		m.mu.Unlock()
		if fenced {
			m.fail(err)
		}
		return
	}

	// No more answers are computed under this leader lease. If this fails, the others wait it out.
	farewell := m.claim()
	farewell.Holder, farewell.Address = "", ""
	ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
	defer cancel()
	_ = m.retry(ctx, attemptTimeout, func(ctx context.Context) error { // a renewal may still be in its way
		_, err := l.write(ctx, farewell)
		return err
	})
}
