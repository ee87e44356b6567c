package webhook

import (
	"math"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/store"
)

// A search walks the stored jobs that match a filter, a bounded step at a time. Those that are not
// dead come first, so that one which dies meanwhile is still found.
type search struct {
	filter       Filter
	id           *serial.ID // if set, only this job matches
	after, until uint64

	queue    *queue // nil before the first step
	scan     *schedule.Scan
	deadHook uint64 // whose dead letters are read; 0 for all hooks'
	deadFrom uint64
	deadLeft bool
}

// A match is a job that a search has found. It is valid only while the search shows it.
type match struct {
	*store.Entry
	hook   *hook
	status Status
	leased bool
	remove *bool // set it to take the job out of the queue; the caller counts it
}

func newSearch(f Filter, after uint64) *search {
	return &search{filter: f, after: min(after, math.MaxInt64-1), until: math.MaxInt64}
}

// searchFor finds a job by its whole id, since a number alone may recur after a restore.
func searchFor(scope Scope, id string) *search {
	parsed, ok := serial.ParseJob(id)
	if !ok || parsed.Number == 0 {
		return &search{}
	}
	s := newSearch(Filter{Selector: Selector{Scope: scope}}, parsed.Number-1)
	s.id, s.until = &parsed, s.after+1
	return s
}

func (s Selector) selects(h *record.Hook) bool {
	return (s.Hook == "" || s.Hook == h.Name) && s.Scope.allows(h)
}

func (s *search) matchesJob(job *record.WebhookEnqueue) bool {
	f := &s.filter
	return (f.Key == "" || f.Key == string(job.Key)) && (f.ID == "" || f.ID == string(job.ID)) && (s.id == nil || s.id.Start == job.Start)
}

func (w *worker) selectHooks(s Selector) (hooks []*hook, err error) {
	if s.Hook == "" {
		for _, h := range w.hooks {
			if s.selects(&h.definition) {
				hooks = append(hooks, h)
			}
		}
		return hooks, nil
	}
	for _, h := range w.named[s.Hook] {
		if s.selects(&h.definition) {
			hooks = append(hooks, h)
		}
	}
	if hooks == nil {
		return nil, ErrNoHook
	}
	return hooks, nil
}

// plan fixes the search's end, so that it comes however fast jobs arrive, and picks the places to look.
func (s *search) plan(w *worker) error {
	hooks, err := w.selectHooks(s.filter.Selector)
	s.queue, s.until, s.deadFrom = w.queue, min(s.until, w.lastJob), s.after
	status := s.filter.Status
	var live []*schedule.Hook
	for _, h := range hooks {
		if h.unresolved() > 0 && (status == 0 || status < StatusExhausted && h.jobs[status] > 0) {
			live = append(live, h.queue)
		}
		if !h.empty() && (status == 0 || status == StatusExhausted) {
			if s.deadHook = 0; !s.deadLeft {
				s.deadHook = h.definition.ID
			}
			s.deadLeft = true
		}
	}
	if s.after >= s.until {
		live, s.deadLeft = nil, false
	}
	if live != nil {
		s.scan = w.scheduler.NewScan(live, s.after, s.until)
	}
	return err
}

// step shows visit the next matches, and reports whether the search is complete. The matches of one
// call are in log order. visit returns false if it wants no later ones from the same place.
func (s *search) step(w *worker, visit func([]match) (more bool)) (done bool, err error) {
	if s.queue == nil {
		if err := s.plan(w); err != nil {
			return true, err
		}
	}
	switch {
	case s.queue != w.queue: // a Flush has left nothing to find
		return true, nil
	case s.scan != nil:
		if s.scan.Step(func(items []schedule.Item) bool { return visit(s.amongLive(w, items)) }) {
			s.scan = nil
		}
	case s.deadLeft:
		s.stepDead(w, visit)
	}
	return s.scan == nil && !s.deadLeft, nil
}

func (s *search) amongLive(w *worker, items []schedule.Item) (matches []match) {
	for i := range items {
		it := &items[i]
		matches = s.offer(w, matches, match{Entry: it.Entry, status: statusOf(&it.State), leased: it.Leased, remove: &it.Remove})
	}
	return matches
}

func (s *search) stepDead(w *worker, visit func([]match) bool) {
	entries, reached := w.store.Dead(s.deadHook, s.filter.ID, s.deadFrom, int(min(s.until-s.deadFrom, uint64(2*w.sizes.schedule.Step))))
	remove := make([]bool, len(entries))
	var matches []match
	for i := range entries {
		if entries[i].Number <= s.until {
			matches = s.offer(w, matches, match{Entry: &entries[i], status: StatusExhausted, remove: &remove[i]})
		}
	}
	s.deadFrom, s.deadLeft = reached, visit(matches) && reached != 0 && reached < s.until
	var removed []uint64
	for i := range entries {
		if remove[i] {
			removed = append(removed, entries[i].Number)
		}
	}
	w.store.RemoveDead(removed)
}

// offer appends a job if it matches.
func (s *search) offer(w *worker, matches []match, m match) []match {
	f := &s.filter
	if m.hook = w.hooks[m.Hook]; m.hook == nil || f.Status != 0 && f.Status != m.status || !f.selects(&m.hook.definition) {
		return matches
	}
	if (f.Key != "" || f.ID != "" || s.id != nil) && !s.matchesJob(new(m.Job())) {
		return matches
	}
	return append(matches, m)
}
