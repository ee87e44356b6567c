package aof

import (
	"errors"
	"fmt"

	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

// slack is room that is never promised. It covers the framing of batches that
// are reserved and not yet appended, and for the mark after them.
const slack = 8 * logfile.BatchOverhead

// zeros is the unit of filling.
var zeros [64 << 10]byte

// space tracks the reserve: zeros written ahead at the end of the active file, so that an append cannot
// find the disk full. A background goroutine, the filler, extends it in numbered attempts.
type space struct {
	promised int64 // reserved and not yet appended
	refused  int64 // the last request that got ErrFull, up to ReserveStep; 0 once there has been room again

	wanted, wantedUrgent int64 // the largest requests waiting for the next attempt
	begun, ended         uint64
	short                bool // the last attempt got less than it was after
	released             bool // a compaction needs the free space, so the filler must not take any
}

// room returns the bytes that can still be promised. mu must be held.
func (l *fileLog) room() int64 {
	return l.active.allocated - l.active.taken - int64(l.pending.Len()) - l.space.promised - slack
}

// minRoom returns the room that must be left after a batch. mu must be held.
func (l *fileLog) minRoom(urgent bool) int64 {
	switch {
	case !urgent:
		return l.opts.Headroom
	case l.space.released:
		return 0
	}
	return l.opts.Headroom / 2
}

// Reserve waits only if appends outrun the writes or the filler. It refuses only
// after a fresh attempt, so the first request after room appears succeeds.
func (l *fileLog) Reserve(n int, urgent bool) error {
	if n > logfile.MaxBatch {
		return fmt.Errorf("a write of %d bytes exceeds the log's limit of %d", n, logfile.MaxBatch)
	}
	size := int64(n)
	l.mu.Lock()
	defer l.mu.Unlock()
	if n < 0 {
		l.space.promised = max(l.space.promised+size, 0)
		return nil
	}
	for asked := false; l.stopped() == nil; {
		switch left := l.room() - size; {
		case l.pending.Len() >= bufferLimit:
			l.flusher.Reset(0)
			l.changed.Wait()
		case left >= l.minRoom(urgent):
			l.space.promised += size
			if !urgent {
				l.space.refused = 0
			}
			if left < l.opts.Headroom+l.opts.ReserveStep {
				l.seekRoom()
			}
			return nil
		case asked && l.space.short:
			l.space.refused = min(max(size, 1), l.opts.ReserveStep)
			return ErrFull
		default:
			if urgent {
				l.space.wantedUrgent = max(l.space.wantedUrgent, size)
			} else {
				l.space.wanted = max(l.space.wanted, size)
			}
			l.awaitAttempt()
			asked = true
		}
	}
	return l.stopped()
}

// Ready reports whether Reserve could answer for n bytes, and a few more, without waiting for the disk.
func (l *fileLog) Ready(n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stopped() != nil || l.pending.Len() < bufferLimit && (l.space.short || l.hasRoom(n))
}

func (l *fileLog) hasRoom(n int) bool {
	return l.room()-int64(n)-l.opts.ReserveStep/4 >= l.opts.Headroom
}

// AwaitReady does the waiting that Reserve would, and promises nothing. A writer calls it before it
// takes a lock that others need.
func (l *fileLog) AwaitReady(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.hasRoom(n) && !l.space.short {
		l.space.wanted = max(l.space.wanted, int64(n)+l.opts.ReserveStep/4)
		l.awaitAttempt()
	}
	for l.pending.Len() >= bufferLimit && l.stopped() == nil {
		l.flusher.Reset(0)
		l.changed.Wait()
	}
}

// Full reports whether a request was refused, and an ordinary one of its size still would be. It never
// waits. The filler keeps trying, so the answer changes soon after the disk has room, even with no writes.
func (l *fileLog) Full() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.room()-l.space.refused >= l.opts.Headroom {
		l.space.refused = 0
	}
	return l.space.refused > 0
}

func (l *fileLog) seekRoom() {
	select {
	case l.wakeFiller <- struct{}{}:
	default:
	}
}

