package webhook

import (
	"context"

	"latlng/internal/storage/record"
)

// A lease is the right to make one attempt at a job. It holds a slot and the job's chain from its
// start until its result is settled, even if it is revoked in between.
type lease struct {
	// The courier reads these, and writes outcome.
	ctx      context.Context
	gate     uint64 // the log sequence that must be synced first
	settings *settings
	job      record.WebhookEnqueue
	outcome  outcome

	row      row
	hook     *hook
	endpoint *endpoint
	standing standing
	revoked  bool // its job is gone, so its result changes nothing
	verdict  record.Record
}

// dispatch starts attempts, and reports whether its step ended before the work did.
func (w *worker) dispatch(now int64) (more bool) {
	for len(w.timers) > 0 && w.timers[0].wake <= now {
		w.schedule(w.timers[0], now)
	}
	for _, l := range w.lanes {
		budget := stepSize
		for budget > 0 && w.store.err == nil {
			h, quota := l.next()
			if h == nil {
				break
			}
			d := draw{worker: w, hook: h, quota: quota, budget: budget - 1, now: now}
			// Taking turns keeps a mass of retries from starving new jobs, and the reverse.
			if h.dueFirst = !h.dueFirst; h.sweep == nil && h.due != 0 && h.due <= now && (h.dueFirst || !h.fresh) {
				d.due()
			} else {
				d.fresh()
			}
			budget = d.budget
			w.schedule(h, now)
		}
		more = more || budget <= 0
	}
	return more
}

// A draw reads one hook's jobs, leasing or parking each.
type draw struct {
	*worker
	hook          *hook
	quota, budget int // of leases, and of rows
	now           int64
}

func (d *draw) wantsMore() bool { return d.quota > 0 && d.budget > 0 && d.hook.nextStart <= d.now }

func (d *draw) fresh() {
	h := d.hook
	h.fresh = false
	d.store.pendingAfter(h.id, h.cursor, func(c candidate) bool {
		if h.sweep != nil && c.number > h.swept {
			h.cursor, h.fresh = h.swept, true
			return false
		}
		h.cursor = c.number
		d.budget--
		if c.due == 0 && d.leases[c.number] == nil {
			d.offer(c)
		}
		h.fresh = !d.wantsMore()
		return !h.fresh
	})
}

func (d *draw) due() {
	h := d.hook
	h.due = 0
	var drawn []int64
	d.store.soonestDue(h.id, func(c candidate) bool {
		if c.due > d.now || len(drawn) > 0 && !d.wantsMore() {
			h.due = c.due
			return false
		}
		drawn = append(drawn, c.number)
		d.budget--
		c.due = 0
		d.offer(c)
		return true
	})
	for _, number := range drawn {
		d.store.clearDue(number)
	}
}

func (d *draw) offer(c candidate) {
	if c.chain.id == 0 || c.first == c.number && !d.busy[c.chain] {
		d.quota--
		d.hook.pace(d.now)
		d.start(d.hook, c)
	} else if d.isParked(d.hook, c.row) {
		d.parked++
	}
}

// start leases a job and hands it to a courier.
func (w *worker) start(h *hook, c candidate) {
	job, ok := w.decodeJob(c.record)
	if !ok {
		return
	}
	l := &lease{
		ctx: w.attempts, gate: max(uint64(c.seq), h.seq, w.gates.of(c.chain)), settings: h.settings, job: job,
		row: c.row, hook: h, endpoint: h.endpoint, standing: h.lane.take(h.endpoint),
	}
	w.leases[c.number] = l
	if c.chain.id != 0 {
		w.busy[c.chain] = true
	}
	h.countLease(c.status, 1)
	w.launch(l)
}

// handToCourier is the worker's launch. Couriers are kept, since a new goroutine would grow its stack for each job.
func (w *worker) handToCourier(l *lease) {
	lane := l.hook.lane
	if lane.couriers < lane.slots.total() {
		lane.couriers++
		go w.courier.serve(lane.leases, w.mailbox)
	}
	lane.leases <- l
}

// revoke parts a lease from its job.
func (w *worker) revoke(l *lease) {
	l.revoked = true
	delete(w.leases, l.row.number)
	l.hook.countLease(l.row.status, -1)
}

// decodeJob reads a stored WebhookEnqueue. The result points into data.
func (w *worker) decodeJob(data []byte) (job record.WebhookEnqueue, ok bool) {
	w.store.fail(w.decoder.Each(data, func(r record.Record) error {
		if stored, isJob := r.(*record.WebhookEnqueue); isJob {
			job, ok = *stored, true
		}
		return nil
	}))
	if !ok {
		w.store.fail(record.ErrMalformed)
	}
	return job, ok
}
