package sender

import (
	"slices"
	"sync"
	"time"
)

// idleTime is under the minute after which many load balancers drop a quiet connection.
const idleTime = 45 * time.Second

// A pool holds idle connections.
type pool struct {
	limit int

	mu     sync.Mutex
	conns  []*conn // longest idle first; never more than limit
	closed bool
}

// take returns the connection on the route that was used last, or nil.
func (p *pool) take(to route) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.conns) {
		if c.route == to {
			return p.remove(i)
		}
	}
	return nil
}

func (p *pool) keep(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.close()
		return
	}
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idleTime, func() { p.expire(c) })
	} else {
		c.expiry.Reset(idleTime)
	}
	p.conns = append(p.conns, c)
	if len(p.conns) > p.limit {
		p.remove(0).close()
	}
}

func (p *pool) expire(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.conns, c); i >= 0 {
		p.remove(i).close()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for len(p.conns) > 0 {
		p.remove(len(p.conns) - 1).close()
	}
}

func (p *pool) remove(i int) *conn {
	c := p.conns[i]
	c.expiry.Stop()
	p.conns = slices.Delete(p.conns, i, i+1)
	return c
}
