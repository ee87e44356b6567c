package aof

import "latlng/internal/storage/logfile"

// A cut is a change of files that Seal has decided and no write has yet made.
type cut struct {
	old, next *segment
	frames    logfile.Frames // the old file's last
}

// cutTo sends later batches to next. mu must be held, and there must be no cut.
func (l *fileLog) cutTo(next *segment) {
	next.header = logfile.NewHeader(logfile.Log, l.buffered)
	l.cut = &cut{old: l.active, next: next, frames: l.pending}
	l.active.taken += int64(l.pending.Len())
	l.pending, l.unmarked = logfile.Frames{}, false
	l.active, l.segments = next, append(l.segments, next)
	l.flusher.Reset(0)
	l.changed.Broadcast()
}

// rotate carries out a cut. The new file's name is what seals the old one, so it
// appears only when both are synced. writeMu must be held.
func (l *fileLog) rotate(c *cut) error {
	if err := l.writeFrames(c.old, &c.frames, c.next.header.Base); err != nil {
		return err
	}
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.fillMu.Lock()
	defer l.fillMu.Unlock()

	if err := c.old.file.Truncate(c.old.written); err != nil {
		return l.fail("seal a file", err)
	}
	if err := l.syncLive(true); err != nil {
		return err
	}
	// Failing here, under the locks, keeps the filler and syncs off closed files.
	if err := l.activate(c); err != nil {
		return l.fail("start a new file", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.live, l.cut = c.next, nil
	return nil
}

func (l *fileLog) activate(c *cut) (err error) {
	if err := c.old.close(); err != nil {
		return err
	}
	if _, err := c.next.file.WriteAt(c.next.header.Bytes(), 0); err != nil {
		return err
	}
	if err := c.next.file.Sync(); err != nil {
		return err
	}
	if err := c.next.close(); err != nil {
		return err
	}
	path := l.dir.File(logfile.Log, c.next.number)
	if err := l.dir.Publish(path); err != nil {
		return err
	}
	c.next.file, err = l.opts.FS.Edit(path)
	return err
}
