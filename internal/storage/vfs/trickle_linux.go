package vfs

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	trickleInterval = 250 * time.Millisecond
	trickleSlice    = 1 << 20
	cleanSlice      = 50 * time.Microsecond // a slice that took less had nothing to write
	// trickleFrom is the size below which a whole file is written back too quickly to matter.
	trickleFrom = 16 << 20
)

// Trickle writes a file's changes to disk a slice at a time, until stop is called. It is for a file
// that someone else writes and never syncs: the kernel would write hundreds of megabytes of it in one
// burst, and every sync of the log would queue behind that. It promises no durability.
func Trickle(f *os.File) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		var modified time.Time
		for {
			select {
			case <-done:
				return
			case <-time.After(trickleInterval):
			}
			if info, err := f.Stat(); err == nil && info.Size() >= trickleFrom && !info.ModTime().Equal(modified) {
				modified = info.ModTime()
				writeBack(f, info.Size(), done)
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

// writeBack gives up at an error, which leaves the rest to the kernel.
func writeBack(f *os.File, size int64, done <-chan struct{}) {
	for offset := int64(0); offset < size; offset += trickleSlice {
		select {
		case <-done:
			return
		default:
		}
		began := time.Now()
		if unix.SyncFileRange(int(f.Fd()), offset, trickleSlice, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT) != nil {
			return
		}
		// The disk's own cache has to keep up too, since a sync of the log empties that as well.
		if took := time.Since(began); took > cleanSlice {
			time.Sleep(2 * took)
		}
	}
}
