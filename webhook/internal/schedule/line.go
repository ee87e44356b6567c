package schedule

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/ring"
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

// A line is the jobs in a window that go out one at a time. A job that waits for no other has a
// line to itself.
type line struct {
	key    int64
	jobs   []*Job // oldest first
	leased int    // while any is, no other may start
	inRows bool   // it may have later jobs in rows
	probe  Probe  // if set, its first job may start although it is held and the endpoint is down

	// It is in the ready ring of its first job's member, in one of the endpoint's rings of held
	// lines, or in neither.
	link    ring.Link[*line]
	readyIn *member
	wake    *timer.Timer // for when its first job falls due, or is no longer held

	first [1]*Job // spares most lines an allocation
}

// lineKey digests queue and object. Two lines whose keys collide only wait for each other needlessly.
func (q *queue) lineKey(m *member, e *store.Entry) (key, enqueued int64) {
	job := e.Job()
	// Snapshots of format 1 cleared the order of a job that had died.
	if job.Order == 0 && (!e.Redriven || !m.hook.options.Ordered || len(job.ID) == 0) {
		return 0, job.Time
	}
	return objectKey(q.spool.ID(), &job), job.Time
}

// objectKey digests a salt and a job's account, collection and object. It is never 0.
func objectKey(salt int64, job *record.WebhookEnqueue) int64 {
	var space [256]byte
	b := binary.AppendVarint(space[:0], salt)
	for _, part := range [...][]byte{job.Account, job.Key, job.ID} {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	return cmp.Or(int64(xxhash.Sum64(b)), 1)
}

// admit copies a job into its line: in the window, or behind the line's rows.
func (q *queue) admit(m *member, e *store.Entry) {
	key, enqueued := q.lineKey(m, e)
	l := q.lines[key]
	switch {
	case l != nil && l.inRows && (len(l.jobs) == 0 || e.Number > l.jobs[len(l.jobs)-1].Number):
		q.addRow(m, e, key, store.Mark{})
		return
	case l == nil && key != 0 && q.rows > 0:
		if first := q.store.InLine(key, 1, 0); first != nil {
			var mark store.Mark
			if e.Number < first[0].Number {
				mark.Wake = max(1, e.Due)
			}
			q.addRow(m, e, key, mark)
			return
		}
	}
	if l == nil {
		l = q.newLine(key)
	}
	j := &Job{Entry: *e, enqueued: enqueued, member: m}
	j.Record = slices.Clone(e.Record)
	q.link(j, l)
	q.file(l)
}

func (q *queue) newLine(key int64) *line {
	l := &line{key: key}
	l.jobs, l.link.Owner = l.first[:0], l
	if key != 0 {
		q.lines[key] = l
		q.ahead.countDry(key, -1)
	}
	return l
}

// link puts a job in the window. The caller then files the line.
func (q *queue) link(j *Job, l *line) {
	at := len(l.jobs)
	for at > 0 && l.jobs[at-1].Number > j.Number {
		at--
	}
	j.line, l.jobs = l, slices.Insert(l.jobs, at, j)
	if q.window.Load(j.Number, j); q.window.Len() == 1 {
		q.windows++
	}
	j.member.windowed++
	q.resize(j.size())
	q.check(j)
}

// unlink takes a job that is not leased out of the window. The caller then files the line.
func (q *queue) unlink(j *Job) {
	l := j.line
	if l.jobs[0] == j {
		l.jobs[0], l.jobs, l.probe = nil, l.jobs[1:], NoProbe
	} else {
		at, _ := slices.BinarySearchFunc(l.jobs, j.Number, func(j *Job, n uint64) int { return cmp.Compare(j.Number, n) })
		l.jobs = slices.Delete(l.jobs, at, at+1)
	}
	if q.window.Delete(j.Number); q.window.Len() == 0 {
		q.windows--
	}
	j.member.windowed--
	q.resize(-j.size())
}

// heldUntil returns when a job's hold ends, if it is waiting for its endpoint to recover. Otherwise it is 0.
func (q *queue) heldUntil(j *Job) int64 {
	if until := j.enqueued + int64(j.member.hook.options.Hold); q.endpoint.outage.Down && until > q.Now && until > j.enqueued {
		return until
	}
	return 0
}

// file puts a line where its first job says that it belongs. It follows every change to a line.
func (q *queue) file(l *line) {
	var ready *member
	var held *ring.Ring[*line]
	var wake int64
	switch {
	case l.leased > 0:
	case len(l.jobs) == 0:
		delete(q.lines, l.key)
		q.ahead.countDry(l.key, 1)
		if l.inRows {
			q.markFirstRow(l.key)
		}
	case l.jobs[0].Due > q.Now:
		wake = l.jobs[0].Due
	case l.probe == NoProbe && q.heldUntil(l.jobs[0]) != 0:
		wake, held = q.heldUntil(l.jobs[0]), &q.endpoint.held[index(q.endpoint.hasFailed(&l.jobs[0].Entry))]
	default:
		ready = l.jobs[0].member
	}

	was := l.readyIn
	switch l.readyIn = ready; {
	case ready != nil:
		if ready.ready.Join(&l.link); ready.ready.Len() == 1 {
			ready.refresh()
		}
	case held != nil:
		held.Join(&l.link)
		q.endpoint.planProbe()
	default:
		l.link.Leave()
	}
	if was != nil && was != ready && was.ready.Len() == 0 {
		was.refresh()
	}
	if wake != 0 && l.wake == nil {
		l.wake = &timer.Timer{Fire: func() { q.file(l) }}
	}
	if l.wake != nil {
		q.timers.Set(l.wake, wake)
	}
}

// refile files every line of the window again, oldest first.
func (q *queue) refile() {
	q.window.Scan(func(_ uint64, j *Job) bool {
		if j.line.jobs[0] == j {
			q.file(j.line)
		}
		return true
	})
}
