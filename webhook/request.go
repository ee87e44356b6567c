package webhook

import (
	"context"
	"slices"

	"latlng/internal/storage/record"
)

// A step is a bounded part of a query or an action. The worker calls it once a pass until it is done.
type step func(w *worker) (done bool, err error)

type request struct {
	ctx    context.Context
	needs  stage
	step   step
	after  [record.Lanes]uint64 // it begins once each intake has removed this many entries
	err    error
	answer chan struct{} // closed once err is final
}

// ask has the worker run s to its end, once the queue has been loaded far enough.
func (m *mailbox) ask(ctx context.Context, needs stage, s step) error {
	r := &request{ctx: ctx, needs: needs, step: s, answer: make(chan struct{})}
	if err := m.post(r); err != nil {
		return err
	}
	select {
	case <-r.answer:
	case <-ctx.Done():
		if m.withdraw(r) {
			return ctx.Err()
		}
		m.signal()
		<-r.answer // the worker has it, and looks at ctx before each step
	}
	return r.err
}

func (m *mailbox) post(r *request) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusal != nil {
		return m.refusal
	}
	for l, in := range m.intakes {
		r.after[l] = in.removed + uint64(len(in.entries))
	}
	m.requests = append(m.requests, r)
	m.signal()
	return nil
}

func (m *mailbox) withdraw(r *request) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.Index(m.requests, r)
	if i >= 0 {
		m.requests = slices.Delete(m.requests, i, i+1)
	}
	return i >= 0
}

// refuse fails all requests with err, until it is called with nil.
func (m *mailbox) refuse(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = err
	if err == nil {
		return
	}
	for _, r := range m.requests {
		r.err = err
		close(r.answer)
	}
	m.requests = nil
	m.drained.Broadcast()
}

func (m *mailbox) reached(r *request) bool {
	for l := range m.intakes {
		if m.intakes[l].removed < r.after[l] {
			return false
		}
	}
	return true
}
