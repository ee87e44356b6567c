package webhook

import (
	"slices"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/store"
)

// A hook is the worker's state for one hook or subscription. A deleted one stays while it has jobs.
type hook struct {
	*settings
	queue    *schedule.Hook
	lane     *lane
	endpoint *endpoint
	backlog  *backlog
	seq      uint64 // of its definition, which no attempt may use before it is synced
	deleted  bool
	pause    record.WebhookPause

	jobs, leased [StatusExhausted + 1]int // by status; leased is part of jobs

	lastSuccess int64
	lastError   record.Attempt
	warned      int64 // when a dead letter was last logged
}

// statusOf returns the status of a job that is neither dead nor delivered.
func statusOf(s *store.State) Status {
	if s.Failed {
		return StatusError
	}
	return StatusPending
}

func (h *hook) unresolved() int { return h.jobs[StatusPending] + h.jobs[StatusError] }

func (h *hook) total() int { return h.unresolved() + h.jobs[StatusExhausted] }

func (h *hook) empty() bool { return h.total() == 0 }

// smallJobs returns the hook's jobs if they are few enough for it to use the reserve, or else 0.
func (h *hook) smallJobs() int {
	if h.total() > h.lane.smallBacklog {
		return 0
	}
	return h.total()
}

// count notes that n jobs have taken a status, or that -n have left it.
func (h *hook) count(s Status, n int) {
	small := h.smallJobs()
	h.jobs[s] += n
	h.backlog.stored.Add(int64(n))
	h.endpoint.count(n, h.smallJobs()-small)
	if s == StatusExhausted {
		h.lane.stats.DeadLetter += n
	} else {
		h.lane.stats.Pending += n
	}
}

// countLease notes that a job was leased (1) or that its lease ended (-1).
func (h *hook) countLease(s Status, n int) {
	h.leased[s] += n
	h.lane.stats.Leased += n
	h.lane.stats.Pending -= n
}

// configure tells the scheduler of a change to the hook's settings, endpoint or pause.
func (h *hook) configure() {
	o := h.options()
	o.Endpoint, o.Paused = h.endpoint.queue, h.pause.Paused
	h.queue.Configure(o)
}

// define creates a hook, or gives it the settings that its next attempts will use.
func (w *worker) define(definition record.Hook, seq uint64) *hook {
	h := w.hooks[definition.ID]
	if h == nil {
		h = &hook{queue: w.scheduler.NewHook(definition.ID), lane: w.lanes[definition.Lane()], backlog: w.mailbox.backlogOf(definition.ID)}
		w.hooks[definition.ID] = h
		w.named[definition.Name] = append(w.named[definition.Name], h)
	}
	h.settings, h.seq = newSettings(definition, &w.defaults), seq
	if e := w.endpointOf(h); e != h.endpoint {
		if h.endpoint != nil {
			w.barriers.raiseAll(seq) // the jobs that shared its lines will go on without it
			w.detach(h)
		}
		e.attach(h)
	}
	h.configure()
	return h
}

// setPause applies a pause or a resumption that is in the log as seq.
func (w *worker) setPause(h *hook, r *record.WebhookPause, seq uint64) {
	h.pause = *r
	w.barriers.raiseAll(seq) // other hooks' jobs will overtake this one's
	h.configure()
}

// forgetIfSpent drops a deleted hook that has no job left. While jobs are being loaded, it may yet get one.
func (w *worker) forgetIfSpent(h *hook) {
	id, name := h.definition.ID, h.definition.Name
	if !h.deleted || !h.empty() || w.loader != nil || w.hooks[id] != h {
		return
	}
	h.queue.Close()
	w.detach(h)
	w.mailbox.forgetBacklog(id)
	delete(w.hooks, id)
	if w.named[name] = slices.DeleteFunc(w.named[name], func(other *hook) bool { return other == h }); len(w.named[name]) == 0 {
		delete(w.named, name)
	}
}
