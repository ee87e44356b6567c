package logfile

import (
	"fmt"
	"io"
)

// SnapshotWriter writes a snapshot, or a backup, as a stream. After an error it
// writes nothing more, so a stream with a gap never gets its end mark.
type SnapshotWriter struct {
	dst     io.Writer
	header  Header
	frames  Frames
	size    int64  // written to dst
	added   uint64 // batches
	flushed uint64 // batches
	err     error
}

// NewSnapshotWriter starts the snapshot of the state after batch seq.
func NewSnapshotWriter(dst io.Writer, seq uint64) *SnapshotWriter {
	return &SnapshotWriter{dst: dst, header: NewHeader(Snapshot, seq)}
}

// Write adds a batch.
func (w *SnapshotWriter) Write(batch []byte) error {
	if len(batch) > MaxBatch {
		w.err = fmt.Errorf("a batch of %d bytes exceeds the limit of %d", len(batch), MaxBatch)
	}
	if w.err != nil {
		return w.err
	}
	w.frames.Add(batch)
	w.added++
	if w.frames.Len() >= frameTarget {
		w.flush()
	}
	return w.err
}

// Close writes the end mark, without which the snapshot is invalid. It leaves
// the destination open.
func (w *SnapshotWriter) Close() error {
	w.flush()
	w.frames.AddMark()
	w.flush()
	return w.err
}

// Size returns the bytes written so far.
func (w *SnapshotWriter) Size() int64 { return w.size }

func (w *SnapshotWriter) flush() {
	if w.size == 0 {
		w.put(w.header.Bytes())
	}
	w.put(w.frames.Finish(w.header, w.size, w.flushed, HeaderSize))
	w.flushed = w.added
	w.frames.Reset(4 * frameTarget)
}

func (w *SnapshotWriter) put(b []byte) {
	if w.err == nil && len(b) > 0 {
		_, w.err = w.dst.Write(b)
		w.size += int64(len(b))
	}
}
