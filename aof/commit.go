package aof

import (
	"time"

	"latlng/internal/storage/logfile"
)

// bufferLimit is the size of the buffer at which Reserve waits for a write.
const bufferLimit = 512 << 10

// write moves the buffer to the file.
func (l *fileLog) write() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.mu.Lock()
	for l.cut != nil && l.err == nil {
		c := l.cut
		l.mu.Unlock()
		if err := l.rotate(c); err != nil {
			return l.fail("start a new file", err)
		}
		l.mu.Lock()
	}
	if l.err != nil || l.pending.Len() == 0 {
		defer l.mu.Unlock()
		return l.err
	}
	l.pending, l.spare = l.spare, l.pending
	s, upTo := l.active, l.buffered
	s.taken += int64(l.spare.Len())
	l.changed.Broadcast()
	l.mu.Unlock()

	defer l.spare.Reset(2 * bufferLimit)
	if err := l.writeFrames(s, &l.spare, upTo); err != nil {
		return l.fail("write", err)
	}
	return nil
}

// writeFrames adds to s the frames that end with batch upTo. writeMu must be held.
func (l *fileLog) writeFrames(s *segment, frames *logfile.Frames, upTo uint64) error {
	l.mu.Lock()
	offset, after, synced, allocated, err := s.written, l.written.Load(), s.synced, s.allocated, l.err
	l.mu.Unlock()
	if err != nil || frames.Len() == 0 {
		return err
	}
	end := offset + int64(frames.Len())
	if end > allocated {
		l.claim(s, end)
	}
	if _, err := s.file.WriteAt(frames.Finish(s.header, offset, after, synced), offset); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		s.written = end
		l.written.Store(upTo)
	}
	return l.err
}

// sync makes durable every batch appended before the call.
func (l *fileLog) sync() error {
	if err := l.write(); err != nil {
		return err
	}
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	return l.syncLive(false)
}

// syncLive syncs what has been written, if there is anything new or if forced.
// Writes go on meanwhile. syncMu must be held.
func (l *fileLog) syncLive(force bool) error {
	l.mu.Lock()
	s, upTo, err := l.live, l.written.Load(), l.err
	end, dirty := s.written, s.grown || s.synced < s.written
	s.grown = false
	l.mu.Unlock()
	if err != nil || !dirty && !force {
		return err
	}

	start := time.Now()
	if err := s.file.Sync(); err != nil {
		return l.fail("sync", err)
	}
	l.opts.OnSync(time.Since(start))

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		s.synced = end
		l.synced.Store(upTo)
	}
	return l.err
}

// flush is the timer's write, for batches that nobody waits for.
func (l *fileLog) flush() {
	l.mu.Lock()
	l.armed = false
	l.mu.Unlock()
	_ = l.write() // a failure is reported through Failed
}

// mark syncs, then adds a frame that says so. Without one, damage to the last
// group could not be told from a tear, and would be cut off silently.
func (l *fileLog) mark() error {
	if err := l.sync(); err != nil {
		return err
	}
	l.mu.Lock()
	quiet := l.pending.Len() == 0 && l.synced.Load() == l.buffered
	if l.unmarked && quiet && l.active.taken+logfile.MarkSize <= l.active.allocated {
		l.pending.AddMark()
		l.unmarked = false
	}
	l.mu.Unlock()
	return l.sync()
}

// syncPeriodically syncs the batches that nobody waits for. It does so only for a batch that has gone
// a whole tick without a sync, so that a waiting client seldom queues behind a background one.
func (l *fileLog) syncPeriodically(before uint64) {
	ticker := time.NewTicker(l.opts.SyncDelay / 2)
	defer ticker.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-ticker.C:
		}
		// Failures are reported through Failed.
		now := l.last.Load()
		if now == before {
			_ = l.mark()
		} else if l.synced.Load() < before {
			_ = l.sync()
		}
		before = now
		l.seekRoom() // to win the headroom back after a full disk
	}
}
