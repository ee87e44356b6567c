package http

import (
	"slices"
	"sync"
	"time"
)

const (
	// idleTime is under the minute after which many load balancers drop a quiet connection.
	idleTime = 45 * time.Second
	// maxAge makes a busy receiver's name be resolved again, in case it has moved.
	maxAge = time.Minute
)

// A pool holds idle connections.
type pool struct {
	limit int

	mu     sync.Mutex
	conns  []*conn     // longest idle first; never more than limit
	expiry *time.Timer // pending if there are conns; nil if it is not pending
	closed bool
}

// take returns the connection on the route that was used last, or nil.
func (p *pool) take(to route, now time.Time) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.conns) {
		if c.route == to {
			p.remove(i)
			if now.Sub(c.opened) < maxAge {
				return c
			}
			c.close()
		}
	}
	return nil
}

func (p *pool) keep(c *conn) {
	c.idle = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.close()
		return
	}
	if p.expiry == nil {
		p.expiry = time.AfterFunc(idleTime, p.expire)
	}
	p.conns = append(p.conns, c)
	if len(p.conns) > p.limit {
		p.remove(0).close()
	}
}

// drop closes the connections on a route.
func (p *pool) drop(to route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.conns) {
		if c.route == to {
			p.remove(i).close()
		}
	}
}

func (p *pool) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expiry = nil
	for len(p.conns) > 0 {
		if left := idleTime - time.Since(p.conns[0].idle); left > 0 {
			p.expiry = time.AfterFunc(left, p.expire)
			return
		}
		p.remove(0).close()
	}
}

// empty closes the idle connections and, if for good, those that are handed back later.
func (p *pool) empty(forGood bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = p.closed || forGood
	if p.expiry != nil && p.expiry.Stop() {
		p.expiry = nil
	}
	for len(p.conns) > 0 {
		p.remove(len(p.conns) - 1).close()
	}
}

func (p *pool) remove(i int) *conn {
	c := p.conns[i]
	p.conns = slices.Delete(p.conns, i, i+1)
	return c
}
