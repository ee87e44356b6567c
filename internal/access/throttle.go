package access

import (
	"errors"
	"hash/maphash"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrThrottled refuses a password, right or wrong, from an address that is guessing.
var ErrThrottled = errors.New("too many wrong passwords from this address; try again later")

const (
	freeGuesses   = 10
	guessInterval = 200 * time.Millisecond
	maxDelay      = 2 * time.Second
	maxAddresses  = 16 << 10
)

// A Throttle limits each address to one wrong password in guessInterval, after a few free ones.
//
// The answer to a wrong password is delayed until its turn. A right one is not, so that a client with
// a stale password does not hold up its neighbours at the same address. A guesser could exploit that by
// never waiting for a slow answer. So once an address's next turn is more than maxDelay away, every
// password from it gets the same refusal.
type Throttle struct {
	logger *slog.Logger
	seed   maphash.Seed
	wrong  atomic.Int64

	mu        sync.Mutex
	addresses map[netip.Prefix]*guesses
}

// guesses are the wrong passwords of one address.
type guesses struct {
	nextTurn time.Time
	recent   [4]uint64 // hashes, the newest first
	logged   bool
}

// NewThrottle returns a Throttle that logs when it begins to slow an address.
func NewThrottle(logger *slog.Logger) *Throttle {
	return &Throttle{logger: logger, seed: maphash.MakeSeed(), addresses: map[netip.Prefix]*guesses{}}
}

// Wrong returns how many wrong passwords there have been.
func (t *Throttle) Wrong() int64 { return t.wrong.Load() }

// SignIn returns the result of check, which tests a secret that came from a host and port. It may
// first sleep, so the caller must hold no lock.
func (t *Throttle) SignIn(from, secret string, check func() (*User, error)) (*User, error) {
	user, err := check()
	var hash uint64
	if err != nil {
		t.wrong.Add(1)
		hash = maphash.String(t.seed, secret)
	}
	network := networkOf(from)
	delay, refused, first := t.note(network, err == nil, hash)
	if first {
		t.logger.Warn("slowing down wrong passwords", "from", network.String())
	}
	if time.Sleep(delay); refused {
		return nil, ErrThrottled
	}
	return user, err
}

// networkOf treats an IPv6 subnet as one address, since one machine can use all of it.
func networkOf(hostPort string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(hostPort) // clients without an IP address share the zero value
	ip := parsed.Addr().Unmap()
	network, _ := ip.Prefix(min(ip.BitLen(), 64))
	return network
}

// note records an attempt, and decides how to answer it. first marks an address's first delay.
func (t *Throttle) note(from netip.Prefix, right bool, hash uint64) (delay time.Duration, refused, first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, g := time.Now(), t.addresses[from]
	// An address that has been quiet has earned its free guesses again.
	if rested := now.Add(-(freeGuesses - 1) * guessInterval); g == nil || g.nextTurn.Before(rested) {
		if delete(t.addresses, from); right {
			return 0, false, false
		}
		g = &guesses{nextTurn: rested}
		t.add(from, g)
	}
	delay = max(g.nextTurn.Sub(now), 0)
	switch repeated := slices.Contains(g.recent[:], hash); {
	case delay > maxDelay:
		return maxDelay, true, false
	case right:
		return 0, false, false
	case !repeated:
		copy(g.recent[1:], g.recent[:])
		g.recent[0] = hash
	case delay >= maxDelay/2:
		// A pool of connections with one stale password is slowed, but must not shut out its address.
		return delay, false, false
	}
	g.nextTurn = g.nextTurn.Add(guessInterval)
	first = delay > 0 && !g.logged
	g.logged = g.logged || first
	return delay, false, first
}

// add makes room, if need be, by forgetting whichever of a few addresses has guessed least.
func (t *Throttle) add(from netip.Prefix, g *guesses) {
	if len(t.addresses) >= maxAddresses {
		var least netip.Prefix
		sampled := 0
		for network, other := range t.addresses {
			if sampled == 0 || other.nextTurn.Before(t.addresses[least].nextTurn) {
				least = network
			}
			if sampled++; sampled == 8 {
				break
			}
		}
		delete(t.addresses, least)
	}
	t.addresses[from] = g
}
