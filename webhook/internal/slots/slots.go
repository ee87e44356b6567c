// Package slots shares a fixed number of attempts in flight among endpoints, so that none can delay another:
//
//   - An endpoint's share grows with each success, and halves with each timeout.
//   - The more slots it holds, the more it must leave free. Alone it gets 15 in 16, and busy
//     endpoints converge on equal parts.
//   - The last few slots are reserved for endpoints that hold none.
//   - Stalled endpoints get a quarter of the slots between them. Untried ones, which may turn out
//     to be stalled, get half on any one host.
//   - A healthy one among hundreds that hang on its host need not wait for all their timeouts. If it
//     comes after them, it gets one of a few more slots. And once one of them has timed out, the
//     rest get only brief first attempts.
//
// It does no I/O and reads no clock.
package slots

import "latlng/webhook/internal/ring"

const (
	firstShare = 8  // of an endpoint that has not been tried
	shareGain  = 2  // for each success, which triples a share in one round trip
	greed      = 15 // an endpoint holds at most this many slots for each that is free
)

// A Result is how an endpoint's last attempt went.
type Result byte

// The results.
const (
	Untried Result = iota
	Accepted
	Failed
	TimedOut
)

// A class is how far an endpoint is trusted to give its slots back soon.
type class byte

const (
	responsive class = iota
	untried
	stalled

	classes = 3
)

// An Endpoint is one user of a Pool.
type Endpoint[T any] struct {
	Owner T

	host     *host
	last     Result
	share    int
	inFlight int
	late     bool                    // it began to wait, untried, while its host was stuck
	link     ring.Link[*Endpoint[T]] // in Pool.waiting[class()], exactly while it has a job to start
}

// Last returns how its last attempt went.
func (e *Endpoint[T]) Last() Result { return e.last }

// Share returns the attempts that it may have in flight.
func (e *Endpoint[T]) Share() int { return e.share }

func (e *Endpoint[T]) class() class {
	switch e.last {
	case Untried:
		return untried
	case TimedOut:
		return stalled
	}
	return responsive
}

// A host is the endpoints at one address, which tend to fail together.
type host struct {
	address   string
	endpoints int
	counts
	stuck    bool // its untried slots were all taken at a Tick, and none has given an answer since
	timedOut bool // and one has timed out
}

// A Slot is the right to one attempt in flight.
type Slot struct {
	// Brief says that the attempt is only to tell whether the endpoint answers at once.
	Brief bool

	class class
}

// counts has the attempts in flight, by the class that their endpoint had when they began.
type counts [classes]int

func (c *counts) total() int { return c[responsive] + c[untried] + c[stalled] }

// A Pool is the slots of one lane.
type Pool[T any] struct {
	limit   int
	taken   counts
	hosts   map[string]*host
	full    map[*host]struct{} // those whose untried endpoints have had to wait for each other
	waiting [classes]ring.Ring[*Endpoint[T]]
	turn    class
}

// New returns a pool of some slots.
func New[T any](limit int) *Pool[T] {
	return &Pool[T]{limit: limit, hosts: map[string]*host{}, full: map[*host]struct{}{}}
}

// InFlight returns the number of slots that are taken.
func (p *Pool[T]) InFlight() int { return p.taken.total() }

// Add returns a new endpoint, which the caller must later Remove.
func (p *Pool[T]) Add(owner T, address string) *Endpoint[T] {
	if p.hosts[address] == nil {
		p.hosts[address] = &host{address: address}
	}
	e := &Endpoint[T]{Owner: owner, host: p.hosts[address], share: min(firstShare, p.limit)}
	e.link.Owner = e
	e.host.endpoints++
	return e
}

// Remove forgets an endpoint that holds no slot.
func (p *Pool[T]) Remove(e *Endpoint[T]) {
	e.link.Leave()
	if e.host.endpoints--; e.host.endpoints == 0 {
		delete(p.hosts, e.host.address)
	}
}

// SetWaiting says whether an endpoint has a job to start.
func (p *Pool[T]) SetWaiting(e *Endpoint[T], waiting bool) {
	if waiting && !e.link.Joined() {
		e.late = e.host.stuck
	}
	p.waiting[e.class()].Set(&e.link, waiting)
}

