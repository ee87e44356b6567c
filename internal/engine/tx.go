package engine

import (
	"errors"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/storage/record"
)

// The refusals that any write can meet, besides the log's own.
var (
	ErrQueueFull = errors.New("the webhook queue is full: the write was refused, so that its events are not lost")
	ErrTooLarge  = errors.New("the write and its events are too large for one batch")
	// ErrOutOfMemory is in Redis's words, which clients match.
	ErrOutOfMemory = errors.New("OOM command not allowed when used memory > 'maxmemory'")
)

const (
	// maxBatch keeps a batch well within what a frame's length can say.
	maxBatch = 1 << 30
	// maxKeptBuffer is the most that a buffer may hold on to from one Tx to the next.
	maxKeptBuffer = 1 << 20
)

// A Tx is a run of commands that are logged as one batch. A command that fails changes nothing, and
// does not undo those before it. The engine has one Tx, used by whoever holds its exclusive lock.
type Tx struct {
	Reader
	now   int64
	actor string

	batch    record.Batch
	touched  []*keyed      // the collections whose seq is pending
	messages []message     // for channels, live fences and taps
	bodies   []byte        // the messages' bodies
	jobs     laneCounts    // staged since the batch began, or since its last Flush
	jobHooks []*hooks.Hook // of each of those jobs
	flushed  bool          // the queue will be emptied before this batch's later jobs reach it
	submit   bool          // the batch holds something for the outbox

	limit      int   // on what it may produce; 0 until it has produced enough to need one
	overflowed bool  // a command has been refused for passing the limit
	refusal    error // why the command that is being staged cannot be admitted, if that is known already

	prepared *Prepared // nil if commands must do their slow work in place
	slowWork []func()  // that the command being staged needs to have done
	compared int       // the cost of the comparisons that it has made in place

	list     listPhase // of the SetList that is running
	listRoom int       // reserved in the log for it, and not yet used

	deleting record.BeginDelete // the delete by pattern that is being staged in one piece, if any

	// Scratch space, so that a write allocates nothing.
	old, new collection.Object
	fields   []byte
	text     []byte
	change   hooks.Change
	outcome  hooks.Outcome
	notice   hooks.Notice
	subs     []*hooks.Hook
	packer   record.Packer
	records  struct {
		setObject    record.SetObject
		setFields    record.SetFields
		setDeadline  record.SetDeadline
		deleteObject record.DeleteObject
		enqueue      record.WebhookEnqueue
		message      record.ChannelMessage
		sequence     record.Sequence
	}
}

type message struct {
	hook *hooks.Hook
	end  int // of its body in Tx.bodies
}

// Begin takes the exclusive lock for a writer bound to an account, or to none. Call Commit.
func (e *Engine) Begin(account string) *Tx {
	e.lockWithRoom()
	tx := &e.mu.tx
	tx.Reader, tx.now, tx.actor = Reader{e: e}, e.Now(), account
	tx.limit, tx.overflowed, tx.prepared, tx.compared = 0, false, nil, 0
	return tx
}

// beginOwn is Begin for the engine's own steps. They are small, and nobody could be told of a refusal,
// so the limit on memory does not apply.
func (e *Engine) beginOwn(account string) *Tx {
	tx := e.Begin(account)
	tx.limit = maxBatch
	return tx
}

// Wrote reports whether any command has changed something, so that Commit would end an atomic run.
func (tx *Tx) Wrote() bool { return tx.batch.Len() > 0 }

// Now returns the time of the transaction in Unix nanoseconds.
func (tx *Tx) Now() int64 { return tx.now }

// Commit logs what was written, and unlocks. It returns the sequence to Wait for before any reply leaves.
func (tx *Tx) Commit() (seq uint64) {
	e, jobs := tx.e, tx.jobs
	if tx.batch.Len() == 0 {
		seq = tx.dependency()
	} else {
		seq = e.log.Append(tx.packed())
		tx.handOver(seq)
	}
	tx.reset()
	e.mu.Unlock()

	// Only a writer that adds geofence jobs faster than SQLite takes them is slowed, and not under the lock.
	if jobs[record.LaneGeofence] > 0 {
		e.Outbox().Throttle()
	}
	return seq
}

