package record

import (
	"encoding/binary"
	"time"
)

// A Lane is a part of the queue with its own limits.
type Lane byte

// The lanes.
const (
	LaneGeofence Lane = iota
	LaneSubscription

	Lanes = 2
)

var laneNames = []string{"geofence", "subscription"}

func (l Lane) String() string { return laneNames[l] }

// WebhookEnqueue adds a job. It is in the batch of the write that caused it.
type WebhookEnqueue struct {
	Job     uint64 // rises in log order, and never repeats
	Event   uint64
	Start   uint64 // the random part of the event's and the job's ids
	Hook    uint64
	Lane    Lane
	Time    int64
	Account []byte // the event's owner
	Key, ID []byte // ID is empty for an event about a whole collection
	// Order is zero for a job that waits for no other. The rest go out one at a time for each
	// account, endpoint, collection and object.
	Order uint64
	Body  []byte
}

// A JobHead is the fields of a WebhookEnqueue that say where it goes.
type JobHead struct {
	Job, Hook uint64
	Lane      Lane
}

// PeekJob reads them from the bytes of one that is known to be sound, in a fifth of the time that
// decoding it takes.
func PeekJob(raw []byte) JobHead {
	var fields [6]uint64 // its length, job, event, start, hook and lane
	raw = raw[1:]
	for i := range fields {
		var n int
		fields[i], n = binary.Uvarint(raw)
		raw = raw[n:]
	}
	return JobHead{fields[1], fields[4], Lane(fields[5])}
}

// An Attempt is the outcome of one failed try at a job.
type Attempt struct {
	Time     int64
	Duration time.Duration
	Status   int // the HTTP status, or 0 if there was no reply
	Error    string
	Reply    string // the start of the reply's body
}

// WebhookAck resolves a job: its endpoint accepted it.
type WebhookAck struct{ Job uint64 }

// WebhookRetryScheduled records a failed attempt and when the next is due.
type WebhookRetryScheduled struct {
	Job      uint64
	Failures int // since the job was enqueued or last redriven, this one included
	Due      int64
	Attempt  Attempt
}

// WebhookDeadLetter records the attempt that spent a job's budget.
type WebhookDeadLetter struct {
	Job      uint64
	Failures int
	Attempt  Attempt
}

// WebhookRedrive makes jobs pending again, with a new budget.
type WebhookRedrive struct {
	Jobs []uint64
	Time int64
}

// WebhookPurge removes jobs without delivering them.
type WebhookPurge struct{ Jobs []uint64 }

// WebhookPause stops or resumes a hook's deliveries.
type WebhookPause struct {
	Hook   uint64
	Paused bool
	Time   int64
	Reason string
}

// WebhookRetiredHook keeps, in a snapshot, the last settings of a deleted hook that still has jobs.
type WebhookRetiredHook struct{ Hook Hook }

// WebhookGroup names the consumer group of a stream. An empty group removes it.
type WebhookGroup struct{ Account, Stream, Group string }

// Kind implements Record.
func (*WebhookGroup) Kind() Kind { return KindWebhookGroup }

// Kind implements Record.
func (*WebhookEnqueue) Kind() Kind { return KindWebhookEnqueue }

// Kind implements Record.
func (*WebhookAck) Kind() Kind { return KindWebhookAck }

// Kind implements Record.
func (*WebhookRetryScheduled) Kind() Kind { return KindWebhookRetryScheduled }

// Kind implements Record.
func (*WebhookDeadLetter) Kind() Kind { return KindWebhookDeadLetter }

// Kind implements Record.
func (*WebhookRedrive) Kind() Kind { return KindWebhookRedrive }

// Kind implements Record.
func (*WebhookPurge) Kind() Kind { return KindWebhookPurge }

// Kind implements Record.
func (*WebhookPause) Kind() Kind { return KindWebhookPause }

// Kind implements Record.
func (*WebhookRetiredHook) Kind() Kind { return KindWebhookRetiredHook }

func (r *WebhookEnqueue) fields(c *codec) {
	c.uint("job", &r.Job)
	c.uint("event", &r.Event)
	c.uint("start", &r.Start)
	c.uint("hook", &r.Hook)
	enum(c, "lane", &r.Lane, laneNames)
	c.time("time", &r.Time)
	c.bytes("account", &r.Account)
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
	c.uint("order", &r.Order)
	c.bytes("body", &r.Body)
}

func (a *Attempt) fields(c *codec) {
	c.time("time", &a.Time)
	c.duration("duration", &a.Duration)
	c.int("status", &a.Status)
	c.string("error", &a.Error)
	c.string("reply", &a.Reply)
}

func (r *WebhookAck) fields(c *codec) { c.uint("job", &r.Job) }

func (r *WebhookRetryScheduled) fields(c *codec) {
	c.uint("job", &r.Job)
	c.int("failures", &r.Failures)
	c.time("due", &r.Due)
	c.group("attempt", r.Attempt.fields)
}

func (r *WebhookDeadLetter) fields(c *codec) {
	c.uint("job", &r.Job)
	c.int("failures", &r.Failures)
	c.group("attempt", r.Attempt.fields)
}

func (r *WebhookRedrive) fields(c *codec) {
	list(c, "jobs", &r.Jobs, (*codec).uint)
	c.time("time", &r.Time)
}

func (r *WebhookPurge) fields(c *codec) { list(c, "jobs", &r.Jobs, (*codec).uint) }

func (r *WebhookPause) fields(c *codec) {
	c.uint("hook", &r.Hook)
	c.bool("paused", &r.Paused)
	c.time("time", &r.Time)
	c.string("reason", &r.Reason)
}

func (r *WebhookRetiredHook) fields(c *codec) { r.Hook.fields(c) }

func (r *WebhookGroup) fields(c *codec) {
	c.string("account", &r.Account)
	c.string("stream", &r.Stream)
	c.string("group", &r.Group)
}
