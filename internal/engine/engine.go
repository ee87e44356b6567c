// Package engine is the database: its one write path, its reads, its timers, replay and snapshots.
//
// # The write path
//
// Every write, whether it comes from a client, a script, the admin port or a timer, is a [Tx].
// Under the engine's exclusive lock, each of its commands
//
//  1. stages its records: the outcome, the visits that it opens and closes, and its webhook jobs;
//  2. asks the log and the queue for room, and is refused whole if either has none;
//  3. is applied to memory, which cannot fail.
//
// Commit appends all that was staged as one batch, hands the batch to the outbox and its messages
// to their subscribers, and unlocks. No I/O happens under the lock.
//
// # Bounded holds
//
// One lock covers everything, so no hold of it may grow with the data. A command that would have to
// wait, or to compute for long, changes nothing and returns a [Delay]: its caller unlocks, awaits that,
// and runs it again. A large delete and the sweeping of dead visits go in steps, each with its own
// hold, and a long read takes a [Moment].
//
// # The gate
//
// So memory runs ahead of the disk. Each read and each commit therefore returns the sequence of the
// last batch that it depends on, and nothing learned from it may leave the process until
// [Engine.Wait] has returned nil for that sequence. A read of a collection depends on that
// collection's last batch. Anything else depends on the whole log, because a delete leaves no mark.
//
// # On a replicated log
//
// An engine goes one way. It begins as a follower, which replays batches as they are committed, and
// may be promoted in place. When its log fails it is discarded, never demoted.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"latlng/aof"
	"latlng/hooks"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// A Publisher carries channel messages to subscribers. Its methods are called under the engine's
// lock, so they must not block.
type Publisher interface {
	// Listening reports whether a message on the channel could have a receiver.
	Listening(channel string) bool
	// Publish copies a message on a fence's channel. It must not leave the
	// process before Wait(seq) has returned nil.
	Publish(fence *record.Hook, body []byte, seq uint64)
	// Subscribers yields those of a channel whose backlog is known.
	Subscribers(fence *record.Hook, yield func(Subscriber))
}

// Config sets up an Engine.
type Config struct {
	// Log becomes the engine's, which closes it, even if Open fails.
	Log       aof.Log
	Outbox    webhook.Config // its Log is filled in
	Publisher Publisher      // nil means that nobody listens

	Owners     hooks.Owners
	Publishing bool // whether subscriptions get events; see SetPublishing

	// The log is compacted once it has CompactMinBytes, and the files are CompactPercent larger than
	// both the snapshot and the objects. A percentage of zero turns automatic compaction off.
	CompactMinBytes int64
	CompactPercent  int
	// Compacted, if set, is called after each compaction, when the copies that it held are garbage.
	Compacted func()

	// Manual leaves out the background loops. The caller runs RunTimers, Sweep and Compact
	// instead, and finishes any large delete that the log left open.
	Manual bool
	Now    func() time.Time // nil means time.Now
	Logger *slog.Logger     // nil is silent
}

// An Engine is one database. Its methods are safe for concurrent use.
type Engine struct {
	config Config
	log    aof.Log
	disk   diskLog                        // log again, or nil if it is not on a disk
	outbox atomic.Pointer[webhook.Outbox] // nil on a follower
	start  uint64                         // the random part of this run's ids
	// replicated is set if followers read the log, which must then hold channel messages too.
	replicated bool

	mu struct {
		sync.RWMutex
		state
		follower *follower // nil unless the engine is one, and open
		tx       Tx
		watchers map[uint64]watcher // by the ID of their live fence
		lastLive uint64
		taps     map[string][]tap // by collection; no list is empty
		// sleepsUntil is when the timer loop next looks. A commit that sets an earlier timer wakes it.
		sleepsUntil int64
		sweeping    bool // a goroutine is running Sweep
	}

	step         stepLimits
	writeLimit   atomic.Pointer[func() int] // see LimitWrites
	publishing   atomic.Bool
	refusedFor   atomic.Int64 // the jobs of the last command that found the queue full; 0 once one has fitted
	promisedJobs atomic.Int64 // see promised; written under the lock
	counters     counters
	warnings     warnings

	compacting  sync.Mutex    // held for the whole of a compaction
	diskFull    atomic.Bool   // a write was refused since the last compaction
	backlogPeak atomic.Int64  // the most that backlogBytes has been since the last compaction began
	wakeTimers  chan struct{} // holds at most one signal
	closing     context.Context
	stop        context.CancelFunc
	loops       sync.WaitGroup
}

