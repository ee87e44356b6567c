package aof

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

// fileLog is the Log on files. Its locks are taken in the order of its fields,
// and only mu is never held across I/O.
type fileLog struct {
	opts Options
	dir  logfile.Dir

	// synced <= written <= last. They change under mu, and are read without it.
	last, written, synced atomic.Uint64
	writes, syncs         group

	flusher    *time.Timer // writes what nobody waits for
	wakeFiller chan struct{}
	stop       chan struct{}
	background sync.WaitGroup
	failed     chan struct{}
	close      func() error

	// dirMu covers publishing snapshots and removing files, which must not
	// happen once another process may have the directory.
	dirMu sync.Mutex
	lock  io.Closer // nil once released

	writeMu sync.Mutex
	spare   logfile.Frames // trades places with pending

	// syncMu keeps syncs apart: the kernel reports a failure to just one of
	// several that overlap, and the others would claim success.
	syncMu sync.Mutex

	// fillMu keeps zeros from landing on frames. It is held to change a
	// segment's allocated size or its file.
	fillMu sync.Mutex

	mu       sync.Mutex
	changed  sync.Cond // the buffer was taken, room was sought, or the log stopped
	err      error     // set once; after it no file is written or synced
	closed   bool
	pending  logfile.Frames // for active, at active.taken
	buffered uint64         // the last batch put in pending; below last only once stopped
	armed    bool           // flusher is set
	unmarked bool           // a batch has no mark after it
	space    space

	snapshotSize int64      // of the snapshot numbered as segments[0]; 0 if there is none
	segments     []*segment // those after the snapshot, ending with active
	active       *segment   // takes appends
	live         *segment   // takes writes and syncs; behind active while there is a cut
	cut          *cut
	compacting   bool
	histories    map[*history]struct{}
	replaced     []replacedFile // to remove once no history reads them
}

// segment is one log file. synced <= written <= taken; allocated is normally
// past them all. The offsets are guarded by fileLog.mu.
type segment struct {
	number int64
	header logfile.Header
	file   vfs.File // nil once sealed

	synced    int64
	written   int64
	taken     int64 // the end of the frames that have left the buffer
	allocated int64 // the file's size; zeros lie between written and here
	grown     bool  // allocated has risen since the last sync
}

func (l *fileLog) Append(batch []byte) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	seq := l.last.Add(1)
	if l.stopped() != nil {
		return seq
	}
	l.pending.Add(batch)
	l.buffered, l.unmarked = seq, true
	l.space.promised = max(l.space.promised-int64(len(batch)), 0)
	if !l.armed {
		l.armed = true
		l.flusher.Reset(l.opts.WriteDelay)
	}
	return seq
}

func (l *fileLog) Last() uint64 { return l.last.Load() }

func (l *fileLog) Wait(seq uint64) error {
	if l.opts.Sync == SyncEverySecond {
		return l.await(&l.writes, seq)
	}
	return l.await(&l.syncs, seq)
}

func (l *fileLog) WaitSynced(seq uint64) error { return l.await(&l.syncs, seq) }

func (l *fileLog) await(g *group, seq uint64) error {
	if g.reach(seq) {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.stopped(), fmt.Errorf("batch %d was never appended", seq))
}

func (l *fileLog) Size() (snapshot, log int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.segments {
		log += s.taken
	}
	return l.snapshotSize, log + int64(l.pending.Len())
}

func (l *fileLog) Failed() <-chan struct{} { return l.failed }

func (l *fileLog) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// stopped says why the log takes no more batches, if so. mu must be held.
func (l *fileLog) stopped() error {
	if l.err == nil && l.closed {
		return ErrClosed
	}
	return l.err
}

// fail stops the log for good. Trying again is not safe: after a failed sync the
// kernel may have dropped the pages, and would report the next as a success.
func (l *fileLog) fail(step string, err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = fmt.Errorf("the log failed to %s: %w", step, err)
		l.written.Store(l.synced.Load()) // the sync that was promised will not come
		close(l.failed)
		l.changed.Broadcast()
	}
	return l.err
}

func (l *fileLog) Close() error { return l.close() }

func (l *fileLog) shutDown() error {
	l.mu.Lock()
	l.closed = true
	l.changed.Broadcast()
	l.mu.Unlock()
	close(l.stop)
	l.background.Wait()
	l.flusher.Stop()

	err := l.mark()
	l.dirMu.Lock()
	defer l.dirMu.Unlock()
	err = errors.Join(err, l.closeFiles(), l.lock.Close())
	l.lock = nil
	return err
}

// closeFiles gives back the reserve, unless the disk is full: then the next
// start needs it for its headroom.
func (l *fileLog) closeFiles() (err error) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.fillMu.Lock()
	defer l.fillMu.Unlock()
	l.mu.Lock()
	live, active, trim := l.live, l.active, l.err == nil && !l.space.short
	live.grown = false
	l.mu.Unlock()

	if trim {
		err = live.file.Truncate(live.written)
	}
	return errors.Join(err, live.close(), active.close())
}

func (s *segment) close() error {
	f := s.file
	if s.file = nil; f == nil {
		return nil
	}
	return f.Close()
}
