package webhook

import (
	"context"
	"fmt"
	"log/slog"

	"latlng/internal/storage/record"
)

// An Outbox queues and delivers jobs. It is safe for concurrent use.
//
// Each query and action reflects every batch that was submitted before it, and waits while the queue
// is being rebuilt. None waits for the log: what it returns may be shown once Log.Last is durable.
type Outbox struct {
	mail       *mailbox
	courier    *courier
	lastNumber uint64

	drain, abort context.CancelFunc // see worker.draining and worker.aborted
	aborted      context.Context
	stopped      chan struct{}
	closeErr     error // set before stopped is closed
}

// Open starts an outbox. It counts the jobs in the log, unless told to do so later, and then rebuilds
// the queue in the background. Submit and Room work meanwhile.
func Open(c Config) (*Outbox, error) {
	o, w, err := prepare(c)
	if err != nil {
		return nil, fmt.Errorf("open the webhook queue: %w", err)
	}
	go func() {
		defer close(o.stopped)
		o.closeErr = w.run()
	}()
	return o, nil
}

// prepare builds an outbox and its worker, and starts no goroutine.
func prepare(c Config) (*Outbox, *worker, error) {
	if err := c.check(); err != nil {
		return nil, nil, err
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	o := &Outbox{mail: newMailbox(&c), courier: newCourier(&c), stopped: make(chan struct{})}
	w := newWorker(&c, o.mail, o.courier)
	w.aborted, o.abort = context.WithCancel(context.Background())
	w.draining, o.drain = context.WithCancel(w.aborted)
	o.aborted = w.aborted
	// A full disk must not keep the server from starting: the worker tries again, as after any error.
	if err := w.open(); err != nil && (!w.logged || !w.store.full()) {
		o.abort()
		_ = w.store.close() // err says why
		return nil, nil, err
	}
	o.lastNumber = uint64(w.lastJob)
	for id := range w.hooks {
		o.lastNumber = max(o.lastNumber, uint64(id))
	}
	return o, w, nil
}

// LastNumber returns the highest job or hook number in a queue that was resumed without a log, or 0.
// New numbers must be above it.
func (o *Outbox) LastNumber() uint64 { return o.lastNumber }

// Room returns the number of jobs that a lane can still take, as of the last Submit. It takes no lock.
func (o *Outbox) Room(l record.Lane) int { return int(o.mail.room[l].Load()) }

// Submit hands over a batch that was just appended to the log as seq. It must be called, in log order,
// for each batch that holds a SetHook, DeleteHook, Flush or WebhookEnqueue. It copies what it needs
// and does not block.
func (o *Outbox) Submit(seq uint64, batch []byte) { o.mail.submit(seq, batch) }

// Throttle blocks while too many geofence jobs wait in memory. A writer calls it after enqueueing one,
// holding no lock. The subscription lane holds up no writer: it runs out of Room instead.
func (o *Outbox) Throttle() { o.mail.throttle() }

// Reconfigure takes Timeout, Retries, InitialBackoff, MaxBackoff and Hold from c, for the attempts to come.
func (o *Outbox) Reconfigure(ctx context.Context, c Config) error {
	return o.mail.ask(ctx, func(w *worker, _ int64) (bool, error) {
		to := w.config
		to.Timeout, to.Retries, to.InitialBackoff, to.MaxBackoff, to.Hold = c.Timeout, c.Retries, c.InitialBackoff, c.MaxBackoff, c.Hold
		for _, h := range w.hooks {
			h.settings = newSettings(h.definition, to)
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
