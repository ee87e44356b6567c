package command

import (
	"time"

	"latlng/webhook"
)

// QueueCounts counts the jobs of some hooks.
type QueueCounts struct {
	Pending            int   `json:"pending"`
	Retrying           int   `json:"retrying"` // those of Pending that have failed
	Leased             int   `json:"leased"`
	DeadLetter         int   `json:"dead_letter"`
	OldestPendingAgeMS int64 `json:"oldest_pending_age_ms"`
}

// QueueSummary is the document of all the queue that a user sees.
type QueueSummary struct {
	QueueCounts
	PausedHooks int      `json:"paused_hooks"`
	LastError   *Attempt `json:"last_error,omitzero"`

	EndpointsDown int `json:"endpoints_down,omitzero"`
	// Outage is the longest that still lasts, or else the last to end.
	Outage *Outage `json:"outage,omitzero"`
}

// HookQueue is the document of one hook's part of the queue.
type HookQueue struct {
	Number   uint64 `json:"-"` // only the HTTP listing shows it
	Hook     string `json:"hook"`
	Account  string `json:"account,omitzero"`
	Lane     string `json:"lane"`
	Endpoint string `json:"endpoint"`
	QueueCounts
	Deleted     bool      `json:"deleted"`
	Paused      bool      `json:"paused"`
	PausedAt    time.Time `json:"paused_at,omitzero"`
	PauseReason string    `json:"pause_reason,omitzero"`
	LastSuccess time.Time `json:"last_success_at,omitzero"`
	LastError   *Attempt  `json:"last_error,omitzero"`
	Outage      *Outage   `json:"outage,omitzero"`
}

// EndpointQueue is the document of one endpoint in one lane.
type EndpointQueue struct {
	Endpoint string `json:"endpoint"`
	Lane     string `json:"lane"`
	Health   string `json:"health"`
	Hooks    int    `json:"hooks"`
	QueueCounts
	LastSuccess time.Time `json:"last_success_at,omitzero"`
	LastError   *Attempt  `json:"last_error,omitzero"`
	Outage      *Outage   `json:"outage,omitzero"`
}

// Outage is the document of the latest period in which an endpoint accepted nothing.
type Outage struct {
	Endpoint    string    `json:"endpoint"`
	Down        bool      `json:"down"`
	Since       time.Time `json:"since"`
	Reason      string    `json:"reason"`
	RecoveredAt time.Time `json:"recovered_at,omitzero"`
}

// Attempt is the document of one try at a job.
type Attempt struct {
	Time       time.Time `json:"time"`
	DurationMS int64     `json:"duration_ms"`
	StatusCode int       `json:"status_code,omitzero"`
	Error      string    `json:"error,omitzero"`
	Reply      string    `json:"reply,omitzero"`
}

// Job is the document of a row of the ledger.
type Job struct {
	JobID       string     `json:"job_id"`
	EventID     string     `json:"event_id"`
	Hook        string     `json:"hook"`
	Status      string     `json:"status"`
	Lane        string     `json:"lane"`
	Endpoint    string     `json:"endpoint"`
	Account     string     `json:"account,omitzero"`
	Key         string     `json:"key,omitzero"`
	ID          string     `json:"id,omitzero"`
	Leased      bool       `json:"leased"`
	Paused      bool       `json:"paused"`
	EnqueuedAt  time.Time  `json:"enqueued_at"`
	NextRetryAt time.Time  `json:"next_retry_at,omitzero"`
	Failures    int        `json:"failures"`
	Attempts    []*Attempt `json:"attempts"`
	// Payload is text rather than nested JSON, since a signature is of these very bytes.
	Payload string `json:"payload,omitzero"`
}

// TestOutcome is the document of a test event's one attempt.
type TestOutcome struct {
	Delivered bool   `json:"delivered"`
	EventID   string `json:"event_id"`
	JobID     string `json:"job_id"`
	Attempt
}

