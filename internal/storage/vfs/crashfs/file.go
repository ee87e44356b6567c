package crashfs

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"latlng/internal/storage/vfs"
)

// sector is the unit in which an unsynced write is kept or lost. It is far
// smaller than a disk's, so that small logs tear in many ways.
const sector = 32

type inode struct {
	data    []byte // as reads see it
	durable []byte
	pending []change // since the last sync
}

// change is a write of data at off, or a change of the size to off.
type change struct {
	off    int64
	data   []byte
	resize bool
}

func (c change) apply(b []byte) []byte {
	end := int(c.off) + len(c.data)
	if end > len(b) {
		b = append(b, make([]byte, end-len(b))...)
	}
	if c.resize {
		return b[:end]
	}
	copy(b[c.off:], c.data)
	return b
}

func (n *inode) change(c change) {
	n.data = c.apply(n.data)
	n.pending = append(n.pending, c)
}

// settle applies to b the sectors and size changes that keep chooses.
func (n *inode) settle(b []byte, keep func() bool) []byte {
	for _, c := range n.pending {
		if c.resize && keep() {
			b = c.apply(b)
		}
		for off, rest := c.off, c.data; len(rest) > 0; {
			size := min(sector-off%sector, int64(len(rest)))
			if keep() {
				b = change{off: off, data: rest[:size]}.apply(b)
			}
			off, rest = off+size, rest[size:]
		}
	}
	return b
}

type file struct {
	fs       *FS
	path     string
	node     *inode
	writable bool
	closed   bool
}

func (f *file) begin(op string, writes bool) error {
	switch {
	case f.closed:
		return &fs.PathError{Op: op, Path: f.path, Err: fs.ErrClosed}
	case writes && !f.writable:
		return &fs.PathError{Op: op, Path: f.path, Err: fs.ErrPermission}
	}
	return f.fs.begin(op, f.path)
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.begin("read", false); err != nil {
		return 0, err
	}
	n := copy(p, f.node.data[min(off, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) WriteAt(p []byte, off int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	err := f.begin("write", true)
	if errors.Is(err, ErrInjected) {
		p = p[:f.fs.rng.IntN(len(p)+1)]
	} else if err != nil {
		return 0, err
	}
	growth := off + int64(len(p)) - int64(len(f.node.data))
	if excess := growth - max(f.fs.capacity-f.fs.used(), 0); growth > 0 && excess > 0 {
		p = p[:max(int64(len(p))-excess, 0)]
		err = &fs.PathError{Op: "write", Path: f.path, Err: vfs.ErrFull}
	}
	if len(p) > 0 {
		f.node.change(change{off: off, data: slices.Clone(p)})
	}
	return len(p), err
}

func (f *file) Truncate(size int64) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.begin("truncate", true); err != nil {
		return err
	}
	f.node.change(change{off: size, resize: true})
	return nil
}

func (f *file) Sync() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	node, err := f.node, f.begin("sync", true)
	switch {
	case errors.Is(err, ErrInjected):
		// As on Linux, the pages that failed are no longer dirty.
		node.durable = node.settle(node.durable, f.fs.survival())
	case err != nil || f.fs.ignores(f.path):
		return err
	default:
		for _, c := range node.pending {
			node.durable = c.apply(node.durable)
		}
	}
	node.pending = nil
	return err
}

func (f *file) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.fs.down {
		return 0, &fs.PathError{Op: "stat", Path: f.path, Err: ErrDown}
	}
	return int64(len(f.node.data)), nil
}

func (f *file) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "close", Path: f.path, Err: fs.ErrClosed}
	}
	f.closed = true
	f.fs.opens[f.node]--
	return nil
}
