package webhook

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"time"

	"latlng/aof"
	"latlng/internal/storage/vfs"
	"latlng/webhook/internal/database"
	"latlng/webhook/internal/history"
	"latlng/webhook/internal/schedule"
	"latlng/webhook/internal/slots"
	"latlng/webhook/internal/store"
	"latlng/webhook/internal/timer"
)

const (
	firstRepairDelay, lastRepairDelay = 100 * time.Millisecond, 10 * time.Second

	// A store that a full disk drove into memory looks this often for this much more room than it needs.
	diskCheckInterval = int64(time.Minute)
	diskMargin        = 64 << 20
)

var errRoomOnDisk = errors.New("the disk has room again")

// A queue is all that the worker can rebuild from the log. An error or a Flush replaces it whole.
type queue struct {
	store     *store.Store
	scheduler *schedule.Scheduler
	timers    timer.Heap
	loader    *loader // nil once the jobs are loaded
	commitDue int64

	hooks   map[uint64]*hook
	named   map[string][]*hook
	streams map[history.Stream]*stream
	groups  map[string]int // consumer groups, by account

	inFlight  int             // attempts that couriers have
	attempts  context.Context // theirs
	cancel    context.CancelFunc
	shortage  timer.Timer // running while no attempt may start
	tick      timer.Timer
	diskCheck timer.Timer
}

// storage says where the store is.
type storage struct {
	path     string
	inMemory bool // in spite of the path, because the disk is full
	returns  int  // to the file. A quota can fail each, so the looks for room grow further apart.
}

func (s *storage) checkInterval() int64 { return diskCheckInterval << min(s.returns, 6) }

// discard ends all that the queue has running.
func (q *queue) discard() {
	q.cancel()
	if q.loader != nil {
		q.loader.stop()
	}
	for _, s := range q.streams {
		s.announce(true) // its readers ask again
	}
	_ = q.store.Close() // nothing depends on its contents
}

// reset replaces the queue by an empty one, and cancels the attempts in flight.
func (w *worker) reset() {
	now := time.Now().UnixNano()
	if w.queue != nil {
		now = w.scheduler.Now
		w.orphans += w.inFlight
		w.mailbox.forgetStored()
		w.discard()
	}
	q := &queue{
		store: w.createStore(), hooks: map[uint64]*hook{}, named: map[string][]*hook{},
		streams: map[history.Stream]*stream{}, groups: map[string]int{},
	}
	q.scheduler = schedule.New(q.store, &q.timers, w.sizes.schedule)
	q.scheduler.Now = now
	q.attempts, q.cancel = context.WithCancel(w.aborted)
	q.shortage.Fire, q.tick.Fire, q.diskCheck.Fire = func() {}, w.tickSlots, w.checkDisk
	if w.queue = q; w.storage.inMemory {
		q.timers.Set(&q.diskCheck, now+w.storage.checkInterval())
	}
	for _, l := range w.lanes {
		l.slots, l.endpoints = slots.New[*endpoint](l.limits.Concurrency), map[string]*endpoint{}
		l.smallJobs = 0
		l.stats.Pending, l.stats.Leased, l.stats.DeadLetter, l.stats.EndpointsDown = 0, 0, 0, 0
	}
}

func (w *worker) createStore() *store.Store {
	if !w.storage.inMemory {
		s := store.Create(w.storage.path, w.sizes.store)
		if !w.leaveFullDisk(s.Err()) {
			return s
		}
		_ = s.Close() // it has already failed
	}
	if w.storage.path != database.Temporary {
		_ = store.Remove(w.storage.path) // this only frees space
	}
	return store.Create(database.Memory, w.sizes.store)
}

// leaveFullDisk moves the store to memory if an error says that its file cannot grow. Deliveries and
// purges are what frees space, so they must not need any.
func (w *worker) leaveFullDisk(err error) bool {
	if !database.Unwritable(err) || w.storage.inMemory || w.storage.path == database.Memory {
		return false
	}
	w.config.Logger.Error("the webhook queue's file cannot grow, so the queue is kept in memory until the disk has room", "error", err)
	w.storage.inMemory = true
	return true
}

func (w *worker) checkDisk() {
	dir := filepath.Dir(w.storage.path)
	if w.storage.path == database.Temporary {
		dir = filepath.Dir(w.config.Path)
	}
	if free, err := (vfs.OS{}).Free(dir); err == nil && free >= 2*w.store.Size()+diskMargin {
		w.store.Fail(errRoomOnDisk)
	}
	w.timers.Set(&w.diskCheck, w.scheduler.Now+w.storage.checkInterval())
}

// open gives the worker a new queue, and begins to load it from the log.
func (w *worker) open() error {
	// The intake must take batches before the history is pinned, or one could fall between the two.
	w.mailbox.setFloor(0)
	h, err := w.log.History()
	if errors.Is(err, aof.ErrNoHistory) {
		old := w.queue
		if w.reset(); old != nil {
			w.keepHooks(old)
		}
		return w.store.Err()
	}
	if w.reset(); err != nil {
		return err
	}
	w.mailbox.setFloor(h.Seq())
	return w.beginLoading(h)
}

// keepHooks carries the definitions over from a queue whose jobs are lost with it.
func (w *worker) keepHooks(old *queue) {
	for _, h := range old.hooks {
		if !h.deleted {
			w.setPause(w.define(h.definition, 0), &h.pause, 0)
		}
	}
}

// run serves until the outbox is closed or the log fails, replacing the queue whenever its store breaks.
func (w *worker) run() error {
	for delay := time.Duration(0); ; delay = min(max(2*delay, firstRepairDelay), lastRepairDelay) {
		began := time.Now()
		w.serve()
		err := w.store.Err()
		if err == nil || w.shouldStop() {
			return w.shutDown()
		}
		if errors.Is(err, errRoomOnDisk) {
			w.storage.inMemory, delay = false, 0
			w.storage.returns++
			w.config.Logger.Info("the disk has room again, so the webhook queue returns to its file")
		} else {
			if w.queueErrors++; w.leaveFullDisk(err) || time.Since(began) > time.Minute {
				delay = 0
			}
			w.config.Logger.Error("the webhook queue failed, and will be rebuilt", "error", err, "after", delay)
		}
		if w.suspend(delay); w.shouldStop() {
			return w.shutDown()
		}
		err = w.open()
		w.store.Fail(err)
	}
}

// suspend waits before the next queue is tried.
func (w *worker) suspend(delay time.Duration) {
	w.mailbox.markBroken(w.queueErrors)
	w.cancel()
	if w.hasHistory {
		w.mailbox.setFloor(math.MaxUint64) // the next history will have it all
	}
	if delay == 0 && len(w.mail.requests) == 0 {
		return // requests can wait for the rebuild
	}
	w.refuse(errRebuilding)
	defer w.mailbox.refuse(nil)
	select {
	case <-time.After(delay):
	case <-w.draining.Done():
	case <-w.log.Failed():
	}
}
