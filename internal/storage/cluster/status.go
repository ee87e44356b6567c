package cluster

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// The reasons why a node turns a command away. Each is wrapped with the particulars, and begins with
// a code on which Redis clients retry.
var (
	ErrFollower = errors.New("READONLY this node is a follower")
	ErrNoLeader = errors.New("CLUSTERDOWN no node leads")
	ErrLoading  = errors.New("LOADING this node has yet to catch up with the cluster")
	ErrLagging  = errors.New("MASTERDOWN this follower is too far behind")
)

// Status is a node's view of its cluster.
type Status struct {
	Name    string // of the cluster
	Address string // of this node
	Leading bool
	Leader  string // its address; empty if none is known to hold the leader lease
	Seq     uint64 // the last batch that this node has applied, or as leader committed
	// Lag bounds how old a write can be that was acknowledged and is not applied here. Until the
	// follower has first caught up, it is the time since the node started.
	Lag        time.Duration
	LagBatches uint64 // as of the leader's last renewal
	Readable   bool   // a read would be answered now
	Followers  []Peer // this node first, if it is one
}

// Status never waits for NATS.
func (m *Member) Status() Status {
	s := Status{Name: m.config.Name, Address: m.config.Address, Leading: m.leading.Load(), Readable: m.Readable() == nil}
	m.mu.Lock()
	s.Leader, s.Seq = m.leader(), m.durable
	if s.Leading {
		s.Readable = s.Leader != ""
	} else {
		s.Lag, s.LagBatches = m.lag(), max(m.seen.Seq, s.Seq)-s.Seq
	}
	m.mu.Unlock()
	s.Followers = m.peers.list(m.now()-m.config.Lease, s.Leader)
	if !s.Leading {
		s.Followers = slices.Insert(s.Followers, 0, s.asPeer())
	}
	return s
}

// leader needs mu.
func (m *Member) leader() string {
	switch now := m.now(); {
	case m.ctx.Err() != nil:
	case m.epoch != 0:
		if m.leading.Load() && now < m.leaseUntil {
			return m.config.Address
		}
	case m.seen.held(now) && m.seen.Address != m.config.Address: // which would be this node's former self
		return m.seen.Address
	}
	return ""
}

func (m *Member) lag() time.Duration { return m.now() - instant(m.freshAt.Load()) }

// Writable says why the node refuses writes, if it does. Once it has returned nil it always will:
// it is the gate that stops a deposed leader.
func (m *Member) Writable() error {
	if m.leading.Load() {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.notLeading()
}

// Leads is like Writable, but also fails while the leader lease has lapsed.
func (m *Member) Leads() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leader() == m.config.Address {
		return nil
	}
	return m.notLeading()
}

// notLeading needs mu.
func (m *Member) notLeading() error {
	if leader := m.leader(); leader != "" && leader != m.config.Address {
		return fmt.Errorf("%w; the leader is %s", ErrFollower, leader)
	}
	return m.because(ErrNoLeader)
}

// Readable says why the node refuses reads, if it does.
func (m *Member) Readable() error {
	if m.leading.Load() {
		return nil
	}
	if m.freshAt.Load() == 0 {
		return m.because(ErrLoading)
	}
	if lag := m.lag(); lag > m.config.MaxLag {
		return m.because(fmt.Errorf("%w (%v, and the limit is %v)", ErrLagging, lag.Round(time.Millisecond), m.config.MaxLag))
	}
	return nil
}

func (m *Member) because(refusal error) error {
	if cause := m.recentError(); cause != nil {
		return fmt.Errorf("%w: %w", refusal, cause)
	}
	return refusal
}

// A target says that whoever has read up to a position has every write acknowledged before an instant.
type target struct {
	position uint64
	at       instant
}

// targets are those that a follower has yet to reach, oldest first.
type targets []target

const maxTargets = 1024

func (t *targets) add(next target) {
	if len(*t) == maxTargets {
		*t = (*t)[:maxTargets-1] // without it, lag is only overstated for a while
	}
	*t = append(*t, next)
}

// reach drops the targets up to a position, and returns the instant of the last of them, or 0.
func (t *targets) reach(position uint64) (at instant) {
	for len(*t) > 0 && (*t)[0].position <= position {
		at, *t = (*t)[0].at, (*t)[1:]
	}
	return at
}
