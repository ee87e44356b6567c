package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

const heartbeatsPerLease = 6

// A Peer is a follower, as it last described itself. Nothing but reports depends on it.
type Peer struct {
	Address   string `json:"address"`
	Seq       uint64 `json:"seq"`
	LagMillis int64  `json:"lag_ms"`
	Readable  bool   `json:"readable"`

	heardAt instant
}

type peers struct {
	mu        sync.Mutex
	byAddress map[string]Peer
}

func (c *Cluster) onHeartbeat(heartbeat *nats.Msg) {
	peer := Peer{heardAt: c.now()}
	if json.Unmarshal(heartbeat.Data, &peer) != nil {
		return
	}
	if peer.Address == c.config.Address {
		c.noteFailure(fmt.Errorf("another node also advertises %s", peer.Address))
		return
	}
	c.peers.put(peer)
}

func (p *peers) put(peer Peer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byAddress == nil {
		p.byAddress = map[string]Peer{}
	}
	p.byAddress[peer.Address] = peer
}

// list forgets the peers that have been silent since an instant, and returns the rest but one.
func (p *peers) list(since instant, except string) []Peer {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.byAddress, func(_ string, peer Peer) bool { return peer.heardAt < since })
	list := slices.SortedFunc(maps.Values(p.byAddress), func(a, b Peer) int { return strings.Compare(a.Address, b.Address) })
	return slices.DeleteFunc(list, func(peer Peer) bool { return peer.Address == except })
}

func (s Status) asPeer() Peer {
	return Peer{Address: s.Address, Seq: s.Seq, LagMillis: s.Lag.Milliseconds(), Readable: s.Readable}
}

// sendHeartbeats describes this node to the others for as long as it follows.
func (m *Member) sendHeartbeats() {
	for more := true; more && !m.leading.Load(); more = sleep(m.ctx, m.config.Lease/heartbeatsPerLease) {
		heartbeat, _ := json.Marshal(m.Status().asPeer()) // strings and integers cannot fail
		_ = m.conn.Publish(m.subject("peers"), heartbeat) // the next is the retry
	}
}
