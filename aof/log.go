package aof

import "errors"

var (
	// ErrFull means that there is no room for a batch. Nothing was promised, and the log is still sound.
	ErrFull = errors.New("the disk is full")
	// ErrNoHistory means that the log keeps nothing, so there is nothing to read or compact.
	ErrNoHistory = errors.New("memory storage keeps no log")
	// ErrClosed means that the log was closed.
	ErrClosed = errors.New("the log is closed")
)

// A Log orders batches and makes them durable. A batch is opaque, and is kept whole or not at all.
// Sequence numbers rise, and go on rising across restarts and compactions. All methods are safe for
// concurrent use.
type Log interface {
	// Reserve promises room for n more bytes of batches, or says why there is none: the disk is
	// full, or the log has failed. An urgent batch is one that frees space, and may use the headroom.
	// Append exactly what was reserved: the rest would stay promised. Reserve does no I/O, but
	// waits if appends have outrun the disk. A negative n gives room back, and does neither.
	Reserve(n int, urgent bool) error

	// Append copies a batch into the log, using up len(batch) reserved bytes, and returns its
	// sequence. It does no I/O and cannot fail: Wait tells the outcome.
	Append(batch []byte) (seq uint64)

	// Last returns the sequence of the last batch appended.
	Last() uint64

	// Wait returns once the batches up to seq may be acknowledged under the sync policy.
	// After an error their outcome is unknown.
	Wait(seq uint64) error

	// WaitSynced returns once the batches up to seq would survive a power loss, whatever the policy.
	WaitSynced(seq uint64) error

	// History pins everything up to the last batch appended, and does not wait. The caller closes it.
	History() (History, error)

	// Compact begins to replace the history by a snapshot. One compaction runs at a time.
	Compact() (Compaction, error)

	// Size returns the bytes in the snapshot, and in the log after it.
	Size() (snapshot, log int64)

	// Failed is closed when the log can keep no more promises, and Err then says why.
	Failed() <-chan struct{}
	Err() error

	// Close makes every batch durable, and releases the log.
	Close() error
}

// A History is a snapshot and the batches after it, up to a fixed sequence.
type History interface {
	// Seq returns the sequence of its last batch.
	Seq() uint64

	// Each waits until the history is durable, then calls f with each batch in order, stopping at
	// the first error. A batch is valid only during the call. Each may be called again.
	Each(f func(batch []byte) error) error

	Close() error
}

// A Compaction writes the snapshot that replaces a history. Call Seal, then Write, then Commit or Abort.
type Compaction interface {
	// Seal cuts the log after its last batch, and returns the history up to the cut, which is valid
	// until Commit or Abort. It does no I/O, so that it can be called with writers held off.
	Seal() History

	// Write adds a batch to the snapshot.
	Write(batch []byte) error

	// Commit makes the snapshot durable, and removes what it replaces.
	Commit() error

	// Abort discards the snapshot. After Commit it does nothing.
	Abort()
}
