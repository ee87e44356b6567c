package schedule

import "math"

// Take leases the jobs of one attempt, all of one hook, and appends them to jobs. It takes nothing
// from a hook that allow refuses; nil allows all. Each job must later be finished or returned.
func (e *Endpoint) Take(jobs []*Job, allow func(hook uint64) bool) (_ []*Job, probe Probe) {
	e.scheduler.tidy()
	for range e.ready.Len() {
		if m := e.ready.Rotate(); allow == nil || allow(m.hook.ID) {
			return m.take(jobs)
		}
	}
	return jobs, NoProbe
}

func (m *member) take(jobs []*Job) (_ []*Job, probe Probe) {
	q, o := m.queue, &m.hook.options
	taken, most, bytes := 0, o.Jobs, o.Bytes
	fits := func(j *Job) bool {
		together := math.MaxInt
		if j.Together > 0 {
			together = j.Together
		}
		if taken > 0 && (taken >= min(most, together) || len(j.Record) > bytes || j.line.probe != NoProbe) {
			return false
		}
		taken, most, bytes = taken+1, min(most, together), bytes-len(j.Record)
		return true
	}
	for m.ready.Len() > 0 && probe == NoProbe && fits(m.ready.Front().jobs[0]) {
		l := m.ready.Front()
		if q.heldUntil(l.jobs[0]) != 0 {
			probe = l.probe
		}
		l.probe = NoProbe
		for i, j := range l.jobs {
			if i > 0 && (probe != NoProbe || !o.InOrder || j.member != m || j.Due > q.Now || q.heldUntil(j) != 0 || !fits(j)) {
				break
			}
			q.setLeased(j, true)
			q.overflow.started += j.size()
			jobs = append(jobs, j)
		}
		q.file(l)
	}
	m.hook.charge()
	return jobs, probe
}

func (q *queue) setLeased(j *Job, leased bool) {
	n := 1
	if j.leased = leased; !leased {
		n = -1
	}
	j.line.leased += n
	j.member.leased += n
	q.leased += n
	q.resize(-n * j.size())
}

// Finish ends a lease, and with it the job.
func (j *Job) Finish() {
	q := j.member.queue
	q.setLeased(j, false)
	q.unlink(j)
	q.file(j.line)
	j.member.releaseIfMoved()
}

// Return ends a lease, and leaves the job to start again once its State allows. Return the jobs of
// one line in their order.
func (j *Job) Return() {
	q := j.member.queue
	q.setLeased(j, false)
	q.check(j)
	q.file(j.line)
	q.wake()
}