// packed returns the batch with its jobs compressed, and gives the log back the room that this saves.
func (tx *Tx) packed() []byte {
	if len(tx.jobHooks) < 2 {
		return tx.batch.Bytes()
	}
	packed := tx.packer.Pack(tx.batch.Bytes())
	if saved := tx.batch.Len() - len(packed); saved > 0 {
		_ = tx.e.log.Reserve(-saved, false) // a failed log shows in Wait
	}
	return packed
}

// handOver tells everything that depends on the batch its sequence. Doing so under the lock is what
// keeps jobs and messages in log order.
func (tx *Tx) handOver(seq uint64) {
	e := tx.e
	for _, c := range tx.touched {
		c.seq = seq
	}
	if tx.submit {
		e.Outbox().Submit(seq, tx.batch.Bytes())
	}
	start := 0
	for _, m := range tx.messages {
		e.send(m.hook, tx.bodies[start:m.end], seq)
		start = m.end
	}
	e.wakeTimersIfDue()
	e.sweepSoon()
}

func (e *Engine) send(h *hooks.Hook, body []byte, seq uint64) {
	if h.Live() {
		e.mu.watchers[h.ID].send(body, seq)
		return
	}
	if h.Kind == record.Channel && e.config.Publisher != nil {
		e.config.Publisher.Publish(&h.Hook, body, seq)
	}
	e.feedTaps(h, body, seq)
}

func (tx *Tx) reset() {
	if tx.batch.Len() > maxKeptBuffer || cap(tx.bodies)+cap(tx.text)+cap(tx.fields) > maxKeptBuffer {
		*tx = Tx{Reader: Reader{e: tx.e}} // readers of fences reach the engine through it
		return
	}
	tx.batch.Truncate(0)
	clear(tx.touched)
	clear(tx.messages)
	tx.dropJobs(0)
	tx.touched, tx.messages, tx.bodies = tx.touched[:0], tx.messages[:0], tx.bodies[:0]
	tx.jobs, tx.flushed, tx.submit = laneCounts{}, false, false
}

func (tx *Tx) touch(c *keyed) {
	if c.seq != pending {
		c.seq = pending
		tx.touched = append(tx.touched, c)
	}
}

// A mark is where a command's staging began.
type mark struct {
	batch, messages, bodies int
	jobs                    laneCounts
	lastNumber              uint64
}

func (tx *Tx) mark() mark {
	return mark{tx.batch.Len(), len(tx.messages), len(tx.bodies), tx.jobs, tx.e.mu.lastNumber}
}

// An urgency says whether a write frees space, and so may use the log's headroom.
type urgency bool

const (
	ordinary   urgency = false
	freesSpace urgency = true
)

// admit accepts what was staged since the mark, or discards it and says why. Once it has returned
// nil, the command must be applied.
func (tx *Tx) admit(m mark, u urgency) error {
	if tx.list != noList {
		return tx.admitInList(m)
	}
	if size := tx.batch.Len() - m.batch; size > largeWrite {
		tx.needRoomInLog(size)
	}
	err := tx.takeSlowWork()
	if err == nil {
		err = tx.checkRoom(m)
	}
	return tx.accept(m, u, err)
}

// accept is admit for a caller that has made the checks of the queue itself, with the result err.
func (tx *Tx) accept(m mark, u urgency, err error) error {
	e := tx.e
	if e.mu.lastNumber != m.lastNumber {
		tx.stageSequence()
	}
	switch {
	case err != nil:
	case !tx.fits(0):
		err = tx.refusal
	default:
		err = e.log.Reserve(tx.batch.Len()-m.batch, bool(u))
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, aof.ErrFull) {
		e.diskFull.Store(true)
	}
	tx.discard(m)
	return err
}

// stageSequence records the numbers that have been used.
func (tx *Tx) stageSequence() {
	tx.records.sequence.Last = tx.e.mu.lastNumber
	tx.batch.Add(&tx.records.sequence)
}

// discard drops what was staged since the mark.
func (tx *Tx) discard(m mark) {
	tx.batch.Truncate(m.batch)
	clear(tx.messages[m.messages:])
	tx.messages, tx.bodies = tx.messages[:m.messages], tx.bodies[:m.bodies]
	tx.dropJobs(m.jobs.sum())
	tx.jobs, tx.e.mu.lastNumber, tx.refusal = m.jobs, m.lastNumber, nil
	// The refusal itself rests on state that may not be durable yet.
	tx.need = pending
}

func (tx *Tx) nextNumber() uint64 {
	tx.e.mu.lastNumber++
	return tx.e.mu.lastNumber
}
