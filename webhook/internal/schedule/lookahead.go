package schedule

import (
	"math"

	"latlng/webhook/internal/store"
)

// longLine is the most jobs that reading ahead gives a line that is moving.
const longLine = 64

// A lookahead is a second, faster cursor of a queue whose window is full of jobs that cannot start.
// It takes the jobs of other lines into the window, and leaves those of the blocked lines in their
// chunks. So a few stuck objects cost no rows, however long their backlog.
type lookahead struct {
	// Between the cursor and here, the spool has only jobs of the skipped lines, and jobs without a
	// line that wait for the endpoint. It is 0 while there is no lookahead.
	reached uint64
	skipped map[int64]struct{}
	dry     int // skipped lines that have no job left in the window. Only the cursor can serve them.
	atEnd   bool
}

// frontier returns the highest number that a job in the window may have.
func (q *queue) frontier() uint64 { return max(q.cursor, q.ahead.reached) }

// ceiling returns the bytes up to which reading ahead may fill the window.
func (q *queue) ceiling() int { return 2*q.limit() + jobOverhead }

func (q *queue) canReadAhead() bool { return q.wanted > 0 && !q.ahead.atEnd && q.bytes < q.ceiling() }

// endLookahead has the jobs that were read ahead return to the spool, so that it can be read afresh.
func (q *queue) endLookahead() {
	q.ahead = lookahead{}
	q.untidy.Join(&q.tidyLink)
}

// countDry follows a line into the window (-1) or out of it (1).
func (a *lookahead) countDry(line int64, n int) {
	if _, skipped := a.skipped[line]; skipped {
		a.dry += n
	}
}

// readAhead moves to the window the jobs of the next chunk whose lines are not blocked.
func (q *queue) readAhead() (work int) {
	a, c := &q.ahead, &q.chunk
	from := q.frontier()
	if a.atEnd = !q.spool.Read(from, c); a.atEnd {
		a.reached = max(from, q.lastRow) // rows may be newer than all that the spool has
		return 1
	}
	if a.skipped == nil {
		a.skipped = map[int64]struct{}{}
	}
	// Each job is admitted at once, so that the next of its line sees it. That touches no spool.
	read, kept := len(c.Entries), c.Entries[:0]
	var taken []*member
	var numbers []uint64
	for _, e := range c.Entries {
		m := q.members[e.Hook]
		fresh := e.Number > from && q.bytes < q.ceiling()
		if fresh {
			a.reached = e.Number
		} else if e.Number > from {
			from = math.MaxInt64 // the rest of the chunk is for another time
		}
		if !fresh || !m.open || q.skips(m, &e) {
			kept = append(kept, e)
			continue
		}
		q.admit(m, &e)
		taken, numbers = append(taken, m), append(numbers, e.Number)
	}
	c.Entries = kept
	q.spool.Write(c)
	for i, m := range taken {
		m.takenFromSpool(numbers[i])
	}
	return 1 + read/8 + len(taken)/2
}

// skips reports whether reading ahead leaves a job where it is. Once it has left one of a line, it must
// leave all the later ones.
func (q *queue) skips(m *member, e *store.Entry) bool {
	key, _ := q.lineKey(m, e)
	if key == 0 {
		return m.hook.options.Hold > 0 && q.endpoint.hasFailed(e)
	}
	if _, skipped := q.ahead.skipped[key]; skipped {
		return true
	}
	l := q.lines[key]
	if l == nil || len(l.jobs) < longLine && (l.leased > 0 || l.readyIn != nil) {
		return false
	}
	q.ahead.skipped[key] = struct{}{}
	return true
}