func describeCounts(c webhook.Counts) QueueCounts {
	d := QueueCounts{Pending: c.Pending, Retrying: c.Retrying, Leased: c.Leased, DeadLetter: c.DeadLetter}
	if !c.OldestPending.IsZero() {
		d.OldestPendingAgeMS = max(0, time.Since(c.OldestPending).Milliseconds())
	}
	return d
}

func describeHookQueue(h webhook.HookStatus) HookQueue {
	return HookQueue{
		Number: h.Number, Hook: h.Name, Account: h.Account, Lane: h.Lane.String(), Endpoint: h.Endpoint, QueueCounts: describeCounts(h.Counts),
		Deleted: h.Deleted, Paused: h.Paused, PausedAt: h.PausedAt.UTC(), PauseReason: h.PauseReason,
		LastSuccess: h.LastSuccess.UTC(), LastError: describeAttempt(h.LastError), Outage: describeOutage(h.Endpoint, h.Outage),
	}
}

func describeEndpoint(e webhook.EndpointStatus) EndpointQueue {
	return EndpointQueue{
		Endpoint: e.Endpoint, Lane: e.Lane.String(), Health: string(e.Health), Hooks: e.Hooks, QueueCounts: describeCounts(e.Counts),
		LastSuccess: e.LastSuccess.UTC(), LastError: describeAttempt(e.LastError), Outage: describeOutage(e.Endpoint, e.Outage),
	}
}

func describeOutage(endpoint string, o webhook.Outage) *Outage {
	if o.Since.IsZero() {
		return nil
	}
	return &Outage{endpoint, o.Down(), o.Since.UTC(), o.Reason, o.Recovered.UTC()}
}

// outranks reports whether o is the one to show, of two outages.
func (o *Outage) outranks(other *Outage) bool {
	switch {
	case o.Down != other.Down:
		return o.Down
	case o.Down:
		return o.Since.Before(other.Since)
	}
	return o.RecoveredAt.After(other.RecoveredAt)
}

func describeAttempt(a *webhook.Attempt) *Attempt {
	if a == nil {
		return nil
	}
	return &Attempt{a.Time.UTC(), a.Duration.Milliseconds(), a.StatusCode, a.Error, a.Reply}
}

func describeJob(j webhook.Job) Job {
	d := Job{
		JobID: j.ID, EventID: j.EventID, Hook: j.Hook, Status: j.Status.String(), Lane: j.Lane.String(), Endpoint: j.Endpoint,
		Account: j.Account, Key: j.Key, ID: j.ObjectID, Leased: j.Leased, Paused: j.Paused,
		EnqueuedAt: j.Enqueued.UTC(), NextRetryAt: j.NextRetry.UTC(), Failures: j.Failures, Payload: string(j.Body),
	}
	for _, a := range j.Attempts {
		d.Attempts = append(d.Attempts, describeAttempt(&a))
	}
	return d
}

// summarize adds up the hooks' parts of the queue.
func summarize(parts []HookQueue) (s QueueSummary) {
	type laneEndpoint struct{ lane, url string }
	down := map[laneEndpoint]bool{}
	for _, h := range parts {
		s.Pending += h.Pending
		s.Retrying += h.Retrying
		s.Leased += h.Leased
		s.DeadLetter += h.DeadLetter
		s.OldestPendingAgeMS = max(s.OldestPendingAgeMS, h.OldestPendingAgeMS)
		if h.Paused {
			s.PausedHooks++
		}
		if h.LastError != nil && (s.LastError == nil || h.LastError.Time.After(s.LastError.Time)) {
			s.LastError = h.LastError
		}
		if h.Outage != nil && (s.Outage == nil || h.Outage.outranks(s.Outage)) {
			s.Outage = h.Outage
		}
		if h.Outage != nil && h.Outage.Down {
			down[laneEndpoint{h.Lane, h.Endpoint}] = true
		}
	}
	s.EndpointsDown = len(down)
	return s
}
