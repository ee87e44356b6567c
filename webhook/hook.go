package webhook

import (
	"container/heap"
	"container/list"
	"slices"
	"time"

	"latlng/internal/storage/record"
)

// rateSlack is how far a rate-limited hook may catch up after a late timer.
const rateSlack = int64(10 * time.Millisecond)

// A hook is the worker's state for one hook or subscription. A deleted one stays while it has jobs.
type hook struct {
	*settings
	id       int64
	lane     *lane
	endpoint *endpoint
	seq      uint64 // of its definition, which no attempt may use before it is synced
	deleted  bool
	pause    record.WebhookPause

	jobs, leased [StatusExhausted + 1]int // by status; leased is part of jobs

	cursor    int64 // each pending job up to this number is leased, parked or has a due time
	fresh     bool  // there may be pending jobs after cursor
	due       int64 // no job is due before this; 0 if none has a due time
	dueFirst  bool  // whose turn it is, when there are both fresh and due jobs
	nextStart int64 // its rate allows no attempt before this
	sweep     *scan // of the jobs that have yet to step aside or back
	swept     int64 // during a sweep, the jobs up to here are in place, and only fresh ones among them start

	place *list.Element // in endpoint.ready
	wake  int64         // when it will have a job to start; 0 exactly while it is not in worker.timers
	index int           // in worker.timers

	oldest      int64 // caches the enqueue time of its first job that is not leased; 0 if unknown
	lastSuccess int64
	lastError   record.Attempt
	warned      int64 // when a dead letter was last logged
}

func (h *hook) unresolved() int { return h.jobs[StatusPending] + h.jobs[StatusError] }

func (h *hook) empty() bool { return h.unresolved()+h.jobs[StatusExhausted] == 0 }

// count notes that n jobs have taken a status, or that -n have left it.
func (h *hook) count(s Status, n int) {
	h.jobs[s] += n
	h.oldest = 0
	if s == StatusExhausted {
		h.lane.stats.DeadLetter += n
	} else {
		h.lane.stats.Pending += n
	}
}

// countLease notes that a job was leased (1) or that its lease ended (-1).
func (h *hook) countLease(s Status, n int) {
	h.leased[s] += n
	h.oldest = 0
	h.lane.stats.Leased += n
	h.lane.stats.Pending -= n
}

// readyAt returns when the hook may next have a job to start, or 0 if it waits for something else.
func (h *hook) readyAt() int64 {
	switch {
	case h.pause.Paused, !h.fresh && h.due == 0, h.sweep != nil && (!h.fresh || h.cursor >= h.swept):
		return 0
	case h.fresh:
		return max(1, h.nextStart)
	}
	return max(h.due, h.nextStart)
}

// pace charges one attempt to the hook's rate.
func (h *hook) pace(now int64) {
	if h.interval == 0 {
		return
	}
	if now-h.nextStart > rateSlack {
		h.nextStart = now
	}
	h.nextStart += int64(h.interval)
}

// timers is a heap of hooks by wake.
type timers []*hook

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].wake < t[j].wake }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].index, t[j].index = i, j
}

func (t *timers) Push(x any) {
	h := x.(*hook)
	h.index, *t = len(*t), append(*t, h)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	h := (*t)[last]
	*t = slices.Delete(*t, last, last+1)
	return h
}

// set files a hook under a time, or removes it for 0.
func (t *timers) set(h *hook, wake int64) {
	if h.wake == wake {
		return
	}
	if h.wake != 0 {
		heap.Remove(t, h.index)
	}
	if h.wake = wake; wake != 0 {
		heap.Push(t, h)
	}
}

// schedule files a hook as ready, waiting for a time, or idle. It follows every change to readyAt.
func (w *worker) schedule(h *hook, now int64) {
	at := h.readyAt()
	ready := at != 0 && at <= now
	if ready {
		at = 0
	}
	h.lane.setReady(h, ready)
	w.timers.set(h, at)
}

// define creates a hook, or gives it the settings that its next attempts will use.
func (w *worker) define(definition record.Hook, seq uint64, now int64) *hook {
	id := int64(definition.ID)
	h := w.hooks[id]
	if h == nil {
		h = &hook{id: id, lane: w.lanes[definition.Lane()]}
		w.hooks[id] = h
		w.named[definition.Name] = append(w.named[definition.Name], h)
	}
	h.settings, h.seq = newSettings(definition, w.config), seq
	h.nextStart = min(h.nextStart, now+int64(h.interval))
	e := h.lane.use(h.urls, h.host)
	if h.endpoint != nil {
		h.lane.setReady(h, false)
		h.lane.leave(h.endpoint)
	}
	h.endpoint = e
	w.schedule(h, now)
	w.save(h)
	return h
}

// forgetIfSpent drops a deleted hook that has no job left.
func (w *worker) forgetIfSpent(h *hook) {
	if !h.deleted || !h.empty() {
		return
	}
	w.forget(h)
	if w.kept {
		w.store.deleteHook(h.definition.ID)
	}
}

func (w *worker) forget(h *hook) {
	h.lane.setReady(h, false)
	h.lane.leave(h.endpoint)
	w.timers.set(h, 0)
	h.fresh, h.due = false, 0
	delete(w.hooks, h.id)
	name := h.definition.Name
	if w.named[name] = slices.DeleteFunc(w.named[name], func(other *hook) bool { return other == h }); len(w.named[name]) == 0 {
		delete(w.named, name)
	}
}

// save writes a hook to a kept file, as the deleted hook that it will be after a restart.
func (w *worker) save(h *hook) {
	if w.kept {
		var b record.Batch
		b.Add(&record.WebhookRetiredHook{Hook: h.definition})
		b.Add(&h.pause)
		w.store.saveHook(h.definition.ID, b.Bytes())
	}
}
