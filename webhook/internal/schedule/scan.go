package schedule

import (
	"cmp"
	"slices"

	"latlng/webhook/internal/store"
)

// An Item is a job that a scan has found. It is valid only while the scan shows it.
type Item struct {
	*store.Entry
	Leased bool
	Remove bool // set it to take the job out of the scheduler

	job *Job       // if it is in the window
	row *store.Row // if it is a row
}

// A Scan walks the jobs of some hooks, and of any others that share their queues. It goes through
// each queue in log order, and each step looks at all three places at once, so it misses no job that
// moves between them meanwhile.
type Scan struct {
	scheduler    *Scheduler
	hooks        []*Hook
	after, until uint64

	queues  []*queue // those that are left
	reached uint64   // in the first of them
	moves   uint64   // Scheduler.moves when the queues were listed
}

// NewScan begins a scan of the jobs beyond one number and up to another.
func (s *Scheduler) NewScan(hooks []*Hook, after, until uint64) *Scan {
	return &Scan{scheduler: s, hooks: hooks, after: after, until: until}
}

// Step shows the next jobs to visit, a few hundred at a time, and reports whether the scan is complete.
// visit returns false to skip the rest of their queue, and must not call the scheduler. A job may
// be shown twice if a hook changes its endpoint.
func (sc *Scan) Step(visit func([]Item) bool) (done bool) {
	s := sc.scheduler
	if len(sc.queues) == 0 {
		sc.plan()
	}
	for budget := s.limits.Step; budget > 0 && len(sc.queues) > 0; {
		q, wanted := sc.queues[0], true
		sc.reached = q.scan(sc.reached, sc.until, func(items []Item) {
			wanted, budget = visit(items), budget-len(items)
		})
		if budget--; !wanted || sc.reached >= sc.until {
			sc.queues, sc.reached = sc.queues[1:], sc.after
		}
	}
	// Jobs may have moved from a queue that was still to come into one that was done.
	return len(sc.queues) == 0 && (sc.moves == s.moves || !slices.ContainsFunc(sc.hooks, sc.movedSince))
}

func (sc *Scan) movedSince(h *Hook) bool { return h.lastMove > sc.moves }

func (sc *Scan) plan() {
	sc.queues, sc.reached, sc.moves = nil, sc.after, sc.scheduler.moves
	listed := map[*queue]bool{}
	for _, h := range sc.hooks {
		for _, m := range h.members {
			if !m.empty() && !listed[m.queue] {
				sc.queues, listed[m.queue] = append(sc.queues, m.queue), true
			}
		}
	}
}

// scan shows visit all the queue's jobs from beyond after up to the number that it returns, and then
// removes those that visit marked.
func (q *queue) scan(after, until uint64, visit func([]Item)) (reached uint64) {
	c := &q.chunk
	if q.spool.Read(after, c) {
		until = min(until, c.Entries[len(c.Entries)-1].Number)
	}
	var rows []store.Row
	if q.rows > 0 {
		if rows = q.store.InQueue(q.spool.ID(), after, q.limits.Step); rows != nil {
			until = min(until, rows[len(rows)-1].Number)
		}
	}
	var items []Item
	q.window.Ascend(after+1, func(number uint64, j *Job) bool {
		if number <= until && !j.removed {
			if items = append(items, Item{Entry: &j.Entry, Leased: j.leased, job: j}); len(items) == q.limits.Step {
				until = number
			}
		}
		return number < until
	})
	for i := range rows {
		if rows[i].Number <= until {
			items = append(items, Item{Entry: &rows[i].Entry, row: &rows[i]})
		}
	}
	for i := range c.Entries {
		if e := &c.Entries[i]; e.Number > after && e.Number <= until {
			items = append(items, Item{Entry: e})
		}
	}
	if len(items) > 0 {
		slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.Number, b.Number) })
		visit(items)
		q.remove(items)
	}
	return until
}

// remove takes out the marked items. Those from the spool are in q.chunk.
func (q *queue) remove(items []Item) {
	var rows []store.Row
	var members []*member
	for _, it := range items {
		if !it.Remove {
			continue
		}
		m := q.members[it.Hook]
		if m.stale() {
			members = append(members, m)
		}
		switch {
		case it.row != nil:
			rows = append(rows, *it.row)
		case it.job == nil:
			m.takenFromSpool(it.Number)
			it.Number = 0
		}
	}
	q.chunk.Entries = slices.DeleteFunc(q.chunk.Entries, func(e store.Entry) bool { return e.Number == 0 })
	q.spool.Write(&q.chunk)

	q.removeRows(rows)
	marked := map[int64]bool{0: true}
	for _, r := range rows {
		if !marked[r.Line] && q.lines[r.Line] == nil {
			marked[r.Line] = true
			q.markFirstRow(r.Line)
		}
	}
	for _, it := range items {
		if j := it.job; it.Remove && j != nil {
			if j.removed = true; !j.leased {
				q.unlink(j)
				q.file(j.line)
			}
		}
	}
	for _, m := range members {
		m.releaseIfMoved()
	}
}
