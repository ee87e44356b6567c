// Package crashfs is a file system in memory for tests. It counts operations,
// fails the one that it is told to, fills up, and loses power.
//
// An [FS] stands for one process on one machine. [FS.Kill] and [FS.Crash] end
// it, and return the FS that the next process finds. The same seed and the same
// operations give the same outcome.
package crashfs

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

var (
	// ErrInjected is the error of the operation chosen by FailAt.
	ErrInjected = errors.New("injected I/O error")
	// ErrDown is the error of every operation once the machine has stopped.
	ErrDown = errors.New("the machine is down")

	errOpen = errors.New("the file is open")
)

// FS implements [vfs.FS].
type FS struct {
	mu sync.Mutex
	*disk
	locks map[string]bool
	opens map[*inode]int

	ops            int
	failAt, stopAt int // 0 for never
	down           bool
	ignoreSync     func(path string) bool
}

// disk is what outlives a process.
type disk struct {
	rng      *rand.Rand
	capacity int64
	names    map[string]*inode // as reads see them
	durable  map[string]*inode
	pending  []nameChange // what leads from durable to names
}

// nameChange is a creation (no from), a removal (no to) or a rename.
type nameChange struct {
	dir, from, to string
	node          *inode
}

func (c nameChange) apply(names map[string]*inode) {
	if names[c.from] == c.node {
		delete(names, c.from)
	}
	if c.to != "" {
		names[c.to] = c.node
	}
}

// New returns an empty file system, in which every directory exists.
func New(seed uint64) *FS {
	return boot(&disk{
		rng:      rand.New(rand.NewPCG(seed, 0)),
		capacity: math.MaxInt64,
		names:    map[string]*inode{},
		durable:  map[string]*inode{},
	})
}

func boot(d *disk) *FS {
	return &FS{disk: d, locks: map[string]bool{}, opens: map[*inode]int{}}
}

// Ops returns the number of operations so far. Closing and Size do not count.
func (f *FS) Ops() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ops
}

// FailAt makes operation n, counted from 1, fail with ErrInjected. A failed
// write is done in part. A failed sync loses, for good, part of what it covered.
func (f *FS) FailAt(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failAt = n
}

// StopAt makes operation n and all later ones do nothing and fail with ErrDown,
// so that a later Kill or Crash takes effect as of that moment.
func (f *FS) StopAt(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopAt = n
}

// SetCapacity limits the total size of the files. It outlasts Kill and Crash.
func (f *FS) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = bytes
}

// Used returns the total size of the files.
func (f *FS) Used() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.used()
}

func (d *disk) used() (bytes int64) {
	for _, node := range d.names {
		bytes += int64(len(node.data))
	}
	return bytes
}

// IgnoreSyncs turns into no-ops the syncs of the files and directories that
// match, as if the calls were missing. A file has the path it was opened by.
func (f *FS) IgnoreSyncs(match func(path string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ignoreSync = match
}

// Kill ends the process. The next one sees all of its writes, but those that
// were not synced are still at the mercy of a Crash.
func (f *FS) Kill() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = true
	return boot(f.disk)
}

// Crash cuts the power. The result holds what was synced and a random part of
// what was not. Each call draws a new outcome from the same moment.
func (f *FS) Crash() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = true

	names, keep := maps.Clone(f.durable), f.survival()
	for _, c := range f.pending {
		if keep() {
			c.apply(names)
		}
	}
	next := New(f.rng.Uint64())
	next.capacity = f.capacity
	for _, path := range slices.Sorted(maps.Keys(names)) {
		data := names[path].settle(slices.Clone(names[path].durable), f.survival())
		node := &inode{data: data, durable: slices.Clone(data)}
		next.names[path], next.durable[path] = node, node
	}
	return next
}

// survival returns a chooser that is asked about each unsynced piece in order.
// Coin tosses alone would almost never keep all, none or a prefix.
func (d *disk) survival() func() bool {
	switch mode := d.rng.IntN(6); mode {
	case 0, 1:
		return func() bool { return mode == 0 }
	case 2:
		alive := true
		return func() bool {
			alive = alive && d.rng.IntN(4) > 0
			return alive
		}
	default:
		return func() bool { return d.rng.IntN(mode-1) > 0 }
	}
}

// begin counts an operation and returns the fault that is due, if any.
func (f *FS) begin(op, path string) error {
	f.ops++
	f.down = f.down || f.stopAt > 0 && f.ops >= f.stopAt
	switch {
	case f.down:
		return &fs.PathError{Op: op, Path: path, Err: ErrDown}
	case f.ops == f.failAt:
		return &fs.PathError{Op: op, Path: path, Err: ErrInjected}
	}
	return nil
}

func (f *FS) ignores(path string) bool { return f.ignoreSync != nil && f.ignoreSync(path) }
