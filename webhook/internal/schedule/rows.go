package schedule

import (
	"math"
	"time"

	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

const (
	// patience is how long a full window that has nothing ready is given to turn over by itself, if
	// it has attempts in flight. A few busy objects and a quick receiver do that, and rows would only
	// slow them.
	patience = int64(500 * time.Millisecond)

	// linesAtOnce is how many lines come back from rows in one read.
	linesAtOnce = 32
)

// overflow is the state of a queue whose window is full.
type overflow struct {
	spilling bool // jobs are going to rows until the window is half empty
	timer    timer.Timer
	until    int64 // when patience ends. It begins again each time that a window's worth of jobs has started.
	started  int   // the bytes of the jobs that have started since it began
}

// overflowWindow gets past a full window's jobs, if they are in the way of one that could start. It
// reads ahead if that will do, and otherwise moves them to rows.
func (q *queue) overflowWindow(rowsDue bool) (work int) {
	o := &q.overflow
	if o.spilling {
		return q.makeRoom()
	}
	if q.ahead.reached != 0 && q.canReadAhead() {
		return q.readAhead()
	}
	if q.readyMembers > 0 {
		return 0
	}
	if q.leased > 0 && (o.until == 0 || o.started >= q.limit()) {
		o.until, o.started = q.Now+patience, 0
		q.timers.Set(&o.timer, o.until)
	}
	switch {
	case q.leased > 0 && q.Now < o.until:
		return 0
	case rowsDue || q.ahead.dry > 0:
		return q.makeRoom()
	case q.canReadAhead():
		return q.readAhead()
	case !q.ahead.atEnd && q.starved():
		return q.makeRoom()
	}
	return 0
}

// makeRoom moves some of the window's jobs to rows.
func (q *queue) makeRoom() (work int) {
	o := &q.overflow
	// The newest go first, so that what stays of a line is older than its rows.
	var newest []*Job
	excess := q.bytes - q.limit()/2
	q.window.Reverse(func(_ uint64, j *Job) bool {
		if !j.leased && !leasedBehind(j) {
			newest, excess = append(newest, j), excess-j.size()
		}
		return excess > 0 && len(newest) < q.limits.Step
	})
	for _, j := range newest {
		q.spill(j)
	}
	o.spilling = excess > 0 && len(newest) == q.limits.Step
	return len(newest)
}

// leasedBehind reports whether a later job of a line is in flight, as one can be after a redrive.
func leasedBehind(j *Job) bool {
	for i, leased := 0, j.line.leased; leased > 0; i++ {
		if other := j.line.jobs[i]; other.leased {
			if leased--; other.Number > j.Number {
				return true
			}
		}
	}
	return false
}

// starved reports whether some hook may have a job in the spool that could start now.
func (q *queue) starved() bool {
	for _, m := range q.members {
		hold := int64(m.hook.options.Hold)
		held := q.endpoint.outage.Down && hold > 0 && (m.oldest.number == 0 || m.oldest.time+hold > q.Now)
		if m.open && m.spooled > 0 && m.ready.Len() == 0 && !m.paced() && !held {
			return true
		}
	}
	return q.due.Len() > 0 // its rows wait for the cursor
}

func (q *queue) spill(j *Job) {
	l := j.line
	var mark store.Mark
	if l.inRows = len(l.jobs) > 1; !l.inRows {
		// The line leaves the window with this job, whose row takes the mark.
		mark.Wake = max(1, j.Due)
		if until := q.heldUntil(j); until != 0 && j.Due <= q.Now {
			mark, q.heldRows = store.Mark{Wake: until, Held: j.Tried + 1}, true
		}
	}
	q.addRow(j.member, &j.Entry, l.key, mark)
	q.unlink(j)
	q.file(l)
}

func (q *queue) addRow(m *member, e *store.Entry, line int64, mark store.Mark) {
	q.store.AddWaiting(q.spool.ID(), &store.Row{Entry: *e, Line: line}, mark)
	m.noteStored(e)
	m.rows++
	q.rows, q.lastRow = q.rows+1, max(q.lastRow, e.Number)
	m.wakeBy(mark.Wake)
}

// removeRows deletes rows. The caller sees to their lines' marks.
func (q *queue) removeRows(rows []store.Row) {
	q.store.RemoveWaiting(rows)
	for i := range rows {
		m := q.members[rows[i].Hook]
		m.noteTaken(rows[i].Number)
		m.rows--
	}
	if q.rows -= len(rows); q.rows == 0 {
		q.lastRow, q.heldRows, q.recalled = 0, false, false
	}
}

// markFirstRow has a line that is not in the window come back when its first row may start.
func (q *queue) markFirstRow(line int64) {
	if first := q.store.InLine(line, 1, 0); first != nil {
		wake := max(1, first[0].Due)
		q.store.SetMark(first[0].Number, store.Mark{Wake: wake})
		q.members[first[0].Hook].wakeBy(wake)
	}
}

// recall has the jobs that wait for the endpoint looked at again, after a change to what is held.
func (q *queue) recall() {
	q.recalled = q.heldRows
	if q.endpoint.outage.Down {
		q.refile()
	}
	q.wake()
}

func (q *queue) wantsHeldRows() bool { return q.heldRows && (q.recalled || !q.endpoint.outage.Down) }

// readRows brings back some of the lines whose marks have fallen due.
func (q *queue) readRows() (work int) {
	id, room := q.spool.ID(), q.limit()-q.bytes
	if q.wantsHeldRows() {
		// These rows were waiting for the endpoint. They are marked as due rather than read here, or a
		// line that is still held could be written out and read back without end.
		held := q.store.Held(id, q.limits.Step, math.MaxInt)
		for _, r := range held {
			q.store.SetMark(r.Number, store.Mark{Wake: 1})
			q.members[r.Hook].fallDue()
		}
		if len(held) == 0 {
			q.heldRows, q.recalled = false, false
		}
		return 1 + len(held)
	}

	room /= q.due.Len()
	m, now := q.due.Rotate(), q.Now
	if !m.open {
		now = math.MaxInt64
	}
	marked := q.store.Woken(id, m.hook.ID, now, linesAtOnce, room)
	if len(marked) == 0 {
		m.due = false
		m.wakeBy(q.store.NextWake(id, m.hook.ID))
		m.refresh()
		return 1
	}
	return q.readLines(marked, room)
}

// readLines brings the lines of marked rows into the window, each with an equal part of the room.
func (q *queue) readLines(marked []store.Row, room int) (work int) {
	seen := make(map[int64]bool, len(marked))
	var read []store.Row
	for i, r := range marked {
		if r.Line != 0 && (seen[r.Line] || q.lines[r.Line] != nil) {
			q.store.SetMark(r.Number, store.Mark{}) // the line will mark its first row when it leaves
			continue
		}
		seen[r.Line] = true
		l, rows := q.newLine(r.Line), marked[i:i+1]
		if r.Line != 0 {
			rows, l.inRows = q.store.InLine(r.Line, 1+q.limits.Step/len(marked), room/len(marked)), true
			if len(rows) > 0 && rows[len(rows)-1].Number < r.Number {
				q.store.SetMark(r.Number, store.Mark{})
			}
		}
		for _, row := range rows {
			q.link(&Job{Entry: row.Entry, enqueued: row.Job().Time, member: q.members[row.Hook]}, l)
		}
		read = append(read, rows...)
		q.file(l)
	}
	q.removeRows(read)
	return len(marked) + len(read)
}
