package schedule

import (
	"slices"
	"time"

	"latlng/webhook/internal/ring"
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

// rateSlack is how far a rate-limited hook may catch up after a late timer.
const rateSlack = int64(10 * time.Millisecond)

// Options are the parts of a hook's settings that bear on when its jobs start.
type Options struct {
	Endpoint *Endpoint
	Paused   bool
	Ordered  bool
	Hold     time.Duration
	Timeout  time.Duration
	Interval time.Duration // between the starts of attempts

	// An attempt has up to Jobs jobs, whose records fit in Bytes unless there is only one. It has
	// several of one line only if InOrder.
	Jobs, Bytes int
	InOrder     bool
}

// A Hook is the owner of some jobs.
type Hook struct {
	ID uint64

	scheduler *Scheduler
	options   Options
	members   []*member
	nextStart int64 // its rate allows no attempt before this
	pace      timer.Timer
	lastMove  uint64 // Scheduler.moves when its jobs last moved to another endpoint
}

// NewHook returns a hook that must be configured before it is used.
func (s *Scheduler) NewHook(id uint64) *Hook {
	h := &Hook{ID: id, scheduler: s}
	h.pace.Fire = h.refresh
	return h
}

// Configure sets a hook's options. If the endpoint is another, none of its jobs starts until all have
// moved there and the attempts on the old one have ended. That keeps them in order.
func (h *Hook) Configure(o Options) {
	holdChanged := o.Hold != h.options.Hold
	h.options = o
	h.nextStart = min(h.nextStart, h.scheduler.Now+int64(o.Interval))
	h.refresh()
	for _, m := range h.members {
		if holdChanged {
			m.queue.recall()
		}
	}
}

// Close releases a hook that has no jobs left, other than removed ones in flight.
func (h *Hook) Close() {
	h.options.Endpoint = nil
	h.refresh()
}

// Moving reports whether some of the hook's jobs are still in the queues of an earlier endpoint.
func (h *Hook) Moving() bool { return slices.ContainsFunc(h.members, (*member).stale) }

// refresh brings the hook's members in line with its options.
func (h *Hook) refresh() {
	h.members = slices.DeleteFunc(h.members, func(m *member) bool {
		if done := m.stale() && m.empty(); !done {
			return false
		}
		m.leave()
		return true
	})
	open := !h.options.Paused && !h.Moving()
	h.scheduler.timers.Set(&h.pace, 0)
	for _, m := range h.members {
		m.queue.setOpen(m, open)
		m.queue.batched += h.options.Jobs - m.batch
		m.batch = h.options.Jobs
		m.refresh()
		if m.stale() {
			m.queue.beginMove()
		}
	}
}

// charge counts one attempt against the hook's rate.
func (h *Hook) charge() {
	if h.options.Interval == 0 {
		return
	}
	if now := h.scheduler.Now; now-h.nextStart > rateSlack {
		h.nextStart = now
	}
	h.nextStart += int64(h.options.Interval)
	for _, m := range h.members {
		m.refresh()
	}
}

// member returns the hook's part in one of its endpoint's queues.
func (h *Hook) member(redriven bool) *member {
	q := h.options.Endpoint.queue(redriven)
	for _, m := range h.members {
		if m.queue == q {
			return m
		}
	}
	m := &member{hook: h, queue: q, open: !h.options.Paused && !h.Moving(), batch: h.options.Jobs}
	m.readyLink.Owner, m.dueLink.Owner = m, m
	m.wake.Fire = m.fallDue
	q.members[h.ID] = m
	q.batched += m.batch
	h.members = append(h.members, m)
	return m
}

// A member is one hook's jobs in one queue.
type member struct {
	hook  *Hook
	queue *queue
	open  bool
	batch int // its part of queue.batched

	spooled, rows, windowed int
	leased                  int // of those in the window
	inTransit               int // taken out to be moved, and not yet put into their new queue

	// oldest is the first of its jobs in the spool and the rows. Its number is 0 while that is unknown.
	oldest age

	ready     ring.Ring[*line]   // the lines whose first job is this member's, and may start
	readyLink ring.Link[*member] // in Endpoint.ready while it has such a line, and its rate allows
	wake      timer.Timer        // no later than the first mark of its rows, unless it is in queue.due
	dueLink   ring.Link[*member] // in queue.due while it needs ready lines, and may find some in its rows
	due       bool               // a mark of its rows may have fallen due
}

// An age is when a job was enqueued.
type age struct {
	number uint64
	time   int64
}

func (m *member) stale() bool { return m.queue.endpoint != m.hook.options.Endpoint }
func (m *member) empty() bool { return m.spooled+m.rows+m.windowed+m.inTransit == 0 }

func (m *member) paced() bool { return m.open && m.hook.nextStart > m.queue.Now }

func (m *member) leave() {
	q := m.queue
	q.timers.Set(&m.wake, 0)
	m.dueLink.Leave()
	q.batched -= m.batch
	if delete(q.members, m.hook.ID); len(q.members) == 0 {
		q.close()
	}
}

// refresh follows each change to whether the member has a ready line.
func (m *member) refresh() {
	h, q := m.hook, m.queue
	if m.paced() {
		q.timers.Set(&h.pace, h.nextStart)
	}
	ready := m.ready.Len() > 0 && !m.paced()
	if e := q.endpoint; ready != m.readyLink.Joined() {
		e.ready.Set(&m.readyLink, ready)
		if ready {
			q.readyMembers++
		} else {
			q.readyMembers--
		}
		e.changed()
	}
	q.due.Set(&m.dueLink, m.due && m.ready.Len() == 0 && !m.paced())
	if !ready {
		q.wake()
	}
}

// wakeBy makes sure that the member looks at its rows by a time.
func (m *member) wakeBy(at int64) {
	switch {
	case m.due || at == 0:
	case at <= m.queue.Now || !m.open: // a closed hook's rows must not hold up their lines
		m.fallDue()
	default:
		m.queue.timers.Set(&m.wake, timer.Earliest(at, m.wake.At()))
	}
}

func (m *member) fallDue() {
	m.queue.timers.Set(&m.wake, 0)
	m.due = true
	m.refresh()
}

// noteStored and noteTaken keep oldest true. They come before the counts change.
func (m *member) noteStored(e *store.Entry) {
	if m.spooled+m.rows == 0 || e.Number < m.oldest.number {
		m.oldest = age{e.Number, e.Job().Time}
	}
}

func (m *member) noteTaken(number uint64) {
	if number == m.oldest.number {
		m.oldest = age{}
	}
}

func (m *member) addToSpool(e *store.Entry) {
	m.noteStored(e)
	m.spooled++
	m.queue.spool.Add(e)
	if m.open {
		m.queue.want(1, e.Number)
	}
	if m.spooled == 1 {
		m.refresh() // a full window may now be in its way
	}
}

// takenFromSpool counts a job that the caller is removing from its chunk.
func (m *member) takenFromSpool(number uint64) {
	m.noteTaken(number)
	if m.spooled--; m.open {
		m.queue.want(-1, 0)
	}
}

// moveOut puts a job that the caller is taking from this member into the spool of its hook's endpoint.
func (m *member) moveOut(e *store.Entry) {
	if h := m.hook; m.stale() {
		h.scheduler.moves++
		h.lastMove = h.scheduler.moves
		e.Due, e.Tried = 0, 0 // its failures were at the old endpoint
	}
	m.hook.member(m.queue.redriven).addToSpool(e)
}

// releaseIfMoved opens the hook, once nothing of it is left in the queues of an earlier endpoint.
func (m *member) releaseIfMoved() {
	if m.stale() && m.empty() {
		m.hook.refresh()
	}
}
