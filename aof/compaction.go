package aof

import (
	"errors"
	"fmt"

	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

// syncSlice is how much of a snapshot is written between syncs, and so the most
// that a sync of the log can find queued in front of it.
const syncSlice = 2 << 20

var errNotSealed = errors.New("the compaction is not sealed, or has ended")

// compaction is used by one goroutine at a time.
type compaction struct {
	log     *fileLog
	number  int64    // of the snapshot, and of the log after it
	next    *segment // that log, until Seal hands it over
	out     *slicedFile
	history *history                // from Seal
	writer  *logfile.SnapshotWriter // from Seal until the end
	ended   bool
}

// Compact makes both new files, so that Seal has only to point appends at one.
func (l *fileLog) Compact() (Compaction, error) {
	l.mu.Lock()
	l.awaitAttempt() // to learn whether the disk is full now
	if l.compacting {
		l.mu.Unlock()
		return nil, errors.New("a compaction is already running")
	}
	l.compacting = true
	c := &compaction{log: l, number: l.active.number + 1}
	short, err := l.space.short, l.stopped()
	l.mu.Unlock()

	if err == nil {
		err = c.prepare(short)
	}
	if err != nil {
		c.Abort()
		return nil, compactionError("prepare", err)
	}
	return c, nil
}

func (c *compaction) temp(kind logfile.Kind) string {
	return c.log.dir.File(kind, c.number) + logfile.TempSuffix
}

func (c *compaction) prepare(short bool) error {
	l := c.log
	// This ends any earlier rotation, and leaves little for the next one to sync.
	if err := l.sync(); err != nil {
		return err
	}
	free, err := l.opts.FS.Free(l.dir.Path)
	if err != nil {
		return err
	}
	size := l.opts.Headroom + 2*l.opts.ReserveStep
	if short || free < size+l.opts.Headroom {
		if err := l.releaseHeadroom(); err != nil {
			return err
		}
		size = l.opts.Headroom / 8 // for urgent batches; the snapshot gets the rest
	}
	if err := c.prepareLog(logfile.HeaderSize + slack + size); err != nil {
		return err
	}
	f, err := l.opts.FS.Create(c.temp(logfile.Snapshot))
	if err != nil {
		return err
	}
	c.out = &slicedFile{file: f}
	return nil
}

func (c *compaction) prepareLog(size int64) error {
	f, err := c.log.opts.FS.Create(c.temp(logfile.Log))
	if err != nil {
		return err
	}
	const start = logfile.HeaderSize
	c.next = &segment{number: c.number, file: f, synced: start, written: start, taken: start}
	for c.next.allocated < size {
		n, err := writeZeros(f, c.next.allocated, size)
		if err != nil {
			return err
		}
		c.next.allocated += n
	}
	return f.Sync()
}

func (c *compaction) Seal() History {
	l := c.log
	l.mu.Lock()
	defer l.mu.Unlock()
	c.history = l.pin()
	c.writer = logfile.NewSnapshotWriter(c.out, c.history.seq)
	if l.stopped() == nil { // otherwise Commit fails
		l.cutTo(c.next)
		c.next = nil
	}
	return c.history
}

func (c *compaction) Write(batch []byte) error {
	if c.writer == nil {
		return errNotSealed
	}
	return compactionError("write", c.writer.Write(batch))
}

func (c *compaction) Commit() error {
	if c.writer == nil {
		return errNotSealed
	}
	defer c.Abort()
	return compactionError("commit", c.commit())
}

func (c *compaction) commit() error {
	// The log that follows the snapshot must have its name first.
	if err := c.log.write(); err != nil {
		return err
	}
	if err := c.writer.Close(); err != nil {
		return err
	}
	if err := errors.Join(c.out.file.Sync(), c.out.close()); err != nil {
		return err
	}
	return c.publish()
}

func (c *compaction) publish() error {
	l := c.log
	l.dirMu.Lock()
	defer l.dirMu.Unlock()
	l.mu.Lock()
	err := l.stopped()
	l.mu.Unlock()
	if err != nil {
		return err
	}
	if err := l.opts.FS.Rename(c.temp(logfile.Snapshot), l.dir.File(logfile.Snapshot, c.number)); err != nil {
		return err
	}
	size := c.out.size
	c.out = nil
	if err := l.opts.FS.SyncDir(l.dir.Path); err != nil {
		return l.fail("sync its directory", err)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if first := l.segments[0].number; l.snapshotSize > 0 {
		l.replaced = append(l.replaced, replacedFile{l.dir.File(logfile.Snapshot, first), first, l.snapshotSize})
	}
	for _, s := range l.segments[:len(l.segments)-1] {
		l.replaced = append(l.replaced, replacedFile{l.dir.File(logfile.Log, s.number), s.number, s.written})
	}
	l.snapshotSize, l.segments = size, []*segment{l.active}
	return nil
}

// Abort releases whatever the compaction still holds. A cut stays: the sealed
// log simply remains part of the history.
func (c *compaction) Abort() {
	if c.ended {
		return
	}
	c.ended, c.writer = true, nil
	l := c.log
	// Nothing is lost if closing a discarded file fails.
	if c.next != nil {
		_ = c.next.close()
		l.discard(c.temp(logfile.Log), 0)
	}
	if c.out != nil {
		_ = c.out.close()
		l.discard(c.temp(logfile.Snapshot), c.out.size)
	}
	if c.history != nil {
		_ = c.history.Close()
	}
	l.mu.Lock()
	l.compacting, l.space.released = false, false
	l.mu.Unlock()
	l.seekRoom()
}

func compactionError(step string, err error) error {
	if errors.Is(err, vfs.ErrFull) {
		err = ErrFull
	}
	if err != nil {
		return fmt.Errorf("%s the snapshot: %w", step, err)
	}
	return nil
}

// slicedFile appends to a file, and syncs it slice by slice.
type slicedFile struct {
	file         vfs.File // nil once closed
	size, synced int64
}

func (f *slicedFile) Write(p []byte) (int, error) {
	n, err := f.file.WriteAt(p, f.size)
	f.size += int64(n)
	if err == nil && f.size-f.synced >= syncSlice {
		f.synced, err = f.size, f.file.Sync()
	}
	return n, err
}

func (f *slicedFile) close() error {
	file := f.file
	if f.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
