// Package webhook delivers the jobs that the log holds, at least once and in order.
package webhook

import (
	"context"

	"latlng/aof"
	"latlng/internal/record"
)

// An Outbox queues and delivers jobs. It has no queue yet, and so no room.
type Outbox struct{}

// Open starts an outbox.
func Open(c Config) (*Outbox, error) { return &Outbox{}, c.check() }

// LastNumber returns the highest job or hook number in a kept queue.
func (o *Outbox) LastNumber() uint64 { return 0 }

// Room returns the number of jobs that a lane can still take.
func (o *Outbox) Room(record.Lane) int { return 0 }

// Submit hands over a batch that was just appended to the log.
func (o *Outbox) Submit(seq uint64, batch []byte) {}

// Throttle blocks while a lane's intake is over its bound.
func (o *Outbox) Throttle(record.Lane) {}

// Close stops the outbox.
func (o *Outbox) Close(ctx context.Context) error { return nil }

// Stats never waits. For the oldest pending age, call Counts.
func (o *Outbox) Stats() Stats { return Stats{} }

// Fold emits the outbox's part of a snapshot.
func Fold(h aof.History, emit func(record.Record) error) error { return ErrUnavailable }

// Counts sums the jobs of the selected hooks.
func (o *Outbox) Counts(ctx context.Context, s Selector) (Counts, error) {
	return Counts{}, ErrUnavailable
}

// Hooks describes each selected hook, by name.
func (o *Outbox) Hooks(ctx context.Context, s Selector) ([]HookStatus, error) {
	return nil, ErrUnavailable
}

// Endpoints describes the endpoints of the selected hooks, by URL.
func (o *Outbox) Endpoints(ctx context.Context, s Selector) ([]EndpointStatus, error) {
	return nil, ErrUnavailable
}

// Jobs lists up to limit jobs, at most 1,000, from a cursor; 0 is the beginning.
func (o *Outbox) Jobs(ctx context.Context, f Filter, cursor uint64, limit int) (Page, error) {
	return Page{}, ErrUnavailable
}

// Job returns one job, with its body.
func (o *Outbox) Job(ctx context.Context, scope Scope, id string) (Job, error) {
	return Job{}, ErrUnavailable
}

// Redrive gives the matching dead letters (or, with StatusError, waiting retries) a new budget, and counts them.
func (o *Outbox) Redrive(ctx context.Context, f Filter) (int, error) { return 0, ErrUnavailable }

// RedriveJob redrives one job.
func (o *Outbox) RedriveJob(ctx context.Context, scope Scope, id string) error { return ErrUnavailable }

// Purge removes the matching jobs, and counts them. With no Status that is all but the successes.
func (o *Outbox) Purge(ctx context.Context, f Filter) (int, error) { return 0, ErrUnavailable }

// PurgeJob removes one job.
func (o *Outbox) PurgeJob(ctx context.Context, scope Scope, id string) error { return ErrUnavailable }

// Pause stops the deliveries of the named hook, and reports whether that changed anything.
func (o *Outbox) Pause(ctx context.Context, scope Scope, name, reason string) (bool, error) {
	return false, ErrUnavailable
}

// Resume undoes Pause.
func (o *Outbox) Resume(ctx context.Context, scope Scope, name string) (bool, error) {
	return false, ErrUnavailable
}

// Test sends a marked event to the named hook now.
func (o *Outbox) Test(ctx context.Context, scope Scope, name string) (TestResult, error) {
	return TestResult{}, ErrUnavailable
}
