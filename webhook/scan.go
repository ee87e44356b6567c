package webhook

import (
	"latlng/internal/storage/record"
)

// A span is one range of an index, in log order: a hook's jobs of one status or, with no status, a chain.
type span struct {
	hook   int64
	status Status
	chain  chain
	after  int64 // the last job that was read
}

// A scan walks the stored jobs that match a filter, a bounded step at a time.
type scan struct {
	filter Filter
	until  int64 // the last job when it began, so that it ends however fast jobs arrive
	spans  []span
}

func (s Selector) selects(h *record.Hook) bool {
	return (s.Hook == "" || s.Hook == h.Name) && s.Scope.allows(h)
}

func (f *Filter) matchesObject(job *record.WebhookEnqueue) bool {
	return (f.Key == "" || f.Key == string(job.Key)) && (f.ID == "" || f.ID == string(job.ID))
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

// plan picks the spans that hold a filter's jobs after a number.
func (w *worker) plan(f Filter, after int64) (*scan, error) {
	hooks, err := w.selectHooks(f.Selector)
	s := &scan{filter: f, until: w.lastJob}
	if err != nil || f.Status == StatusSuccess {
		return s, err
	}
	if f.ID != "" {
		for _, c := range w.store.chains(objectSum([]byte(f.ID))) {
			if c.id == 0 || f.Status != StatusExhausted { // dead letters are in no chain
				s.spans = append(s.spans, span{chain: c, after: after})
			}
		}
		return s, nil
	}
	for _, h := range hooks {
		// Failing jobs move through the statuses in this order, so none slips past the scan.
		for status := StatusPending; status <= StatusExhausted && !h.empty(); status++ {
			if f.Status == 0 || f.Status == status {
				s.spans = append(s.spans, span{hook: h.id, status: status, after: after})
			}
		}
	}
	return s, nil
}

// advance takes one step, and reports whether the scan is complete. When visit returns false, the
// rest of the current span is skipped. It must not write to the store.
func (w *worker) advance(s *scan, visit func(row) bool) (done bool) {
	for budget := w.scanStep; len(s.spans) > 0 && budget > 0; {
		span, suspended := &s.spans[0], false
		read := func(r row) bool {
			if r.number > s.until || w.matches(&s.filter, r) && !visit(r) {
				return false
			}
			span.after = r.number
			budget--
			suspended = budget <= 0
			return !suspended
		}
		if span.status == 0 {
			w.store.inChain(span.chain, span.after, read)
			budget--
		} else if h := w.hooks[span.hook]; h != nil && h.jobs[span.status] > 0 {
			w.store.inHook(span.hook, span.status, span.after, read)
			budget--
		}
		if !suspended {
			s.spans = s.spans[1:]
		}
	}
	return len(s.spans) == 0
}

func (w *worker) matches(f *Filter, r row) bool {
	h := w.hooks[r.hook]
	if h == nil || !f.selects(&h.definition) || f.Status != 0 && f.Status != r.status {
		return false
	}
	if f.Key == "" && f.ID == "" {
		return true
	}
	job, ok := w.decodeJob(w.store.enqueueRecord(r.number))
	return ok && f.matchesObject(&job)
}
