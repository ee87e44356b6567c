// Package budget bounds the memory that the buffers of all connections take together.
//
// Each connection has an [Account], and reports the size of each of its buffers through a [Meter].
// When the sum passes the limit, the worst offenders are closed until it fits. The worst is not simply
// the largest, for that may be a client that has just asked for a large reply and is reading it. It is
// the one with the most bytes multiplied by the time for which it has held them.
//
// One large request or reply may need more than the whole budget. So one connection at a time is
// exempt, for as long as it makes progress. Only its own limits bound it then.
package budget

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A Meter counts whole grains, so that small requests and replies touch nothing that is shared.
	grain = 4 << 10
	// minAge is added to the age of all bytes, so that among bytes that are all new, size decides.
	minAge = 50 * time.Millisecond
	// stallTime is how long an exempt connection may go without progress.
	stallTime = 10 * time.Second
)

// Reason is what the log says of a connection that is evicted.
const Reason = "it is the worst offender, and the buffers of all connections are past max_client_buffers"

var epoch = time.Now()

// now reads the monotonic clock.
func now() time.Duration { return time.Since(epoch) }

// A Pool is one budget. The zero value has no limit.
type Pool struct {
	limit   atomic.Int64
	held    atomic.Int64 // by all accounts
	counted atomic.Int64 // by the accounts whose state is counted
	taken   atomic.Int64 // the sum of all increases
	evicted atomic.Int64

	mu       sync.Mutex // taken before any account's
	accounts map[*Account]struct{}
	exempt   *Account
}

// Stats is a reading of a Pool. Sizes are bytes.
type Stats struct {
	Limit   int64
	Held    int64 // now, with what closing connections have yet to free
	Taken   int64 // since the start
	Evicted int64 // connections, since the start
}

// Stats never waits.
func (p *Pool) Stats() Stats {
	return Stats{Limit: p.limit.Load(), Held: p.held.Load(), Taken: p.taken.Load(), Evicted: p.evicted.Load()}
}

// SetLimit applies a limit at once. 0 is none.
func (p *Pool) SetLimit(bytes int64) {
	p.limit.Store(bytes)
	p.enforce()
}

// Open returns a new account. If it is ever the worst offender, evict is called once, in a goroutine
// of its own, and must close the connection.
func (p *Pool) Open(evict func(held int64)) *Account {
	a := &Account{pool: p, evict: evict}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.accounts == nil {
		p.accounts = map[*Account]struct{}{}
	}
	p.accounts[a] = struct{}{}
	return a
}

func (p *Pool) over() bool {
	limit := p.limit.Load()
	return limit > 0 && p.counted.Load() > limit
}

// A candidate is an account as it stood when the pool was found to be over its limit.
type candidate struct {
	*Account
	bytes  int64
	weight float64 // bytes multiplied by their age
}

func (p *Pool) enforce() {
	if !p.over() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.over() {
		return
	}
	candidates, limit := p.candidates(), p.limit.Load()
	if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.mayBeExempt(limit) }); i >= 0 && p.exempt == nil {
		p.exempt = candidates[i].Account
		p.exempt.setState(exempt)
		time.AfterFunc(stallTime/10, p.reviewExemption)
		if candidates = slices.Delete(candidates, i, i+1); !p.over() {
			return
		}
	}
	// Ranking takes a while when there are many connections, so it makes room for more than one increase.
	for _, worst := range slices.Backward(candidates) {
		if p.counted.Load() <= limit-limit/16 {
			return
		}
		if worst.setState(evicted) {
			p.evicted.Add(1)
			go worst.evict(worst.bytes)
		}
	}
}

// candidates lists the counted accounts that hold anything, the worst last.
func (p *Pool) candidates() (list []candidate) {
	at := now()
	for a := range p.accounts {
		a.mu.Lock()
		if a.held > 0 && a.state == counted {
			list = append(list, candidate{a, a.held, float64(a.held) * float64(max(at-a.takenAt, 0)+minAge)})
		}
		a.mu.Unlock()
	}
	slices.SortFunc(list, func(a, b candidate) int { return cmp.Compare(a.weight, b.weight) })
	return list
}

// reviewExemption runs from time to time while an account is exempt.
func (p *Pool) reviewExemption() {
	p.mu.Lock()
	if p.exempt.mayBeExempt(p.limit.Load()) {
		time.AfterFunc(stallTime/10, p.reviewExemption)
	} else {
		p.exempt.setState(counted)
		p.exempt = nil
	}
	p.mu.Unlock()
	p.enforce()
}
