package aof

import (
	"errors"
	"slices"
)

// removeSlice is how much of a file is freed at a time. Freeing gigabytes at once
// holds the file system's journal, and with it the log's syncs.
const removeSlice = 4 << 20

// replacedFile is a file that a durable snapshot has made useless.
type replacedFile struct {
	path         string
	number, size int64
}

// sweep removes the replaced files that no history reads. What it cannot remove,
// the next start does.
func (l *fileLog) sweep() {
	var unused []replacedFile
	l.mu.Lock()
	l.replaced = slices.DeleteFunc(l.replaced, func(f replacedFile) bool {
		for h := range l.histories {
			if h.segments[0].number <= f.number {
				return false
			}
		}
		unused = append(unused, f)
		return true
	})
	l.mu.Unlock()
	for _, f := range unused {
		l.discard(f.path, f.size)
	}
}

// discard removes a closed file that is no part of the database.
func (l *fileLog) discard(path string, size int64) {
	l.dirMu.Lock()
	defer l.dirMu.Unlock()
	if l.lock == nil {
		return
	}
	if err := errors.Join(l.shrink(path, size), l.opts.FS.Remove(path)); err != nil {
		l.opts.Logger.Warn("could not remove an unused file", "file", path, "error", err)
	}
}

func (l *fileLog) shrink(path string, size int64) error {
	if size <= removeSlice {
		return nil
	}
	f, err := l.opts.FS.Edit(path)
	if err != nil {
		return err
	}
	for size -= removeSlice; size > 0 && err == nil; size -= removeSlice {
		if err = f.Truncate(size); err == nil {
			err = f.Sync()
		}
	}
	return errors.Join(err, f.Close())
}
