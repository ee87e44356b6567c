package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"

	"latlng/aof"
)

// A Replica is the state that a member keeps up to date. Its methods are called by one goroutine.
// They return [aof.ErrClosed] if its owner is about to close the member.
type Replica interface {
	// Apply takes a committed batch, which is valid only during the call.
	Apply(seq uint64, batch []byte) error
	// Loaded is called once, when the snapshot and the log that was there at the start are applied.
	Loaded()
	// Promote is called at most once, when every batch is applied and the member's log takes appends.
	Promote() error
}

// A Member is one node's part in a cluster, from an empty state until it fails or is closed. It is
// an [aof.Log] that refuses to be written until it leads.
type Member struct {
	*Cluster
	id       string
	replica  Replica
	onLeader func(from, to string)
	store    *store // set before any goroutine but the first starts

	ctx        context.Context // ends when the member fails or is closed
	stop       context.CancelFunc
	background sync.WaitGroup
	failed     chan struct{}
	close      func() error
	wake       chan struct{} // there may be something to read, or on a leader to publish
	wakeTrim   chan struct{}
	wakeLease  chan struct{}
	gathered   chan struct{} // all the expected waiters have joined the next group

	// Every command reads these, so they take no lock.
	leading atomic.Bool   // the replica has been promoted
	freshAt atomic.Int64  // the instant before which every acknowledged write is applied; 0 if none
	last    atomic.Uint64 // the last batch applied or appended; changes under mu

	// publishing is held across each group or other message, so that only one is in flight.
	publishing sync.Mutex

	mu         sync.Mutex
	changed    sync.Cond // of anything that Wait or Reserve waits for
	err        error     // set once
	closed     bool      // no more batches are taken
	drained    bool      // and those before have been published
	ledAtClose bool      // and the leader lease was valid then, so answers computed before may be sent
	tip        mark      // on a leader, always between groups
	durable    uint64    // the last batch before tip
	snapshot   snapshot  // the latest that is committed

	// Of a follower.
	loaded    bool
	seen      leaseObserver
	announced uint64  // the furthest position that a leader is known to have committed
	targets   targets // what would make it fresher

	// Of a leader.
	epoch      uint64  // 0 until its fence is in the stream
	leaseUntil instant // the gate is shut from then on
	pending    []byte  // the next group
	buffered   uint64  // the last batch in or before pending
	waiters    commitWaiters
	compacting bool
	histories  map[*history]struct{}
}

var _ aof.Log = (*Member)(nil)

// Join returns a member that has yet to be started. A node has one member at a time.
func (c *Cluster) Join() *Member {
	m := &Member{
		Cluster: c, id: rand.Text(), failed: make(chan struct{}), histories: map[*history]struct{}{},
		wake: make(chan struct{}, 1), wakeTrim: make(chan struct{}, 1), wakeLease: make(chan struct{}, 1),
		gathered: make(chan struct{}, 1),
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.changed.L = &m.mu
	m.close = sync.OnceValue(m.shutDown)
	return m
}

// Start loads an empty replica and keeps it up to date, in the background. It calls onLeader when
// another address, which may be this node's, begins to lead.
func (m *Member) Start(replica Replica, onLeader func(from, to string)) {
	m.replica, m.onLeader = replica, onLeader
	m.background.Go(m.seekQuorum)
	m.background.Go(func() {
		if err := m.run(); errors.Is(err, aof.ErrClosed) {
			m.stop()
		} else {
			m.fail(err)
		}
	})
}

func (m *Member) run() (err error) {
	if m.store, err = m.provision(m.ctx); err != nil {
		return err
	}
	m.background.Go(m.sendHeartbeats)
	if err := m.follow(); err != nil {
		return err
	}
	return m.lead()
}

// fail ends the member, unless it has ended already.
func (m *Member) fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.err = err
		m.stop()
		close(m.failed)
		m.changed.Broadcast()
	}
}

// Failed is closed when the member can neither lead nor follow any longer. Its replica must then be discarded.
func (m *Member) Failed() <-chan struct{} { return m.failed }

// Err says why the member failed, if it has.
func (m *Member) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}

// Close commits what was appended, and gives up the leader lease so that another node leads at once.
func (m *Member) Close() error { return m.close() }

func (m *Member) shutDown() error {
	m.mu.Lock()
	m.closed = true
	m.changed.Broadcast()
	for m.err == nil && m.durable < m.buffered {
		m.changed.Wait()
	}
	m.drained, m.ledAtClose = true, m.now() < m.leaseUntil
	m.stop()
	m.changed.Broadcast()
	m.mu.Unlock()
	m.background.Wait()
	return m.Err()
}

// noteLeader is told of each sign that an address leads.
func (m *Member) noteLeader(address string) {
	c := m.Cluster
	c.mu.Lock()
	previous := c.lastLeader
	c.lastLeader = address
	c.mu.Unlock()
	if previous != address {
		c.config.Logger.Info("the cluster has a new leader", "leader", address)
		m.onLeader(previous, address)
	}
}
