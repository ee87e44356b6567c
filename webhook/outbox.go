package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"latlng/aof"
	"latlng/internal/destination/router"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/database"
	"latlng/webhook/internal/history"
	"latlng/webhook/internal/journal"
)

// An Outbox queues and delivers jobs. It is safe for concurrent use.
//
// Each query and action reflects every batch that was submitted before it. Those about jobs wait while
// the queue is being loaded. What one returns may be shown once Log.Last is durable. Only those that hand
// out an event wait for the log themselves.
type Outbox struct {
	log        aof.Log
	journal    *journal.Journal
	mail       *mailbox
	router     *router.Router
	lastNumber uint64

	drain, abort context.CancelFunc // see worker.draining and worker.aborted
	aborted      context.Context
	stopped      chan struct{}
	closeErr     error // set before stopped is closed
}

// Open starts an outbox. It counts the jobs in the log, unless told to do so later, and then loads
// them in the background. Submit and Room work meanwhile, and the oldest jobs go out at once.
func Open(c Config) (*Outbox, error) {
	o, w, err := prepare(c, defaultSizes)
	if err != nil {
		return nil, fmt.Errorf("open the webhook queue: %w", err)
	}
	go func() {
		defer close(o.stopped)
		if c.Start != nil {
			select {
			case <-c.Start:
			case <-w.draining.Done():
			}
		}
		o.closeErr = w.run()
	}()
	return o, nil
}

// prepare builds an outbox and its worker, which it does not start.
func prepare(c Config, s sizes) (*Outbox, *worker, error) {
	if err := c.check(); err != nil {
		return nil, nil, err
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	idle := c.fitConnections()
	o := &Outbox{log: c.Log, mail: newMailbox(&c), router: newRouter(&c, idle), stopped: make(chan struct{})}
	w := newWorker(&c, s, o.mail, o.router)
	if err := o.chooseStorage(w); err != nil {
		return nil, nil, err
	}
	w.aborted, o.abort = context.WithCancel(context.Background())
	w.draining, o.drain = context.WithCancel(w.aborted)
	o.aborted = w.aborted
	if err := w.open(); err != nil {
		o.abort()
		_ = w.shutDown() // err says why
		return nil, nil, err
	}
	w.publish()
	return o, w, nil
}

// chooseStorage gives the queue's file to the store or, if the log has no history, to a journal.
func (o *Outbox) chooseStorage(w *worker) error {
	if w.storage.path = w.config.Path; w.storage.path == "" {
		w.storage.path = database.Memory
		return nil
	}
	h, err := w.log.History()
	if err == nil {
		return h.Close()
	} else if !errors.Is(err, aof.ErrNoHistory) {
		return err
	}
	if o.journal, o.lastNumber, err = journal.Open(w.log, w.config.Path, w.config.Logger); err != nil {
		return err
	}
	w.log, w.journal, w.storage.path = o.journal, o.journal, database.Temporary
	return nil
}

// LastNumber returns the highest job or hook number in a queue that was resumed without a log, or 0.
// New numbers must be above it.
func (o *Outbox) LastNumber() uint64 { return o.lastNumber }

// Room returns the number of jobs that a lane can still take, as of the last Submit. It takes no lock.
func (o *Outbox) Room(l record.Lane) int { return int(o.mail.room[l].Load()) }

// InReserve reports whether a lane that has no Room for a batch can take it all the same, as far as one
// hook is concerned: the batch has ofLane jobs, of which ofHook are that hook's. Only hooks whose
// backlog stays small may use the reserve.
func (o *Outbox) InReserve(l record.Lane, hook uint64, ofHook, ofLane int) bool {
	return o.mail.inReserve(l, hook, ofHook, ofLane)
}

// Submit hands over a batch that was just appended to the log as seq. It must be called, in log order,
// for each batch that holds a SetHook, DeleteHook, Flush or WebhookEnqueue. It copies what it needs
// and does not block.
func (o *Outbox) Submit(seq uint64, batch []byte) {
	if o.journal != nil {
		o.journal.Note(seq, batch)
	}
	o.mail.submit(seq, batch)
}

// Throttle blocks while too many geofence jobs wait in memory. A writer calls it after enqueueing one,
// holding no lock. The subscription lane holds up no writer: it runs out of Room instead.
func (o *Outbox) Throttle() { o.mail.throttle() }

// Reconfigure takes Timeout, Retries, InitialBackoff, MaxBackoff and Hold from c, for the attempts to come.
func (o *Outbox) Reconfigure(ctx context.Context, c Config) error {
	return o.mail.ask(ctx, knowsNothing, func(w *worker) (bool, error) {
		c.Lease = w.defaults.lease
		w.defaults = defaultsOf(&c)
		for _, h := range w.hooks {
			w.define(h.definition, h.seq)
		}
		return true, nil
	})
}

// Stats never waits. The age of the oldest job comes from Counts.
func (o *Outbox) Stats() Stats { return o.mail.snapshot() }

// Close starts no more attempts, and abandons those still in flight when ctx ends. An abandoned
// attempt spends none of its job's budget. Close the log afterwards.
func (o *Outbox) Close(ctx context.Context) error {
	o.drain()
	select {
	case <-o.stopped:
	case <-ctx.Done():
	}
	o.abort()
	<-o.stopped
	return o.closeErr
}

// Fold emits the outbox's part of a snapshot of h: pauses, unresolved jobs and dead letters with
// their latest attempts, and the deleted hooks that those need. It must follow a SetHook for each
// live hook. A record is valid only during the call to emit.
func Fold(h aof.History, emit func(record.Record) error) error { return history.Fold(h, false, emit) }
