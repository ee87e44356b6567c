package budget

import (
	"sync"
	"sync/atomic"
	"time"
)

// A state says whether an account's bytes count against the limit.
type state uint8

const (
	counted state = iota
	exempt
	evicted // final: its bytes are about to be freed
)

// An Account is what one connection holds. It is safe for concurrent use.
type Account struct {
	pool    *Pool
	evict   func(held int64)
	evicted atomic.Bool

	mu       sync.Mutex
	state    state
	closed   bool
	held     int64
	takenAt  time.Duration // the mean, over the bytes that are held
	activeAt time.Duration // of the last change or Progress
}

// Evicted reports whether the connection is being closed for the budget, and should take no more memory.
func (a *Account) Evicted() bool { return a.evicted.Load() }

// Progress notes that the client has sent or taken part of a buffer whose size stays the same.
func (a *Account) Progress() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.activeAt = now()
}

// Close frees all that the account holds. Its meters do nothing afterwards.
func (a *Account) Close() {
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.accounts, a)
	a.setState(evicted)
	a.mu.Lock()
	defer a.mu.Unlock()
	p.held.Add(-a.held)
	a.held, a.closed = 0, true
}

func (a *Account) add(n int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return
	}
	a.held, a.activeAt = a.held+n, now()
	a.pool.held.Add(n)
	if a.state == counted {
		a.pool.counted.Add(n)
	}
	if n > 0 {
		a.takenAt += time.Duration(float64(a.activeAt-a.takenAt) * float64(n) / float64(a.held))
		a.pool.taken.Add(n)
	}
}

// setState reports whether it could: an evicted account stays so.
func (a *Account) setState(next state) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state == evicted {
		return false
	}
	if a.state == counted {
		a.pool.counted.Add(-a.held)
	}
	if a.state = next; next == counted {
		a.pool.counted.Add(a.held)
	}
	a.evicted.Store(next == evicted)
	return true
}

// mayBeExempt reports whether the account is large beside the limit, and makes progress.
func (a *Account) mayBeExempt(limit int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held > limit/2 && now()-a.activeAt < stallTime
}

// A Meter reports the size of one buffer to an account. Whatever guards the buffer guards its Meter.
type Meter struct {
	Account *Account
	size    int
}

// Set never waits for a connection, so it may be called under any lock.
func (m *Meter) Set(bytes int) {
	if bytes -= bytes % grain; bytes != m.size {
		m.change(bytes)
	}
}

func (m *Meter) change(bytes int) {
	by := bytes - m.size
	m.size = bytes
	if m.Account.add(int64(by)); by > 0 {
		m.Account.pool.enforce()
	}
}
