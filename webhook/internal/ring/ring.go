// Package ring is a list whose members carry their own links, so that joining one allocates nothing.
// The outbox takes turns among lines, hooks and endpoints several times for each job.
package ring

// A Link is a member's place in at most one ring. Set Owner before it joins.
type Link[T any] struct {
	Owner T

	ring       *Ring[T]
	prev, next *Link[T]
}

// A Ring is members in turn. The zero value is empty.
type Ring[T any] struct {
	front *Link[T]
	len   int
}

// Len returns the number of members.
func (r *Ring[T]) Len() int { return r.len }

// Front returns the member whose turn it is. The ring must not be empty.
func (r *Ring[T]) Front() T { return r.front.Owner }

// Back returns the member that joined last. The ring must not be empty.
func (r *Ring[T]) Back() T { return r.front.prev.Owner }

// Rotate sends the front member to the back, and returns it.
func (r *Ring[T]) Rotate() T {
	r.front = r.front.next
	return r.Back()
}

// Join puts l at the back, unless it is in this ring already. It leaves any other.
func (r *Ring[T]) Join(l *Link[T]) {
	if l.ring == r {
		return
	}
	l.Leave()
	l.ring = r
	if r.len++; r.front == nil {
		r.front, l.prev, l.next = l, l, l
		return
	}
	l.prev, l.next = r.front.prev, r.front
	l.prev.next, l.next.prev = l, l
}

// Set makes l a member or not.
func (r *Ring[T]) Set(l *Link[T], member bool) {
	if member {
		r.Join(l)
	} else {
		l.Leave()
	}
}

// Joined reports whether l is in a ring.
func (l *Link[T]) Joined() bool { return l.ring != nil }

// Leave takes l out of its ring, if it is in one.
func (l *Link[T]) Leave() {
	r := l.ring
	if r == nil {
		return
	}
	if r.len--; r.len == 0 {
		r.front = nil
	} else if r.front == l {
		r.front = l.next
	}
	l.prev.next, l.next.prev = l.next, l.prev
	l.ring, l.prev, l.next = nil, nil, nil
}
