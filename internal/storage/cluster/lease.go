package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const leaseKey = "leader"

// In the length of one leader lease, its holder renews it this often, and the others look at it this often.
const (
	renewalsPerLease = 12
	looksPerLease    = 30
)

var (
	errLeaseLost = errors.New("another node has taken the leader lease")
	errLeaseBusy = errors.New("an earlier renewal of the leader lease is still under way")
)

// A claim is the value of the leader lease's key.
type claim struct {
	Holder  string `json:"holder"`  // a member's id; empty once released
	Address string `json:"address"` // empty until the holder takes writes
	// Millis is the length of the holder's leader lease. It binds the others whatever their own setting.
	Millis int64 `json:"lease_ms"`
	// How far the log was known to reach when the claim was written.
	Position uint64 `json:"position"`
	Seq      uint64 `json:"seq"`
}

func (c claim) length() time.Duration { return time.Duration(c.Millis) * time.Millisecond }

// readClaim returns revision 0 if there has never been one. It may be out of date.
func (s *store) readClaim(ctx context.Context) (c claim, revision uint64, err error) {
	entry, err := s.leases.Get(ctx, leaseKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return claim{}, 0, nil
	} else if err != nil {
		return claim{}, 0, err
	}
	if err := json.Unmarshal(entry.Value(), &c); err != nil {
		return claim{}, 0, fmt.Errorf("the leader lease is malformed: %w", err)
	}
	return c, entry.Revision(), nil
}

// A leaderLease is one member's hold on the key. One goroutine uses it at a time.
type leaderLease struct {
	store    *store
	holder   string
	revision uint64 // the next write replaces this one, or fails
}

// write makes one attempt to replace the claim, and returns when the new one runs out.
func (l *leaderLease) write(ctx context.Context, c claim) (until instant, err error) {
	value, _ := json.Marshal(c) // strings and integers cannot fail
	sent := l.store.now()
	var revision uint64
	if l.revision == 0 {
		revision, err = l.store.leases.Create(ctx, leaseKey, value)
	} else {
		revision, err = l.store.leases.Update(ctx, leaseKey, value, l.revision)
	}
	if err == nil {
		l.revision = revision
		return sent + c.length()*9/10, nil // the tenth allows for clocks that run at different rates
	} else if !conflicts(err) {
		return 0, err
	}

	found, revision, err := l.store.readClaim(ctx)
	switch {
	case err != nil:
		return 0, err
	case revision <= l.revision:
		return 0, errLeaseBusy
	case found.Holder != l.holder:
		return 0, final{errLeaseLost}
	}
	l.revision = revision // an earlier attempt got through, and its acknowledgement did not
	return l.write(ctx, c)
}

// A leaseObserver holds what a follower has seen of the leader lease. It does no I/O.
type leaseObserver struct {
	claim
	revision uint64
	since    instant // when this revision was first seen; 0 before the first look
	lookedAt instant // when the last look began
}

// note takes the result of a look that ran between two instants. If the claim is new, it returns an
// instant before the claim was written, and otherwise 0.
func (s *leaseObserver) note(c claim, revision uint64, began, ended instant) (writtenAfter instant) {
	previous := s.lookedAt
	s.lookedAt = began
	if s.since != 0 && revision <= s.revision {
		return 0
	}
	s.claim, s.revision, s.since = c, revision, ended
	return previous
}

// held reports whether the claim's holder may still be relying on it.
func (s *leaseObserver) held(now instant) bool { return s.Holder != "" && now-s.since < s.length() }

// vacant reports whether a member may try for the leader lease.
func (s *leaseObserver) vacant(member string, now instant) bool {
	return s.since != 0 && (s.Holder == member || !s.held(now))
}
