package cluster

import (
	"cmp"
	"fmt"

	"latlng/aof"
)

// bufferLimit is the size of the next group at which Reserve waits for it to be taken.
const bufferLimit = 2 << 20

// unwritable says why the log takes no batches, if so. mu must be held.
func (m *Member) unwritable() error {
	switch {
	case m.err != nil:
		return m.err
	case m.closed:
		return aof.ErrClosed
	case m.epoch == 0:
		return m.notLeading()
	}
	return nil
}

// Reserve implements [aof.Log]. JetStream cannot promise room, so a full store fails the member instead.
func (m *Member) Reserve(n int, _ bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for n >= 0 && m.unwritable() == nil && len(m.pending) >= bufferLimit {
		m.changed.Wait()
	}
	return m.unwritable()
}

// Append implements [aof.Log].
func (m *Member) Append(batch []byte) uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	seq := m.last.Add(1)
	if m.unwritable() == nil {
		m.pending, m.buffered = appendBatch(m.pending, batch), seq
		signal(m.wake)
	}
	return seq
}

// Last implements [aof.Log].
func (m *Member) Last() uint64 { return m.last.Load() }

// Wait implements [aof.Log]. On a leader it also waits for a valid leader lease, however old seq is: an
// answer is fresh only if no other node could have led when it was computed.
func (m *Member) Wait(seq uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if seq > m.durable && m.waiters.join(seq) {
		signal(m.gathered)
	}
	for m.err == nil {
		switch {
		case seq <= m.durable && (m.epoch == 0 || m.ledAtClose || !m.drained && m.now() < m.leaseUntil):
			return nil
		case m.drained || seq > max(m.durable, m.buffered):
			return cmp.Or(m.unwritable(), fmt.Errorf("batch %d was never appended", seq))
		}
		m.changed.Wait()
	}
	return m.err
}

// WaitSynced is Wait. Whether an acknowledgement means a sync is a setting of the NATS servers.
func (m *Member) WaitSynced(seq uint64) error { return m.Wait(seq) }

// Size implements [aof.Log].
func (m *Member) Size() (snapshot, log int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshot.Size, m.tip.Bytes - m.snapshot.From.Bytes + int64(len(m.pending))
}
