package webhook

import (
	"cmp"
	"context"
	"slices"

	"latlng/webhook/internal/schedule"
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
	slices.SortFunc(reports, func(a, b report) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Number, a.Number)) })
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
		// URLs that differ only in their credentials are listed as one, which is down if any is.
		if !e.Outage.Down() && (r.Outage.Down() || r.Outage.Since.After(e.Outage.Since)) {
			e.Outage = r.Outage
		}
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
	health Health
	share  int
}

// survey reports on the selected hooks, less those to skip. The counts are of one instant. The
// oldest ages follow in steps, since they may have to be looked for.
func (o *Outbox) survey(ctx context.Context, s Selector, skip func(*hook) bool) ([]report, error) {
	var (
		reports  []report
		surveyed *queue
		ages     *schedule.AgeSearch
	)
	err := o.mail.ask(ctx, knowsAll, func(w *worker) (bool, error) {
		if surveyed != w.queue {
			hooks, err := w.selectHooks(s)
			if err != nil {
				return true, err
			}
			var waiting []*schedule.Hook
			reports = nil
			for _, h := range hooks {
				if skip == nil || !skip(h) {
					reports, waiting = append(reports, h.report()), append(waiting, h.queue)
				}
			}
			surveyed, ages = w.queue, w.scheduler.NewAgeSearch(waiting)
		}
		return ages.Step(), nil
	})
	if err != nil {
		return nil, err
	}
	for i := range reports {
		if r := &reports[i]; r.Pending > 0 {
			r.OldestPending = moment(ages.Oldest[r.Number])
		}
	}
	return reports, nil
}

func (h *hook) report() report {
	leased := h.leased[StatusPending] + h.leased[StatusError]
	r := report{health: healths[h.endpoint.slot.Last()], share: h.endpoint.slot.Share(), HookStatus: HookStatus{
		Counts: Counts{
			Pending:    h.unresolved() - leased,
			Retrying:   h.jobs[StatusError] - h.leased[StatusError],
			Leased:     leased,
			DeadLetter: h.jobs[StatusExhausted],
		},
		Number: h.definition.ID, Name: h.definition.Name, Account: h.definition.Account, Lane: h.lane.id, Endpoint: h.urls,
		Outage: h.endpoint.outage(), Deleted: h.deleted, LastSuccess: moment(h.lastSuccess),
	}}
	if h.pause.Paused {
		r.Paused, r.PausedAt, r.PauseReason = true, moment(h.pause.Time), h.pause.Reason
	}
	if h.lastError.Error != "" {
		r.LastError = new(attemptOf(h.lastError))
	}
	return r
}
