package aof

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

// Open locks a directory and recovers the log in it, making both if need be.
// When it returns, everything in the log is durable.
//
// A torn tail is saved to a separate file, cut off and logged. Corruption, or a newer format,
// is an error that names the file, and nothing is changed.
func Open(opts Options) (Log, error) {
	if opts.Dir == "" {
		return nil, errors.New("the log needs a directory")
	}
	opts = opts.withDefaults()
	l := &fileLog{
		opts:       opts,
		dir:        logfile.Dir{FS: opts.FS, Path: opts.Dir},
		wakeFiller: make(chan struct{}, 1),
		stop:       make(chan struct{}),
		failed:     make(chan struct{}),
		histories:  map[*history]struct{}{},
	}
	if err := opts.FS.MkdirAll(opts.Dir); err != nil {
		return nil, fmt.Errorf("make the data directory: %w", err)
	}
	var err error
	if l.lock, err = l.dir.Lock(); err != nil {
		return nil, err
	}
	if err := l.recover(); err != nil {
		if _, ok := errors.AsType[*logfile.DamageError](err); ok {
			err = fmt.Errorf("%w; restore a backup, or see `latlng aof repair`", err)
		}
		return nil, errors.Join(fmt.Errorf("open the log: %w", err), l.lock.Close())
	}
	l.start()
	if err := l.Err(); err != nil {
		_ = l.Close() // it returns the same error
		return nil, err
	}
	return l, nil
}

func (l *fileLog) start() {
	l.changed.L = &l.mu
	l.writes.init(&l.last, &l.written, l.write)
	l.syncs.init(&l.last, &l.synced, l.sync)
	l.close = sync.OnceValue(l.shutDown)
	l.flusher = time.AfterFunc(time.Hour, l.flush)
	l.flusher.Stop()
	l.attempt()
	last := l.Last()
	l.background.Go(l.keepFilling)
	l.background.Go(func() { l.syncPeriodically(last) })
}

// recover checks every file before it changes any.
func (l *fileLog) recover() error {
	listing, err := l.dir.List()
	if err != nil {
		return err
	}
	if listing.Empty() {
		if err := l.dir.CreateLog(1, 0); err != nil {
			return err
		}
		if listing, err = l.dir.List(); err != nil {
			return err
		}
	}
	files, err := l.dir.Scan(listing, logfile.CheckOnly)
	if err != nil {
		return err
	}
	// The last process may have died between a rename and its sync.
	if err := l.opts.FS.SyncDir(l.dir.Path); err != nil {
		return err
	}
	for _, path := range listing.Obsolete {
		if err := l.opts.FS.Remove(path); err != nil {
			return err
		}
	}

	newest := files[len(files)-1]
	f, err := l.opts.FS.Edit(newest.Path)
	if err != nil {
		return err
	}
	if err := l.settle(f, newest); err != nil {
		return errors.Join(err, f.Close())
	}
	l.adopt(listing, files, f)
	return nil
}

// settle makes the newest log end at its last whole frame, durably.
func (l *fileLog) settle(f vfs.File, s logfile.Summary) error {
	if s.Torn > 0 {
		if err := l.keepTornTail(f, s); err != nil {
			return fmt.Errorf("keep a copy of the torn tail: %w", err)
		}
	}
	// If the last process died of a failed sync, frames that read well may be
	// in the cache alone, and marked clean. Only writing them again helps.
	unsynced := io.NewSectionReader(f, s.Synced, s.End-s.Synced)
	if _, err := io.Copy(io.NewOffsetWriter(f, s.Synced), unsynced); err != nil {
		return err
	}
	if err := f.Truncate(s.End); err != nil {
		return err
	}
	return f.Sync()
}

func (l *fileLog) keepTornTail(f vfs.File, s logfile.Summary) error {
	// On a full disk, the zeros after the tail make the room for its copy.
	if err := f.Truncate(s.End + s.Torn); err != nil {
		return err
	}
	path, err := l.dir.FreshName(filepath.Base(s.Path) + ".torn")
	if err != nil {
		return err
	}
	err = l.dir.WriteFile(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(f, s.End, s.Torn))
		return err
	})
	if err != nil {
		return err
	}
	l.opts.Logger.Warn("cutting off the torn tail of the log",
		"file", s.Path, "offset", s.End, "bytes", s.Torn, "copy", path)
	return l.opts.FS.SyncDir(l.dir.Path)
}

// adopt takes up the files as Scan found them. The newest is open as f.
func (l *fileLog) adopt(listing logfile.Listing, files []logfile.Summary, f vfs.File) {
	if listing.Snapshot > 0 {
		l.snapshotSize, files = files[0].Size, files[1:]
	}
	for i, s := range files {
		l.active = &segment{
			number: listing.Logs[i], header: s.Header,
			synced: s.End, written: s.End, taken: s.End, allocated: s.End,
		}
		l.segments = append(l.segments, l.active)
	}
	newest := files[len(files)-1]
	l.live, l.active.file = l.active, f
	l.buffered, l.unmarked = newest.Last, newest.Synced < newest.End-logfile.MarkSize
	l.last.Store(newest.Last)
	l.written.Store(newest.Last)
	l.synced.Store(newest.Last)
}
