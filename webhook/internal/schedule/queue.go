package schedule

import (
	"errors"
	"math"
	"time"

	"github.com/tidwall/btree"

	"latlng/webhook/internal/ring"
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

const (
	// caughtUp is the cursor of a queue whose spool has nothing for an open hook.
	caughtUp = math.MaxInt64

	// batchRoom widens a window for each job that one of its hooks can send at once. It is enough
	// for the hook to fill a few dozen attempts.
	batchRoom = 32 << 10

	trimInterval = int64(time.Second)

	// See gatherOpenings. A long spool takes this many steps to read.
	longSpool        = 32
	openingsGap      = int64(200 * time.Millisecond)
	longestGathering = int64(time.Second)
)

var errMissing = errors.New("the spool lacks a job that it should have")

// A queue is the live jobs of an endpoint, or its redriven ones.
type queue struct {
	*Scheduler
	endpoint *Endpoint
	redriven bool
	members  map[uint64]*member // by hook
	batched  int                // the sum of its members' Options.Jobs

	spool  *store.Spool
	wanted int    // the jobs in the spool whose hooks are open
	cursor uint64 // all of those are beyond it
	ahead  lookahead

	window       btree.Map[uint64, *Job] // by number
	lines        map[int64]*line         // those in the window, unless their key is 0
	bytes        int                     // of the jobs in the window that are not leased
	leased       int
	readyMembers int

	rows     int
	lastRow  uint64             // no row is beyond it
	due      ring.Ring[*member] // those that want to read their rows
	heldRows bool               // there may be rows that wait for the endpoint
	recalled bool               // those are to be looked at again, although it is still down
	rowsNext bool               // whose turn it is, when both rows and the spool have jobs

	hasClosed bool // the window may have jobs of a closed hook
	tidyLink  ring.Link[*queue]

	gathering        timer.Timer // running while the spool is not to be read
	opened, lastRead int64       // when a hook last opened, and when one last did with no wait after it

	overflow overflow
	fillLink ring.Link[*queue]

	moveLink ring.Link[*queue]
	moved    uint64 // how far the pass that moves jobs out has come
}

func (s *Scheduler) newQueue(e *Endpoint, redriven bool) *queue {
	q := &queue{
		Scheduler: s, endpoint: e, redriven: redriven, members: map[uint64]*member{},
		spool: s.store.NewSpool(), cursor: caughtUp, lines: map[int64]*line{},
	}
	q.fillLink.Owner, q.moveLink.Owner, q.tidyLink.Owner = q, q, q
	q.overflow.timer.Fire, q.gathering.Fire = q.wake, q.wake
	s.queues[q] = struct{}{}
	return q
}

// close releases a queue that has no members.
func (q *queue) close() {
	q.fillLink.Leave()
	q.moveLink.Leave()
	q.tidyLink.Leave()
	q.timers.Set(&q.overflow.timer, 0)
	q.timers.Set(&q.gathering, 0)
	delete(q.queues, q)
	q.endpoint.queues[index(q.redriven)] = nil
}

// limit returns the bytes at which the window is full.
func (q *queue) limit() int {
	most := q.limits.WindowBytes + (q.batched-len(q.members))*batchRoom
	return max(1, min(most, q.limits.WindowsBytes/max(1, q.windows)))
}

// wake has the next Step try to fill the window, if there is anything to fill it from.
func (q *queue) wake() {
	if q.wanted > 0 || q.due.Len() > 0 || q.wantsHeldRows() {
		q.filling.Join(&q.fillLink)
	}
}

// want counts n more jobs of open hooks in the spool, of which none is before first.
func (q *queue) want(n int, first uint64) {
	switch q.wanted += n; {
	case q.wanted == 0:
		q.cursor, q.ahead = caughtUp, lookahead{}
	case n > 0 && first <= q.frontier():
		q.cursor = min(q.cursor, first-1)
		q.endLookahead()
		q.wake()
	case n > 0 && q.ahead.atEnd:
		q.ahead.atEnd = false
		q.wake()
	}
}

// setOpen follows a change to whether a member's jobs may start.
func (q *queue) setOpen(m *member, open bool) {
	if m.open == open {
		return
	}
	if m.open = open; open {
		q.want(m.spooled, 1)
		if m.spooled > 0 {
			q.gatherOpenings()
		}
		return
	}
	q.want(-m.spooled, 0)
	if m.rows > 0 {
		m.fallDue()
	}
	if m.windowed > 0 {
		q.hasClosed = true
		q.untidy.Join(&q.tidyLink)
	}
}

// gatherOpenings puts off reading a long spool while hooks open one after another. Each opening sends
// the cursor back, so reading after each would go through the spool once for every hook.
func (q *queue) gatherOpenings() {
	if q.spool.Len() > longSpool*q.limits.Step && q.Now-q.opened < openingsGap && q.Now-q.lastRead < longestGathering {
		q.timers.Set(&q.gathering, q.Now+openingsGap/4)
	} else {
		q.timers.Set(&q.gathering, 0)
		q.lastRead = q.Now
	}
	q.opened = q.Now
}

// check notes a job in the window that does not belong there, for tidy to find.
func (q *queue) check(j *Job) {
	if q.hasClosed = q.hasClosed || !j.member.open; q.hasClosed || j.Number > q.frontier() {
		q.untidy.Join(&q.tidyLink)
	}
}

// tidy returns to the spools the jobs that may not start: those of closed hooks, and those beyond a
// frontier. It comes before anything that picks jobs from a window.
func (s *Scheduler) tidy() {
	for s.untidy.Len() > 0 {
		q := s.untidy.Front()
		from := q.frontier() + 1
		if q.hasClosed {
			from = 0
		}
		q.tidyLink.Leave()
		q.hasClosed = false
		var misplaced []*Job
		q.window.Ascend(from, func(_ uint64, j *Job) bool {
			if !j.leased && (!j.member.open || j.Number > q.frontier()) {
				misplaced = append(misplaced, j)
			}
			return true
		})
		q.putBack(misplaced)
	}
}

// putBack returns jobs from the window to the spool of their hooks' endpoint.
func (q *queue) putBack(jobs []*Job) {
	for _, j := range jobs {
		j.member.moveOut(&j.Entry)
		q.unlink(j)
		q.file(j.line)
		j.member.releaseIfMoved()
	}
}

// fill adds a little to the window, or makes room in it. It returns the work done, in rows: 0 if
// there is nothing more to do until the queue is woken.
func (q *queue) fill() (work int) {
	q.tidy()
	// No job starts while the spool may have an older one, so rows are read only once the cursor has passed them.
	fromRows := q.frontier() >= q.lastRow && (q.due.Len() > 0 || q.wantsHeldRows())
	switch {
	case q.wanted == 0 && !fromRows || q.gathering.At() != 0 || q.store.Err() != nil:
		q.overflow.spilling = false
		return 0
	case q.overflow.spilling || q.bytes >= q.limit():
		return q.overflowWindow(fromRows)
	}
	if q.rowsNext = !q.rowsNext; fromRows && (q.rowsNext || q.wanted == 0) {
		return q.readRows()
	}
	return q.readSpool()
}

// readSpool moves the open hooks' jobs from the next chunk to the window, and leaves the others.
func (q *queue) readSpool() (work int) {
	c := &q.chunk
	if !q.spool.Read(q.cursor, c) {
		q.store.Fail(errMissing)
		return 0
	}
	// Running over by half usually lets the whole chunk go, which spares writing the rest back.
	room, kept := q.limit()*3/2-q.bytes, c.Entries[:0]
	taken := q.taken[:0]
	for _, e := range c.Entries {
		if room > 0 {
			q.cursor = max(q.cursor, e.Number)
		}
		if room > 0 && q.members[e.Hook].open {
			taken, room = append(taken, e), room-len(e.Record)-jobOverhead
		} else {
			kept = append(kept, e)
		}
	}
	if work = 1 + len(c.Entries)/8; len(taken) > 0 {
		work += len(kept) / 2 // they are compressed again
	}
	c.Entries, q.taken = kept, taken
	q.spool.Write(c)
	if q.cursor >= q.ahead.reached {
		q.ahead = lookahead{}
	}
	rows := q.rows
	for i := range taken {
		m := q.members[taken[i].Hook]
		m.takenFromSpool(taken[i].Number)
		q.admit(m, &taken[i])
	}
	return work + max(0, q.rows-rows)
}

// trimWindows takes back what windows have beyond their part. They were given it when they were fewer.
func (s *Scheduler) trimWindows() {
	for q := range s.queues {
		var newest []*Job
		excess := q.bytes - q.ceiling()
		q.window.Reverse(func(_ uint64, j *Job) bool {
			if excess -= j.size(); excess >= 0 && !j.leased {
				newest = append(newest, j)
			}
			return excess > 0
		})
		q.putBack(newest)
	}
}

// resize counts a change to the bytes that wait in the window.
func (q *queue) resize(n int) {
	q.bytes += n
	if q.Scheduler.bytes += n; n < 0 {
		q.wake()
	} else if q.Scheduler.bytes > 3*q.limits.WindowsBytes {
		q.timers.Set(&q.trimming, timer.Earliest(q.trimming.At(), q.Now+trimInterval))
	}
}
