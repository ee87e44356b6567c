// Package schedule decides which job may start next. It holds every job that is neither delivered
// nor dead, and knows nothing of the log, the network or the clock.
//
// An endpoint has two queues, one for live jobs and one for redriven ones. A job is in exactly one of
// three places of its queue:
//
//	         +-------+  read in order   +--------+  Take    an attempt, and then
//	Add ---> | spool | ---------------> | window | -------> Finish or Return
//	         +-------+ <--------------- +--------+
//	                    its hook closed   |    ^
//	                       in the way     v    |  its turn has come
//	                                    +--------+
//	                                    |  rows  |
//	                                    +--------+
//
// The spool is the backlog, in compressed chunks. The window is the oldest few thousand jobs, in
// memory; while the spool is empty, new jobs go straight to it. So a job that succeeds costs no SQL
// of its own. When the window is full of jobs that cannot start, the queue reads ahead for others. Rows
// are for when that is not enough, because too many objects are stuck: those jobs move to a row each.
//
// # Order
//
// The jobs of one object form a line, and only the front of a line may start. Three rules keep a line
// in order although its jobs are in three places:
//
//  1. No job starts while the spool has an older one of its line whose hook is open. The queue's
//     frontier says how far that is known. It goes back when a hook opens or a job returns to the spool.
//  2. A line's jobs in the window are older than its rows. A job behind a row becomes a row.
//  3. A line that has rows and is not in the window has a marked row, which brings it back.
//
// A hook is closed while it is paused, or while its jobs are moving to a new endpoint. Its jobs then
// stay in the spool or return to it, so that they hold up nobody, and rule 1 gives them their places
// back when it opens.
package schedule

import (
	"latlng/webhook/internal/ring"
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

// Limits bound the memory and the steps of a Scheduler. Tests make them small.
type Limits struct {
	WindowBytes  int // of one queue whose hooks send one job at a time
	WindowsBytes int // of all queues
	Step         int // the jobs that one step may take to or from rows
}

// A Scheduler belongs to one goroutine.
type Scheduler struct {
	Now int64 // the caller keeps it current

	store  *store.Store
	timers *timer.Heap
	limits Limits

	queues   map[*queue]struct{}
	filling  ring.Ring[*queue] // those that may be able to add to their window
	moving   ring.Ring[*queue] // those that have jobs of a hook which has left their endpoint
	untidy   ring.Ring[*queue] // those whose window may have jobs that belong in a spool
	bytes    int               // of the jobs that wait in all windows
	windows  int               // queues whose window is not empty
	trimming timer.Timer
	moves    uint64 // jobs that have moved to another endpoint

	// Scratch space.
	chunk store.Chunk
	taken []store.Entry
}

// New returns a scheduler with no jobs. The caller runs the timers.
func New(s *store.Store, timers *timer.Heap, limits Limits) *Scheduler {
	sc := &Scheduler{store: s, timers: timers, limits: limits, queues: map[*queue]struct{}{}}
	sc.trimming.Fire = sc.trimWindows
	return sc
}

// Add copies in a job that is new, loaded from the log, or redriven.
func (s *Scheduler) Add(h *Hook, e *store.Entry) {
	m := h.member(e.Redriven)
	if q := m.queue; m.open && q.wanted == 0 && q.bytes < q.limit() {
		q.admit(m, e)
	} else {
		m.addToSpool(e)
	}
}

// Step does a bounded part of the work that readies jobs, and reports whether there is more.
func (s *Scheduler) Step() (more bool) {
	if s.moving.Len() > 0 {
		s.moving.Rotate().move()
	}
	// Each queue gets at most one turn. A chunk's jobs are cheap, so several chunks make a step.
	for turns, budget := s.filling.Len(), 4*s.limits.Step; turns > 0 && budget > 0 && s.filling.Len() > 0; turns-- {
		q := s.filling.Front()
		q.fillLink.Leave()
		for touched := 1; touched > 0 && budget > 0; budget -= touched {
			touched = q.fill()
		}
		if budget <= 0 {
			q.wake()
		}
	}
	s.tidy()
	s.store.Sort()
	return s.Busy()
}

// Busy reports whether Step has work to do.
func (s *Scheduler) Busy() bool { return s.filling.Len()+s.moving.Len()+s.untidy.Len() > 0 }

// A Job is a job in a window.
type Job struct {
	store.Entry
	// Together, if not 0, is the most jobs that an attempt which has this one may have.
	Together int

	enqueued int64
	member   *member
	line     *line
	leased   bool
	removed  bool
}

// jobOverhead is what a job costs in memory beside its record.
const jobOverhead = 256

func (j *Job) size() int { return len(j.Record) + jobOverhead }

// Removed reports whether a scan took the job away while it was leased. It must still be finished.
func (j *Job) Removed() bool { return j.removed }

// Line identifies the jobs that go out one at a time with this one, or is 0 if there are none.
func (j *Job) Line() int64 { return j.line.key }
