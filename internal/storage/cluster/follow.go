package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// replicaDelay is how long to give a NATS replica that has yet to learn of a commit.
const replicaDelay = 2 * time.Millisecond

// follow loads the replica and applies the stream to it. It returns nil once this member's fence is in.
func (m *Member) follow() error {
	commits, err := m.conn.Subscribe(m.subject("commits"), m.onCommitHint)
	if err != nil {
		return err
	}
	defer commits.Unsubscribe() //nolint:errcheck // It fails only if the connection is closed.
	watching, stopWatching := context.WithCancel(m.ctx)
	defer stopWatching()
	m.background.Go(func() { m.watchLease(watching) })

	c, err := m.load()
	if err != nil {
		return err
	}
	for delay := replicaDelay; ; {
		before := c.Position
		if err := m.catchUp(m.ctx, c); err != nil {
			return err
		}
		if won, err := m.leadIfVacant(c); won || err != nil {
			return err
		}
		m.mu.Lock()
		behind := c.Position < m.announced
		m.mu.Unlock()
		if c.Position > before {
			delay = replicaDelay
		}
		var again <-chan time.Time
		if behind {
			again, delay = time.After(delay), min(2*delay, attemptTimeout)
		}
		select {
		case <-m.wake:
		case <-again:
		case <-m.ctx.Done():
			return m.ctx.Err()
		}
	}
}

// onCommitHint takes a leader's word that the stream has grown. It is only a hint, and may be lost.
func (m *Member) onCommitHint(hint *nats.Msg) {
	if len(hint.Data) != 8 {
		return
	}
	m.mu.Lock()
	m.announced = le.Uint64(hint.Data)
	m.mu.Unlock()
	signal(m.wake)
}

// watchLease wakes the follower after each look, so it also reads on when no hint comes.
func (m *Member) watchLease(ctx context.Context) {
	for more := true; more; more = sleep(ctx, m.config.Lease/looksPerLease) {
		_ = m.try(ctx, attemptTimeout, m.lookAtLease) // the next look is the retry
		signal(m.wake)
	}
}

func (m *Member) lookAtLease(ctx context.Context) error {
	began := m.now()
	found, revision, err := m.store.readClaim(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	writtenAfter := m.seen.note(found, revision, began, m.now())
	if writtenAfter != 0 {
		m.targets.add(target{found.Position, writtenAfter})
		m.refresh()
	}
	leader := m.leader()
	m.mu.Unlock()
	if leader != "" {
		m.noteLeader(leader)
	}
	return nil
}

// load applies the latest snapshot and the stream after it.
func (m *Member) load() (*cursor, error) {
	var latest snapshot
	err := m.retry(m.ctx, attemptTimeout, func(ctx context.Context) (err error) {
		latest, err = m.store.latestSnapshot(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := m.store.readSnapshot(m.ctx, latest, m.apply); err != nil {
		return nil, fmt.Errorf("load the snapshot: %w", err)
	}
	c := newCursor(latest)
	if err := m.catchUp(m.ctx, c); err != nil {
		return nil, err
	}
	m.replica.Loaded()
	m.mu.Lock()
	m.loaded = true
	m.refresh()
	m.mu.Unlock()
	m.config.Logger.Info("loaded the cluster's log", "seq", c.seq, "snapshot_bytes", latest.Size)
	return c, nil
}

// catchUp applies messages until some replica of the stream has no more. It waits for NATS until ctx ends.
func (m *Member) catchUp(ctx context.Context, c *cursor) error {
	for more := true; more; {
		var found []delivery
		err := m.retry(ctx, attemptTimeout, func(ctx context.Context) (err error) {
			found, more, err = m.store.fetch(ctx, c.Position)
			return err
		})
		for i := 0; i < len(found) && err == nil; i++ {
			err = c.advance(found[i], m.apply)
		}
		if err != nil {
			return err
		}
		m.mu.Lock()
		m.last.Store(c.seq)
		m.tip, m.durable, m.snapshot = c.mark, c.seq, c.snapshot
		m.refresh()
		m.mu.Unlock()
	}
	return nil
}

func (m *Member) apply(seq uint64, batch []byte) error {
	m.mu.Lock()
	m.last.Store(seq)
	m.durable = seq
	m.mu.Unlock()
	if err := m.ctx.Err(); err != nil {
		return err
	}
	return m.replica.Apply(seq, batch)
}

// refresh brings freshAt up to date. mu must be held.
func (m *Member) refresh() {
	if !m.loaded {
		return
	}
	if at := m.targets.reach(m.tip.Position); at != 0 {
		m.freshAt.Store(int64(at))
	}
}
