package webhook

import (
	"errors"
	"slices"
	"time"

	"latlng/internal/storage/record"
)

// The errors of queries and actions. They may also return their context's error, or the log's.
var (
	ErrNoHook      = errors.New("hook not found")
	ErrNoJob       = errors.New("job not found")
	ErrNotFailed   = errors.New("only a job that has failed, and is not in flight, can be redriven")
	ErrUnavailable = errors.New("the webhook queue is unavailable")
)

// A Status says where a job stands. The zero value, in a Filter, means any.
type Status byte

// The statuses of a job.
const (
	StatusPending   Status = iota + 1 // no attempt has failed since it was enqueued or redriven
	StatusError                       // it has failed, and will be tried again
	StatusExhausted                   // a dead letter
	StatusSuccess
)

var statusNames = []string{"", "pending", "error", "exhausted", "success"}

func (s Status) String() string { return statusNames[s] }

// ParseStatus reads what String wrote.
func ParseStatus(name string) (Status, bool) {
	i := max(0, slices.Index(statusNames, name))
	return Status(i), i > 0
}

// A Scope says which hooks, and so which jobs, a caller may see and act on; nil allows all. The
// rest do not exist for that caller. It is also asked about deleted hooks that still have jobs.
// It runs on the outbox's goroutine, so it must be quick, and must not change the hook.
type Scope func(*record.Hook) bool

func (s Scope) allows(h *record.Hook) bool { return s == nil || s(h) }

// A Selector picks hooks. A name picks the hook that has it, and deleted ones that had it and
// still have jobs; if there is none, the error is ErrNoHook.
type Selector struct {
	Scope Scope
	Hook  string // empty for all
}

// A Filter picks jobs. Empty fields match everything.
type Filter struct {
	Selector
	Status  Status
	Key, ID string // the collection and the object
}

// Counts describes the jobs of some hooks.
type Counts struct {
	Pending       int       // unresolved and not in flight, paused ones included
	Retrying      int       // those of Pending that have failed
	Leased        int       // in flight
	DeadLetter    int       // exhausted
	OldestPending time.Time // when the first of Pending was enqueued; zero if there is none
}

// HookStatus describes one hook's part of the queue.
type HookStatus struct {
	Counts
	Outage      Outage // of its endpoint
	Number      uint64 // the ID of its definition, which tells it from others that have had its name
	Name        string
	Account     string
	Lane        record.Lane
	Endpoint    string // without credentials
	Deleted     bool   // only its jobs remain
	Paused      bool
	PausedAt    time.Time
	PauseReason string
	LastSuccess time.Time // since the start; zero if none
	LastError   *Attempt  // nil if none is known
}

// A Health sums up how an endpoint's last attempt went.
type Health string

// The states of health.
const (
	HealthUnknown Health = "unknown" // not tried since the start
	HealthOK      Health = "healthy"
	HealthFailing Health = "failing" // it refuses connections or jobs
	HealthStalled Health = "stalled" // it times out
)

// An Outage is the latest period in which an endpoint accepted nothing. It is zero if there has been
// none since the start.
type Outage struct {
	Since     time.Time
	Reason    string    // the error of its last attempt
	Recovered time.Time // zero while it lasts
}

// Down reports whether the outage still lasts.
func (o Outage) Down() bool { return !o.Since.IsZero() && o.Recovered.IsZero() }

// EndpointStatus describes an endpoint in one lane, through the hooks that a caller may see.
type EndpointStatus struct {
	Counts
	Outage      Outage
	Endpoint    string // without credentials
	Lane        record.Lane
	Hooks       int
	Health      Health
	Share       int // the attempts that it may have in flight
	LastSuccess time.Time
	LastError   *Attempt
}

// An Attempt is one try at a job.
type Attempt struct {
	Time       time.Time
	Duration   time.Duration
	StatusCode int    // 0 if there was no reply
	Error      string // empty exactly when it succeeded
	Reply      string // the start of the reply's body, as valid UTF-8
}

// A Job is a row of the ledger.
type Job struct {
	ID, EventID   string
	Hook          string
	Lane          record.Lane
	Endpoint      string // the hook's, without credentials
	Account       string // the event's owner
	Key, ObjectID string
	Status        Status
	Leased        bool // an attempt is in flight
	Paused        bool // its hook is paused
	Enqueued      time.Time
	NextRetry     time.Time // set exactly when Status is StatusError
	Failures      int       // since it was enqueued or last redriven
	Attempts      []Attempt // the latest, oldest first
	Body          []byte    // only from Outbox.Job, and not for a success
}

// A Page is part of a listing of jobs.
type Page struct {
	Jobs   []Job
	Cursor uint64 // asks for the next page; 0 after the last
}

// A TestResult is the outcome of Outbox.Test.
type TestResult struct {
	EventID, JobID string
	Attempt        Attempt
}

// LaneStats holds the gauges and counters of one lane. Counters begin at zero with the process.
type LaneStats struct {
	Pending, Leased, DeadLetter int
	EndpointsDown               int

	Outages     uint64 // times that an endpoint went down
	Attempts    uint64 // finished: Successes and Failures
	Successes   uint64
	Failures    uint64
	Retries     uint64 // failures after which another attempt was scheduled
	DeadLetters uint64 // failures that spent a job's budget
}

// Stats is a snapshot for metrics.
type Stats struct {
	Lanes        [record.Lanes]LaneStats
	Ready        bool   // false while the queue is being loaded from the log
	MeanJobBytes int    // of the latest thousand or so jobs, before compression
	QueueErrors  uint64 // SQLite errors, each of which caused a rebuild
}

func moment(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}

func attemptOf(a record.Attempt) Attempt {
	return Attempt{Time: moment(a.Time), Duration: a.Duration, StatusCode: a.Status, Error: a.Error, Reply: a.Reply}
}