// Next picks an endpoint whose turn it is, and says how many attempts it may start. It returns nil
// if none may.
func (p *Pool[T]) Next() (*Endpoint[T], int) {
	free := p.limit - p.taken.total()
	rivals := p.waiting[responsive].Len() + p.waiting[untried].Len() + p.waiting[stalled].Len()
	for range classes {
		p.turn = (p.turn + 1) % classes
		if !p.open(p.turn, free) {
			continue
		}
		if queue := &p.waiting[p.turn]; p.turn == untried && queue.Len() > 0 {
			if e := queue.Back(); e.host.stuck && p.allowance(e, free) > 0 {
				return e, 1
			}
		}
		for range p.waiting[p.turn].Len() {
			e := p.waiting[p.turn].Rotate()
			if n := p.allowance(e, free); n > 0 {
				// It may reach an equal share at once. Beyond that it gets half its part of the free slots,
				// so that the others find some.
				return e, max(1, min(n, max(p.limit/rivals-e.inFlight, free/rivals/2)))
			}
		}
	}
	return nil, 0
}

func (p *Pool[T]) reserve() int { return min(max(1, p.limit/32), p.limit-1) }

func (p *Pool[T]) part(divisor int) int { return max(1, p.limit/divisor) }

// open reports whether any endpoint of a class may start an attempt. Each class can always hold one
// slot, so that busy neighbours cannot keep an endpoint from ever proving itself.
func (p *Pool[T]) open(c class, free int) bool {
	switch {
	case c == responsive || p.taken[c] == 0:
		return free > 0
	case c == untried:
		return free > p.reserve()/2
	}
	return free > p.reserve() && p.taken[stalled] < p.part(4)
}

// allowance returns how many attempts an endpoint whose class is open may start.
func (p *Pool[T]) allowance(e *Endpoint[T], free int) int {
	n := min(e.share-e.inFlight, free-p.reserve(), (greed*free-e.inFlight+greed)/(greed+1))
	switch e.class() {
	case stalled:
		n = min(n, p.part(4)-p.taken[stalled])
	case untried:
		if e.host.stuck && (e.late || e.host.timedOut) {
			if e.inFlight > 0 || e.host.counts[untried] >= p.part(2)+p.part(8) {
				return 0
			}
			return 1
		}
		if e.host.counts[untried] >= p.part(2) {
			p.full[e.host] = struct{}{}
			return 0
		}
		n = min(n, p.part(2)-p.taken[untried])
	case responsive:
		if e.host.total() >= p.part(2) && free <= p.reserve()/2 {
			return 0 // many URLs of one host must not take the whole reserve
		}
	}
	if e.inFlight == 0 {
		return max(n, 1)
	}
	return n
}

// Take charges a slot to an endpoint.
func (p *Pool[T]) Take(e *Endpoint[T]) Slot {
	c := e.class()
	p.taken[c]++
	e.host.counts[c]++
	e.inFlight++
	return Slot{c == untried && e.host.timedOut && !e.late, c}
}

// Give returns a slot, after Judge has had the attempt's result.
func (p *Pool[T]) Give(e *Endpoint[T], s Slot) {
	p.taken[s.class]--
	e.host.counts[s.class]--
	e.inFlight--
	if h := e.host; s.class == untried && !s.Brief {
		h.stuck = h.stuck && e.last == TimedOut
		h.timedOut = h.stuck
	}
}

// WantsTicks reports whether Tick has anything to watch.
func (p *Pool[T]) WantsTicks() bool { return len(p.full) > 0 }

// Tick is the pool's sense of time. Call it a few times a second while it is wanted.
func (p *Pool[T]) Tick() {
	for h := range p.full {
		if h.stuck = h.counts[untried] > 0; !h.stuck {
			h.timedOut = false
			delete(p.full, h)
		}
	}
}

// Judge adjusts an endpoint's share after an attempt.
func (p *Pool[T]) Judge(e *Endpoint[T], r Result) {
	switch e.last = r; r {
	case Accepted:
		e.share = min(e.share+shareGain, p.limit)
	case TimedOut:
		e.share = max(e.share/2, 1)
	default:
		e.share = max(e.share-1, 1)
	}
	p.SetWaiting(e, e.link.Joined())
}
