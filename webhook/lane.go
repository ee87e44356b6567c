package webhook

import (
	"container/list"

	"latlng/internal/storage/record"
)

const (
	firstShare = 8  // of an endpoint that has not been tried
	shareGain  = 2  // for each success, which triples a share in one round trip
	greed      = 15 // an endpoint holds at most this many slots for each that is free
)

// A standing is how far an endpoint is trusted to give its slots back soon.
type standing byte

const (
	responsive standing = iota
	untried
	stalled

	standings = 3
)

// An endpoint is the hooks of one lane that have the same URLs.
type endpoint struct {
	urls     string
	host     *host
	users    int // hooks and attempts in flight; it is forgotten at 0
	health   Health
	share    int
	inFlight int
	ready    list.List     // its hooks that have a job to start, in turn
	place    *list.Element // in lane.waiting[standing()], exactly while ready is not empty
	warned   int64         // when a failure was last logged
}

func (e *endpoint) standing() standing {
	switch e.health {
	case HealthUnknown:
		return untried
	case HealthStalled:
		return stalled
	}
	return responsive
}

// A host is the endpoints of one lane at one address, which tend to fail together.
type host struct {
	address   string
	endpoints int
	slots
}

// slots counts attempts in flight, by the standing that their endpoint had when they began.
type slots [standings]int

func (s *slots) total() int { return s[responsive] + s[untried] + s[stalled] }

// A lane shares a fixed number of slots among endpoints, so that none can delay another:
//
//   - An endpoint's share grows with each success, and halves with each timeout.
//   - The more slots it holds, the more it must leave free. Alone it gets 15 in 16, and busy
//     endpoints converge on equal parts.
//   - The last few slots are reserved for endpoints that hold none.
//   - Stalled endpoints get a quarter of the slots between them. Untried ones, which may turn out
//     to be stalled, get half on any one host.
//
// Its methods do no I/O and read no clock.
type lane struct {
	id        record.Lane
	limit     int
	slots     slots
	endpoints map[string]*endpoint
	hosts     map[string]*host
	waiting   [standings]list.List // endpoints with a job to start, in turn
	turn      standing

	leases   chan *lease // holds limit, so a send never blocks
	couriers int
	stats    LaneStats
}

func newLane(id record.Lane, limit int) *lane {
	return &lane{id: id, limit: limit, endpoints: map[string]*endpoint{}, hosts: map[string]*host{}, leases: make(chan *lease, limit)}
}

// use returns the endpoint with these URLs, which the caller must later leave.
func (l *lane) use(urls, address string) *endpoint {
	e := l.endpoints[urls]
	if e == nil {
		if l.hosts[address] == nil {
			l.hosts[address] = &host{address: address}
		}
		e = &endpoint{urls: urls, host: l.hosts[address], health: HealthUnknown, share: min(firstShare, l.limit)}
		e.host.endpoints++
		l.endpoints[urls] = e
	}
	e.users++
	return e
}

func (l *lane) leave(e *endpoint) {
	if e.users--; e.users > 0 {
		return
	}
	delete(l.endpoints, e.urls)
	if e.host.endpoints--; e.host.endpoints == 0 {
		delete(l.hosts, e.host.address)
	}
}

// setReady puts a hook at the back of its endpoint's turn, or takes it out.
func (l *lane) setReady(h *hook, ready bool) {
	e := h.endpoint
	switch {
	case ready && h.place != nil:
		e.ready.MoveToBack(h.place)
	case ready:
		h.place = e.ready.PushBack(h)
		if e.place == nil {
			e.place = l.waiting[e.standing()].PushBack(e)
		}
	case h.place != nil:
		e.ready.Remove(h.place)
		h.place = nil
		if e.ready.Len() == 0 {
			l.waiting[e.standing()].Remove(e.place)
			e.place = nil
		}
	}
}

// next picks a hook whose turn it is, and says how many attempts it may start.
func (l *lane) next() (*hook, int) {
	free := l.limit - l.slots.total()
	rivals := l.waiting[responsive].Len() + l.waiting[untried].Len() + l.waiting[stalled].Len()
	for range standings {
		l.turn = (l.turn + 1) % standings
		if !l.open(l.turn, free) {
			continue
		}
		queue := &l.waiting[l.turn]
		for range queue.Len() {
			e := queue.Front().Value.(*endpoint)
			queue.MoveToBack(e.place)
			if n := l.allowance(e, free); n > 0 {
				// Up to an equal part at once, and beyond that in bites that leave some for its rivals.
				n = min(n, max(l.limit/rivals-e.inFlight, free/rivals/2))
				return e.ready.Front().Value.(*hook), max(1, n/e.ready.Len())
			}
		}
	}
	return nil, 0
}

func (l *lane) reserve() int { return min(max(1, l.limit/32), l.limit-1) }

func (l *lane) part(divisor int) int { return max(1, l.limit/divisor) }

// open reports whether any endpoint of a standing may start an attempt. Each standing can always
// hold one slot, so that busy neighbours cannot keep an endpoint from ever proving itself.
func (l *lane) open(s standing, free int) bool {
	switch {
	case s == responsive || l.slots[s] == 0:
		return free > 0
	case s == untried:
		return free > l.reserve()/2
	}
	return free > l.reserve() && l.slots[stalled] < l.part(4)
}

// allowance returns how many attempts an endpoint whose standing is open may start.
func (l *lane) allowance(e *endpoint, free int) int {
	n := min(e.share-e.inFlight, free-l.reserve(), (greed*free-e.inFlight+greed)/(greed+1))
	switch e.standing() {
	case stalled:
		n = min(n, l.part(4)-l.slots[stalled])
	case untried:
		if e.host.slots[untried] >= l.part(2) {
			return 0
		}
		n = min(n, l.part(2)-l.slots[untried])
	case responsive:
		if e.host.total() >= l.part(2) && free <= l.reserve()/2 {
			return 0 // many URLs of one host must not take the whole reserve
		}
	}
	if e.inFlight == 0 {
		return max(n, 1)
	}
	return n
}

// take charges a slot to an endpoint.
func (l *lane) take(e *endpoint) standing {
	s := e.standing()
	l.slots[s]++
	e.host.slots[s]++
	e.inFlight++
	e.users++
	return s
}

// give returns a slot that take charged under the standing s.
func (l *lane) give(e *endpoint, s standing) {
	l.slots[s]--
	e.host.slots[s]--
	e.inFlight--
	l.leave(e)
}

// judge adjusts an endpoint's share and health after an attempt.
func (l *lane) judge(e *endpoint, o *outcome) {
	before := e.standing()
	switch {
	case o.succeeded():
		e.health, e.share = HealthOK, min(e.share+shareGain, l.limit)
	case o.timedOut:
		e.health, e.share = HealthStalled, max(e.share/2, 1)
	default:
		e.health, e.share = HealthFailing, max(e.share-1, 1)
	}
	if after := e.standing(); after != before && e.place != nil {
		l.waiting[before].Remove(e.place)
		e.place = l.waiting[after].PushBack(e)
	}
}
