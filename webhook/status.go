package webhook

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Counts sums the jobs of the selected hooks.
func (o *Outbox) Counts(ctx context.Context, s Selector) (Counts, error) {
	var sum Counts
	reports, err := o.survey(ctx, s, (*hook).empty)
	for _, r := range reports {
		sum.add(r.Counts)
	}
	return sum, err
}

// Hooks describes each selected hook, sorted by name. A live hook comes before deleted ones of its name.
func (o *Outbox) Hooks(ctx context.Context, s Selector) ([]HookStatus, error) {
	reports, err := o.survey(ctx, s, nil)
	slices.SortFunc(reports, func(a, b report) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.id, a.id)) })
	hooks := make([]HookStatus, len(reports))
	for i, r := range reports {
		hooks[i] = r.HookStatus
	}
	return hooks, err
}

// Endpoints describes the endpoints of the selected hooks, sorted by URL.
func (o *Outbox) Endpoints(ctx context.Context, s Selector) ([]EndpointStatus, error) {
	reports, err := o.survey(ctx, s, nil)
	compare := func(a, b report) int { return cmp.Or(cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Lane, b.Lane)) }
	slices.SortFunc(reports, compare)
	var endpoints []EndpointStatus
	for i, r := range reports {
		if i == 0 || compare(reports[i-1], r) != 0 {
			endpoints = append(endpoints, EndpointStatus{Endpoint: r.Endpoint, Lane: r.Lane, Health: r.health, Share: r.share})
		}
		e := &endpoints[len(endpoints)-1]
		e.Hooks++
		e.add(r.Counts)
		if r.LastSuccess.After(e.LastSuccess) {
			e.LastSuccess = r.LastSuccess
		}
		if r.LastError != nil && (e.LastError == nil || r.LastError.Time.After(e.LastError.Time)) {
			e.LastError = r.LastError
		}
	}
	return endpoints, err
}

func (c *Counts) add(other Counts) {
	c.Pending += other.Pending
	c.Retrying += other.Retrying
	c.Leased += other.Leased
	c.DeadLetter += other.DeadLetter
	if t := other.OldestPending; !t.IsZero() && (c.OldestPending.IsZero() || t.Before(c.OldestPending)) {
		c.OldestPending = t
	}
}

type report struct {
	HookStatus
	id     int64
	health Health
	share  int
}

// survey reports on the selected hooks, less those to skip. The counts are of one instant. The
// oldest ages follow in steps, since each can take a few seeks.
func (o *Outbox) survey(ctx context.Context, s Selector, skip func(*hook) bool) ([]report, error) {
	var reports, undated []report
	err := o.mail.ask(ctx, func(w *worker, _ int64) (bool, error) {
		if reports == nil {
			hooks, err := w.selectHooks(s)
			if err != nil {
				return true, err
			}
			for _, h := range hooks {
				if skip == nil || !skip(h) {
					reports = append(reports, h.report())
				}
			}
			undated = reports
		}
		for budget := stepSize; len(undated) > 0 && budget > 0; undated = undated[1:] {
			if r, h := &undated[0], w.hooks[undated[0].id]; r.Pending > 0 && h != nil {
				if h.oldest == 0 {
					budget--
				}
				r.OldestPending = w.oldestPending(h)
			}
		}
		return len(undated) == 0, nil
	})
	if err != nil {
		return nil, err
	}
	return reports, nil
}

func (h *hook) report() report {
	leased := h.leased[StatusPending] + h.leased[StatusError]
	r := report{id: h.id, health: h.endpoint.health, share: h.endpoint.share, HookStatus: HookStatus{
		Counts: Counts{
			Pending:    h.unresolved() - leased,
			Retrying:   h.jobs[StatusError] - h.leased[StatusError],
			Leased:     leased,
			DeadLetter: h.jobs[StatusExhausted],
		},
		Name: h.definition.Name, Account: h.definition.Account, Lane: h.lane.id, Endpoint: h.urls,
		Deleted: h.deleted, LastSuccess: moment(h.lastSuccess),
	}}
	if h.pause.Paused {
		r.Paused, r.PausedAt, r.PauseReason = true, moment(h.pause.Time), h.pause.Reason
	}
	if h.lastError.Error != "" {
		r.LastError = new(attemptOf(h.lastError))
	}
	return r
}

// oldestPending reads past no more rows than there are leases.
func (w *worker) oldestPending(h *hook) time.Time {
	if h.oldest != 0 {
		return moment(h.oldest)
	}
	var first int64
	for status := StatusPending; status <= StatusError; status++ {
		if h.jobs[status] > h.leased[status] {
			w.store.inHook(h.id, status, 0, func(r row) bool {
				leased := w.leases[r.number] != nil
				if !leased {
					first = earliest(first, r.number)
				}
				return leased
			})
		}
	}
	if first != 0 {
		job, _ := w.decodeJob(w.store.enqueueRecord(first))
		h.oldest = job.Time
	}
	return moment(h.oldest)
}