// awaitAttempt waits out an attempt that begins after the call. mu must be held.
func (l *fileLog) awaitAttempt() {
	l.seekRoom()
	for next := l.space.begun + 1; l.space.ended < next && l.stopped() == nil; {
		l.changed.Wait()
	}
}

func (l *fileLog) keepFilling() {
	for {
		select {
		case <-l.stop:
			return
		case <-l.wakeFiller:
			l.attempt()
		}
	}
}

// attempt extends the reserve if it is low, as far as the disk allows.
func (l *fileLog) attempt() {
	l.mu.Lock()
	s, asked, room := l.active, l.space, l.room()
	from, forSnapshot := s.allocated, l.snapshotSize
	if l.compacting {
		forSnapshot = 0 // the snapshot that this space was kept for is being written
	}
	l.space.wanted, l.space.wantedUrgent = 0, 0
	l.space.begun++
	idle := l.err != nil || asked.released
	l.mu.Unlock()

	short := idle
	low := room < l.opts.Headroom+max(l.opts.ReserveStep, asked.wanted, asked.wantedUrgent)
	if low && !idle {
		free, err := l.opts.FS.Free(l.dir.Path)
		if err == nil {
			var more int64
			more, short = l.growth(asked, room, free-forSnapshot)
			err = l.extend(s, from+more)
		}
		if errors.Is(err, vfs.ErrFull) {
			short = true
		} else if err != nil {
			_ = l.fail("reserve space", err) // reported through Failed
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.space.short = short
	l.space.ended++
	l.changed.Broadcast()
}

// growth says how much to add to the room, and whether that falls short. Ordinary
// batches may have only what is available, which leaves enough of the disk for
// another snapshot like the last. Urgent ones may have all of it.
func (l *fileLog) growth(asked space, room, available int64) (more int64, short bool) {
	headroom := l.opts.Headroom - room
	more = headroom + 2*l.opts.ReserveStep
	short = max(more, headroom+asked.wanted) > available
	if headroom+asked.wanted <= available {
		more = max(more, headroom+asked.wanted)
	}
	return max(min(more, available), headroom, headroom-l.opts.Headroom/2+asked.wantedUrgent), short
}

// extend fills s with zeros up to a size, for as long as it is the active file.
// The next sync takes them along.
func (l *fileLog) extend(s *segment, size int64) error {
	for {
		if done, err := l.extendOnce(s, size); done || err != nil {
			return err
		}
	}
}

func (l *fileLog) extendOnce(s *segment, size int64) (done bool, err error) {
	l.fillMu.Lock()
	defer l.fillMu.Unlock()
	l.mu.Lock()
	done = s != l.active || s.allocated >= size || l.space.released || l.stopped() != nil
	l.mu.Unlock()
	if done {
		return true, nil
	}
	n, err := writeZeros(s.file, s.allocated, size)
	l.mu.Lock()
	defer l.mu.Unlock()
	s.allocated += n
	s.grown = true
	return false, err
}

// writeZeros writes one unit of zeros, or less, at from and short of to.
func writeZeros(f vfs.File, from, to int64) (int64, error) {
	n, err := f.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from)
	return int64(n), err
}

// claim moves the filler past frames that overrun the reserve, as they can if a
// caller appends more than it reserved.
func (l *fileLog) claim(s *segment, end int64) {
	l.fillMu.Lock()
	defer l.fillMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	s.allocated = max(s.allocated, end)
}

// releaseHeadroom gives half of the headroom back to the file system, so that a compaction can write
// its snapshot on a full disk. The filler does not reserve it again until the compaction ends.
func (l *fileLog) releaseHeadroom() error {
	l.fillMu.Lock()
	defer l.fillMu.Unlock()
	l.mu.Lock()
	s, err := l.active, l.stopped()
	share := min(l.opts.Headroom/2, max(l.room(), 0))
	s.allocated -= share
	l.space.released = true
	l.mu.Unlock()
	if err != nil || share == 0 {
		return err
	}
	return s.file.Truncate(s.allocated)
}
