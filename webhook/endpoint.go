package webhook

import (
	"strings"
	"sync/atomic"
	"time"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
	"latlng/webhook/internal/policy"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/slots"
)

// A lane is the hooks or the subscriptions. Each has its own intake, limits, slots and couriers.
type lane struct {
	id        record.Lane
	limits    LaneLimits
	slots     *slots.Pool[*endpoint]
	endpoints map[string]*endpoint

	smallBacklog int
	smallJobs    int // of the hooks that may use the reserve

	leases   chan *lease // holds as many as there are slots, so a send never blocks
	couriers int
	stats    LaneStats
}

// An endpoint is the hooks of one lane that have the same URLs.
type endpoint struct {
	key    string
	urls   string // without credentials
	lane   *lane
	queue  *schedule.Endpoint
	slot   *slots.Endpoint[*endpoint]
	stream *stream // set if consumers pull from it, and then it takes no slots
	health policy.Health

	hooks           map[*hook]struct{}
	attempts        int // in flight; it is forgotten once it has neither these nor hooks
	jobs            int
	smallJobs       int         // those of its hooks that have few
	downWithBacklog atomic.Bool // it is down, and its hooks have a large backlog between them

	warned, advised int64 // when a failure, and the advice to set a hold, were last logged
	toldDown        int64 // the start of the last outage that was logged
}

// endpointOf returns the endpoint that a hook's settings name.
func (w *worker) endpointOf(h *hook) *endpoint {
	l, key := h.lane, strings.Join(h.definition.Delivery.URLs, " ")
	if h.stream() != "" {
		key = h.urls + " " + h.definition.Account
	}
	if e := l.endpoints[key]; e != nil {
		return e
	}
	e := &endpoint{key: key, urls: h.urls, lane: l, hooks: map[*hook]struct{}{}}
	pool := l.slots
	e.slot = pool.Add(e, h.host())
	onReady := func(ready bool) { pool.SetWaiting(e.slot, ready) }
	if h.stream() != "" {
		e.stream = w.streamNamed(history.Stream{Account: h.definition.Account, Name: h.stream()})
		e.stream.endpoints[l.id], onReady = e, e.stream.announce
	}
	e.queue = w.scheduler.NewEndpoint(onReady)
	l.endpoints[key] = e
	return e
}

func (e *endpoint) attach(h *hook) {
	h.endpoint, e.hooks[h] = e, struct{}{}
	h.backlog.downWithBacklog.Store(&e.downWithBacklog)
	e.count(h.total(), h.smallJobs())
}

func (w *worker) detach(h *hook) {
	delete(h.endpoint.hooks, h)
	h.endpoint.count(-h.total(), -h.smallJobs())
	w.forgetIfUnused(h.endpoint)
}

func (w *worker) forgetIfUnused(e *endpoint) {
	if len(e.hooks) > 0 || e.attempts > 0 {
		return
	}
	delete(e.lane.endpoints, e.key)
	e.lane.slots.Remove(e.slot)
	if e.health.Down() {
		e.lane.stats.EndpointsDown--
		e.queue.SetOutage(schedule.Outage{})
	}
	if e.stream != nil {
		e.stream.endpoints[e.lane.id] = nil
		w.forgetIfIdle(e.stream)
	}
}

func (e *endpoint) count(jobs, smallJobs int) {
	was := e.downWithBacklog.Load()
	if !was {
		e.lane.smallJobs -= e.smallJobs
	}
	e.jobs, e.smallJobs = e.jobs+jobs, e.smallJobs+smallJobs
	is := e.health.Down() && e.jobs >= e.lane.smallBacklog
	if !is {
		e.lane.smallJobs += e.smallJobs
	}
	if is != was {
		e.downWithBacklog.Store(is)
	}
}

// noteSuccess and noteFailure keep an endpoint's health, and tell of the start and the end of an outage.
func (w *worker) noteSuccess(e *endpoint, o *outcome) {
	if !e.health.Accept(o.began, o.ended) {
		return
	}
	e.lane.stats.EndpointsDown--
	e.applyHealth()
	if e.toldDown == e.health.Since {
		w.config.Logger.Info("endpoint recovered", "endpoint", e.urls, "lane", e.lane.id,
			"down_for", time.Duration(o.ended-e.health.Since).Round(time.Millisecond), "jobs", e.jobs)
	}
}

func (w *worker) noteFailure(e *endpoint, f *policy.Failure, p *policy.Retry, random float64) {
	wentDown := e.health.Fail(f, p, random)
	if wentDown {
		e.lane.stats.EndpointsDown++
		e.lane.stats.Outages++
	}
	// A flaky receiver can be down for an instant many times a minute. The log tells of one of those.
	if since := e.health.Since; e.health.Down() && e.toldDown != since && (since-e.toldDown >= warnInterval || f.Ended-since >= int64(time.Second)) {
		e.toldDown = since
		w.config.Logger.Warn("endpoint down", "endpoint", e.urls, "lane", e.lane.id, "since", moment(since), "error", f.Error)
	}
	if e.health.Down() && (wentDown || f.Probe || f.RetryAfter > 0) {
		e.applyHealth()
	}
}

func (e *endpoint) applyHealth() {
	h := &e.health
	e.queue.SetOutage(schedule.Outage{Down: h.Down(), Untried: h.NextUntried, Tried: h.NextTried})
	e.count(0, 0)
}

func (e *endpoint) outage() Outage {
	return Outage{Since: moment(e.health.Since), Reason: e.health.Reason, Recovered: moment(e.health.Recovered)}
}

var healths = [...]Health{slots.Untried: HealthUnknown, slots.Accepted: HealthOK, slots.Failed: HealthFailing, slots.TimedOut: HealthStalled}