// Open replays the log and starts the outbox and the timers.
func Open(c Config) (*Engine, error) {
	e, err := prepare(c)
	if err != nil {
		return nil, err
	}
	// The outbox reads the log on another core meanwhile. It starts only if the replay succeeds.
	var outbox *webhook.Outbox
	var outboxErr error
	var opening sync.WaitGroup
	replayed, settings := make(chan struct{}), e.config.Outbox
	settings.Start = replayed
	opening.Go(func() { outbox, outboxErr = webhook.Open(settings) })
	err = e.mu.replay(c.Log)
	if opening.Wait(); err != nil && outboxErr == nil {
		_ = outbox.Close(context.Background()) // it has done nothing
	}
	if err = cmp.Or(err, outboxErr); err != nil {
		return nil, errors.Join(err, e.mu.hooks.Close(), c.Log.Close())
	}
	close(replayed)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lead(outbox)
	return e, nil
}

// prepare returns an empty engine, and starts nothing.
func prepare(c Config) (*Engine, error) {
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	c.Outbox.Log = c.Log
	e := &Engine{config: c, log: c.Log, start: serial.NewStart(), wakeTimers: make(chan struct{}, 1)}
	e.step = defaultStep
	e.disk, _ = c.Log.(diskLog)
	e.closing, e.stop = context.WithCancel(context.Background())
	e.publishing.Store(c.Publishing)
	e.warnings.logger = c.Logger
	e.mu.watchers = map[uint64]watcher{}
	e.mu.taps = map[string][]tap{}
	if err := e.mu.init(e.start); err != nil {
		return nil, errors.Join(err, c.Log.Close())
	}
	e.mu.tx.e = e
	e.mu.hooks.SetHost((*fenceHost)(&e.mu.tx))
	return e, nil
}

// lead starts the parts that write to the log by themselves. The caller holds the exclusive lock.
func (e *Engine) lead(outbox *webhook.Outbox) {
	e.outbox.Store(outbox)
	e.mu.lastNumber = max(e.mu.lastNumber, outbox.LastNumber())
	e.mu.hooks.AwaitReports(nil, e.Now())
	if !e.config.Manual {
		e.loops.Go(e.timerLoop)
		e.loops.Go(e.compactionLoop)
		for _, d := range e.mu.deletions {
			e.loops.Go(func() { e.carryOut(d) })
		}
	}
}

// Close stops the timers, gives attempts in flight until ctx ends, and syncs and closes the log.
// The front ends must have stopped first.
func (e *Engine) Close(ctx context.Context) error {
	e.stop()
	if e.replicated {
		e.mu.Lock() // a promotion that is under way finishes, and none begins
		e.mu.follower = nil
		e.mu.Unlock()
	}
	e.loops.Wait()
	e.compacting.Lock()
	defer e.compacting.Unlock()
	var errs []error
	if outbox := e.Outbox(); outbox != nil {
		if err := outbox.Close(ctx); err != nil {
			errs = append(errs, fmt.Errorf("close the outbox: %w", err))
		}
	}
	if err := e.log.Close(); err != nil {
		errs = append(errs, fmt.Errorf("close the log: %w", err))
	}
	return errors.Join(append(errs, e.mu.hooks.Close())...)
}

// Wait is the gate: it returns nil once what depends on seq may leave the process. After an error
// the outcome of those batches is unknown, and memory can no longer be trusted.
func (e *Engine) Wait(seq uint64) error { return e.log.Wait(seq) }

// Last returns the sequence on which a reply depends if it may reflect any write so far.
func (e *Engine) Last() uint64 { return e.log.Last() }

// Failed is closed when the log fails, and Err then says why.
func (e *Engine) Failed() <-chan struct{} { return e.log.Failed() }

// Err returns the log's failure, if any.
func (e *Engine) Err() error { return e.log.Err() }

// Outbox returns the webhook queue, or nil on a follower. Do not query it while holding a Reader or a Tx.
func (e *Engine) Outbox() *webhook.Outbox { return e.outbox.Load() }

// SetPublishing turns the events of subscriptions on or off. While they are off, writes do not look for any.
func (e *Engine) SetPublishing(on bool) { e.publishing.Store(on) }

// Publishing reports whether subscriptions get events.
func (e *Engine) Publishing() bool { return e.publishing.Load() }

// Owner returns the way in which the owner of a type of event is found.
func (e *Engine) Owner(t hooks.Type) hooks.Owner { return e.config.Owners[t] }

// Now returns the engine's time in Unix nanoseconds.
func (e *Engine) Now() int64 { return e.config.Now().UnixNano() }

func (e *Engine) laneDepth(lane record.Lane) int {
	if lane == record.LaneSubscription {
		return e.config.Outbox.Subscription.Depth
	}
	return e.config.Outbox.Geofence.Depth
}
